//! Starting the driver, and the facts of its devices.

use super::{Answer, NOT_INITIALIZED, Out, PROCESS, Refusal, export, misuse, work};
use crate::memory::CAPACITY;
use crate::settings::SETTINGS;
use std::ffi::{CStr, c_char};
use std::sync::atomic::Ordering;

pub const MULTIPROCESSORS: usize = 4;
pub const THREADS_PER_MULTIPROCESSOR: usize = 2048;
pub const SHARED_BY_DEFAULT: usize = 48 << 10;
pub const MOST_SHARED: usize = 227 << 10;
/// That of CUDA 12.2, the oldest that polykern supports, and the PTX that it knows. Early
/// launches need the next.
const VERSION: i32 = 12020;
pub const NEWEST_PTX: u32 = 82;

pub fn ordinal(device: i32) -> Answer<usize> {
    usize::try_from(device).ok().filter(|&it| it < SETTINGS.devices).ok_or(Refusal::Code(101))
}

/// The value of a `CUdevice_attribute`.
fn attribute(which: u32) -> Answer<usize> {
    Ok(match which {
        1..=3 => 1024,                                 // threads in a block, and along x and y
        4 => 64,                                       // along z
        5 => i32::MAX as usize,                        // blocks along x
        6 | 7 => 65535,                                // along y and z
        8 => SHARED_BY_DEFAULT,                        // shared memory for a block
        10 => 32,                                      // lanes in a warp
        12 | 82 => 65536,                              // registers
        16 => MULTIPROCESSORS,                         // multiprocessors
        18 | 88 | 100 => 0,                            // integrated; reads pageable memory
        19 | 41 | 91 | 99 | 113 => 1,                  // maps and registers host memory
        38 => 1 << 20,                                 // the L2 cache
        39 => THREADS_PER_MULTIPROCESSOR,              // resident threads
        75 => SETTINGS.capability as usize / 10,       // compute capability, major
        76 => SETTINGS.capability as usize % 10,       // and minor
        81 => MOST_SHARED + 1024,                      // shared memory for a multiprocessor
        83 | 89 => SETTINGS.has_managed_memory.into(), // managed memory, and concurrent access
        97 => MOST_SHARED,                             // for a block that asks
        115 => SETTINGS.has_pools.into(),              // memory pools
        _ => return misuse(format!("attribute {which} is not simulated")),
    })
}

fn describe(code: u32) -> &'static CStr {
    match code {
        1 => c"invalid argument",
        2 => c"out of memory",
        3 => c"initialization error",
        218 => c"a PTX JIT compilation failed",
        700..=719 => c"a kernel faulted",
        801 => c"operation not supported",
        _ => c"a simulated error",
    }
}

export! {
    fn cuInit(_flags: u32) {
        let this = std::process::id();
        match PROCESS.compare_exchange(0, this, Ordering::AcqRel, Ordering::Acquire) {
            Ok(_) => work::start(),
            Err(first) if first != this => return Err(NOT_INITIALIZED),
            Err(_) => {}
        }
        if SETTINGS.devices == 0 { Err(Refusal::Code(100)) } else { Ok(()) }
    }

    fn cuDriverGetVersion(version: Out<i32>) {
        version.set(if SETTINGS.has_early_launches { VERSION + 10 } else { VERSION })
    }

    fn cuGetErrorString(code: u32, text: Out<*const c_char>) {
        text.set(describe(code).as_ptr())
    }

    fn cuGetErrorName(code: u32, text: Out<*const c_char>) {
        text.set(describe(code).as_ptr())
    }

    fn cuDeviceGetCount(count: Out<i32>) {
        count.set(SETTINGS.devices as i32)
    }

    fn cuDeviceGet(device: Out<i32>, number: i32) {
        device.set(ordinal(number)? as i32)
    }

    fn cuDeviceGetName(name: *mut u8, len: i32, device: i32) {
        ordinal(device)?;
        let bytes = b"Simulated GPU".iter().take((len as usize).saturating_sub(1)).chain(&[0]);
        bytes.enumerate().try_for_each(|(index, &byte)| Out(name.wrapping_add(index)).set(byte))
    }

    fn cuDeviceGetAttribute(value: Out<i32>, which: u32, device: i32) {
        ordinal(device)?;
        value.set(attribute(which)? as i32)
    }

    fn cuDeviceTotalMem_v2(bytes: Out<usize>, device: i32) {
        ordinal(device)?;
        bytes.set(CAPACITY)
    }

    fn cuDeviceCanAccessPeer(can: Out<i32>, device: i32, peer: i32) {
        can.set((ordinal(device)? != ordinal(peer)? && SETTINGS.has_peer_access).into())
    }
}
