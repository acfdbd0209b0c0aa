//! Five kernels that are bound by memory bandwidth: four maps and a reduction.
//!
//! A port of the method of BabelStream (Deakin, Price, Martineau and McIntosh-Smith,
//! University of Bristol). Its figures are this port's, and not BabelStream's own.

use polykern::pattern::{Max, Sum};
use polykern::prelude::*;
use polykern::{Error, ErrorKind, Result};
use std::time::Instant;

const LEN: usize = 1 << 25;
const ROUNDS: usize = 100;
const SCALE: f64 = 0.4;

/// Each kernel, with the number of arrays that it moves.
const KERNELS: [(&str, usize); 5] = [("copy", 2), ("mul", 2), ("add", 3), ("triad", 3), ("dot", 2)];

/// Every element of `a`, `b` and `c` after the last round, by the recurrence.
const EXPECTED: [f64; 3] = [1.6870319358849757e-3, 7.029299732854065e-4, 2.4602549064989226e-3];
const EXPECTED_DOT: f64 = 39.79103702713014;

#[kernel]
fn copy(#[each] c: &mut f64, #[each] a: f64) {
    *c = a;
}

#[kernel]
fn mul(#[each] b: &mut f64, #[each] c: f64) {
    *b = SCALE * c;
}

#[kernel]
fn add(#[each] c: &mut f64, #[each] a: f64, #[each] b: f64) {
    *c = a + b;
}

#[kernel]
fn triad(#[each] a: &mut f64, #[each] b: f64, #[each] c: f64) {
    *a = b + SCALE * c;
}

fn dot(queue: &Queue, a: &Buffer<f64>, b: &Buffer<f64>) -> Result<f64> {
    queue.map_reduce("dot", LEN, (each(a), each(b)), Sum, |_, (a, b)| a * b)?.download(queue)
}

/// Runs `work` to its end, and keeps its seconds if they are the `best` so far.
fn timed<T>(queue: &Queue, best: &mut f64, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    let result = work()?;
    queue.synchronize()?;
    *best = best.min(start.elapsed().as_secs_f64());
    Ok(result)
}

/// Fails if a relative `error` is NaN, or over so many machine epsilons.
fn check(name: &str, error: f64, epsilons: f64) -> Result<()> {
    if error <= epsilons * f64::EPSILON {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Other, format!("{name} has a relative error of {error:e}")))
}

fn main() -> Result<()> {
    let queue = &Queue::from_env()?;
    let mut a = queue.filled("a", LEN, 0.1)?;
    let mut b = queue.filled("b", LEN, 0.2)?;
    let mut c = queue.filled("c", LEN, 0.0)?;

    let (mut best, mut product) = ([f64::INFINITY; 5], 0.0);
    for _ in 0..ROUNDS {
        timed(queue, &mut best[0], || copy(queue, LEN, &mut c, &a))?;
        timed(queue, &mut best[1], || mul(queue, LEN, &mut b, &c))?;
        timed(queue, &mut best[2], || add(queue, LEN, &mut c, &a, &b))?;
        timed(queue, &mut best[3], || triad(queue, LEN, &mut a, &b, &c))?;
        product = timed(queue, &mut best[4], || dot(queue, &a, &b))?;
    }

    for (array, expected) in [&a, &b, &c].into_iter().zip(EXPECTED) {
        let worst =
            queue.map_reduce("error", LEN, (each(array), expected), Max, |_, (x, to)| {
                (x / to - 1.0).abs()
            })?;
        check(array.label(), worst.download(queue)?, 100.0)?;
    }
    check("dot", (product / EXPECTED_DOT - 1.0).abs(), 1e7)?;

    println!("a port of BabelStream on {queue}: {ROUNDS} rounds over {LEN} doubles");
    for ((name, arrays), seconds) in KERNELS.into_iter().zip(best) {
        let gigabytes = (arrays * LEN * size_of::<f64>()) as f64 * 1e-9;
        println!("{name:<6}{:>8.1} GB/s", gigabytes / seconds);
    }
    println!("dot = {product}, and the arrays are right");
    Ok(())
}
