//! What the threads of a pattern's block do together on a GPU.
//!
//! A thread that panics exits, and never writes what the others expect of it. So a barrier
//! counts the threads that arrive, and if one is missing the rest exit too.
//!
//! # Safety
//! Only device code may call these functions, in blocks of whole warps. Every thread of the
//! warp, or for [`barrier`] of the block, makes the same calls.

use super::Reducer;
use crate::device::intrinsics as gpu;
use crate::device::warp::{self, ALL_LANES};

/// The pause between two looks at another block's result.
const PAUSE_NANOSECONDS: u32 = 100;
/// The first looks have none. In a small launch, the result comes sooner than a sleep ends.
const QUICK_TRIES: u32 = 8;

/// Calls `body` for `0..rows`, at most 24, in straight code. Only arrays whose indices
/// are all constants stay in registers.
#[inline(always)]
pub(super) fn unrolled(rows: usize, mut body: impl FnMut(usize)) {
    macro_rules! calls {
        ($($row:literal)*) => {$(if rows > $row { body($row) })*};
    }
    calls!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);
}

/// Waits for the block's `threads`, and shows each what the others have written.
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn barrier(threads: usize) {
    let place = std::panic::Location::caller().line();
    // SAFETY: by this module's contract.
    unsafe { warp::exit_unless(gpu::barrier_at(place) as usize == threads) }
}

/// Pauses a thread that waits for another block, or ends it if that may never come.
#[inline(always)]
pub(super) unsafe fn pause(tries: &mut u32) {
    *tries = tries.wrapping_add(1);
    // SAFETY: by this module's contract.
    unsafe {
        warp::exit_unless(!tries.is_multiple_of(64) || !(*gpu::header()).has_failed());
        if *tries > QUICK_TRIES {
            gpu::sleep(PAUSE_NANOSECONDS);
        }
    }
}

/// The shared memory that [`shared_memory`] needs for `count` values.
pub(crate) const fn shared_bytes<T>(count: usize) -> u32 {
    (count * size_of::<T>() + align_of::<T>().saturating_sub(16)) as u32
}

/// The block's shared memory, as an array.
#[inline(always)]
pub(crate) unsafe fn shared_memory<T>() -> *mut T {
    // SAFETY: by this module's contract.
    let start = unsafe { gpu::shared_memory() };
    let gap = if align_of::<T>() > 16 { start.addr().wrapping_neg() % align_of::<T>() } else { 0 };
    start.wrapping_add(gap).cast()
}

/// The total of the first `count` lanes' values, in every lane.
#[inline(always)]
pub(super) unsafe fn warp_total<T: Copy>(reducer: &impl Reducer<T>, mut value: T, count: u32) -> T {
    let mut run = 1;
    // SAFETY: by this module's contract.
    unsafe {
        while run < count {
            let later = warp::shuffle(value, |word| gpu::shuffle_down(ALL_LANES, word, run));
            let lane = warp::warp_and_lane().1 as u32;
            if lane & (2 * run - 1) == 0 && lane + run < count {
                value = reducer.combine(value, later);
            }
            run *= 2;
        }
        warp::shuffle(value, |word| gpu::shuffle(ALL_LANES, word, 0))
    }
}
