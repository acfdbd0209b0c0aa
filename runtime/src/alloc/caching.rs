//! Keeping freed blocks for the next request of their size.

use super::{Allocator, Block, Request};
use crate::order::Timeline;
use crate::space::Place;
use crate::sync::Mutex;
use crate::{ErrorKind, Result, SpaceKind};
use std::alloc::Layout;
use std::collections::{HashMap, VecDeque};

/// Sizes are rounded up to one of this many steps between two powers of two.
const STEPS: usize = 8;
const LEAST_ALIGN: usize = 64;
/// The cached blocks that one request looks at, at each end of its list.
const LOOK_AT: usize = 8;
/// Host memory has no exhaustion to learn from, so its cache has a limit.
const HOST_LIMIT: usize = 1 << 30;

/// Reuses a freed block at once on the queue that last used it, and on others
/// once that use has ended. On exhaustion it releases its cache and tries again.
pub struct Caching<A: Allocator> {
    upstream: A,
    cache: Mutex<Cache>,
}

#[derive(Default)]
struct Cache {
    /// Oldest first.
    lists: HashMap<(Place, Layout), VecDeque<Block>>,
    host_bytes: usize,
}

impl<A: Allocator> Caching<A> {
    /// A cache in front of `upstream`.
    pub fn new(upstream: A) -> Self {
        Self { upstream, cache: Mutex::default() }
    }

    /// Gives every cached block back to the upstream allocator.
    pub fn release(&self) {
        let cache = std::mem::take(&mut *self.cache.lock());
        for block in cache.lists.into_values().flatten() {
            // SAFETY: every cached block came from upstream.
            unsafe { self.upstream.deallocate(block) };
        }
    }

    fn reuse(&self, place: Place, layout: Layout, timeline: &Timeline) -> Option<Block> {
        let mut cache = self.cache.lock();
        let list = cache.lists.get_mut(&(place, layout))?;
        // The host may touch the other spaces at once, and must not be held up.
        let in_order = |block: &Block| match place.kind {
            SpaceKind::Device => block.fence.precedes(timeline),
            _ => block.fence.has_passed(),
        };
        let newest = (0..list.len()).rev().take(LOOK_AT).find(|&i| in_order(&list[i]));
        let found =
            newest.or_else(|| list.iter().take(LOOK_AT).position(|block| block.fence.poll()));
        let block = list.remove(found?)?;
        cache.host_bytes -= if place.on_host() { layout.size() } else { 0 };
        Some(block)
    }
}

fn size_class(layout: Layout) -> Layout {
    let step = (layout.size().next_power_of_two() / (2 * STEPS)).max(LEAST_ALIGN);
    let size = layout.size().next_multiple_of(step);
    Layout::from_size_align(size, layout.align().max(LEAST_ALIGN)).unwrap_or(layout)
}

// SAFETY: a block comes from upstream with at least the request's layout, is in
// one list or in use but never both, and keeps its fence.
unsafe impl<A: Allocator> Allocator for Caching<A> {
    fn allocate(&self, request: &Request<'_>) -> Result<Block> {
        let layout = size_class(request.layout);
        if let Some(block) = self.reuse(request.place(), layout, request.queue.timeline()) {
            return Ok(block);
        }
        self.upstream.allocate(&Request { layout, ..*request }).or_else(|error| {
            if error.kind() != ErrorKind::OutOfMemory {
                return Err(error);
            }
            Timeline::flush_all();
            self.release();
            self.upstream.allocate(request)
        })
    }

    unsafe fn deallocate(&self, block: Block) {
        let mut cache = self.cache.lock();
        let host_bytes =
            cache.host_bytes + if block.place.on_host() { block.layout.size() } else { 0 };
        if host_bytes <= HOST_LIMIT && block.layout == size_class(block.layout) {
            cache.host_bytes = host_bytes;
            cache.lists.entry((block.place, block.layout)).or_default().push_back(block);
        } else {
            drop(cache);
            // SAFETY: by this function's contract, it came from upstream.
            unsafe { self.upstream.deallocate(block) }
        }
    }
}

impl<A: Allocator> Drop for Caching<A> {
    fn drop(&mut self) {
        self.release();
    }
}
