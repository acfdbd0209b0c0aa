//! Allocating and freeing 4 KiB in a queue's order, among 100,000 such pairs.

use polykern::alloc::{Allocator, Request};
use polykern::prelude::*;
use polykern_bench::{median_round, report, wall_us};
use std::hint::black_box;

const PAIRS: usize = 100_000;
const BYTES: usize = 4096;

fn main() -> polykern::Result<()> {
    let queue = Queue::from_env()?;
    let mut bytes = 0;
    let layout = std::alloc::Layout::new::<[u8; BYTES]>();
    let request = Request::new(&queue, "block", polykern::SpaceKind::Device, layout);
    let time = median_round(|| {
        bytes = 0;
        wall_us(&queue, || {
            for _ in 0..PAIRS {
                bytes += black_box(queue.allocator().allocate(&request)?).size();
            }
            Ok(())
        })
    })?;
    report("alloc", "polykern", time / PAIRS as f64, bytes as f64);
    Ok(())
}
