//! One replay of a chain of 100 small kernels, each of which reads the last one's result.

use polykern::Result;
use polykern::prelude::*;
use polykern_bench::{checksum, median_us, report};

const KERNELS: usize = 100;
const ITEMS: usize = 1 << 14;

#[kernel]
fn relax(#[each] from: f32, #[each] to: &mut f32) {
    *to = 0.5 * (*to + from) + 1.0;
}

/// Its index may be out of bounds, so each kernel must learn of an earlier one's panic.
#[kernel]
fn relax_indexed(#[index] i: usize, from: &[f32], #[each] to: &mut f32) {
    *to = 0.5 * (*to + from[i]) + 1.0;
}

type Step = fn(&Queue, &Buffer<f32>, &mut Buffer<f32>) -> Result<()>;

fn chain(queue: &Queue, step: Step, x: &mut Buffer<f32>, y: &mut Buffer<f32>) -> Result<()> {
    (0..KERNELS / 2).try_for_each(|_| step(queue, x, y).and_then(|()| step(queue, y, x)))
}

fn main() -> Result<()> {
    let queue = Queue::from_env()?;
    let plain: Step = |queue, from, to| relax(queue, ITEMS, from, to);
    let indexed: Step = |queue, from, to| relax_indexed(queue, ITEMS, from, to);
    for (implementation, step) in [("polykern", plain), ("polykern-indexed", indexed)] {
        let (mut x, mut y) = (queue.zeros("x", ITEMS)?, queue.zeros("y", ITEMS)?);
        let graph = queue.record(|queue| chain(queue, step, &mut x, &mut y))?;
        let time = median_us(&queue, || graph.replay((&mut x, &mut y)))?;
        report("graph", implementation, time, checksum(&queue.download(&x)?));
    }
    let (mut x, mut y) = (queue.zeros("x", ITEMS)?, queue.zeros("y", ITEMS)?);
    let time = median_us(&queue, || chain(&queue, plain, &mut x, &mut y))?;
    report("graph", "polykern-launches", time, checksum(&queue.download(&x)?));
    Ok(())
}
