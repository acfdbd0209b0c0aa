use crate::{accumulate, add, add_slowly};
use polykern::prelude::*;
use polykern::{ErrorKind, Result};
use polykern_tests::{assert_mentions, asynchronous, on_every_queue, queues, sanitizing, skip};
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

struct Bell(Sender<()>);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        let _ = self.0.send(());
    }
}

fn bell() -> (Waker, Receiver<()>) {
    let (sender, receiver) = channel();
    (Arc::new(Bell(sender)).into(), receiver)
}

/// An executor that polls again only when it is woken.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let (mut future, (waker, rung)) = (pin!(future), bell());
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(result) => return result,
            Poll::Pending => rung.recv_timeout(Duration::from_secs(60)).expect("a wake-up"),
        }
    }
}

#[test]
fn waits_and_downloads_resolve() {
    on_every_queue(|queue| {
        block_on(async {
            let mut x = queue.upload("x", &[1, 2, 3])?;
            add_slowly(queue, 3, 10, &mut x)?;
            assert_eq!(queue.download_async(&x.slice(1..)?).await?, [12, 13]);
            add_slowly(queue, 3, 10, &mut x)?;
            queue.synchronize_async().await?;
            assert!(queue.synchronize_async().is_ready());
            assert_eq!(queue.download_async(&x).wait()?, [21, 22, 23]);
            assert_eq!(queue.download_async(&x.slice(..0)?).await?, []);
            Ok(())
        })
    });
}

#[test]
fn a_download_is_of_the_data_at_its_call() {
    on_every_queue(|queue| {
        let mut x = queue.filled("x", 100_000, 1)?;
        add_slowly(queue, x.len(), 1, &mut x)?;
        let download = queue.download_async(&x);
        add(&queue.sibling()?, x.len(), 5, &mut x)?;
        drop(x);
        let _reuse = queue.filled("reuse", 100_000, 9u32)?;
        assert!(block_on(download)? == [2; 100_000]);
        Ok(())
    });
}

#[test]
fn any_queue_downloads_from_any_device_and_space() -> Result<()> {
    let mut all = queues();
    all.push(Queue::with_kind(Backend::Serial, QueueKind::Asynchronous)?);
    let source = asynchronous();
    let (mut device, mut pinned) =
        (source.upload("device", &[1, 2])?, source.upload_in::<u32, Pinned>("pinned", &[1, 2])?);
    let host = source.upload_in::<u32, Host>("host", &[7])?;
    for (round, queue) in (1..).zip(&all) {
        add_slowly(&source, 2, 1, &mut device)?;
        add(&source, 2, 1, &mut pinned)?;
        assert_eq!(block_on(queue.download_async(&device))?, [1 + round, 2 + round]);
        assert_eq!(block_on(queue.download_async(&pinned))?, [1 + round, 2 + round]);
        assert_eq!(block_on(queue.download_async(&host))?, [7]);
    }
    Ok(())
}

#[test]
fn futures_resolve_on_failure() -> Result<()> {
    let queue = asynchronous();
    let (mut x, mut y) = (queue.upload("x", &[12])?, queue.zeros("y", 1)?);
    add_slowly(&queue, 1, 1, &mut x)?;
    accumulate(&queue, 1, &x, &mut y)?;
    // A queue returns a failure once, so each future has its own.
    let (download, completion) = (queue.sibling()?.download_async(&y), queue.synchronize_async());
    assert_mentions(&block_on(completion).unwrap_err(), &["accumulate", "unlucky"]);
    assert_mentions(&block_on(download).unwrap_err(), &["accumulate", "unlucky", "\"y\""]);
    assert_eq!(block_on(queue.download_async(&y)).unwrap_err().kind(), ErrorKind::Panic);
    assert_eq!(block_on(queue.download_async(&x))?, [13]);
    Ok(())
}

