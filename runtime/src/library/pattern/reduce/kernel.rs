//! The kernel that reduces each block's part of a source to one value.
//!
//! If the blocks are few, the last of them goes on to gather and combine those values, which
//! saves a launch. It waits only for earlier blocks, which a GPU starts first.

use crate::device::failure::Header;
use crate::device::intrinsics::{arguments_are_disjoint, block_index, header};
use crate::device::warp::{self, LANES};
use crate::engine::cpu::Cpu;
use crate::engine::gpu::table;
use crate::engine::kernel::{Kernel, Shape};
use crate::library::pattern::host::Partition;
use crate::library::pattern::source::Source;
use crate::library::pattern::tagged::{MAX_WORDS, Tagged};
use crate::library::pattern::{Reducer, block, tree};
use std::hint::select_unpredictable as select;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;

pub(super) const NAME: &str = "polykern::reduce";

const WARPS: usize = 8;
const THREADS: usize = WARPS * LANES;
/// The loads that a thread has in flight. A *row* has one item for each lane, and a *round* is
/// this many rows.
const ROWS: usize = 8;
const ROUND: usize = ROWS * LANES;
/// Enough to fill any GPU, and few enough for one block to finish off quickly.
const BLOCKS: usize = 8192;
/// With fewer items than this, whole rounds would leave most of a GPU idle.
const MANY: usize = 1 << 19;

/// The items for each block: a power of two, and at most a round for each thread.
/// `stored` says that each item is only read from memory.
pub(super) fn in_block(len: usize, stored: bool) -> usize {
    let least = if stored || len >= MANY { WARPS * ROUND } else { THREADS };
    let wanted = if stored && len <= BLOCKS { len } else { len.div_ceil(BLOCKS).max(least) };
    wanted.clamp(THREADS, THREADS * ROUND).next_power_of_two()
}

/// Whether a thread has registers for a round's values.
pub(super) const fn fits_rounds<T>() -> bool {
    size_of::<T>() <= 16
}

/// Whether the last block has a thread for the total of each, and there are others.
pub(super) fn can_gather<T: Copy>(blocks: u32) -> bool {
    const { assert!(THREADS * MAX_WORDS <= table::WORDS) };
    Tagged::<T>::FITS && (2..=THREADS as u32).contains(&blocks)
}

pub(super) struct Reduce<S: Source, R> {
    pub source: S,
    pub len: usize,
    pub reducer: R,
    /// Has a value for each block, or one if there is a `table`.
    pub to: NonNull<S::Value>,
    /// Where the only value goes too. The CPU is never given this, or a table.
    pub to_host: Option<Tagged<S::Value>>,
    /// The stream's table, if the last block gathers the totals.
    pub table: Option<*const AtomicU64>,
    pub blocks: u32,
    pub in_block: usize,
    /// Whether the first block gets the last part. It is false if there is a `table`.
    pub backwards: bool,
    /// Whether one thread combines the values one by one.
    pub in_order: bool,
}

// SAFETY: each position is got once, and each total has one writer.
unsafe impl<T, S, R> Kernel for Reduce<S, R>
where
    T: Copy + 'static,
    S: Source<Value = T>,
    R: Reducer<T>,
{
    const NAME: &'static str = NAME;
    const MAX_THREADS: u32 = THREADS as u32;

    #[inline(always)]
    unsafe fn on_device(&self) {
        // SAFETY: this is device code.
        unsafe { self.run_block::<true>() }
    }

    unsafe fn on_host(&self, cpu: &Cpu) {
        // SAFETY: the parts do not overlap, and `to` has room for every block.
        unsafe {
            if self.in_order {
                return self.one_by_one::<false>();
            }
            if self.blocks > 1 {
                return Partition { len: self.len, each: self.in_block }.for_each(
                    cpu,
                    |at, items| {
                        self.to.add(at).write(self.host_total(items));
                    },
                );
            }
            let parts = Partition::new(cpu, self.len, S::STORED);
            let totals = parts.map(cpu, |items| self.host_total(items));
            self.to.write(tree::total(&self.reducer, 0, totals.len(), &|part| totals[part]));
        }
    }
}

/// The same, but a thread finishes each item before it starts the next. That takes fewer
/// registers, which suits a closure that does much.
pub(super) struct ByRows<S: Source, R>(pub Reduce<S, R>);

// SAFETY: as for `Reduce`.
unsafe impl<T: Copy + 'static, S: Source<Value = T>, R: Reducer<T>> Kernel for ByRows<S, R> {
    const NAME: &'static str = NAME;
    const MAX_THREADS: u32 = THREADS as u32;

    #[inline(always)]
    unsafe fn on_device(&self) {
        // SAFETY: this is device code.
        unsafe { self.0.run_block::<false>() }
    }

    unsafe fn on_host(&self, cpu: &Cpu) {
        // SAFETY: by this function's contract.
        unsafe { self.0.on_host(cpu) }
    }
}

