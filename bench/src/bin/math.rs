//! `polykern::math`, in kernels that touch memory once in 256 calls.

use polykern::math::{cos, exp, ln, pow, sin};
use polykern::prelude::*;
use polykern_bench::{checksum, median_round, report, wall_us};

const N: usize = 1 << 21;
const CALLS: u32 = 256;

/// Each thread starts between 0.25 and 4.25, and goes on for a distance of 1.
macro_rules! measure {
    ($queue:ident, $case:expr, $float:ty, |$x:ident| $value:expr) => {{
        #[kernel]
        fn sum(#[index] i: usize, calls: u32, step: $float, #[each] out: &mut $float) {
            let (mut $x, mut total) = ((i % 1021 + 64) as $float * step, 0.0);
            for _ in 0..calls {
                total += $value;
                $x += step;
            }
            *out = total;
        }
        let mut out = $queue.zeros::<$float>("sums", N)?;
        let step = 1.0 / CALLS as $float;
        polykern::tune(|| sum(&$queue, N, CALLS, step, &mut out))?;
        let time = median_round(|| wall_us(&$queue, || sum(&$queue, N, CALLS, step, &mut out)))?;
        report($case, "polykern", time, checksum(&$queue.download(&out)?));
    }};
}

macro_rules! measure_each {
    ($queue:ident, $float:ident) => {
        measure!($queue, concat!("math/exp/", stringify!($float)), $float, |x| exp(x));
        measure!($queue, concat!("math/ln/", stringify!($float)), $float, |x| ln(x));
        measure!($queue, concat!("math/pow/", stringify!($float)), $float, |x| pow(x, x));
        measure!($queue, concat!("math/sin/", stringify!($float)), $float, |x| sin(x));
        measure!($queue, concat!("math/cos/", stringify!($float)), $float, |x| cos(x));
    };
}

fn main() -> polykern::Result<()> {
    let queue = Queue::from_env()?;
    measure!(queue, "math", f64, |x| exp(x) + ln(x) + pow(x, x) + sin(x) + cos(x));
    measure_each!(queue, f64);
    measure_each!(queue, f32);
    Ok(())
}
