//! What stands in a macro's own parentheses.

use crate::report::Report;
use proc_macro2::TokenStream;
use syn::parse::Parser;
use syn::{Path, parse_quote};

pub struct Options {
    /// The path of the `polykern` crate.
    pub root: Path,
    flags: Vec<&'static str>,
}

impl Options {
    /// Accepts `crate = path` and the words in `valid`.
    pub fn parse(tokens: TokenStream, valid: &[&'static str], report: &mut Report) -> Self {
        let mut options = Self { root: parse_quote!(::polykern), flags: Vec::new() };
        let parser = syn::meta::parser(|meta| {
            if meta.path.is_ident("crate") {
                options.root = meta.value()?.call(Path::parse_mod_style)?;
            } else if let Some(flag) = valid.iter().find(|flag| meta.path.is_ident(flag)) {
                options.flags.push(flag);
            } else {
                let flags: String = valid.iter().map(|flag| format!("`{flag}` or ")).collect();
                return Err(meta.error(format!("unknown option; use {flags}`crate = path`")));
            }
            Ok(())
        });
        report.keep(parser.parse2(tokens));
        options
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }
}
