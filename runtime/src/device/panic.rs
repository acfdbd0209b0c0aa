//! What the link step turns panics and aborts into. It finds these by name.

use super::{failure, message};
use polykern_abi::message::Parts;
use std::panic::Location;

/// The end of every panic in device code.
///
/// # Safety
/// Only the link step may call this.
#[cold]
#[inline(never)]
#[unsafe(export_name = "__polykern_panic")]
unsafe extern "C" fn panic(location: Option<&Location<'_>>, message: *const Parts) -> ! {
    // SAFETY: by this function's contract.
    unsafe { failure::report(location, |out| message::copy(message, out)) }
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
