//! The sum and the inclusive scan of 2^24 doubles on the CPU's threads, against rayon.

use polykern::Result;
use polykern::pattern::{Scan, Sum};
use polykern::prelude::*;
use polykern_bench::{checksum, median, report, wall_us};
use rayon::prelude::*;
use std::hint::black_box;

const N: usize = 1 << 24;
const CHUNK: usize = 1 << 16;

/// Eight sums side by side, so that the additions are vectorised.
fn chunk_sum(values: &[f64]) -> f64 {
    let (groups, rest) = values.as_chunks::<8>();
    let add = |sums: [f64; 8], group: &[f64; 8]| std::array::from_fn(|i| sums[i] + group[i]);
    groups.iter().fold([0.0; 8], add).iter().chain(rest).sum()
}

fn rayon_sum(values: &[f64]) -> f64 {
    values.par_chunks(CHUNK).map(chunk_sum).sum()
}

fn rayon_scan(out: &mut [f64], values: &[f64]) {
    let mut starts: Vec<_> = values.par_chunks(CHUNK).map(chunk_sum).collect();
    let mut total = 0.0;
    for start in &mut starts {
        total += std::mem::replace(start, total);
    }
    let chunks = out.par_chunks_mut(CHUNK).zip(values.par_chunks(CHUNK));
    chunks.zip(starts).for_each(|((out, values), mut total)| {
        for (out, value) in out.iter_mut().zip(values) {
            total += value;
            *out = total;
        }
    });
}

/// The two take turns, so that a busy machine slows both alike.
fn race(
    queue: &Queue,
    mut ours: impl FnMut() -> Result<()>,
    mut theirs: impl FnMut(),
) -> Result<[f64; 2]> {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..75 {
        times[0].push(wall_us(queue, &mut ours)?);
        times[1].push(wall_us(queue, || {
            theirs();
            Ok(())
        })?);
    }
    Ok(times.map(median))
}

fn main() -> Result<()> {
    let queue = &Queue::threads()?;
    let host: Vec<_> = (0..N).map(|i| (i % 977) as f64 * 0.37).collect();
    let values = queue.upload("values", &host)?;

    let mut sum = 0.0;
    let theirs = || sum = black_box(rayon_sum(black_box(&host)));
    let [ours, theirs] = race(queue, || queue.sum(&values).map(drop), theirs)?;
    report("cpu-sum", "polykern", ours, queue.sum(&values)?.download(queue)?);
    report("cpu-sum", "rayon", theirs, sum);

    let (mut out, mut host_out) = (queue.zeros("out", N)?, vec![0.0; N]);
    let ours = || queue.scan(Scan::Inclusive, &mut out, &values, Sum).map(drop);
    let [ours, theirs] = race(queue, ours, || rayon_scan(black_box(&mut host_out), &host))?;
    report("cpu-scan", "polykern", ours, checksum(&queue.download(&out)?));
    report("cpu-scan", "rayon", theirs, checksum(&host_out));
    Ok(())
}
