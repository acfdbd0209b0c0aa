//! A small kernel that `doctor` builds as any program is built, and runs on each GPU.

mod work;

use crate::cargo::Build;
use crate::cargo::flags::{self, Kind};
use crate::commands::ptx::with_image;
use crate::{process, settings};
use anyhow::{Context, Result, anyhow, ensure};
use polykern_abi::parts::Style;
use polykern_hal::{Dispatch, Driver, Loader, driver};
use std::path::PathBuf;
use std::{env, fs};
use tempfile::TempDir;
use work::{Parameter, THREADS};

/// A program with the kernel.
pub struct Kernel {
    program: PathBuf,
    _folder: TempDir,
}

impl Kernel {
    /// Has rustc compile the program with the user's flags, and link it through this tool.
    pub fn build(build: &Build) -> Result<Self> {
        let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
        let (source, program) = (folder.path().join("doctor.rs"), folder.path().join("doctor"));
        let (work, rest) = (include_str!("work.rs"), include_str!("program.rs.in"));
        let text = format!("{work}{rest}const VERSION: u32 = {};", polykern_abi::VERSION);
        fs::write(&source, text).with_context(|| format!("cannot write {}", source.display()))?;

        let (tables, tool) = (build.target_tables()?, env::current_exe()?);
        let mut rustc = build.toolchain.rustc();
        rustc.args(flags::sift(&flags::of_user(Kind::Rustc, &build.config, &tables).0).kept);
        rustc.args(flags::for_device_code(&tool.to_string_lossy(), &build.cc(&tables)));
        // Without checks, the kernel has no panics, which need the real runtime.
        rustc.args(["--edition=2024", "--cap-lints=allow", "--target", &build.target]);
        rustc.args(["-Cdebug-assertions=off", "-Coverflow-checks=off"]);
        rustc.arg(&source).arg("-o").arg(&program).env_remove(settings::TIMINGS);
        process::stdout(&mut rustc).map_err(|error| {
            // rustc prints the whole link line, and then the linker's own words as a note.
            let error = error.to_string();
            let cause = error.rsplit_once("= note: ").map_or(&*error, |(_, cause)| cause);
            let cause = cause.split("\nerror: aborting").next().unwrap_or(cause);
            anyhow!("a test kernel does not build: {}", cause.trim().trim_start_matches("error: "))
        })?;

        let has_kernel = with_image(&program, |image| !image.kernels.is_empty())?;
        ensure!(
            has_kernel == Some(true),
            "a test program got no device code; try without your RUSTFLAGS"
        );
        Ok(Self { program, _folder: folder })
    }

    /// Runs the kernel on a GPU, and compares its results with the host's.
    pub fn run(&self, ordinal: usize) -> Result<()> {
        let driver = driver();
        driver.open(ordinal)?;
        let loaded = with_image(&self.program, |image| {
            let style =
                Style { symbol: "doctor", max_registers: 0, is_traced: false, starts_early: false };
            let loader = Loader::new(&image)?;
            loader.load(0, style).map(|(function, _)| (function, loader.statics_address()))
        });
        let (function, statics) =
            loaded?.context("the test program has lost its device code")??;
        let stream = driver.create_stream()?;
        // Leaked, since a copy may still be pending when an error returns.
        let found = Box::leak(Box::new([0u32; 1 + THREADS as usize]));
        let bytes = size_of_val(found);
        let words = driver.allocate_device(bytes)?;
        let parameter = Parameter { stack: 0, statics, words: words.as_ptr().cast() };
        let parameter = (&raw const parameter).cast();
        let launch = Dispatch {
            function,
            blocks: 2,
            threads: THREADS / 2,
            shared_bytes: 0,
            parameter,
            starts_early: false,
        };
        // SAFETY: `words` and `found` have `bytes` each: the counter, and a word for each
        // thread. The kernel takes this parameter, and the stream is idle before the free.
        unsafe {
            driver.fill(words.as_ptr(), 0, bytes, stream)?;
            driver.launch(&launch, stream)?;
            driver.copy(found.as_mut_ptr().cast(), words.as_ptr(), bytes, stream)?;
            driver.synchronize_stream(stream)?;
            driver.free(words)?;
        }
        ensure!(
            found[0] == THREADS && (0..THREADS).map(work::result).eq(found[1..].iter().copied()),
            "a test kernel gave wrong results, so trust no other; update cargo-polykern and the \
             driver, or use the LLVM of an older Rust"
        );
        Ok(())
    }
}
