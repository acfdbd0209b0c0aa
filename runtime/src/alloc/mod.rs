//! Where a queue's memory comes from.

mod caching;
mod direct;

pub use caching::Caching;
pub use direct::Direct;

use crate::order::Fence;
use crate::space::Place;
use crate::{Queue, Result, SpaceKind};
use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::{Arc, LazyLock};

/// A stream-ordered source of memory.
///
/// # Safety
/// A block from `allocate` is in the request's space, on its queue's device, and
/// at least as large and as aligned as its layout. Once the work that the block
/// waits for has ended, nothing else uses it until it is deallocated.
pub unsafe trait Allocator: Send + Sync + 'static {
    /// Memory for `request`. It does not wait for the device.
    fn allocate(&self, request: &Request<'_>) -> Result<Block>;

    /// Takes a block back. Work that uses it may still be running.
    ///
    /// # Safety
    /// The block came from this allocator, and waits for every use of it.
    unsafe fn deallocate(&self, block: Block);
}

/// What an [`Allocator`] is asked for.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Request<'a> {
    /// The name that the user gave the data.
    pub label: &'a str,
    /// The size, which is never zero, and the alignment.
    pub layout: Layout,
    /// The memory space.
    pub space: SpaceKind,
    /// The queue that will use the memory first.
    pub queue: &'a Queue,
}

impl Request<'_> {
    pub(crate) fn place(&self) -> Place {
        self.queue.place(self.space)
    }
}

/// Memory from an [`Allocator`], with the work that must end before its next use.
pub struct Block {
    pub(crate) ptr: NonNull<u8>,
    pub(crate) layout: Layout,
    pub(crate) place: Place,
    pub(crate) fence: Fence,
}

// SAFETY: a block owns its memory, and gives no access to it.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

/// What a new queue allocates from: one cache for the whole process.
pub(crate) fn default_allocator() -> Arc<dyn Allocator> {
    static DEFAULT: LazyLock<Arc<dyn Allocator>> = LazyLock::new(|| Arc::new(Caching::new(Direct)));
    DEFAULT.clone()
}
