//! Where a pattern's values come from.

use super::{Located, Values};
use crate::base::error::{Result, in_kernel};
use crate::device::intrinsics::{prefetch, set_item};
use crate::engine::cpu::Cpu;
use crate::engine::order::{Access, Uses};
use crate::model::argument::wire::{Locate, Wire};
use crate::model::argument::{Argument, Context};
use crate::model::launch::{Extent, Indices, require_no_captures};
use crate::model::queue::Queue;
use std::collections::HashSet;
use std::sync::Arc;

/// A sequence of values, as it travels in a launch.
///
/// # Safety
/// Values at different positions can be got at the same time on any threads.
pub(super) unsafe trait Source: 'static {
    type Value: Copy;

    /// Whether the values lie in memory, rather than come from a closure. Getting one is then
    /// quick, and may be repeated.
    const STORED: bool;

    /// The value at `position`, unless the extent leaves that one idle.
    ///
    /// # Safety
    /// The launch is running, on a GPU exactly if `ON_DEVICE`, and has that
    /// position. Unless the source is `STORED`, no other call has it.
    unsafe fn get<const ON_DEVICE: bool>(&self, position: usize) -> Option<Self::Value>;

    /// Starts to load the value at `position` into the GPU's cache, if it lies in memory.
    ///
    /// # Safety
    /// The launch is running on a GPU, and has that position.
    #[inline(always)]
    unsafe fn prefetch(&self, _position: usize) {}
}

/// The elements of a buffer or view.
pub(super) struct Stored<L>(pub L);

impl<L> Stored<L> {
    /// The source, its length and its uses.
    pub(super) fn of(values: &impl Values<Wire = L>) -> (Self, usize, Uses) {
        let (list, mut uses) = (values.__list(), Uses::repeatable());
        uses.add(list.owner, Access::Read);
        (Self(list.wire), list.len, uses)
    }
}

// SAFETY: it only reads.
unsafe impl<T: Copy, L: Locate<Target = T>> Source for Stored<L> {
    type Value = T;
    const STORED: bool = true;

    #[inline(always)]
    unsafe fn get<const ON_DEVICE: bool>(&self, position: usize) -> Option<T> {
        // SAFETY: by this function's contract.
        Some(unsafe { self.0.at(position).read() })
    }

    #[inline(always)]
    unsafe fn prefetch(&self, position: usize) {
        // SAFETY: by this function's contract.
        unsafe { prefetch(self.0.at(position).cast()) }
    }
}

/// The elements of a buffer or view, with their indices.
pub(super) struct Numbered<L>(pub Stored<L>);

// SAFETY: it only reads.
unsafe impl<T: Copy, L: Locate<Target = T>> Source for Numbered<L> {
    type Value = Located<T>;
    const STORED: bool = true;

    #[inline(always)]
    unsafe fn get<const ON_DEVICE: bool>(&self, index: usize) -> Option<Located<T>> {
        // SAFETY: by this function's contract.
        Some(Located { value: unsafe { self.0.get::<ON_DEVICE>(index) }?, index })
    }
}

/// What a closure returns for each item of an extent.
pub(super) struct Mapped<X, W, F> {
    indices: X,
    wires: W,
    map: F,
}

impl<X: Indices, W: Wire, F> Mapped<X, W, F> {
    /// The source, its length and its uses.
    pub(super) fn new(
        queue: &Queue,
        name: &str,
        extent: impl Extent<Indices = X>,
        arguments: impl Argument<Wire = W>,
        map: F,
    ) -> Result<(Self, usize, Uses)> {
        const { require_no_captures::<F>() };
        let mut uses = Uses::repeatable();
        let (indices, len, elements) = extent.indices(&mut uses).map_err(in_kernel(name))?;
        let context = &mut Context { queue, uses: &mut uses, elements };
        let wires = arguments.wire(context).map_err(in_kernel(name))?;
        // The values of an `AtomicVec` may be replayed unless the closure can push to it.
        uses.repeatable = uses.repeatable || !has_atomics_twice(&uses);
        Ok((Self { indices, wires, map }, len, uses))
    }
}

fn has_atomics_twice(uses: &Uses) -> bool {
    let mut seen = HashSet::new();
    let mut atomic = uses.list.iter().filter(|used| used.access == Access::Atomic);
    atomic.any(|used| !seen.insert(Arc::as_ptr(&used.owner)))
}

// SAFETY: each item gets the arguments at its own position.
unsafe impl<T: Copy, X: Indices, W: Wire, F> Source for Mapped<X, W, F>
where
    F: Fn(X::Index, W::Item<'_>) -> T + Copy + Sync + 'static,
{
    type Value = T;
    const STORED: bool = false;

    #[inline(always)]
    unsafe fn get<const ON_DEVICE: bool>(&self, thread: usize) -> Option<T> {
        // SAFETY: by this function's contract.
        unsafe {
            let (index, position) = self.indices.locate(thread)?;
            let item = self.indices.reported(position);
            if ON_DEVICE {
                set_item(item);
                Some((self.map)(index, self.wires.item(position)))
            } else {
                Some(Cpu::item(item, || (self.map)(index, self.wires.item(position))))
            }
        }
    }
}
