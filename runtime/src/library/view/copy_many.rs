//! Several copies between views in one launch.
//!
//! The launch's parameter holds a table of the copies, so nothing is allocated or uploaded.
//! Each block of threads serves one copy.

use super::raw::Raw;
use super::{SubView, SubViewMut};
use crate::base::error::{Error, Result};
use crate::base::sync::Shareable;
use crate::device::intrinsics::{block_index, thread_index};
use crate::engine::cpu::Cpu;
use crate::engine::kernel::{Kernel, Launch, Shape};
use crate::engine::order::{Access, Op, Timeline, Uses};
use crate::model::launch::Divisor;
use crate::model::queue::Queue;
use crate::model::space::{KernelSpace, Storage};
use crate::model::value::DeviceValue;
use smallvec::SmallVec;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

const THREADS: usize = 256;
/// A thread copies two elements, so that it has two loads under way.
const IN_BLOCK: usize = 2 * THREADS;
/// Fewer blocks than this are not worth waking a CPU thread.
const BLOCKS_PER_TASK: usize = 32;
/// The sizes of the table. They fit the faces of a box of four dimensions, and the faces,
/// edges and corners of one of three.
const FEW: usize = 8;
const MANY: usize = 26;

/// Makes the copies `(from, to)`, in one launch for every 26. The two views of a copy have the
/// same extents, in any layouts. If one copy is wrong, that is an error, and nothing is copied.
///
/// For copies within one view, see [`View::copy_many_within`](super::View::copy_many_within).
///
/// ```
/// use polykern::prelude::*;
///
/// let queue = Queue::from_env()?;
/// let field = View::new(queue.upload("field", &[1, 2, 3, 4, 5, 6])?, [2, 3])?;
/// let mut edges = View::<i32, 2>::zeros(&queue, "edges", [2, 2])?;
/// let [west, east] = edges.parts_mut([(0, ..), (1, ..)])?;
/// let copies = [(field.slice((.., 0))?, west), (field.slice((.., 2))?, east)];
/// polykern::view::copy_many(&queue, copies)?;
/// assert_eq!(edges.download(&queue)?, [1, 4, 3, 6]);
/// # Ok::<(), polykern::Error>(())
/// ```
#[track_caller]
pub fn copy_many<'a, T: DeviceValue + Copy, const N: usize, From: KernelSpace, To: KernelSpace>(
    queue: &Queue,
    copies: impl IntoIterator<Item = (SubView<'a, T, N, From>, SubViewMut<'a, T, N, To>)>,
) -> Result<()> {
    let (mut transfers, mut uses) = (Transfers::default(), Uses::default());
    for (number, (from, to)) in copies.into_iter().enumerate() {
        let (from, to) = (from.raw(), to.raw());
        to.shape.check_writable(to.label)?;
        transfers.push(number, from, to)?;
        uses.add(from.owner, Access::Read);
        uses.add(to.owner, Access::Write);
    }
    // SAFETY: each target is borrowed mutably for `'a`, so it overlaps no other view.
    unsafe { transfer(queue.timeline(), &transfers, uses) }
}

/// One axis of a copy.
#[derive(Clone, Copy, PartialEq)]
struct Axis {
    extent: Divisor,
    from_stride: usize,
    to_stride: usize,
}

/// One copy, which is not empty, or a pair with the same axes. Its positions follow the target's
/// order in memory.
///
/// A thread copies the same element of both. The opposite faces of a mesh are such a pair, and
/// share their cache lines.
#[derive(Clone, Copy)]
struct Transfer<T, const N: usize> {
    /// The source and the target of each. Those of a single copy are there twice.
    ends: [(NonNull<T>, NonNull<T>); 2],
    len: usize,
    /// The first `rank` are the axes with more than one index, fastest first.
    axes: [Axis; N],
    rank: u32,
    is_pair: bool,
}

