//! The kernel that runs a body once for each item of a grid of two or more axes.
//!
//! It finds an item's place along each axis first, and its elements from those.

use super::tiles::{self, Itemised, Variants};
use super::tiling::{MAX_ITEMS, THREADS, Tiling};
use super::{Body, runs_backwards};
use crate::base::error::Result;
use crate::device::failure::Header;
use crate::device::intrinsics::RunItem;
use crate::device::intrinsics::{arguments_are_disjoint, block_index, block_size, thread_index};
use crate::device::intrinsics::{can_batch, header, passes_checks, run_unchecked, set_item};
use crate::engine::cpu::Cpu;
use crate::engine::kernel::{Kernel, Launch, Shape};
use crate::engine::order::{Op, Timeline, Uses};
use crate::model::argument::wire::{Cell, Wire};
use std::sync::Arc;

/// With fewer items, a GPU needs a thread for each to keep busy.
const FEWEST_BATCHED: usize = 1 << 19;

pub(super) struct GridMap<B, W, const N: usize> {
    /// The whole extent.
    pub starts: [usize; N],
    pub lengths: [usize; N],
    /// What this launch covers of it. A huge grid takes several.
    pub part: Part<N>,
    tiling: Tiling<N>,
    /// Whether the arguments reach no atomic, through which items could see their order.
    pub any_order: bool,
    pub body: B,
    pub wires: W,
}

/// A box of items, counted from the extent's start.
#[derive(Clone, Copy)]
pub(super) struct Part<const N: usize> {
    pub origin: [usize; N],
    pub lengths: [usize; N],
}

impl<const N: usize> Part<N> {
    pub(super) fn items(&self) -> usize {
        self.lengths.iter().product()
    }

    /// Cuts the longest axis in two.
    fn halves(self) -> [Self; 2] {
        let axis = (0..N).max_by_key(|&axis| self.lengths[axis]).unwrap_or(0);
        let (mut low, mut high) = (self, self);
        low.lengths[axis] /= 2;
        high.lengths[axis] -= low.lengths[axis];
        high.origin[axis] += low.lengths[axis];
        [low, high]
    }
}

// SAFETY: each item gets the arguments at its own cell.
unsafe impl<B: Body<[usize; N], W>, W: Wire, const N: usize> Kernel for GridMap<B, W, N> {
    const NAME: &'static str = B::NAME;
    const MAX_THREADS: u32 = THREADS;
    const ANY_BLOCK_SIZE: bool = true;
    const CHECKS_POISON: bool = true;
    const FAST_MATH: bool = B::FAST_MATH;
    const MAX_REGISTERS: u32 = B::MAX_REGISTERS;
    const BLOCK_SIZE: u32 = B::BLOCK_SIZE;

    #[inline(always)]
    unsafe fn on_device(&self) {
        // SAFETY: this is device code, the tiling gives these items to no other thread, and
        // an item runs unchecked only once it is known to pass.
        unsafe {
            arguments_are_disjoint(size_of::<Header>());
            let (header, is_current) = (&*header(), (*header()).is_current());
            let thread = block_index().wrapping_mul(block_size()).wrapping_add(thread_index());
            let (first, has_work) = self.tiling.first_or_idle(thread);
            let this = std::ptr::from_ref(self).cast();
            let axis = Tiling::<N>::batch_axis(self.tiling.column_major);
            let exists = |number: u32| {
                let (at, length) = match axis == N - 2 {
                    true => (first[N - 2], self.part.lengths[N - 2]),
                    false => (first[1], self.part.lengths[1]),
                };
                (number < self.tiling.depth) & (at.wrapping_add(number) < length as u32)
            };
            let (can_batch, only) = (can_batch(Self::run_item), self.place(first, axis, 0));
            if can_batch && self.tiling.depth == 1 && is_current & has_work & self.passes(&only) {
                return run_unchecked(Self::run_item, this, only.as_ptr());
            }
            if !is_current {
                header.skip_if_poisoned();
            }
            if !has_work {
                return;
            } else if !can_batch {
                return Self::run_item(this, only.as_ptr());
            }
            // Along an axis that the optimiser knows, neighbouring items share their loads.
            let has_run = exists(Self::DEPTH - 1)
                && if axis == N - 2 {
                    self.try_batch(first, N - 2)
                } else {
                    self.try_batch(first, 1)
                };
            if has_run {
                return;
            }
            // Read anew in each turn. Addresses kept across turns would cost all threads registers.
            let (mut number, stored) = (0, first);
            loop {
                let first = stored.each_ref().map(|it| std::ptr::read_volatile(it));
                Self::run_item(this, self.place(first, axis, number).as_ptr());
                number = number.wrapping_add(1);
                if !exists(number) {
                    return;
                }
            }
        }
    }

    unsafe fn on_host(&self, cpu: &Cpu) {
        // SAFETY: by this function's contract.
        unsafe { super::rows::run(self, cpu) }
    }
}

// SAFETY: `submit` offers tiles only where each thread has one item.
unsafe impl<B: Body<[usize; N], W>, W: Wire, const N: usize> Itemised for GridMap<B, W, N> {
    type Place = [usize; N];
    const ITEM: RunItem = Self::run_item;

    #[inline(always)]
    fn place_of(&self, thread: usize) -> Option<[usize; N]> {
        self.tiling.first(thread as u32).map(|first| self.place(first, 0, 0))
    }
}

