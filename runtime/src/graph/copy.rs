//! A graph's copies and zeroing. They are kernels, so they are skipped after a failure as the
//! other steps are, and never spread invalid bytes.

use crate::backend::cpu::Cpu;
use crate::device::intrinsics::{block_index, thread_index};
use crate::launch::{Kernel, Launch, Shape};
use crate::order::{Access, Op, Uses};
use crate::queue::Span;
use crate::{Queue, Result};
use std::mem::MaybeUninit;

const THREADS: u32 = 256;
const MAX_BLOCKS: usize = 1 << 20;

struct CopyBytes {
    to: *mut u8,
    /// Null for zeros.
    from: *const u8,
    bytes: usize,
    /// 16, 4 or 1: it divides both addresses and the length.
    unit: usize,
    threads: usize,
}

impl CopyBytes {
    /// # Safety
    /// The launch is running, `T` has the size of a unit, and `thread` is this one.
    #[inline(always)]
    unsafe fn copy_as<T: Default>(&self, thread: usize) {
        let (to, from) = (self.to.cast::<MaybeUninit<T>>(), self.from.cast::<MaybeUninit<T>>());
        let mut at = thread;
        while at < self.bytes / size_of::<T>() {
            // SAFETY: the unit lies in both ranges, and is this thread's.
            unsafe {
                let zero = MaybeUninit::new(T::default());
                to.add(at).write(if from.is_null() { zero } else { from.add(at).read() });
            }
            at = at.wrapping_add(self.threads);
        }
    }
}

// SAFETY: each thread copies units of its own, between ranges that do not overlap.
unsafe impl Kernel for CopyBytes {
    const NAME: &'static str = "polykern::copy";
    const MAX_THREADS: u32 = THREADS;

    unsafe fn on_device(&self) {
        // SAFETY: this is device code, and each type has the unit's size.
        unsafe {
            let thread = block_index() as usize * THREADS as usize + thread_index() as usize;
            match self.unit {
                16 => self.copy_as::<u128>(thread),
                4 => self.copy_as::<u32>(thread),
                _ => self.copy_as::<u8>(thread),
            }
        }
    }

    unsafe fn on_host(&self, cpu: &Cpu) {
        // SAFETY: both ranges have that length.
        unsafe {
            match self.from.is_null() {
                true => cpu.set(self.to, 0, self.bytes),
                false => cpu.copy(self.to, self.from, self.bytes),
            }
        }
    }
}

impl Queue {
    /// Records a copy between two spans of one length that do not overlap, or one
    /// from zeros.
    ///
    /// # Safety
    /// The caller may write the one and read the other.
    #[cold]
    #[track_caller]
    pub(crate) unsafe fn record_copy(&self, to: Span<'_>, from: Option<Span<'_>>) -> Result<()> {
        let mut uses = Uses { repeatable: true, ..Uses::of(to.owner, Access::Write) };
        from.iter().for_each(|from| uses.add(from.owner, Access::Read));
        let from = from.map_or(std::ptr::null(), |from| from.ptr.cast_const());
        uses.check_reachable(self.timeline())
            .map_err(|error| error.context("a graph cannot record this copy"))?;
        let bits = to.ptr.addr() | from.addr() | to.bytes;
        let unit = [16, 4].into_iter().find(|&unit| bits.is_multiple_of(unit)).unwrap_or(1);
        let blocks = (to.bytes / unit).div_ceil(THREADS as usize).clamp(1, MAX_BLOCKS);
        let threads = blocks * THREADS as usize;
        let kernel = CopyBytes { to: to.ptr, from, bytes: to.bytes, unit, threads };
        let shape = Shape { blocks: blocks as u32, threads: THREADS, ..Shape::default() };
        // SAFETY: `uses` names both ends, which this queue can reach.
        unsafe { self.timeline().submit(&mut uses, Op::Launch(Launch::new(&kernel, shape))) }
            .map(drop)
    }
}