impl<T: Copy, const N: usize> Transfer<T, N> {
    /// The source and the target of one element of the first or the second `copy`.
    ///
    /// # Safety
    /// The position is below `len`.
    #[inline(always)]
    unsafe fn at(&self, copy: usize, position: usize) -> (NonNull<T>, NonNull<T>) {
        let (mut rest, mut from, mut to) = (position as u64, 0usize, 0usize);
        for number in 0..N {
            let (axis, is_slowest) = (&self.axes[number], number + 1 >= N.min(self.rank as usize));
            let along;
            (rest, along) =
                if is_slowest { (0, rest) } else { axis.extent.quotient_and_remainder(rest) };
            from = from.wrapping_add((along as usize).wrapping_mul(axis.from_stride));
            to = to.wrapping_add((along as usize).wrapping_mul(axis.to_stride));
            if is_slowest {
                break;
            }
        }
        let ends = self.ends[copy];
        // SAFETY: the index is within the extents of both views.
        unsafe { (ends.0.offset(from as isize), ends.1.offset(to as isize)) }
    }

    /// Copies these positions on the CPU, row by row.
    ///
    /// # Safety
    /// They are below `len`, and the caller may read their sources and write their targets.
    unsafe fn run(&self, mut positions: Range<usize>) {
        let (width, strides) = self.axes.first().map_or((1, [0; 2]), |axis| {
            (axis.extent.value(), [axis.from_stride, axis.to_stride].map(usize::cast_signed))
        });
        while !positions.is_empty() {
            let count = positions.len().min(width - positions.start % width);
            // SAFETY: the row has that many more elements, and no target is a source.
            (0..=usize::from(self.is_pair)).for_each(|copy| unsafe {
                let (from, to) = self.at(copy, positions.start);
                if strides == [1; 2] {
                    to.copy_from_nonoverlapping(from, count);
                } else {
                    for along in 0..count as isize {
                        to.offset(along * strides[1]).write(from.offset(along * strides[0]).read());
                    }
                }
            });
            positions.start += count;
        }
    }

    /// The positions that one block serves.
    #[inline(always)]
    fn in_block(&self) -> usize {
        if self.is_pair { THREADS } else { IN_BLOCK }
    }

    fn blocks(&self) -> usize {
        self.len.div_ceil(self.in_block())
    }
}

/// Copies whose extents have been checked.
pub(super) struct Transfers<T, const N: usize>(SmallVec<[Transfer<T, N>; FEW]>);

impl<T, const N: usize> Default for Transfers<T, N> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<T: Copy, const N: usize> Transfers<T, N> {
    /// Adds the copy that errors call `number`.
    #[inline]
    pub(super) fn push<From: Storage, To: Storage>(
        &mut self,
        number: usize,
        from: Raw<'_, T, N, From>,
        to: Raw<'_, T, N, To>,
    ) -> Result<()> {
        let (extents, len) = (to.shape.extents, to.shape.len());
        if from.shape.extents != extents {
            return Err(Error::invalid(format!(
                "copy {number} has extents {:?} in {:?}, but {extents:?} in its target {:?}; take \
                 parts with the same extents",
                from.shape.extents, from.label, to.label
            )));
        } else if len == 0 || size_of::<T>() == 0 {
            return Ok(());
        }
        let mut axes = [Axis { extent: Divisor::new(1), from_stride: 0, to_stride: 0 }; N];
        let mut rank = 0;
        for axis in to.shape.order().into_iter().rev().filter(|&axis| extents[axis] > 1) {
            let (from_stride, to_stride) = (from.shape.strides[axis], to.shape.strides[axis]);
            axes[rank] = Axis { extent: Divisor::new(extents[axis]), from_stride, to_stride };
            rank += 1;
        }
        let (ends, rank) = ((from.ptr, to.ptr), rank as u32);
        match self.0.last_mut().filter(|last| !last.is_pair && last.axes == axes) {
            Some(last) => (last.ends[1], last.is_pair) = (ends, true),
            None => self.0.push(Transfer { ends: [ends; 2], len, axes, rank, is_pair: false }),
        }
        Ok(())
    }

    /// Copies on the calling thread.
    ///
    /// # Safety
    /// That may read the sources and write the targets, and no target overlaps another part.
    pub(super) unsafe fn run_here(&self) {
        // SAFETY: by this function's contract.
        self.0.iter().for_each(|transfer| unsafe { transfer.run(0..transfer.len) });
    }
}