impl<T: Copy, S: Source<Value = T>, R: Reducer<T>> Reduce<S, R> {
    /// Whether a GPU's warps would get whole rounds.
    pub(super) fn has_rounds(&self) -> bool {
        !self.in_order && self.in_block >= WARPS * ROUND
    }

    pub(super) fn shape(&self) -> Shape {
        let threads = if self.in_order { 1 } else { THREADS as u32 };
        let values = if self.table.is_some() { 2 * WARPS } else { WARPS };
        Shape { blocks: self.blocks, threads, shared_bytes: block::shared_bytes::<T>(values) }
    }

    /// # Safety
    /// As for [`Kernel::on_device`].
    #[inline(always)]
    unsafe fn run_block<const IN_ROUNDS: bool>(&self) {
        // SAFETY: this is device code, in the grid of `shape`. Whole warps take each
        // branch, and each warp's total is read only after the block's barrier.
        unsafe {
            arguments_are_disjoint(size_of::<Header>());
            // Only `ByRows` is launched to run a closure in order.
            if (S::STORED || !IN_ROUNDS) && self.in_order {
                return self.one_by_one::<true>();
            }
            let block = if self.backwards {
                self.blocks.wrapping_add(!block_index())
            } else {
                block_index()
            };
            let (warp, mut block) = (warp::warp_and_lane().0, block as usize);
            let (start, in_warp) = (block * self.in_block, (self.in_block / WARPS) as u32);
            let (len, skipped) =
                ((self.len - start).min(self.in_block) as u32, warp as u32 * in_warp);
            let own = len.saturating_sub(skipped).min(in_warp);
            let total = self.warp_total::<IN_ROUNDS>(start + skipped as usize, own);
            let busy = (len + in_warp - 1) >> in_warp.trailing_zeros();
            let mut total = self.block_total(total, busy, block::shared_memory());

            if let Some(table) = self.table.filter(|_| Tagged::<T>::FITS) {
                let Some(of_all) = self.gather(table, total) else { return };
                (total, block) = (of_all, 0);
            }
            if warp::warp_and_lane() == (0, 0) {
                if let Some(to_host) = self.to_host.filter(|_| Tagged::<T>::FITS) {
                    to_host.write(total);
                }
                self.to.add(block).write(total);
            }
        }
    }

    /// The total of the first `busy` warps' totals, in the first warp.
    ///
    /// # Safety
    /// The whole block calls this. `shared` is shared memory for a value from each warp, which
    /// has no other use.
    #[inline(always)]
    unsafe fn block_total(&self, total: T, busy: u32, shared: *mut T) -> T {
        // SAFETY: by this function's contract. Each value is read only after the barrier.
        unsafe {
            let (warp, lane) = warp::warp_and_lane();
            if lane == 0 {
                shared.add(warp).write(total);
            }
            block::barrier(THREADS);
            match warp::warp_and_lane() {
                (0, lane) => block::warp_total(&self.reducer, *shared.add(lane % WARPS), busy),
                _ => total,
            }
        }
    }

    /// Passes the block's `total`, which its first warp has, to the last block. In the first warp
    /// of that, returns the total of all.
    ///
    /// # Safety
    /// Every thread of the launch calls this once, with the launch's table.
    #[inline(always)]
    unsafe fn gather(&self, table: *const AtomicU64, total: T) -> Option<T> {
        // SAFETY: the table has an entry for each block, and none has this launch's tag yet.
        unsafe {
            let tag = (*header()).launch as u32 | 1 << 31;
            let entry = |block: u32| Tagged::<T>::new(table, block as usize, tag);
            if warp::warp_and_lane() == (0, 0) {
                entry(block_index()).write(total);
            }
            if block_index() + 1 < self.blocks {
                return None;
            }
            let ((warp, lane), mut value) = (warp::warp_and_lane(), self.reducer.identity());
            let (first, mut tries) = ((warp * LANES) as u32, 0);
            let count = self.blocks.saturating_sub(first).min(LANES as u32);
            // Otherwise the first thread's write could wait for its neighbours' loops.
            warp::barrier();
            if (lane as u32) < count {
                let entry = entry(first + lane as u32);
                value = loop {
                    match entry.read() {
                        Some(value) => break value,
                        None => block::pause(&mut tries),
                    }
                };
                entry.clear();
            }
            let total = block::warp_total(&self.reducer, value, count);
            let busy = self.blocks.div_ceil(LANES as u32);
            Some(self.block_total(total, busy, block::shared_memory::<T>().add(WARPS)))
        }
    }

    /// # Safety
    /// As for [`Source::get`].
    #[inline(always)]
    unsafe fn get<const ON_DEVICE: bool>(&self, position: usize) -> T {
        // SAFETY: by this function's contract.
        unsafe { self.source.get::<ON_DEVICE>(position) }.unwrap_or_else(|| self.reducer.identity())
    }

