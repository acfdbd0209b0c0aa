//! Keeping freed blocks for the next request of their size.

use super::block::Source;
use super::{Allocator, Block, Request, is_exhausted};
use crate::order::{Fence, Timeline};
use crate::space::Place;
use crate::sync::Mutex;
use crate::{Result, SpaceKind};
use std::alloc::Layout;
use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Weak};

/// Sizes are rounded up to one of this many steps between two powers of two.
const STEPS: usize = 8;
/// The least step: a cache line, which two blocks should not share.
const LEAST_STEP: usize = 64;
/// Requests for more alignment than this are not cached.
const MAX_ALIGN: usize = 256;
/// Blocks of at most `SMALL` bytes are cut from slabs of `SLAB` bytes.
const SMALL: usize = 32 << 10;
const SLAB: usize = 1 << 20;
/// The cached blocks that one request looks at, at each end of its list.
const LOOK_AT: usize = 8;
/// Host memory has no exhaustion to learn from, so its cache has a limit.
const HOST_LIMIT: usize = 1 << 30;

/// Keeps freed blocks for later requests. The default is this over
/// [`Direct`](super::Direct).
///
/// It reuses a device block at once on the queue that last used it, and on others
/// once that use has ended. A block that the host can touch is reused only after
/// its last use. Sizes are rounded up by at most an eighth, or to 64 bytes, and
/// small blocks are cut from slabs. On exhaustion it releases its cache and tries
/// again with the exact size.
pub struct Caching<A> {
    upstream: A,
    cache: Arc<Mutex<Cache>>,
}

/// No block is dropped under its lock, because that runs other allocators' code.
#[derive(Default)]
struct Cache {
    shelves: Vec<Shelf>,
    /// The size of the cached blocks that are in the host's memory.
    host_bytes: usize,
}

/// The spare memory of one place.
struct Shelf {
    place: Place,
    /// For each class, oldest first.
    lists: Vec<VecDeque<Box<Entry>>>,
    /// What is left of the newest slabs.
    slabs: Vec<Block>,
}

/// A block of the cache's. It keeps its box while it is in use, so that a hit
/// allocates nothing on the host.
struct Entry {
    block: Block,
    class: Class,
    cache: Weak<Mutex<Cache>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Class {
    index: usize,
    size: usize,
}

impl Class {
    /// The least class whose blocks have `layout`.
    #[inline]
    fn of(layout: Layout) -> Option<Self> {
        let last = layout.pad_to_align().size() - 1;
        let shift = (last | (STEPS * LEAST_STEP)).ilog2() - STEPS.ilog2();
        let index = (shift - LEAST_STEP.ilog2()) as usize * STEPS + (last >> shift);
        let size = ((last >> shift) + 1) << shift;
        (layout.align() <= MAX_ALIGN && size <= isize::MAX as usize).then_some(Self { index, size })
    }

    fn align(self) -> usize {
        MAX_ALIGN.min(1 << self.size.trailing_zeros())
    }
}

impl<A: Allocator> Caching<A> {
    /// A cache in front of `upstream`.
    pub fn new(upstream: A) -> Self {
        Self { upstream, cache: Arc::default() }
    }

    /// Gives every cached block back to the upstream allocator.
    pub(super) fn release(&self) {
        Timeline::flush_all();
        let cache = std::mem::take(&mut *self.cache.lock());
        drop(cache);
    }

    #[cold]
    fn miss(&self, request: &Request<'_>, class: Class) -> Result<Block> {
        let block = if class.size <= SMALL && request.space() != SpaceKind::Host {
            self.cut(request, class)?
        } else {
            self.fetch(&request.resized(class.size, class.align())?)?
        };
        Ok(Box::new(Entry { block, class, cache: Arc::downgrade(&self.cache) }).lend())
    }

    fn fetch(&self, request: &Request<'_>) -> Result<Block> {
        let block = self.upstream.allocate(request)?.checked(request)?;
        // Until its allocation has been sent, a dropped block could not come back.
        block.fence.flush();
        Ok(block)
    }

    fn cut(&self, request: &Request<'_>, class: Class) -> Result<Block> {
        let padding = |slab: &Block| slab.ptr.addr().get().wrapping_neg() & (class.align() - 1);
        let open = {
            let mut cache = self.cache.lock();
            let slabs = &mut cache.shelf(request.place()).slabs;
            let ready = slabs.iter().position(|slab| slab.is_ready(request.queue()));
            ready.map(|at| slabs.swap_remove(at))
        };
        let mut slab = match open.filter(|slab| slab.size >= padding(slab) + class.size) {
            Some(slab) => slab,
            None => {
                let layout = Layout::from_size_align(SLAB, MAX_ALIGN).expect("it is small");
                let (queue, space) = (request.queue(), request.space());
                let slab = self.fetch(&Request::new(queue, "polykern::slab", space, layout));
                if is_exhausted(&slab) {
                    return self.fetch(&request.resized(class.size, class.align())?);
                }
                slab?
            }
        };
        if padding(&slab) > 0 {
            slab.split_to(padding(&slab))?;
        }
        let block = slab.split_to(class.size)?;
        self.cache.lock().shelf(request.place()).slabs.push(slab);
        Ok(block)
    }

