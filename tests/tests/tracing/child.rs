//! Running part of a test in a process of its own, because settings are read once.

use polykern::Result;
use polykern_tests::process::{again, is_child};
use polykern_tests::{sanitizing, skip};
use std::process::{Command, Stdio};

/// Labels that a careless writer would let out of their quotes.
pub const LABELS: [&str; 7] = [
    "say \"hi\", it's \\ me\\",
    "two\nlines\r\n\ttabbed",
    "\"}}]}\n{\"ph\":\"X\"",
    "\0\u{1b}[31m\u{7f}\u{85}\u{2028}\u{202e}",
    "плотность 密度 घनत्व كثافة 🦀",
    "{0} %s $HOME",
    "",
];

/// A command that runs the calling test again, where this runs `program` and exits.
pub fn child(program: impl FnOnce() -> Result<()>) -> Command {
    if is_child() {
        program().unwrap();
        std::process::exit(0);
    }
    let mut command = again();
    command.env_remove("POLYKERN_LOG").env_remove("POLYKERN_TRACE");
    command.stdin(Stdio::null());
    command
}

/// Whether to skip a test whose child traces or logs a GPU's work.
pub fn skips_sanitizer() -> bool {
    if sanitizing() {
        skip("a trace keeps GPU memory to the end, and checking for leaks adds a wait");
    }
    sanitizing()
}

/// Runs the command, and returns its standard error.
#[track_caller]
pub fn run(command: &mut Command, succeeds: bool) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.success(), succeeds, "{errors}");
    errors
}
