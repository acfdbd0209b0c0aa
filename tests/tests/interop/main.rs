//! Sharing memory and streams with other libraries.

mod arrays;
mod cudarc;
mod dlpack;

use polykern::prelude::*;
use polykern_tests::dawdle;

/// Adds to each element, late enough that work out of order shows.
#[kernel]
fn add_slowly(amount: u32, #[each] value: &mut u32) {
    *value += amount + dawdle(*value);
}

#[kernel]
fn spoil(#[each] value: &mut u32) {
    assert!(dawdle(*value) != 0, "spoiled");
}
