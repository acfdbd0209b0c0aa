//! Reading host memory whose atomics other threads may be changing.

use super::Span;
use crate::scratch::Scratch;
use std::mem::MaybeUninit;

impl Span<'_> {
    /// A copy of host memory that has atomics, in which none of them is torn.
    /// Other memory cannot change while it is borrowed, and needs no such copy.
    ///
    /// # Safety
    /// The span is host memory that the caller may read.
    pub(super) unsafe fn snapshot(&self) -> Option<Scratch> {
        if !self.owner.reaches_atomics() {
            return None;
        }
        let copy = Scratch::new(self.bytes, 1);
        let mut at = 0;
        while at < self.bytes {
            // The widest aligned unit, so that each atomic lies within one.
            let unit =
                1 << ((self.ptr.addr() + at) | 8).trailing_zeros().min((self.bytes - at).ilog2());
            // SAFETY: the unit is aligned in the span, and lies in both ranges.
            unsafe {
                let (to, from) = (copy.ptr().add(at), self.ptr.add(at));
                match unit {
                    8 => copy_unit::<u64>(to, from),
                    4 => copy_unit::<u32>(to, from),
                    2 => copy_unit::<u16>(to, from),
                    _ => copy_unit::<u8>(to, from),
                }
            }
            at += unit;
        }
        Some(copy)
    }
}

/// Rust has no atomic load of bytes that may be padding, or parts of several
/// atomics. A volatile load of an aligned integer is the same one instruction.
///
/// # Safety
/// Both have room for a `T`, and `from` is aligned for it.
unsafe fn copy_unit<T>(to: *mut u8, from: *const u8) {
    // SAFETY: by this function's contract.
    unsafe {
        to.cast::<MaybeUninit<T>>().write_unaligned(from.cast::<MaybeUninit<T>>().read_volatile())
    }
}
