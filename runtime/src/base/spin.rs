//! Waiting for memory that a GPU is about to write.

use std::time::{Duration, Instant};

/// Beyond this, the few microseconds that a wait in the driver adds do not matter.
const LONGEST: Duration = Duration::from_millis(1);

/// Calls `look` until it finds something, or for a short while.
pub(crate) fn briefly<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let mut start = None;
    loop {
        let found = look();
        if found.is_some() || start.get_or_insert_with(Instant::now).elapsed() > LONGEST {
            return found;
        }
        std::hint::spin_loop();
    }
}
