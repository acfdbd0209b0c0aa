//! The kernel that runs a body once for each item of an extent.

use super::tiles::{self, Itemised, Variants};
use super::{Extent, Indices, runs_backwards};
use crate::base::error::{Result, in_kernel};
use crate::base::sync::Shareable;
use crate::device::failure::Header;
use crate::device::intrinsics::{RunItem, arguments_are_disjoint, run_item, set_item};
use crate::device::intrinsics::{block_count, block_index, block_size, thread_index};
use crate::engine::cpu::Cpu;
use crate::engine::cpu::loops::{self, InstructionSet, Lines};
use crate::engine::gpu::Gpu;
use crate::engine::kernel::{Kernel, Launch, Shape};
use crate::engine::order::{Op, Timeline, Uses};
use crate::model::argument::wire::Wire;
use crate::model::argument::{Argument, Context};
use crate::model::queue::Queue;
use std::ops::Range;
use std::sync::Arc;

const THREADS: u32 = 256;
/// About as many threads as a large GPU runs at once.
pub(super) const PREFETCH_ITEMS: usize = 1 << 18;
/// The threads in the largest grid.
const MAX_THREADS: usize = i32::MAX as usize * THREADS as usize;

/// What one item does with its index and its share of the arguments.
#[doc(hidden)]
pub trait Body<I, W: Wire>: Sync + 'static {
    const NAME: &'static str;
    const FAST_MATH: bool = false;
    const MAX_REGISTERS: u32 = 0;
    const BLOCK_SIZE: u32 = 0;
    /// Whether the CPU's loop around it gets a copy for each instruction set.
    const VECTORISE: bool = false;

    fn run(&self, index: I, arguments: W::Item<'_>);
}

pub(super) struct Map<B, X, W> {
    /// The threads of this grid.
    pub first: usize,
    pub end: usize,
    /// Whether a GPU's first block gets the last threads.
    pub backwards: bool,
    pub body: B,
    pub indices: X,
    pub wires: W,
}

/// Makes the variants of a kernel from its plain launch.
type Offer<K> = for<'a> fn(&'a K, &Gpu, Launch<'a>) -> Result<Variants<'a>>;

// SAFETY: each item gets the arguments at its own position.
unsafe impl<B: Body<X::Index, W>, X: Indices, W: Wire> Kernel for Map<B, X, W> {
    const NAME: &'static str = B::NAME;
    const MAX_THREADS: u32 = THREADS;
    const ANY_BLOCK_SIZE: bool = true;
    const FAST_MATH: bool = B::FAST_MATH;
    const MAX_REGISTERS: u32 = B::MAX_REGISTERS;
    const BLOCK_SIZE: u32 = B::BLOCK_SIZE;

    #[inline(always)]
    unsafe fn on_device(&self) {
        // SAFETY: this is device code, and no other thread has this number.
        unsafe {
            arguments_are_disjoint(size_of::<Header>());
            let block = match self.backwards && !W::REACHES_OBJECTS {
                true => block_count().wrapping_add(!block_index()),
                false => block_index(),
            };
            let start = (block as usize).wrapping_mul(block_size() as usize);
            let thread = self.first.wrapping_add(start).wrapping_add(thread_index() as usize);
            if thread < self.end {
                self.prefetch(&[thread]);
                if const { W::REACHES_OBJECTS } {
                    run_item(Self::ITEM, std::ptr::from_ref(self).cast(), &raw const thread);
                } else {
                    self.run_on_device(thread);
                }
            }
        }
    }

    unsafe fn on_host(&self, cpu: &Cpu) {
        // SAFETY: wires may be used on any threads, at different positions.
        let shared = unsafe { Shareable::new(self) };
        let set = InstructionSet::chosen();
        // SAFETY: the lines do not overlap, and none is empty.
        let line = |first, count| unsafe { loops::run(set, *shared.get(), &first, count) };
        for_lines(cpu, self.first..self.end, &line);
    }
}

// SAFETY: a place is a thread's number among those of all the launch's grids.
unsafe impl<B: Body<X::Index, W>, X: Indices, W: Wire> Itemised for Map<B, X, W> {
    type Place = [usize; 1];
    const ITEM: RunItem = Self::item_of_thread;

    #[inline(always)]
    fn place_of(&self, thread: usize) -> Option<[usize; 1]> {
        (thread < self.end.wrapping_sub(self.first)).then_some([self.first.wrapping_add(thread)])
    }

    #[inline(always)]
    unsafe fn prefetch(&self, &[thread]: &[usize; 1]) {
        // SAFETY: by this function's contract.
        unsafe { self.wires.prefetch(thread.wrapping_add(PREFETCH_ITEMS)) }
    }
}

impl<B: Body<X::Index, W>, X: Indices, W: Wire> Map<B, X, W> {
    /// # Safety
    /// `this` is the running kernel, and the rest is as for [`Self::run_on_device`].
    unsafe extern "C" fn item_of_thread(this: *const u8, thread: *const usize) {
        // SAFETY: by this function's contract.
        unsafe { (*this.cast::<Self>()).run_on_device(*thread) }
    }

    /// # Safety
    /// This is device code, the grid has this thread, and nothing else runs its item.
    #[inline(always)]
    unsafe fn run_on_device(&self, thread: usize) {
        // SAFETY: by this function's contract.
        unsafe {
            if let Some((index, position)) = self.indices.locate(thread) {
                set_item(self.indices.reported(position));
                self.body.run(index, self.wires.item(position));
            }
        }
    }

