//! The triad over 2^24 doubles on the CPU back ends, against a plain loop and rayon.

use polykern::Result;
use polykern::prelude::*;
use polykern_bench::{checksum, median, report, wall_us};
use rayon::prelude::*;
use std::hint::black_box;

const N: usize = 1 << 24;

#[kernel]
fn triad(#[each] a: &mut f64, #[each] b: f64, #[each] c: f64) {
    *a = b + 0.4 * c;
}

fn plain_loop(a: &mut [f64], b: &[f64], c: &[f64]) {
    for ((a, b), c) in a.iter_mut().zip(b).zip(c) {
        *a = b + 0.4 * c;
    }
}

fn with_rayon(a: &mut [f64], b: &[f64], c: &[f64]) {
    a.par_iter_mut().zip(b).zip(c).for_each(|((a, b), c)| *a = b + 0.4 * c);
}

type Baseline = fn(&mut [f64], &[f64], &[f64]);

/// The two take turns, so that a busy machine slows both alike.
fn compare(queue: &Queue, case: &str, rounds: usize, name: &str, baseline: Baseline) -> Result<()> {
    let mut host_a = vec![0.0; N];
    let host_b: Vec<_> = (0..N).map(|i| i as f64 * 0.37).collect();
    let host_c: Vec<_> = (0..N).map(|i| (i % 977) as f64).collect();
    let mut a = queue.zeros::<f64>("a", N)?;
    let (b, c) = (queue.upload("b", &host_b)?, queue.upload("c", &host_c)?);

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..rounds {
        ours.push(wall_us(queue, || triad(queue, N, &mut a, &b, &c))?);
        theirs.push(wall_us(queue, || {
            baseline(black_box(&mut host_a), &host_b, &host_c);
            Ok(())
        })?);
    }
    report(case, "polykern", median(ours), checksum(&queue.download(&a)?));
    report(case, name, median(theirs), checksum(&host_a));
    Ok(())
}

fn main() -> Result<()> {
    compare(&Queue::serial()?, "cpu-triad/serial", 15, "plain-loop", plain_loop)?;
    compare(&Queue::threads()?, "cpu-triad/threads", 75, "rayon", with_rayon)
}
