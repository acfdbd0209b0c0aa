//! Sixteen threads allocate, launch, fail and drop: results stay right, and memory stays flat.
//!
//! It measures the whole process, so it is the only test of its program.

mod memory;
mod work;

use polykern::alloc::{AnyAllocator, Statistics};
use polykern::{Queue, Result};
use polykern_tests::{asynchronous, sanitizing, skip};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};
use work::{Shared, Worker};

const THREADS: u64 = 16;
const ROUNDS: u32 = 12;

/// Runs new threads for a while, and returns how many jobs they have done.
fn round(shared: &Shared, number: u32, length: Duration) -> Result<u64> {
    let end = Instant::now() + length;
    let run = |thread| {
        let (mut worker, mut jobs) = (Worker::new(shared, u64::from(number) * THREADS + thread), 0);
        while jobs < 4 || Instant::now() < end {
            worker.work()?;
            jobs += 1;
        }
        Ok(jobs)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|i| scope.spawn(move || run(i))).collect();
        threads.into_iter().map(|thread| thread.join().expect("a job is wrong")).sum()
    })
}

/// The runtime remembers its last 4,096 failures, which would look like growth until then.
fn fill_the_failure_log() -> Result<()> {
    let queue = Queue::serial()?;
    for _ in 0..4096 {
        queue.for_each("fail", 1, (), |i, ()| assert!(i > 0)).unwrap_err();
    }
    Ok(())
}

#[test]
fn results_stay_right_and_memory_stays_flat() -> Result<()> {
    let asked = std::env::var("POLYKERN_TEST_SECONDS").ok();
    let seconds = asked.as_ref().map_or(2, |text| text.parse().expect("a number of seconds"));
    let statistics = Arc::new(Statistics::new(asynchronous().allocator()));
    let shared = Shared::new(AnyAllocator::new(statistics.clone()))?;
    fill_the_failure_log()?;
    let mut rounds = Vec::new();
    for number in 0..ROUNDS {
        let jobs = round(&shared, number, Duration::from_secs(seconds) / ROUNDS)?;
        shared.settle()?;
        // Objects' memory returns from another thread, once their drops have run.
        let deadline = Instant::now() + Duration::from_secs(10);
        while statistics.usage().current > 0 {
            assert!(Instant::now() < deadline, "leaked: {:?}", statistics.usage_by_label());
            thread::sleep(Duration::from_millis(1));
        }
        let readings = memory::read(&shared.queue, asked.is_some())?;
        let text: Vec<_> = readings.iter().map(|it| format!("{} {}", it.value, it.name)).collect();
        println!("round {number:2}: {jobs} jobs, then {}", text.join(", "));
        rounds.push(readings);
    }
    if sanitizing() {
        skip("the sanitizer's own memory grows, so only results are checked");
    } else {
        assert_eq!(memory::growing(&rounds), [""; 0], "these grow");
    }
    Ok(())
}
