//! The kernel that scans a source: in one pass on a GPU, and in two on several CPU
//! threads. Both compute the prefix before each position; an inclusive scan stores
//! those one place earlier.

use crate::device::intrinsics::block_index;
use crate::device::warp::{self, LANES};
use crate::engine::cpu::Cpu;
use crate::engine::kernel::{Kernel, Shape};
use crate::library::pattern::host::Partition;
use crate::library::pattern::look_back::LookBack;
use crate::library::pattern::source::{Source, Stored};
use crate::library::pattern::tree::{self, Four, One, Run, Sixteen};
use crate::library::pattern::{Reducer, block};
use crate::model::argument::wire::Locate;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

pub(super) const NAME: &str = "polykern::scan";

/// A block's part of the values. It waits in shared memory for its prefix, where
/// each thread works on a run of neighbours.
pub(super) struct Tile<T>(PhantomData<T>);

impl<T: Copy> Tile<T> {
    const RUN: usize = match size_of::<T>() {
        0..=8 => Sixteen::LEN,
        9..=32 => Four::LEN,
        _ => One::LEN,
    };
    const IN_WARP: usize = Self::RUN * LANES;
    pub(super) const LEN: usize = Self::IN_WARP * LookBack::<T>::WARPS;
    /// How far ahead a block prefetches, so that memory stays busy while blocks wait for their
    /// prefixes. Much further, and the values leave the cache before they are used.
    const AHEAD: usize = 64 * Self::LEN;
    /// A warp's slots. The last is for the prefix after its values.
    const SLOTS: usize = Self::slot(Self::IN_WARP) + 1;

    /// A gap after each run keeps the lanes in different banks.
    #[inline(always)]
    const fn slot(position: usize) -> usize {
        if Self::RUN > 1 { position + position / Self::RUN } else { position }
    }

    pub(super) fn shape(blocks: u32, in_order: bool) -> Shape {
        if in_order {
            return Shape { blocks: 1, threads: 1, shared_bytes: 0 };
        }
        let values = LookBack::<T>::SHARED + LookBack::<T>::WARPS * Self::SLOTS;
        let threads = LookBack::<T>::THREADS as u32;
        Shape { blocks, threads, shared_bytes: block::shared_bytes::<T>(values) }
    }
}

pub(super) struct Prefixes<S: Source, R, L> {
    pub source: S,
    pub len: usize,
    pub reducer: R,
    pub to: L,
    pub total: NonNull<S::Value>,
    /// 1 for an inclusive scan, else 0.
    pub shift: usize,
    pub tile_states: LookBack<S::Value>,
    /// Whether one thread combines the values one by one.
    pub in_order: bool,
}

// SAFETY: a warp or a part writes only its own positions, each after getting it.
unsafe impl<T, S, R, L> Kernel for Prefixes<S, R, L>
where
    T: Copy + 'static,
    S: Source<Value = T>,
    R: Reducer<T>,
    L: Locate<Target = T> + Copy,
{
    const NAME: &'static str = NAME;
    const MAX_THREADS: u32 = LookBack::<T>::THREADS as u32;

    #[inline(always)]
    unsafe fn on_device(&self) {
        // SAFETY: this is device code, in the grid of `Tile::shape`.
        unsafe {
            if self.in_order {
                self.one_by_one::<true>();
            } else if const { Tile::<T>::RUN == Sixteen::LEN } {
                self.scan_tile::<Sixteen>();
            } else if const { Tile::<T>::RUN == Four::LEN } {
                self.scan_tile::<Four>();
            } else {
                self.scan_tile::<One>();
            }
        }
    }

    unsafe fn on_host(&self, cpu: &Cpu) {
        let parts = Partition::new(cpu, self.len, S::STORED);
        // SAFETY: the parts do not overlap. Values that can be got only once wait
        // in the target between the passes.
        unsafe {
            if self.in_order {
                return self.one_by_one::<false>();
            } else if parts.count() == 1 {
                let identity = self.reducer.identity();
                return self.scan_part(&self.source, 0..self.len, identity, None);
            }
            let totals = parts.map(cpu, |items| self.part_total(items));
            let mut prefixes = Vec::with_capacity(totals.len() + 1);
            let (identity, put) = (self.reducer.identity(), &mut |_, it| prefixes.push(it));
            let whole = (0, self.len / parts.each);
            let after = tree::scan(&self.reducer, whole, identity, &|part| totals[part], put);
            prefixes.push(after);
            parts.for_each(cpu, |part, items| {
                let after = prefixes.get(part + 1).copied();
                match S::STORED {
                    true => self.scan_part(&self.source, items, prefixes[part], after),
                    false => self.scan_part(&Stored(self.to), items, prefixes[part], after),
                }
            });
        }
    }
}

