//! The command line that rustc gives its linker.

use super::CC_OPTION;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// A link line for a C compiler, with response files expanded.
pub struct Line {
    /// The C compiler that does the host link.
    pub cc: String,
    pub words: Vec<String>,
}

impl Line {
    /// `None` unless rustc is calling with the front end's flags.
    pub fn parse(args: &[OsString]) -> Result<Option<Self>> {
        let is_ours = |arg: &OsString| arg.as_encoded_bytes().starts_with(CC_OPTION.as_bytes());
        let is_response = matches!(args, [file] if file.as_encoded_bytes().starts_with(b"@"));
        if !is_response && !args.iter().any(is_ours) {
            return Ok(None);
        }
        let mut words = Vec::new();
        for arg in args {
            let arg = arg.to_str().with_context(|| format!("`{}` is not UTF-8", arg.display()))?;
            match arg.strip_prefix('@').filter(|_| is_response) {
                Some(path) => words.extend(split_response(
                    &fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?,
                )),
                None => words.push(arg.to_owned()),
            }
        }
        let cc = words.extract_if(.., |word| word.starts_with(CC_OPTION)).last();
        Ok(cc.map(|cc| Self { cc: cc[CC_OPTION.len()..].into(), words }))
    }

    /// The file to produce.
    pub fn output(&self) -> Result<&Path> {
        let pair = self.words.windows(2).find(|pair| pair[0] == "-o");
        Ok(Path::new(&pair.context("the link line names no output")?[1]))
    }

    /// The objects and rlibs, in link order.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let is_input = |word: &&String| {
            !word.starts_with('-') && (word.ends_with(".o") || word.ends_with(".rlib"))
        };
        self.words.iter().filter(is_input).map(PathBuf::from).collect()
    }

    /// The toolchain that rustc runs from, known by a library that every program links.
    pub fn sysroot(&self) -> Option<PathBuf> {
        let builtins = self.words.iter().rfind(|word| word.contains("/libcompiler_builtins-"))?;
        let rustlib =
            Path::new(builtins).ancestors().find(|folder| folder.ends_with("lib/rustlib"))?;
        Some(rustlib.parent()?.parent()?.to_owned())
    }

    /// Whether fat LTO has merged the standard library into the program.
    pub fn is_merged(&self) -> bool {
        let marks = ["/libcore-", "/libstd-", "-lstd-"];
        !self.words.iter().any(|word| marks.iter().any(|mark| word.contains(mark)))
    }

    /// The profile's optimisation level, as the LTO level that rustc asks for.
    pub fn opt_level(&self) -> Option<&str> {
        self.code_options().find_map(|option| option.strip_prefix("-plugin-opt=O"))
    }

    /// The options that tell lld how to compile bitcode.
    pub fn code_options(&self) -> impl Iterator<Item = &str> {
        let for_lld = self.words.iter().filter_map(|word| word.strip_prefix("-Wl,"));
        let options = for_lld.flat_map(|word| word.split(','));
        options.filter(|option| option.starts_with("-plugin-opt=") || option.starts_with("--lto-"))
    }

    /// The words as a response file.
    pub fn to_response(&self) -> String {
        let quote =
            |word: &String| format!("\"{}\"\n", word.replace('\\', r"\\").replace('"', "\\\""));
        self.words.iter().map(quote).collect()
    }
}

/// Reads a response file of rustc's: a word a line, in which a backslash escapes.
fn split_response(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(|line| {
        let mut letters = line.chars();
        std::iter::from_fn(|| {
            letters.next().and_then(|l| if l == '\\' { letters.next() } else { Some(l) })
        })
        .collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_response_file_of_rustc_is_expanded() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, format!("it's\\ a.o\n-o\nb\\\\c\n{CC_OPTION}clang\n")).unwrap();
        let line = Line::parse(&[format!("@{}", file.path().display()).into()]).unwrap().unwrap();
        assert_eq!(line.cc, "clang");
        assert_eq!(line.inputs(), [Path::new("it's a.o")]);
        assert_eq!(line.output().unwrap(), Path::new(r"b\c"));
    }
}
