//! Checks the NVIDIA driver and its GPUs.

use super::Report;
use crate::settings::{self, OLDEST_ARCH, Settings};
use anyhow::{Context, Result, bail, ensure};
use libloading::Library;
use std::env;
use std::ffi::CStr;

const LIBRARY: &str = "libcuda.so.1";

/// CUDA 12.2, as the driver numbers it.
const OLDEST_DRIVER: i32 = 12_020;

const COMPUTE_CAPABILITY_MAJOR: u32 = 75;
const COMPUTE_CAPABILITY_MINOR: u32 = 76;

pub fn check(report: &mut Report) {
    let driver = match Driver::load() {
        Ok(driver) => driver,
        Err(fault) => return report.add("driver", Err(fault)),
    };
    report.add("driver", driver.version());
    match driver.count() {
        Ok(count) => (0..count).for_each(|n| report.add(&format!("cuda:{n}"), driver.gpu(n))),
        Err(fault) => report.add("GPU", Err(fault)),
    }
    // The driver's threads run until the process ends.
    std::mem::forget(driver);
}

struct Driver(Library);

/// Calls a driver function, whose parameter types are written after the arguments.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr => $type:ty),*)) => {{
        let name = stringify!($name);
        // SAFETY: each use gives the types that the driver API documents, and
        // pointers to locals of the size that the function writes.
        let code = unsafe {
            let function = $driver.0.get::<unsafe extern "C" fn($($type),*) -> u32>(name);
            function.ok().map(|function| function($($argument),*))
        };
        explain(name, code.with_context(|| format!("{LIBRARY} has no {name}; reinstall the driver"))?)?
    }};
}

impl Driver {
    fn load() -> Result<Self> {
        // SAFETY: loading the driver's library has no precondition.
        let library = unsafe { Library::new(LIBRARY) };
        library.map(Self).ok().with_context(|| {
            format!(
                "{LIBRARY} does not load; install the NVIDIA driver, or start this container \
                 with `--gpus all`"
            )
        })
    }

    fn version(&self) -> Result<String> {
        let mut version = 0;
        call!(self, cuDriverGetVersion(&mut version => *mut i32));
        let text = |version| format!("CUDA {}.{}", version / 1000, version % 1000 / 10);
        ensure!(
            version >= OLDEST_DRIVER,
            "it supports {}; install a driver for {} or later",
            text(version),
            text(OLDEST_DRIVER)
        );
        Ok(format!("supports {}", text(version)))
    }

    fn count(&self) -> Result<i32> {
        let mut count = 0;
        call!(self, cuInit(0 => u32));
        call!(self, cuDeviceGetCount(&mut count => *mut i32));
        ensure!(count > 0, no_gpu());
        Ok(count)
    }

    fn gpu(&self, ordinal: i32) -> Result<String> {
        let (mut device, mut major, mut minor, mut bytes) = (0, 0, 0, 0);
        let mut name = [0; 256];
        call!(self, cuDeviceGet(&mut device => *mut i32, ordinal => i32));
        call!(self, cuDeviceGetName(name.as_mut_ptr() => *mut u8, 255 => i32, device => i32));
        call!(self, cuDeviceTotalMem_v2(&mut bytes => *mut usize, device => i32));
        for (value, which) in
            [(&mut major, COMPUTE_CAPABILITY_MAJOR), (&mut minor, COMPUTE_CAPABILITY_MINOR)]
        {
            call!(self, cuDeviceGetAttribute(value => *mut u32, which => u32, device => i32));
        }
        let name = CStr::from_bytes_until_nul(&name)?.to_string_lossy();
        let arch = major * 10 + minor;
        ensure!(arch >= OLDEST_ARCH, "{name} is sm_{arch}; use a GPU of sm_{OLDEST_ARCH} or later");
        let built = Settings::from_env().ok().and_then(|s| settings::arch_number(&s.arch));
        ensure!(
            built.is_none_or(|built| built <= arch),
            "{name} is sm_{arch}, which is older than POLYKERN_ARCH; unset that"
        );
        Ok(format!("{name}, sm_{arch}, {} MiB", bytes >> 20))
    }
}

fn explain(function: &str, code: u32) -> Result<()> {
    match code {
        0 => Ok(()),
        34 => bail!("{LIBRARY} is the toolkit's stub; take `stubs` out of LD_LIBRARY_PATH"),
        100 => bail!(no_gpu()),
        803 | 804 => bail!("{LIBRARY} and the kernel's driver differ in version; reboot"),
        _ => bail!("{function} gave CUDA error {code}; see whether `nvidia-smi` works"),
    }
}

fn no_gpu() -> String {
    match env::var("CUDA_VISIBLE_DEVICES") {
        Ok(value) => format!("none is visible with CUDA_VISIBLE_DEVICES={value:?}; unset that"),
        Err(_) => "the driver finds none; see whether `nvidia-smi` lists one".into(),
    }
}
