//! Finds profiles with fat LTO, which vectorises and merges the bitcode for the
//! host before the link step can see it.

use super::args::Args;
use super::config::{self, Config};
use std::path::Path;
use toml_edit::DocumentMut;

/// Longer chains of `inherits` are a cycle, which cargo reports.
const MAX_INHERITANCE: usize = 32;

/// Whether the command's profile asks for fat LTO.
pub fn is_fat(args: &Args, config: &Config) -> bool {
    let manifest = workspace_manifest(args);
    let setting = |profile: &str, key: &str| {
        config.text(&["profile", profile, key]).or_else(|| {
            config::scalar(manifest.as_ref()?.get("profile")?.get(profile)?.get(key)?.as_value()?)
        })
    };
    let parent = |profile: &String| match profile.as_str() {
        "test" => Some("dev".into()),
        "bench" => Some("release".into()),
        _ => setting(profile, "inherits"),
    };
    std::iter::successors(Some(args.profile().to_owned()), parent)
        .take(MAX_INHERITANCE)
        .find_map(|profile| setting(&profile, "lto"))
        .is_some_and(|lto| lto == "fat" || lto == "true")
}

/// The manifest that holds the profiles. If it cannot be read, cargo will say why.
fn workspace_manifest(args: &Args) -> Option<DocumentMut> {
    let manifest = match args.command() {
        Some("install") => Some(Path::new(args.values("--path").pop()?).join("Cargo.toml")),
        _ => args.values("--manifest-path").pop().map(Into::into),
    };
    config::read_toml(&super::workspace_manifest(manifest.as_deref()).ok()?).ok()
}
