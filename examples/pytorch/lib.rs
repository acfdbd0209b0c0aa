//! A shared library whose kernel takes and returns DLPack tensors. `main.py` calls
//! it from PyTorch.
//!
//! ```text
//! cargo pk build --release --example pytorch --features interop
//! python examples/pytorch/main.py target/*/release/examples/libpytorch.so
//! ```

use polykern::Result;
use polykern::interop::dlpack::{self, Tensor};
use polykern::prelude::*;
use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};
use std::sync::LazyLock;

static QUEUE: LazyLock<Result<Queue>> = LazyLock::new(Queue::from_env);

/// The steps that take each number to 1 under the Collatz rule: a loop that whole
/// tensors express badly.
#[kernel]
fn collatz(#[each] start: &i64, #[each] steps: &mut i32) {
    let mut number = *start;
    while number > 1 {
        number = if number % 2 == 0 { number / 2 } else { 3 * number + 1 };
        *steps += 1;
    }
}

/// The stream that a tensor must be ready on, or null on the CPU.
#[unsafe(no_mangle)]
pub extern "C" fn queue_stream() -> *mut c_void {
    QUEUE.as_ref().ok().and_then(dlpack::stream).unwrap_or(null_mut())
}

/// Takes a matrix of `i64`, and returns one of `i32` that is ready on `stream`.
/// On an error it prints that, and returns null.
///
/// # Safety
/// As for [`Tensor::from_raw`] and [`Tensor::export_on`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn collatz_steps(
    starts: NonNull<c_void>,
    stream: *mut c_void,
) -> *mut c_void {
    let run = || {
        // SAFETY: by this function's contract.
        let starts = unsafe { Tensor::from_raw(starts) }?;
        let queue = QUEUE.clone()?;
        let starts: View<i64, 2> = starts.import(&queue, "starts")?;
        let mut steps = View::<i32, 2>::zeros(&queue, "steps", starts.extents())?;
        collatz(&queue, starts.extents(), &starts, &mut steps)?;
        // SAFETY: by this function's contract.
        unsafe { Tensor::export_on(&queue, steps, stream) }
    };
    let steps = run().inspect_err(|error| eprintln!("collatz_steps: {error}"));
    steps.map_or(null_mut(), |steps| steps.into_raw().as_ptr())
}
