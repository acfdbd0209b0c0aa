//! Finding the driver's devices, and describing and opening them.

use super::{api, created, text_of};
use crate::handles::Context;
use crate::{Device, Error, ErrorKind, Facts, Result};
use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::{CUdevice, CUresult};
use std::path::Path;
use std::sync::LazyLock;

/// The oldest major compute capability that device code runs on.
const OLDEST: u32 = 7;

fn unavailable(text: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unavailable, text)
}

/// Under WSL a GPU has no device file of NVIDIA's, and Windows supplies the library. Anywhere,
/// a library that is not the toolkit's stub was installed for some GPU.
pub(super) fn has_hardware() -> bool {
    // SAFETY: `cuInit` has no precondition, and may be called again.
    let is_stub = || unsafe { api::cuInit(0) }.is(CUresult::CUDA_ERROR_STUB_LIBRARY);
    ["/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1"].iter().any(|path| Path::new(path).exists())
        || api::library().is_some() && !is_stub()
}

fn require_library() -> Result<()> {
    api::library().map(drop).ok_or_else(|| {
        unavailable(
            "the NVIDIA driver (libcuda.so.1) was not found; install it, or set \
             POLYKERN_BACKEND=threads to run on the CPU",
        )
    })
}

pub(super) fn version() -> Result<(u32, u32)> {
    require_library()?;
    let mut version = 0;
    // SAFETY: the pointer is to a local.
    unsafe { api::cuDriverGetVersion(&mut version) }.check()?;
    Ok((version as u32 / 1000, version as u32 % 1000 / 10))
}

pub(super) fn count() -> Result<usize> {
    static COUNT: LazyLock<Result<usize>> = LazyLock::new(|| {
        require_library()?;
        let mut count = 0;
        // SAFETY: neither call has a precondition beyond a valid pointer.
        unsafe {
            let started = api::cuInit(0);
            if started.is(CUresult::CUDA_ERROR_NO_DEVICE) {
                return Ok(0);
            }
            started.check().map_err(|error| unavailable(error.to_string()))?;
            api::cuDeviceGetCount(&mut count).check()?;
        }
        Ok(count as usize)
    });
    COUNT.clone()
}

fn find(ordinal: usize) -> Result<CUdevice> {
    let count = count()?;
    if ordinal >= count {
        return Err(unavailable(format!(
            "the driver sees {count} GPU(s), numbered from 0; check CUDA_VISIBLE_DEVICES"
        )));
    }
    let mut device = 0;
    // SAFETY: the pointer is to a local.
    unsafe { api::cuDeviceGet(&mut device, ordinal as i32) }.check().map(|()| device)
}

pub(super) fn facts(ordinal: usize) -> Result<Facts> {
    let device = find(ordinal)?;
    let mut name = [0; 256];
    // SAFETY: the array has that much room.
    unsafe { api::cuDeviceGetName(name.as_mut_ptr(), name.len() as i32 - 1, device) }.check()?;
    let number = |attribute| {
        let mut value = 0;
        // SAFETY: the pointer is to a local.
        unsafe { api::cuDeviceGetAttribute(&mut value, attribute, device) }.check()?;
        Ok(value.unsigned_abs())
    };
    let size = |attribute| number(attribute).map(|value| value as usize);
    let has = |attribute| number(attribute).map(|value| value != 0);
    let registers_memory = has(CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED)?
        && has(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM)?;
    let compute_capability = (
        number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
        number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
    );
    Ok(Facts {
        name: text_of(&name),
        compute_capability,
        multiprocessors: size(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        threads_per_multiprocessor: size(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
        max_shared_bytes: size(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        // The programming guide gives these three for every compute capability.
        default_shared_bytes: 48 << 10,
        max_local_bytes: 512 << 10,
        alignment: 256,
        has_pools: has(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)?,
        has_managed_memory: has(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)?,
        registers_memory,
        registers_read_only_memory: registers_memory
            && has(CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED)?,
        // Older drivers have no such edges in graphs.
        starts_early: compute_capability >= (9, 0) && version()? >= (12, 3),
    })
}

/// Uses the primary context, which is the one that other CUDA libraries use.
pub(super) fn open(ordinal: usize) -> Result<Device> {
    let Facts { name, compute_capability: (major, _), .. } = facts(ordinal)?;
    if major < OLDEST {
        return Err(unavailable(format!(
            "the {name} has compute capability {major}.x, and polykern needs {OLDEST}.0 or later"
        )));
    }
    let id = find(ordinal)?;
    // SAFETY: the device is the driver's, and the context is never released.
    unsafe {
        let context = created(|context| api::cuDevicePrimaryCtxRetain(context, id))?;
        api::cuCtxSetCurrent(context.cast()).check()?;
        Ok(Device { ordinal, id, context: Context(context) })
    }
}
