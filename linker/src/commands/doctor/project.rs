//! Checks the project in the current folder, if there is one.

use super::{Report, numbers};
use crate::cargo::flags::{self, Kind};
use crate::cargo::{self, Build, config};
use anyhow::{Result, ensure};
use std::path::Path;
use std::process::Command;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn check(build: &Build, report: &mut Report) {
    let Ok(manifest) = cargo::workspace_manifest(None) else { return };
    for version in locked_versions(&manifest.with_file_name("Cargo.lock")).unwrap_or_default() {
        report.add("polykern", matches_tool(&version));
    }
    report.add("project", plain_cargo(build));
}

fn locked_versions(lock: &Path) -> Option<Vec<String>> {
    let lock = config::read_toml(lock).ok()?;
    let packages = lock.get("package")?.as_array_of_tables()?.iter();
    let ours = packages.filter(|p| p.get("name").and_then(|n| n.as_str()) == Some("polykern"));
    ours.map(|package| Some(package.get("version")?.as_str()?.into())).collect()
}

fn matches_tool(version: &str) -> Result<String> {
    ensure!(
        numbers(version) == numbers(VERSION),
        "the project uses {version}, but this tool is {VERSION}; \
         run `cargo install cargo-polykern --version {version}`"
    );
    Ok(format!("{version}, as this tool"))
}

fn plain_cargo(build: &Build) -> Result<String> {
    let (configured, _) = flags::configured(Kind::Rustc, &build.config, &build.target_tables()?);
    if !flags::build_device_code(&configured) {
        return Ok("`cargo polykern` builds device code; after `init`, plain cargo does too".into());
    }
    let variable = Kind::Rustc.variable_in_use();
    ensure!(
        variable.is_none(),
        "{} overrides the configured flags, so plain cargo builds no device code; unset it",
        variable.unwrap_or_default()
    );
    if let Some(tool) = configured.iter().rev().find_map(|flag| flag.strip_prefix("-Clinker=")) {
        ensure!(
            crate::process::stdout(Command::new(tool).arg("--version")).is_ok(),
            "the configured linker `{tool}` does not run; run `cargo polykern init` again"
        );
    }
    Ok("plain cargo builds device code".into())
}
