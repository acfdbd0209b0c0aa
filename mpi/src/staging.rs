//! The pinned memory that MPI reads and writes.

use bytemuck::Pod;
use polykern::{Buffer, DeviceValue, Error, ErrorKind, Pinned, Queue, Region, Result};

/// The most bytes in one call to MPI, whose counts have 31 bits.
pub(crate) const PART_BYTES: usize = 1 << 24;

/// A copy of `region`, once it has arrived. Poisoned data is an error.
#[track_caller]
pub(crate) fn copy_of<R: Region>(queue: &Queue, region: &R) -> Result<Buffer<R::Element, Pinned>> {
    let staged = queue.uninit_in(LABEL, region.whole().len())?.init_from(queue, region)?;
    queue.on_host(&staged).map(drop).map(|()| staged)
}

/// Room for `len` elements, which the host can write without waiting for a kernel.
#[track_caller]
pub(crate) fn room<T: DeviceValue + Pod>(queue: &Queue, len: usize) -> Result<Buffer<T, Pinned>> {
    let mut room = queue.uninit_in::<T, Pinned>(LABEL, len)?;
    queue.on_host_mut(&mut room)?.fill(std::mem::MaybeUninit::zeroed());
    // SAFETY: zero is a value of a `Pod` type.
    Ok(unsafe { room.assume_init() })
}

/// The bytes of some values, which may have none.
pub(crate) fn bytes_mut<T: Pod>(values: &mut [T]) -> &mut [u8] {
    if size_of_val(values) == 0 { &mut [] } else { bytemuck::cast_slice_mut(values) }
}

const LABEL: &str = "MPI message";

/// The error that tells of another rank's.
pub(crate) fn remote(rank: usize, text: &[u8]) -> Error {
    Error::new(ErrorKind::Other, format!("rank {rank} failed: {}", String::from_utf8_lossy(text)))
}

/// An error's text, for another rank.
pub(crate) fn text_of(error: &impl std::fmt::Display) -> Vec<u8> {
    let mut text = error.to_string().into_bytes();
    text.truncate(PART_BYTES);
    text
}
