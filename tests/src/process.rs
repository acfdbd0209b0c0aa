//! Running a test again in a process of its own, and a folder for its files.

use std::path::PathBuf;
use std::process::Command;

const CHILD: &str = "TEST_CHILD";

/// A command that runs only the calling test, where [`is_child`] is true.
pub fn again() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    command.env(CHILD, "1");
    command
}

/// Whether [`again`] started this process.
pub fn is_child() -> bool {
    std::env::var_os(CHILD).is_some()
}

/// An empty folder that is removed with its files.
pub struct Folder(pub PathBuf);

impl Folder {
    /// The calling test's.
    pub fn create() -> Self {
        let test = std::thread::current().name().unwrap().replace(':', "-");
        let path = std::env::temp_dir().join(format!("polykern {} {test}", std::process::id()));
        std::fs::create_dir(&path).unwrap();
        Self(path)
    }

    /// What it holds.
    pub fn files(&self) -> Vec<PathBuf> {
        std::fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().path()).collect()
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}
