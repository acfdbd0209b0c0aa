//! Allocating and freeing 4 KiB in a queue's order, among 100,000 such pairs.

use polykern::prelude::*;
use polykern_bench::{median_round, report, wall_us};
use std::hint::black_box;

const PAIRS: usize = 100_000;
const BYTES: usize = 4096;

fn main() -> polykern::Result<()> {
    let queue = Queue::from_env()?;
    let mut bytes = 0;
    let time = median_round(|| {
        bytes = 0;
        wall_us(&queue, || {
            for _ in 0..PAIRS {
                bytes += black_box(queue.uninit::<u8>("buffer", BYTES)?).len();
            }
            Ok(())
        })
    })?;
    report("alloc", "polykern", time / PAIRS as f64, bytes as f64);
    Ok(())
}