/// # Safety
/// The caller may read the sources and write the targets, no target overlaps another part, and
/// `uses` names their memory.
#[track_caller]
pub(super) unsafe fn transfer<T: Copy + 'static, const N: usize>(
    timeline: &Arc<Timeline>,
    Transfers(transfers): &Transfers<T, N>,
    mut uses: Uses,
) -> Result<()> {
    uses.check_reachable(timeline)?;
    (uses.repeatable, uses.cannot_panic) = (true, true);
    if transfers.iter().map(Transfer::blocks).sum::<usize>() > i32::MAX as usize {
        let most = i32::MAX as usize * IN_BLOCK;
        let text = format!("one call can copy at most {most} elements; make several calls");
        return Err(Error::invalid(text));
    }
    for transfers in transfers.chunks(MANY) {
        // SAFETY: by this function's contract.
        unsafe {
            match transfers.len() {
                0..=FEW => Table::<T, N, FEW>::new(transfers).submit(timeline, &mut uses),
                _ => Table::<T, N, MANY>::new(transfers).submit(timeline, &mut uses),
            }
        }?;
    }
    Ok(())
}

struct Table<T, const N: usize, const K: usize> {
    /// Each copy's first block, or `u32::MAX` for a spare entry. Every thread reads them all,
    /// so they lie together.
    starts: [u32; K],
    transfers: [Transfer<T, N>; K],
    blocks: u32,
}

impl<T: Copy + 'static, const N: usize, const K: usize> Table<T, N, K> {
    /// There are 1 to `K` copies, and their blocks fit a grid.
    fn new(transfers: &[Transfer<T, N>]) -> Self {
        let mut table = Self { starts: [u32::MAX; K], transfers: [transfers[0]; K], blocks: 0 };
        for (number, &transfer) in transfers.iter().enumerate() {
            (table.starts[number], table.transfers[number]) = (table.blocks, transfer);
            table.blocks += transfer.blocks() as u32;
        }
        table
    }

    /// # Safety
    /// As for [`transfer`], and `timeline` can reach the memory.
    #[track_caller]
    unsafe fn submit(&self, timeline: &Arc<Timeline>, uses: &mut Uses) -> Result<()> {
        let shape = Shape { blocks: self.blocks, threads: THREADS as u32, shared_bytes: 0 };
        // SAFETY: by this function's contract.
        unsafe { timeline.submit(uses, Op::Launch(Launch::new(self, shape))) }.map(drop)
    }

    /// The copy that a block serves, and the block's first position in it.
    #[inline(always)]
    fn work_of(&self, block: u32) -> (&Transfer<T, N>, usize) {
        let (mut number, mut start) = (0, 0);
        for later in 1..K {
            if self.starts[later] <= block {
                (number, start) = (later, self.starts[later]);
            }
        }
        // SAFETY: it is below `K`.
        let transfer = unsafe { self.transfers.get_unchecked(number) };
        (transfer, (block.wrapping_sub(start) as usize).wrapping_mul(transfer.in_block()))
    }
}

// SAFETY: each position has one thread, and no target overlaps another part.
unsafe impl<T: Copy + 'static, const N: usize, const K: usize> Kernel for Table<T, N, K> {
    const NAME: &'static str = "polykern::copy_many";
    const MAX_THREADS: u32 = THREADS as u32;

    #[inline(always)]
    unsafe fn on_device(&self) {
        // SAFETY: this is device code, and each position is checked against the length.
        unsafe {
            let (transfer, start) = self.work_of(block_index());
            let first = start.wrapping_add(thread_index() as usize);
            let second = first.wrapping_add(transfer.in_block() - THREADS);
            if second < transfer.len {
                let (one, other) = (transfer.at(0, first), transfer.at(1, second));
                let values = (one.0.read(), other.0.read());
                one.1.write(values.0);
                other.1.write(values.1);
            } else if first < transfer.len {
                let (from, to) = transfer.at(0, first);
                to.write(from.read());
            }
        }
    }

    unsafe fn on_host(&self, cpu: &Cpu) {
        // SAFETY: threads copy different positions.
        let shared = unsafe { Shareable::new(self) };
        let blocks = self.blocks as usize;
        cpu.for_ranges(blocks.div_ceil(BLOCKS_PER_TASK), &|tasks| {
            for block in tasks.start * BLOCKS_PER_TASK..blocks.min(tasks.end * BLOCKS_PER_TASK) {
                let (transfer, start) = shared.get().work_of(block as u32);
                // SAFETY: the launch is running, and these positions are this block's.
                unsafe { transfer.run(start..transfer.len.min(start + transfer.in_block())) };
            }
        });
    }
}
