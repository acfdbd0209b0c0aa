//! Records what a link cost. It goes to a file, since rustc hides a linker's output.

use anyhow::{Context, Result};
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

/// Appends a line for `program` to `file`.
pub fn append(
    file: &Path,
    program: &Path,
    ptx_bytes: usize,
    device: Duration,
    host: Duration,
) -> Result<()> {
    let line = format!(
        "{}: device step {:.2} s, peak memory {}, {ptx_bytes} bytes of PTX; host link {:.2} s\n",
        program.file_name().unwrap_or_default().display(),
        device.as_secs_f64(),
        peak_kibibytes().map_or("unknown".into(), |peak| format!("{} MiB", peak / 1024)),
        host.as_secs_f64(),
    );
    let opened = OpenOptions::new().create(true).append(true).open(file);
    opened
        .and_then(|mut file| file.write_all(line.as_bytes()))
        .with_context(|| format!("cannot write the timings to {}", file.display()))
}

/// The most memory that this process has held. The host link is another process.
fn peak_kibibytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    peak.split_whitespace().next()?.parse().ok()
}
