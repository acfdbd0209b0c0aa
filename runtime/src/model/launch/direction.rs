//! Large launches take turns to run backwards. Each then starts with the data that the one before
//! it has left in the GPU's cache.

use crate::engine::order::Uses;
use std::cell::Cell;

/// The data of fewer items mostly fit the cache.
const FEWEST: usize = 1 << 19;

/// Whether the next launch on a GPU starts with its last block. One with atomics never does, since
/// its items may wait for earlier ones.
#[inline]
pub(crate) fn runs_backwards(items: usize, uses: &Uses) -> bool {
    thread_local!(static BACKWARDS: Cell<bool> = const { Cell::new(false) });
    items >= FEWEST && !uses.has_atomics() && BACKWARDS.replace(!BACKWARDS.get())
}