#[test]
fn a_download_may_be_dropped_or_forgotten() -> Result<()> {
    if sanitizing() {
        skip("it leaks on purpose");
        return Ok(());
    }
    let queue = asynchronous();
    let mut x = queue.filled("x", 1000, 1)?;
    add_slowly(&queue, 1000, 1, &mut x)?;
    std::mem::forget(queue.download_async(&x));
    let mut polled = queue.download_async(&x);
    let _ = Pin::new(&mut polled).poll(&mut Context::from_waker(Waker::noop()));
    drop(polled);
    // This would be the dropped download's memory, if that were free too early.
    let other = queue.sibling()?;
    let next = other.upload_in::<u32, Pinned>("next", &[9; 1000])?;
    queue.synchronize()?;
    assert!(other.download(&next)? == [9; 1000]);
    Ok(())
}

#[test]
fn the_latest_waker_is_the_one_that_is_woken() -> Result<()> {
    let queue = asynchronous();
    let mut x = queue.zeros("x", 1)?;
    (0..3).try_for_each(|_| add_slowly(&queue, 1, 1, &mut x))?;
    let mut download = queue.download_async(&x);
    let values = match Pin::new(&mut download).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(values) => values,
        Poll::Pending => std::thread::spawn(|| block_on(download)).join().unwrap(),
    };
    assert_eq!(values?, [3]);
    Ok(())
}

#[test]
fn an_awaited_download_is_one_transfer_and_no_wait() {
    on_every_queue(|queue| {
        let mut x = queue.zeros("x", 100)?;
        let counter = polykern::trace::Counter::this_thread();
        add_slowly(queue, 100, 1, &mut x)?;
        block_on(queue.download_async(&x))?;
        block_on(queue.synchronize_async())?;
        let counts = counter.counts();
        assert_eq!((counts.transfers(), counts.to_host.bytes, counts.waits), (1, 400, 0));
        Ok(())
    });
}

/// Holds up an asynchronous queue on the CPU until it is dropped.
struct Gate(Queue, Box<AtomicU32>);

impl Gate {
    fn new() -> Result<Self> {
        let gate =
            Self(Queue::with_kind(Backend::Serial, QueueKind::Asynchronous)?, Box::default());
        let address = std::ptr::from_ref(&*gate.1).expose_provenance();
        gate.0.for_each("gate", 1, address, |_, address| {
            // SAFETY: the kernel runs on the CPU, and the gate's drop waits for it.
            let open = unsafe { &*std::ptr::with_exposed_provenance::<AtomicU32>(address) };
            while open.load(Relaxed) == 0 {}
        })?;
        Ok(gate)
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.1.store(1, Relaxed);
        self.0.synchronize().expect("the gate's kernel cannot fail");
    }
}

#[test]
fn starting_a_download_does_not_wait_for_a_busy_queue() -> Result<()> {
    let (x, gate) = (Queue::serial()?.upload("x", &[1, 2])?, Gate::new()?);
    let (queue, (sender, started)) = (gate.0.clone(), channel());
    std::thread::spawn(move || drop(sender.send(queue.download_async(&x))));
    let download = started.recv_timeout(Duration::from_secs(60)).expect("a future");
    drop(gate);
    assert_eq!(block_on(download)?, [1, 2]);
    Ok(())
}

#[test]
fn a_waker_that_parks_its_thread_loses_no_other_wake_up() -> Result<()> {
    /// Rings, and goes on once its lock is free. It parks as a channel's receiver would.
    struct Parking(Waker, Mutex<()>);
    impl Wake for Parking {
        fn wake(self: Arc<Self>) {
            self.0.wake_by_ref();
            drop(self.1.lock());
            std::thread::park_timeout(Duration::ZERO);
        }
    }
    let pending = |waker: &Waker| {
        let gate = Gate::new()?;
        let mut completion = gate.0.synchronize_async();
        assert!(Pin::new(&mut completion).poll(&mut Context::from_waker(waker)).is_pending());
        Result::<_>::Ok(completion)
    };
    let ((first, first_rung), (second, second_rung)) = (bell(), bell());
    let parking = Arc::new(Parking(first, Mutex::new(())));
    let held = parking.1.lock();
    let _first = pending(&parking.clone().into())?;
    first_rung.recv_timeout(Duration::from_secs(60)).expect("the first wake-up");
    let _second = pending(&second)?;
    drop(held);
    second_rung.recv_timeout(Duration::from_secs(60)).expect("the second wake-up");
    Ok(())
}
