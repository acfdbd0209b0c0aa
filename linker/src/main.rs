//! `cargo polykern`: builds a program together with its device code.
//!
//! The tool has two roles. The user starts it as a [front end](cargo) to cargo,
//! and rustc then starts it as [the linker](host) of each program.

mod cargo;
mod commands;
mod host;
mod link;
mod llvm;
mod process;
mod settings;
mod toolchain;

use anyhow::Result;
use std::ffi::OsString;
use std::process::ExitCode;

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    run(&args).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(args: &[OsString]) -> Result<ExitCode> {
    match args {
        // Cargo passes a subcommand its own name first.
        [name, rest @ ..] if name == "polykern" => commands::run(rest),
        _ => match host::Line::parse(args)? {
            Some(line) => host::link(line),
            None => commands::run(args),
        },
    }
}
