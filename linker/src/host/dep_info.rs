//! Tells cargo what a program's device code depends on.
//!
//! rustc writes a crate's dependency file before it links, and cargo reads it
//! after. What we add in between makes cargo build that crate again, and no
//! other, when the tool or a setting changes.

use crate::settings;
use anyhow::{Context, Result};
use std::path::Path;
use std::{env, fs};

/// Adds the tool and its settings to the dependency file of `output`, if it has one.
pub fn extend(output: &Path) -> Result<()> {
    let stem = output.file_stem().unwrap_or_default().to_string_lossy();
    let is_library = output.extension().is_some_and(|extension| extension == "so");
    let name = stem.strip_prefix("lib").filter(|_| is_library).unwrap_or(&stem);
    let path = output.with_file_name(format!("{name}.d"));
    // Doctests have none, and are built every time.
    let Ok(text) = fs::read_to_string(&path) else { return Ok(()) };
    let Some((first_rule, rest)) = text.split_once('\n') else { return Ok(()) };

    let tool = env::current_exe()?.to_string_lossy().replace(' ', r"\ ");
    let mut text = format!("{first_rule} {tool}\n{rest}\n");
    for name in settings::WATCHED {
        let value = env::var(name).map(|value| format!("={}", escape(&value))).unwrap_or_default();
        text += &format!("# env-dep:{name}{value}\n");
    }
    fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))
}

fn escape(value: &str) -> String {
    value.replace('\\', r"\\").replace('\n', r"\n").replace('\r', r"\r")
}