    /// # Safety
    /// The launch is running, and the caller is its only thread.
    #[inline(always)]
    unsafe fn one_by_one<const ON_DEVICE: bool>(&self) {
        let mut total = self.reducer.identity();
        // SAFETY: by this function's contract.
        unsafe {
            for position in 0..self.len {
                total = self.reducer.combine(total, self.get::<ON_DEVICE>(position));
            }
            self.to.write(total);
        }
    }

    /// # Safety
    /// The launch is running on the CPU, and nothing else gets these items.
    unsafe fn host_total(&self, items: Range<usize>) -> T {
        // SAFETY: by this function's contract.
        tree::total(&self.reducer, items.start, items.len(), &|at| unsafe { self.get::<false>(at) })
    }

    /// The total of up to [`LANES`] rounds. Each lane keeps that of one.
    ///
    /// # Safety
    /// A whole warp calls this, for items that are its own.
    #[inline(always)]
    unsafe fn warp_total<const IN_ROUNDS: bool>(&self, start: usize, len: u32) -> T {
        // SAFETY: by this function's contract.
        unsafe {
            let (mut rounds, mut kept) = (0, self.reducer.identity());
            let first = |round: u32| start + round as usize * ROUND;
            let mut keep = |round: &mut u32, total| {
                kept = select(warp::warp_and_lane().1 as u32 == *round, total, kept);
                *round += 1;
            };
            while IN_ROUNDS && fits_rounds::<T>() && rounds < len / ROUND as u32 {
                let total = self.whole_round(first(rounds));
                keep(&mut rounds, total);
            }
            while let Some(left @ 1..) = len.checked_sub(rounds * ROUND as u32) {
                let total = self.row_by_row(first(rounds), left.min(ROUND as u32));
                keep(&mut rounds, total);
            }
            block::warp_total(&self.reducer, kept, rounds)
        }
    }

    /// The total of a round, in every lane.
    ///
    /// # Safety
    /// As for [`Self::warp_total`].
    #[inline(always)]
    unsafe fn whole_round(&self, start: usize) -> T {
        // SAFETY: by this function's contract.
        unsafe {
            let (_, lane) = warp::warp_and_lane();
            let mut rows = [self.reducer.identity(); ROWS];
            for (row, value) in rows.iter_mut().enumerate() {
                *value = self.get::<true>(start + row * LANES + lane);
            }
            let [a, b, c, d, e, f, g, h] = rows;
            let [a, b, c, d] = self.share_out([a, c, e, g], [b, d, f, h], 1);
            let [a, b] = self.share_out([a, c], [b, d], 2);
            let [mut total] = self.share_out([a], [b], 4);
            // A lane's low bits now name a row, and its high bits a quarter of that.
            for level in 0..5 {
                let (earlier, later) = warp::halves(total, 1 << ((level + 3) % 5));
                total = self.reducer.combine(earlier, later);
            }
            total
        }
    }

    /// One level of the trees of several rows. Of two lanes that differ in `bit`, the
    /// first goes on with the `even` rows and the second with the `odd` ones, so two
    /// rows need only one shuffle. All rows are shuffled together, so that their loads overlap.
    ///
    /// # Safety
    /// A whole warp calls this.
    #[inline(always)]
    unsafe fn share_out<const N: usize>(&self, even: [T; N], odd: [T; N], bit: usize) -> [T; N] {
        // SAFETY: by this function's contract.
        unsafe {
            let (mut rows, is_first) = (even, warp::warp_and_lane().1 & bit == 0);
            block::unrolled(N, |row| rows[row] = select(is_first, odd[row], even[row]));
            let (other, is_first) =
                (warp::shuffle_xor(rows, bit), warp::warp_and_lane().1 & bit == 0);
            block::unrolled(N, |row| {
                let earlier = select(is_first, even[row], other[row]);
                rows[row] = self.reducer.combine(earlier, select(is_first, other[row], odd[row]));
            });
            rows
        }
    }

    /// The total of at most a round, in every lane.
    ///
    /// # Safety
    /// As for [`Self::warp_total`].
    #[inline(always)]
    unsafe fn row_by_row(&self, start: usize, len: u32) -> T {
        // SAFETY: by this function's contract.
        unsafe {
            let (rows, mut kept) = (len.div_ceil(LANES as u32), self.reducer.identity());
            for row in 0..rows {
                let (left, (_, lane)) = (len - row * LANES as u32, warp::warp_and_lane());
                let value = match (lane as u32) < left {
                    true => self.get::<true>(start + row as usize * LANES + lane),
                    false => self.reducer.identity(),
                };
                // With a constant count, the shuffles need no loop.
                let total = match left >= LANES as u32 {
                    true if fits_rounds::<T>() => {
                        block::warp_total(&self.reducer, value, LANES as u32)
                    }
                    _ => block::warp_total(&self.reducer, value, left.min(LANES as u32)),
                };
                if warp::warp_and_lane().1 as u32 == row {
                    kept = total;
                }
            }
            block::warp_total(&self.reducer, kept, rows)
        }
    }
}
