//! `cargo polykern new`: creates a project with a first kernel.

mod dependency;

use crate::cargo::{self, Args, config};
use crate::process;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::Path;
use std::process::ExitCode;

const PROGRAM: &str = include_str!("program.rs.in");

/// The options of `cargo new` that take a value.
const OPTIONS: &[&str] = &["--edition", "--name", "--registry", "--vcs"];

pub fn run(args: Args) -> Result<ExitCode> {
    let folder = args
        .first_operand(OPTIONS)
        .context("name the project's folder, as in `cargo polykern new hello`")?;
    ensure!(!folder.is_empty(), "the project's folder needs a name in UTF-8");
    ensure!(
        !args.has("--lib"),
        "`cargo polykern new` makes a program; a library needs only `cargo new --lib` and \
         `cargo add polykern`"
    );
    let created = process::run(cargo::cargo().arg("new").args(&args.0))?;
    if created != ExitCode::SUCCESS {
        return Ok(created);
    }

    let write = |name: &str, text: &str| {
        let path = Path::new(folder).join(name);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))
    };
    let mut manifest = config::read_toml(&Path::new(folder).join("Cargo.toml"))?;
    manifest["dependencies"]["polykern"] = toml_edit::value(dependency::matching_this_tool());
    write("Cargo.toml", &manifest.to_string())?;
    write("src/main.rs", PROGRAM)?;
    if !args.has("--quiet") && !args.has("-q") {
        eprintln!("note: in `{folder}`, `cargo polykern run` runs the program");
    }
    Ok(ExitCode::SUCCESS)
}
