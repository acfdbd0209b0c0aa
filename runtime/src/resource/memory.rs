//! A block that returns to its allocator when it is dropped.

use crate::alloc::{Allocator, Block};
use crate::order::Fence;
use crate::space::Place;
use std::ptr::NonNull;
use std::sync::Arc;

pub(crate) struct Memory(Option<(Block, Arc<dyn Allocator>)>);

impl Memory {
    /// # Safety
    /// `block` came from `allocator`.
    pub(crate) unsafe fn new(block: Block, allocator: Arc<dyn Allocator>) -> Self {
        Self(Some((block, allocator)))
    }

    fn block(&self) -> &Block {
        &self.0.as_ref().expect("it is taken only by `drop`").0
    }

    fn fence(&mut self) -> &mut Fence {
        &mut self.0.as_mut().expect("it is taken only by `drop`").0.fence
    }

    pub(crate) fn ptr(&self) -> NonNull<u8> {
        self.block().ptr
    }

    pub(crate) fn place(&self) -> Place {
        self.block().place
    }

    /// The work that must end before the memory is used. The caller hands it
    /// back, or later work, through [`Self::free_after`].
    pub(crate) fn take_fence(&mut self) -> Fence {
        std::mem::take(self.fence())
    }

    pub(crate) fn free_after(&mut self, fence: Fence) {
        match self.fence() {
            own if own.is_empty() => *own = fence,
            own => own.merge(&fence),
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let Some((block, allocator)) = self.0.take() else { return };
        // An allocator may reuse a block at once on its queue, but a write that
        // joins a batch overtakes the deleters in it.
        match block.fence.stamps().iter().find(|stamp| stamp.is_unsent()).cloned() {
            Some(stamp) => drop(stamp.timeline.hold(stamp.number, Self(Some((block, allocator))))),
            // SAFETY: the block came from this allocator, and its fence is after
            // every use.
            None => unsafe { allocator.deallocate(block) },
        }
    }
}
