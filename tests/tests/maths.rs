//! `polykern::math` and `polykern::random` give a kernel the bits that they give the host.

use polykern::prelude::*;
use polykern::{math, random::Rng};
use polykern_tests::on_every_queue;

/// Special values, then numbers of every size, then ordinary ones.
fn arguments() -> Vec<[f64; 2]> {
    let special = [0.0, 5e-324, 1e-40, 0.5, 1.0, 2.0, 3.0, 88.7, 709.7, 745.0, 1e22, f64::INFINITY];
    let special: Vec<f64> = special.iter().flat_map(|&x| [x, -x]).chain([f64::NAN]).collect();
    let mut all: Vec<_> =
        special.iter().flat_map(|&x| special.iter().map(move |&y| [x, y])).collect();
    let mut rng = Rng::new(5, 0);
    for _ in 0..400 {
        all.push([f64::from_bits(rng.next_u64()), rng.range(-1.0..1.0)]);
        all.push([f32::from_bits(rng.next_u32()).into(), rng.range(-1.0..1.0)]);
        all.push([rng.range(-1.0..1.0), rng.range(-100.0..100.0)]);
        all.push([rng.range(-100.0..100.0), rng.range(-10.0..10.0)]);
    }
    all
}

/// A test that `$value`s of `x` and `y` have the same bits, unless both are NaN.
macro_rules! same_bits {
    ($test:ident, $float:ty, |$x:ident, $y:ident| [$($value:expr),* $(,)?]) => {
        #[test]
        fn $test() {
            const NAMES: &[&str] = &[$(stringify!($value)),*];

            fn evaluate([$x, $y]: [$float; 2]) -> [$float; NAMES.len()] {
                [$($value),*]
            }

            #[kernel]
            fn evaluate_each(#[each] pair: [$float; 2], #[each] out: &mut [$float; NAMES.len()]) {
                *out = evaluate(pair);
            }

            let pairs: Vec<_> = arguments().iter().map(|pair| pair.map(|x| x as $float)).collect();
            on_every_queue(|queue| {
                let mut out = queue.zeros("values", pairs.len())?;
                evaluate_each(queue, pairs.len(), &queue.upload("pairs", &pairs)?, &mut out)?;
                for (&pair, values) in pairs.iter().zip(queue.download(&out)?) {
                    for ((found, host), name) in values.iter().zip(evaluate(pair)).zip(NAMES) {
                        assert!(
                            found.to_bits() == host.to_bits() || (found.is_nan() && host.is_nan()),
                            "{name} at {pair:?} is {found:e}, but {host:e} on the host"
                        );
                    }
                }
                Ok(())
            });
        }
    };
}

macro_rules! suite {
    ($($module:ident: $float:ty),*) => {$(
        mod $module {
            use super::{math::*, *};

            same_bits!(our_functions, $float, |x, y| [
                exp(x), ln(x), pow(x, y), sin(x), cos(x), sin_cos(x).0, sin_cos(x).1,
            ]);
            same_bits!(functions_from_libm, $float, |x, y| [
                exp2(x), exp10(x), exp_m1(x), log2(x), log10(x), ln_1p(x), cbrt(x), hypot(x, y),
                tan(x), asin(x), acos(x), atan(x), atan2(y, x), sinh(x), cosh(x), tanh(x),
                asinh(x), acosh(x), atanh(x), erf(x), erfc(x), gamma(x), ln_gamma(x),
            ]);
            same_bits!(exact_operations, $float, |x, y| [
                x * y + 0.1, x.mul_add(y, 0.1), x / y, x % y, x.sqrt(), x.floor(), x.round(),
                x.round_ties_even(), x as i32 as $float, x as u64 as $float,
            ]);
        }
    )*};
}

suite!(single: f32, double: f64);

fn draws(stream: u64) -> [u64; 9] {
    let mut rng = Rng::new(u64::MAX - stream / 3, stream << (stream % 50));
    rng.seek(stream.pow(5));
    [
        rng.next_u32().into(),
        rng.next_u64(),
        rng.uniform::<f32>().to_bits().into(),
        rng.uniform::<f64>().to_bits(),
        rng.normal::<f32>().to_bits().into(),
        rng.normal::<f64>().to_bits(),
        rng.range(-2.5..1e3_f64).to_bits(),
        rng.range(1..=6),
        rng.range(0..u64::MAX / 3 * 2),
    ]
}

#[kernel]
fn draw(#[index] stream: usize, #[each] out: &mut [u64; 9]) {
    *out = draws(stream as u64);
}

#[test]
fn random_streams() {
    on_every_queue(|queue| {
        let mut out = queue.zeros("draws", 2000)?;
        draw(queue, 2000, &mut out)?;
        for (stream, found) in (0..).zip(queue.download(&out)?) {
            assert_eq!(found, draws(stream), "stream {stream}");
        }
        Ok(())
    });
}
