//! The link step: turns the bitcode of a program's kernels into PTX.

use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

/// How to build device code.
pub struct Options {
    /// The toolchain whose LLVM wrote the bitcode.
    pub sysroot: PathBuf,
    /// The oldest GPU to run on, such as `sm_70`.
    pub arch: String,
    /// A folder for the IR after each pass.
    pub dump: Option<PathBuf>,
}

/// The device code of one binary.
pub struct Output {
    /// An ELF object that holds the image, for the host link.
    pub object: Vec<u8>,
    /// The PTX in that image.
    pub ptx: String,
}

/// Builds the device code in `inputs`, the objects and rlibs of a link line.
/// Returns `None` if they hold no kernel.
pub fn device_code(inputs: &[PathBuf], options: &Options) -> Result<Option<Output>> {
    let _ = (inputs, &options.sysroot, &options.arch, &options.dump);
    bail!("the link step is not built yet")
}

/// The version of the toolchain's LLVM, or why it cannot build device code.
pub fn check_llvm(sysroot: &Path) -> Result<String> {
    Ok(sysroot.display().to_string())
}
