//! What the link step turns panics and aborts into. It finds these by name.

use super::{failure, message};
use polykern_abi::message::Head;
use std::panic::Location;

/// The end of every panic in device code.
///
/// # Safety
/// Only device code may call this, with a recipe and its words.
#[cold]
#[inline(never)]
#[unsafe(export_name = "__polykern_panic")]
unsafe extern "C" fn panic(
    location: Option<&Location<'_>>,
    recipe: *const Head,
    words: *const u64,
) -> ! {
    // SAFETY: by this function's contract.
    unsafe { failure::report(location, |out| message::capture(recipe, words, out)) }
}

#[cold]
#[inline(never)]
#[unsafe(export_name = "__polykern_abort")]
fn abort() -> ! {
    panic!("the kernel aborted")
}

#[cold]
#[inline(never)]
#[unsafe(export_name = "__polykern_stack_overflow")]
fn stack_overflow() -> ! {
    panic!("recursion overflowed the GPU thread's stack; set POLYKERN_STACK to more bytes")
}
