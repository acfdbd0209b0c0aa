//! Running part of a test in a process of its own, because settings are read once.

use polykern::Result;
use std::path::PathBuf;
use std::process::{Command, Stdio};

const MARK: &str = "TRACING_TEST_CHILD";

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
    if std::env::var_os(MARK).is_some() {
        program().unwrap();
        std::process::exit(0);
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    command.env(MARK, "1").env_remove("POLYKERN_LOG").env_remove("POLYKERN_TRACE");
    command.stdin(Stdio::null());
    command
}

/// Runs the command, and returns its standard error.
#[track_caller]
pub fn run(command: &mut Command, succeeds: bool) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.success(), succeeds, "{errors}");
    errors
}

/// An empty folder that is removed with its files.
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn new() -> Self {
        let test = std::thread::current().name().unwrap().replace(':', "-");
        let path = std::env::temp_dir().join(format!("polykern {} {test}", std::process::id()));
        std::fs::create_dir(&path).unwrap();
        Self(path)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}
