//! `#[device_polymorphic]`.

mod check;
mod emit;

use crate::options::Options;
use crate::report::Report;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::ItemTrait;

pub fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut report = Report::default();
    let options = Options::parse(options, &[], &mut report);
    let misplaced = |_| {
        syn::Error::new(
            Span::call_site(),
            "`#[device_polymorphic]` goes on a trait; its impls need no annotation",
        )
    };
    let definition = report.keep(syn::parse2::<ItemTrait>(item.clone()).map_err(misplaced));
    if let Some(definition) = &definition {
        check::usable_as_dyn(definition, &mut report);
    }
    let generated = match definition {
        Some(definition) if report.is_clean() => emit::impls(&definition, &options.root),
        _ => report.into_tokens(),
    };
    quote!(#item #generated)
}