impl<T: Copy, S: Source<Value = T>, R: Reducer<T>, L: Locate<Target = T> + Copy> Prefixes<S, R, L> {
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
        let mut before = self.reducer.identity();
        // SAFETY: by this function's contract.
        unsafe {
            for position in 0..self.len {
                let after = self.reducer.combine(before, self.get::<ON_DEVICE>(position));
                self.to.at(position).write(if self.shift == 1 { after } else { before });
                before = after;
            }
            self.total.write(before);
        }
    }

    /// # Safety
    /// The launch is running on the CPU, and these items are the caller's.
    unsafe fn part_total(&self, items: Range<usize>) -> T {
        // SAFETY: by this function's contract.
        tree::total(&self.reducer, items.start, items.len(), &|position| unsafe {
            let value = self.get::<false>(position);
            if !S::STORED {
                self.to.at(position).write(value);
            }
            value
        })
    }

    /// Scans a part, given the prefix `before` it and, if it is a whole one among
    /// several, that `after` it.
    ///
    /// # Safety
    /// As for [`Self::part_total`], and `source` may be asked for these items.
    unsafe fn scan_part(
        &self,
        source: &impl Source<Value = T>,
        Range { start, end }: Range<usize>,
        before: T,
        after: Option<T>,
    ) {
        let (to, shift, identity) = (self.to, self.shift, self.reducer.identity());
        // SAFETY: by this function's contract; each write is to the part.
        unsafe {
            let get = |position| source.get::<false>(position).unwrap_or(identity);
            let mut put = move |position: usize, prefix| {
                if position >= start + shift {
                    to.at(position - shift).write(prefix);
                }
            };
            let reached = tree::scan(&self.reducer, (start, end - start), before, &get, &mut put);
            let after = after.unwrap_or(reached);
            if shift == 1 {
                put(end, after);
            }
            if end == self.len {
                self.total.write(after);
            }
        }
    }

    /// # Safety
    /// Every thread of the launch calls this, with the tile's length of run.
    #[inline(always)]
    unsafe fn scan_tile<Own: Run>(&self) {
        let (reducer, in_warp) = (&self.reducer, Tile::<T>::IN_WARP);
        // SAFETY: each warp has its own slots, and passes a barrier before a lane reads what
        // another has written. Positions past the end are neither got nor written,
        // and the identity that stands in for them is in no prefix that is.
        unsafe {
            let ((warp, lane), shared) = (warp::warp_and_lane(), block::shared_memory::<T>());
            let slots = shared.add(LookBack::<T>::SHARED + warp * Tile::<T>::SLOTS);
            // Written so that rows are a constant distance apart.
            let in_row = |row, at| slots.add(Tile::<T>::slot(at)).add(row * Tile::<T>::slot(LANES));
            let start = block_index() as usize * Tile::<T>::LEN + warp * in_warp;
            let len = self.len.saturating_sub(start).min(in_warp);
            let later = start.saturating_add(Tile::<T>::AHEAD + lane * Own::LEN);
            if later < self.len {
                self.source.prefetch(later);
            }
            if len == in_warp {
                let mut values = [reducer.identity(); Sixteen::LEN];
                for (row, value) in values[..Own::LEN].iter_mut().enumerate() {
                    *value = self.get::<true>(start + row * LANES + lane);
                }
                for (row, &value) in values[..Own::LEN].iter().enumerate() {
                    in_row(row, lane).write(value);
                }
            } else {
                for row in 0..Own::LEN {
                    in_row(row, lane).write(reducer.identity());
                }
                for row in 0..len.saturating_sub(lane).div_ceil(LANES) {
                    in_row(row, lane).write(self.get::<true>(start + row * LANES + lane));
                }
            }
            warp::barrier();

            let run = slots.add(Tile::<T>::slot(lane * Own::LEN));
            let mut total = Own::total(reducer, 0, &|at| run.add(at).read());
            let mut earlier_lanes = [total; 5];
            for (level, kept) in earlier_lanes.iter_mut().enumerate() {
                let (earlier, later) = warp::halves(total, 1 << level);
                (*kept, total) = (earlier, reducer.combine(earlier, later));
            }
            let (mut prefix, after) = self.tile_states.prefixes(reducer, total, shared);
            for (level, &earlier) in earlier_lanes.iter().enumerate().rev() {
                if lane >> level & 1 == 1 {
                    prefix = reducer.combine(prefix, earlier);
                }
            }
            Own::sweep(reducer, 0, prefix, &mut |at, prefix| run.add(at).replace(prefix));
            if lane == 0 {
                slots.add(Tile::<T>::SLOTS - 1).write(after);
            }
            warp::barrier();

            for row in 0..Own::LEN {
                let value = in_row(row, lane + self.shift).read();
                if row * LANES + lane < len {
                    self.to.at(start + row * LANES + lane).write(value);
                }
            }
            if lane == 0 && start + len == self.len && (len > 0 || start == 0) {
                self.total.write(slots.add(Tile::<T>::slot(len)).read());
            }
        }
    }
}
