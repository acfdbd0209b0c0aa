//! Timing and reporting for the benchmarks. `cuda/harness.cuh` does the same for the baselines.

pub mod ops;
pub mod startup;

use polykern::Result;
use polykern::prelude::*;
use std::time::Instant;

/// The microseconds from the start of `work` until `queue` has finished it.
pub fn wall_us(queue: &Queue, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    queue.synchronize()?;
    Ok(start.elapsed().as_secs_f64() * 1e6)
}

/// The middle one of `times`.
pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// For short work: one call to warm up, then the median of nine rounds of ten calls.
pub fn median_us(queue: &Queue, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    wall_us(queue, &mut work)?;
    let rounds = (0..9).map(|_| wall_us(queue, || (0..10).try_for_each(|_| work())));
    Ok(median(rounds.collect::<Result<_>>()?) / 10.0)
}

/// For long work that times itself: one round to warm up, then the median of three.
pub fn median_round(mut round: impl FnMut() -> Result<f64>) -> Result<f64> {
    round()?;
    Ok(median((0..3).map(|_| round()).collect::<Result<_>>()?))
}

/// As [`median_round`], for rounds that all do the same. Short ones are repeated until they have
/// taken 0.2 s in all, since the host has slow spells that outlast three of them.
pub fn steady_round(mut round: impl FnMut() -> Result<f64>) -> Result<f64> {
    round()?;
    let mut times = Vec::new();
    while times.len() < 3 || times.iter().sum::<f64>() < 2e5 {
        times.push(round()?);
    }
    Ok(median(times))
}

/// The sum of `values`, in order and in double precision.
pub fn checksum<T: Copy + Into<f64>>(values: &[T]) -> f64 {
    values.iter().map(|&value| value.into()).sum()
}

/// Prints one measurement as a line of JSON. The names are plain ASCII.
pub fn report(case: &str, implementation: &str, microseconds: f64, checksum: f64) {
    let checksum = if checksum.is_finite() { format!("{checksum:?}") } else { "null".into() };
    println!(
        r#"{{"case":{case:?},"implementation":{implementation:?},"microseconds":{microseconds},"checksum":{checksum}}}"#
    );
}

/// The first value of cell `i` of a mesh, from 0 to 1.
pub fn noise(i: usize) -> f32 {
    ((i as u32).wrapping_mul(2_654_435_761) >> 22) as f32 / 1024.0
}
