//! The cost of one launch, among 100,000 of a kernel that does next to nothing.

use polykern::prelude::*;
use polykern_bench::{checksum, median_round, report, wall_us};

const LAUNCHES: usize = 100_000;
const THREADS: usize = 256;

#[kernel]
fn touch(#[each] y: &mut f32) {
    *y = 1.0;
}

fn main() -> polykern::Result<()> {
    let queue = Queue::from_env()?;
    let mut y = queue.zeros::<f32>("y", THREADS)?;
    let time = median_round(|| {
        wall_us(&queue, || (0..LAUNCHES).try_for_each(|_| touch(&queue, THREADS, &mut y)))
    })?;
    report("launch", "polykern", time / LAUNCHES as f64, checksum(&queue.download(&y)?));
    Ok(())
}
