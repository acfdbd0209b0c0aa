//! Runs other programs.

use anyhow::{Context, Result, ensure};
use std::process::{Command, ExitCode, ExitStatus};

/// What `command` prints, without the last line break; an error if it fails.
pub fn stdout(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| cannot_run(command))?;
    ensure!(
        output.status.success(),
        "`{}` failed: {}",
        command.get_program().display(),
        String::from_utf8_lossy(&output.stderr).trim_start_matches("error: ").trim_end()
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches(['\r', '\n']).to_owned())
}

/// Runs `command` on this program's terminal.
pub fn run(command: &mut Command) -> Result<ExitCode> {
    command.status().map(exit_code).with_context(|| cannot_run(command))
}

/// Becomes `command`, so that signals and the exit status are its own.
pub fn hand_over(command: &mut Command) -> Result<ExitCode> {
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(command)).context(cannot_run(command));
    #[cfg(not(unix))]
    run(command)
}

/// The exit code that passes `status` on.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}

/// The error for a program that did not start.
pub fn cannot_run(command: &Command) -> String {
    format!("cannot run `{}`; check that it is installed", command.get_program().display())
}
