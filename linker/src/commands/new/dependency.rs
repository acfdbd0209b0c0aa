//! Where a new project gets polykern: from wherever this tool came, so that the two match.

use crate::cargo::config;
use std::env;
use std::path::Path;
use toml_edit::{InlineTable, Value};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The value of `polykern` under `[dependencies]`.
pub fn matching_this_tool() -> Value {
    let runtime = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("runtime");
    let name = |manifest: toml_edit::DocumentMut| {
        config::scalar(manifest.get("package")?.get("name")?.as_value()?)
    };
    let is_checkout = config::read_toml(&runtime.join("Cargo.toml")).ok().and_then(name);
    match installed_from().as_deref().and_then(from_git) {
        Some(table) => table.into(),
        None if is_checkout.as_deref() == Some("polykern") => {
            InlineTable::from_iter([("path", &*runtime.to_string_lossy())]).into()
        }
        None => VERSION.into(),
    }
}

/// The source that `cargo install` recorded for this tool.
fn installed_from() -> Option<String> {
    let root = env::current_exe().ok()?.parent()?.parent()?.to_owned();
    let installed = config::read_toml(&root.join(".crates.toml")).ok()?;
    let prefix = format!("{} {VERSION} (", env!("CARGO_PKG_NAME"));
    let mut packages = installed.get("v1")?.as_table()?.iter();
    packages.find_map(|(id, _)| Some(id.strip_prefix(&prefix)?.strip_suffix(')')?.to_owned()))
}

/// Reads `git+URL?branch=NAME#COMMIT`.
fn from_git(source: &str) -> Option<InlineTable> {
    let (address, commit) = source.strip_prefix("git+")?.rsplit_once('#')?;
    let url = address.split_once('?').map_or(address, |(url, _)| url);
    Some(InlineTable::from_iter([("git", url), ("rev", commit)]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_from_git_pins_its_own_commit() {
        let table = from_git("git+file:///a%20b?branch=next#0123abc").unwrap();
        assert_eq!(table.to_string(), r#"{ git = "file:///a%20b", rev = "0123abc" }"#);
        assert!(from_git("path+file:///a#b").is_none());
    }
}
