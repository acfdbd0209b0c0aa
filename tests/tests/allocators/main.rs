//! Allocators: one suite over all of them, and what each one adds.

mod adaptors;
mod caching;
mod debugging;
mod existing;
mod files;
mod heap;
mod injection;
mod own;
mod sequences;
mod settings;
mod suite;

use polykern::alloc::*;
use polykern::prelude::*;
use polykern::{Error, ErrorKind, Result, SpaceKind};
use polykern_tests::{assert_mentions, comes_about, dawdle};
use std::alloc::Layout;
use std::sync::Arc;

const SPACES: [SpaceKind; 4] =
    [SpaceKind::Host, SpaceKind::Pinned, SpaceKind::Managed, SpaceKind::Device];

/// Makes an allocator for a space over an upstream.
type Adaptor = fn(AnyAllocator, &Queue, SpaceKind) -> Result<AnyAllocator>;

fn any(allocator: impl Allocator) -> Result<AnyAllocator> {
    Ok(AnyAllocator::new(allocator))
}

/// Every allocator of polykern's, one from outside it, and a stack of them.
const ADAPTORS: [(&str, Adaptor); 14] = [
    ("direct", |up, _, _| Ok(up)),
    ("caching", |up, _, _| any(Caching::new(up))),
    ("fixed heap", |up, queue, space| any(FixedHeap::new(up, queue, space, 6 << 20)?)),
    ("resident set", |up, _, _| any(ResidentSet::new(up, 1))),
    ("aliasing", |up, _, _| any(Aliasing::new(up, String::from("owner")))),
    ("no-copy", |up, _, _| any(NoCopy::new(up, Arc::new([0u8; 64])))),
    ("pooling", |up, _, _| any(Pooling::new(up))),
    ("paginated", |up, _, _| any(Paginated::new(up, 4 << 20))),
    ("file-backed", |up, _, _| any(FileBacked::new(up, std::env::temp_dir()))),
    ("limit", |up, _, _| any(Limit::new(up, 8 << 20))),
    ("statistics", |up, _, _| any(Statistics::new(up))),
    ("debugging", |up, _, _| any(Debugging::new(up))),
    ("the test's own", |up, _, _| any(own::Recycling::new(up))),
    ("a stack", |up, queue, space| {
        let heap = FixedHeap::new(Limit::new(up, 64 << 20), queue, space, 8 << 20)?;
        any(Statistics::new(Debugging::new(Caching::new(heap))))
    }),
];

/// `Direct`, with a handle that counts what is taken from it.
fn counted() -> Arc<Statistics<Direct>> {
    Arc::new(Statistics::new(Direct))
}

fn bytes(size: usize) -> Layout {
    Layout::from_size_align(size, 1).unwrap()
}

/// Waits for what another thread does once some work has ended.
#[track_caller]
fn eventually(what: &str, holds: impl Fn() -> bool) {
    assert!(comes_about(holds), "this never came about: {what}");
}

#[track_caller]
fn assert_exhausted(error: &Error, parts: &[&str]) {
    assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
    assert_mentions(error, parts);
}

#[kernel]
fn add(#[each] value: &mut u32, amount: u32) {
    *value += amount;
}

#[kernel]
fn copy(#[each] from: &u32, #[each] to: &mut u32) {
    *to = *from;
}

/// Copies the first element, some tens of milliseconds after it has started.
#[kernel]
fn read_slowly(from: &[u32], #[each] to: &mut u32) {
    *to = from[dawdle(1) as usize];
}