    /// A block of the exact size, which will not be cached.
    #[cold]
    fn last_resort(&self, request: &Request<'_>) -> Result<Block> {
        self.release();
        self.upstream.allocate(request)
    }
}

impl<A: Allocator> Allocator for Caching<A> {
    #[inline]
    fn allocate(&self, request: &Request<'_>) -> Result<Block> {
        // Upstream may be able to share existing data.
        let block = match Class::of(request.layout()).filter(|_| request.data().is_none()) {
            None => self.upstream.allocate(request),
            Some(class) => {
                let cached = self.cache.lock().take(request, class);
                match cached {
                    Some(entry) => return Ok(entry.lend()),
                    None => self.miss(request, class),
                }
            }
        };
        if is_exhausted(&block) { self.last_resort(request) } else { block }
    }

    fn trim(&self) {
        self.release();
        self.upstream.trim();
    }
}

impl Cache {
    #[inline]
    fn shelf(&mut self, place: Place) -> &mut Shelf {
        let at = self.shelves.iter().position(|shelf| shelf.place == place).unwrap_or_else(|| {
            self.shelves.push(Shelf { place, lists: Vec::new(), slabs: Vec::new() });
            self.shelves.len() - 1
        });
        &mut self.shelves[at]
    }

    #[inline]
    fn take(&mut self, request: &Request<'_>, class: Class) -> Option<Box<Entry>> {
        let (place, timeline) = (request.place(), request.queue().timeline());
        let list = self.shelf(place).lists.get_mut(class.index)?;
        // The host may touch the other spaces at once, and must not be held up.
        let in_order = |fence: &Fence| match place.kind {
            SpaceKind::Device => fence.precedes(timeline),
            _ => fence.has_passed(),
        };
        let entry = if in_order(&list.back()?.block.fence) {
            list.pop_back()?
        } else {
            let newest =
                (0..list.len()).rev().take(LOOK_AT).find(|&i| in_order(&list[i].block.fence));
            let oldest = || list.iter().take(LOOK_AT).position(|entry| entry.block.fence.poll());
            let found = newest.or_else(oldest);
            if found.is_none() && list.len() > 2 * LOOK_AT {
                // Blocks behind a slow queue must not hide those of other queues.
                list.rotate_left(LOOK_AT);
            }
            list.remove(found?)?
        };
        self.host_bytes -= entry.host_bytes();
        Some(entry)
    }

    /// Returns what had to make room for it. Sizes that a program has stopped using
    /// must not keep out those that it uses now.
    #[inline]
    fn put(&mut self, entry: Box<Entry>) -> Vec<Shelf> {
        let mut evicted = Vec::new();
        if self.host_bytes + entry.host_bytes() > HOST_LIMIT {
            evicted.extend(self.shelves.extract_if(.., |shelf| shelf.place.on_host()));
            self.host_bytes = 0;
        }
        self.host_bytes += entry.host_bytes();
        let lists = &mut self.shelf(entry.block.place).lists;
        if lists.len() <= entry.class.index {
            lists.resize_with(entry.class.index + 1, VecDeque::new);
        }
        lists[entry.class.index].push_back(entry);
        evicted
    }
}

impl Entry {
    #[inline]
    fn host_bytes(&self) -> usize {
        if self.block.place.on_host() { self.class.size } else { 0 }
    }

    #[inline]
    fn lend(mut self: Box<Self>) -> Block {
        let fence = std::mem::take(&mut self.block.fence);
        // SAFETY: the entry owns the memory, and gets it back only on release.
        unsafe { Block::new(self.block.ptr, self.class.size, self.block.place, fence, self) }
    }
}

impl Source for Entry {
    fn release(mut self: Box<Self>, fence: Fence) {
        self.block.fence = fence;
        let Some(cache) = self.cache.upgrade().filter(|_| self.host_bytes() <= HOST_LIMIT) else {
            return;
        };
        let evicted = cache.lock().put(self);
        drop(evicted);
    }
}

impl<A: fmt::Debug> fmt::Debug for Caching<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Caching").field("upstream", &self.upstream).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_holds_its_layouts_and_wastes_little() {
        let mut sizes = std::collections::BTreeMap::new();
        for size in (1..5000).chain((12..62).flat_map(|n| [(1 << n) - 1, 1 << n, (1 << n) + 1])) {
            for align in [1, 16, 128, 256] {
                let class = Class::of(Layout::from_size_align(size, align).unwrap()).unwrap();
                assert!(class.size >= size && class.align() >= align, "{size} {align}: {class:?}");
                assert!(class.size - size <= (size / 8).max(256), "{size}: {class:?}");
                assert_eq!(*sizes.entry(class.index).or_insert(class.size), class.size);
            }
        }
        assert_eq!(Class::of(Layout::from_size_align(isize::MAX as usize, 1).unwrap()), None);
    }
}
