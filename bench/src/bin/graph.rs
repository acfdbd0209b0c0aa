//! One replay of a chain of 100 small kernels, each of which reads the last one's result.

use polykern::prelude::*;
use polykern_bench::{checksum, median_us, report};

const KERNELS: usize = 100;
const ITEMS: usize = 1 << 14;

#[kernel]
fn relax(#[each] from: f32, #[each] to: &mut f32) {
    *to = 0.5 * (*to + from) + 1.0;
}

fn chain(queue: &Queue, x: &mut Buffer<f32>, y: &mut Buffer<f32>) -> polykern::Result<()> {
    for _ in 0..KERNELS / 2 {
        relax(queue, ITEMS, x, y)?;
        relax(queue, ITEMS, y, x)?;
    }
    Ok(())
}

fn main() -> polykern::Result<()> {
    let queue = Queue::from_env()?;
    let (mut x, mut y) = (queue.zeros("x", ITEMS)?, queue.zeros("y", ITEMS)?);
    let graph = queue.record(|queue| chain(queue, &mut x, &mut y))?;
    let time = median_us(&queue, || graph.replay((&mut x, &mut y)))?;
    report("graph", "polykern", time, checksum(&queue.download(&x)?));

    let (mut x, mut y) = (queue.zeros("x", ITEMS)?, queue.zeros("y", ITEMS)?);
    let time = median_us(&queue, || chain(&queue, &mut x, &mut y))?;
    report("graph", "polykern-launches", time, checksum(&queue.download(&x)?));
    Ok(())
}