    /// Launches its threads, in as many grids as they take.
    ///
    /// # Safety
    /// As for [`map`]. Each variant from `offer` has the effect of the plain launch.
    #[inline]
    #[track_caller]
    pub(super) unsafe fn submit(
        mut self,
        timeline: &Arc<Timeline>,
        name: &'static str,
        uses: &mut Uses,
        offer: Option<Offer<Self>>,
    ) -> Result<()> {
        let (threads, gpu) = (self.end, timeline.gpu());
        let most = if gpu.is_some() { MAX_THREADS } else { usize::MAX };
        while self.first < threads {
            let count = most.min(threads - self.first);
            self.end = self.first + count;
            self.backwards = gpu.is_some() && offer.is_none() && runs_backwards(count, uses);
            let blocks = count.div_ceil(THREADS as usize) as u32;
            let shape = Shape { blocks, threads: THREADS, shared_bytes: 0 };
            let plain = Launch::new(&self, shape).named(name);
            let variants = match (offer, gpu) {
                (Some(offer), Some(gpu)) => offer(&self, gpu, plain)?,
                _ => Variants::new(),
            };
            let launch = if variants.is_empty() { plain } else { Launch::among(count, &variants) };
            // SAFETY: by this function's contract.
            unsafe { timeline.submit(uses, Op::Launch(launch.named(name))) }?;
            drop(variants);
            self.first = self.end;
        }
        Ok(())
    }
}

/// Calls `line` with the first thread and the length of lines that make up `threads`.
fn for_lines(cpu: &Cpu, threads: Range<usize>, line: &(dyn Fn(usize, usize) + Sync)) {
    /// This many elements fill whole cache lines.
    const ALIGNED: usize = 64;
    cpu.for_ranges(threads.len(), &|range| {
        let (first, count) = (threads.start + range.start, range.len());
        // A loop's vectors start at its second item, which should be aligned.
        let head = if count < 16 * ALIGNED { 0 } else { ALIGNED - 1 - first % ALIGNED };
        for (first, count) in [(first, head), (first + head, count - head)] {
            if count > 0 {
                line(first, count);
            }
        }
    });
}

impl<B: Body<X::Index, W>, X: Indices, W: Wire> Lines<false> for Map<B, X, W> {
    type Place = usize;
    const VECTORISE: bool = B::VECTORISE;
    const LONG: bool = true;

    #[inline(always)]
    unsafe fn item(&self, first: usize, step: usize, _: Option<*mut u8>) {
        // SAFETY: by this function's contract.
        unsafe {
            if let Some((index, position)) = self.indices.locate(first + step) {
                Cpu::item(
                    self.indices.reported(position),
                    #[inline(always)]
                    || self.body.run(index, self.wires.item(position)),
                );
            }
        }
    }
}

/// What a launcher calls.
#[doc(hidden)]
#[inline]
#[track_caller]
pub fn launch<B, E, A>(
    queue: &Queue,
    name: &'static str,
    body: B,
    extent: E,
    arguments: A,
) -> Result<()>
where
    B: Body<E::Index, A::Wire>,
    E: Extent,
    A: Argument,
{
    let mut uses = Uses::repeatable();
    let (indices, threads, wires) = prepare(queue, name, extent, arguments, &mut uses)?;
    #[cfg(not(debug_assertions))]
    let body = super::inlined::Inlined(body);
    // SAFETY: the arguments have recorded their uses and checked their lengths.
    unsafe { indices.launch(queue, name, body, threads, wires, &mut uses) }
}

/// The indices, the number of threads and the wires of a launch, whose memory is added to `uses`.
#[inline]
pub(super) fn prepare<E: Extent, A: Argument>(
    queue: &Queue,
    name: &'static str,
    extent: E,
    arguments: A,
    uses: &mut Uses,
) -> Result<(E::Indices, usize, A::Wire)> {
    let prepared = extent.indices(uses).and_then(|(indices, threads, elements)| {
        let wires = arguments.wire(&mut Context { queue, uses, elements })?;
        uses.check_reachable(queue.timeline())?;
        Ok((indices, threads, wires))
    });
    prepared.map_err(in_kernel(name))
}

/// Runs one of the runtime's own bodies over `0..items`.
///
/// # Safety
/// The wires have that many elements, `uses` names their memory, and `timeline`
/// can reach it.
#[track_caller]
pub(crate) unsafe fn map<B: Body<usize, W>, W: Wire>(
    timeline: &Arc<Timeline>,
    name: &'static str,
    body: B,
    items: usize,
    wires: W,
    uses: &mut Uses,
) -> Result<()> {
    // SAFETY: by this function's contract.
    unsafe { submit(timeline, name, body, super::extent::FromZero, items, wires, uses) }
}

/// # Safety
/// As for [`map`].
#[inline]
#[track_caller]
pub(super) unsafe fn submit<B: Body<X::Index, W>, X: Indices, W: Wire>(
    timeline: &Arc<Timeline>,
    name: &'static str,
    body: B,
    indices: X,
    threads: usize,
    wires: W,
    uses: &mut Uses,
) -> Result<()> {
    let kernel = Map { first: 0, end: threads, backwards: false, body, indices, wires };
    let offer: Option<Offer<_>> =
        if const { W::REACHES_OBJECTS } { Some(tiles::variants) } else { None };
    // SAFETY: by this function's contract.
    unsafe { kernel.submit(timeline, name, uses, offer) }
}