impl<B: Body<[usize; N], W>, W: Wire, const N: usize> GridMap<B, W, N> {
    /// The items in a batch. Small elements need more, or a thread's instructions take longer than
    /// its data do.
    const DEPTH: u32 = if matches!(W::VIEW_BYTES, 1..=4) { 8 } else { 4 };

    /// The place in the extent of item `number` of the batch that starts at `first`, and lies
    /// along `batch_axis`.
    #[inline(always)]
    fn place(&self, first: [u32; N], batch_axis: usize, number: u32) -> [usize; N] {
        let mut along = self.part.origin;
        for axis in 0..N {
            let distance = if axis == batch_axis { number as usize } else { 0 };
            along[axis] = along[axis].wrapping_add(first[axis] as usize).wrapping_add(distance);
        }
        along
    }

    /// # Safety
    /// This is the running kernel, in device code.
    #[inline(always)]
    unsafe fn passes(&self, place: &[usize; N]) -> bool {
        // SAFETY: by this function's contract.
        unsafe { passes_checks(Self::run_item, std::ptr::from_ref(self).cast(), place.as_ptr()) }
    }

    /// Runs a whole batch if all its items pass their checks, and returns whether it has.
    ///
    /// # Safety
    /// As for [`Self::passes`]. The kernel can batch, and these items exist and are the caller's.
    #[inline(always)]
    unsafe fn try_batch(&self, first: [u32; N], axis: usize) -> bool {
        macro_rules! in_straight_code {
            ($($number:literal)*) => {{
                let places = [$(self.place(first, axis, $number)),*];
                let passes = $(self.passes(&places[$number]))&*;
                if passes {
                    let this = std::ptr::from_ref(self).cast();
                    $(run_unchecked(Self::run_item, this, places[$number].as_ptr());)*
                }
                passes
            }};
        }
        // SAFETY: by this function's contract, and an item runs unchecked only if it passes.
        unsafe {
            if const { Self::DEPTH == 8 } {
                in_straight_code!(0 1 2 3 4 5 6 7)
            } else {
                in_straight_code!(0 1 2 3)
            }
        }
    }

    /// The index and the cell of the item that is this far `along` each axis.
    #[inline(always)]
    pub(super) fn locate(&self, along: [usize; N]) -> ([usize; N], Cell<N>) {
        let (mut index, mut position) = (self.starts, 0usize);
        for axis in 0..N {
            index[axis] = index[axis].wrapping_add(along[axis]);
            position = position.wrapping_mul(self.lengths[axis]).wrapping_add(along[axis]);
        }
        (index, Cell { position, along })
    }

    /// One item on a GPU. It is a function of its own until the link step has read it.
    ///
    /// # Safety
    /// `this` is the running kernel, and `along` the place of an item that runs only once.
    #[inline(never)]
    unsafe extern "C" fn run_item(this: *const u8, along: *const usize) {
        // SAFETY: by this function's contract.
        unsafe {
            let this = &*this.cast::<Self>();
            let (index, cell) = this.locate(*along.cast());
            set_item(cell.position as u64);
            let arguments = this.wires.item_at(cell);
            this.wires.prefetch(cell.position.wrapping_add(super::map::PREFETCH_ITEMS));
            this.body.run(index, arguments);
        }
    }

    pub(super) fn new(starts: [usize; N], lengths: [usize; N], body: B, wires: W) -> Self {
        let part = Part { origin: [0; N], lengths };
        Self { starts, lengths, part, tiling: Tiling::none(), any_order: false, body, wires }
    }

    /// Launches its `part`, which is not empty.
    ///
    /// # Safety
    /// The wires have the extent's elements, `uses` names their memory, and `timeline` can
    /// reach it.
    #[track_caller]
    pub(super) unsafe fn submit(
        &mut self,
        timeline: &Arc<Timeline>,
        name: &'static str,
        uses: &mut Uses,
    ) -> Result<()> {
        let (mut shape, items) = (Shape::default(), self.part.items());
        self.any_order = !uses.has_atomics();
        if let Some(gpu) = timeline.gpu() {
            if items > MAX_ITEMS {
                for half in self.part.halves() {
                    self.part = half;
                    // SAFETY: by this function's contract.
                    unsafe { self.submit(timeline, name, uses) }?;
                }
                return Ok(());
            }
            let column_major = self.wires.is_column_major();
            let batches = items >= FEWEST_BATCHED
                && self.part.lengths[Tiling::<N>::batch_axis(column_major)]
                    >= 4 * Self::DEPTH as usize
                && gpu.module.function_of(&Launch::new(self, shape))?.batches;
            let threads;
            (self.tiling, threads) =
                Tiling::new(self.part.lengths, column_major, if batches { Self::DEPTH } else { 1 });
            if runs_backwards(items, uses) {
                self.tiling.reverse(threads);
            }
            shape = Shape { blocks: threads.div_ceil(THREADS), threads: THREADS, shared_bytes: 0 };
        }
        let plain = Launch::new(self, shape).named(name);
        let mut variants = Variants::new();
        if const { W::REACHES_OBJECTS }
            && let Some(gpu) = timeline.gpu().filter(|_| self.tiling.depth == 1)
        {
            variants = tiles::variants(self, gpu, plain)?;
        }
        let launch = if variants.is_empty() { plain } else { Launch::among(items, &variants) };
        // SAFETY: by this function's contract.
        unsafe { timeline.submit(uses, Op::Launch(launch.named(name))) }.map(drop)
    }
}
