//! One thread that does things when work has ended, so that no caller waits.
//!
//! It polls, because the driver's callbacks may not call the driver, hold up
//! their stream, and never run after a fatal error.

use super::Fence;
use crate::sync::Mutex;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Once, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

type Task = (Fence, Box<dyn FnOnce() + Send>);

static INBOX: Mutex<Vec<Task>> = Mutex::new(Vec::new());
/// Held during a sweep; true once the process is ending.
static STOPPED: Mutex<bool> = Mutex::new(false);
static THREAD: OnceLock<Option<Thread>> = OnceLock::new();

const SHORTEST_PAUSE: Duration = Duration::from_micros(5);
const LONGEST_PAUSE: Duration = Duration::from_micros(500);

/// Calls `then` once `fence` has passed: now, or on the reactor's thread.
pub(crate) fn when_passed(fence: Fence, then: impl FnOnce() + Send + 'static) {
    fence.flush();
    if fence.poll() {
        return then();
    }
    later(fence, then);
}

/// Calls `then` on the reactor's thread, once `fence` has passed.
pub(crate) fn later(fence: Fence, then: impl FnOnce() + Send + 'static) {
    fence.flush();
    INBOX.lock().push((fence, Box::new(then)));
    let spawn = || thread::Builder::new().name("polykern-reactor".into()).spawn(run);
    match THREAD.get_or_init(|| Some(spawn().ok()?.thread().clone())) {
        Some(thread) => thread.unpark(),
        // Without a thread, the only way left is to wait here.
        None => {
            let tasks = std::mem::take(&mut *INBOX.lock());
            for (fence, then) in tasks {
                let _ = fence.wait();
                then();
            }
        }
    }
}

fn run() {
    let (mut tasks, mut pause) = (Vec::<Task>::new(), SHORTEST_PAUSE);
    loop {
        let stopped = STOPPED.lock();
        if *stopped {
            return std::mem::forget(tasks);
        }
        let before = tasks.len();
        tasks.append(&mut INBOX.lock());
        let mut changed = tasks.len() != before;
        for (_, then) in tasks.extract_if(.., |(fence, _)| fence.poll()) {
            // The panic hook has reported it, and the other tasks must go on.
            let _ = catch_unwind(AssertUnwindSafe(then));
            changed = true;
        }
        drop(stopped);
        pause = if changed { SHORTEST_PAUSE } else { LONGEST_PAUSE.min(pause * 5 / 4) };
        if tasks.is_empty() { thread::park() } else { thread::park_timeout(pause) }
    }
}

/// Keeps the reactor away from the driver once the process is ending.
pub(crate) fn stop_at_exit() {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> i32;
    }
    extern "C" fn stop() {
        let is_reactor = |thread: &Thread| thread.id() == thread::current().id();
        if !THREAD.get().and_then(Option::as_ref).is_some_and(is_reactor) {
            *STOPPED.lock() = true;
            crate::alloc::at_exit();
        }
    }
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| {
        atexit(stop);
    });
}
