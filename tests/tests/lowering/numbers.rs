//! Integers, floats and their methods.

use polykern::prelude::*;
use polykern_tests::{Dice, on_every_queue};

const EDGES: [f64; 16] = [
    0.0,
    -0.0,
    0.5,
    -0.5,
    1.0,
    -1.5,
    2.5,
    0.3,
    1e-40,
    5e-324,
    3e9,
    -1e19,
    3e38,
    -1e300,
    f64::INFINITY,
    f64::NAN,
];

fn pairs() -> impl Iterator<Item = [f64; 2]> {
    let mut dice = Dice(1);
    let random = (0..200).map(move |_| [(); 2].map(|()| dice.below(1 << 40) as f64 / 1e11 - 5.0));
    EDGES.into_iter().flat_map(|x| EDGES.map(|y| [x, y])).chain(random)
}

macro_rules! float_tests {
    ($module:ident, $float:ident) => {
        mod $module {
            use super::*;

            fn inputs() -> impl Iterator<Item = [$float; 2]> {
                pairs().map(|pair| pair.map(|x| x as $float))
            }

            #[test]
            fn basic_arithmetic_has_the_hosts_bits() {
                fn exact([x, y]: [$float; 2]) -> [$float; 24] {
                    // The sign of a zero from `min` and `max` is unspecified; adding 0 drops it.
                    [
                        x + y, x - y, x * y, x / y, x % y, x * y + x, x.mul_add(y, x), x.sqrt(),
                        x.min(y) + 0.0, x.max(y) + 0.0, x.abs(), y.copysign(-2.0 + x.is_finite() as u8 as $float * 3.0),
                        x.floor(), x.ceil(), x.round(), x.round_ties_even(), x.trunc(), x.fract(),
                        x.rem_euclid(y), x.div_euclid(y), x.recip(), x.signum(),
                        x.clamp(-1.0, 2.0), x.midpoint(y),
                    ]
                }
                same_as_host!(exact: [$float; 2] => [$float; 24], inputs(), |got, wanted| {
                    let same = |(a, b): ($float, $float)| {
                        a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
                    };
                    got.into_iter().zip(wanted).all(same)
                });
            }

            #[test]
            fn other_functions_are_within_a_few_units_of_the_host() {
                fn close([x, y]: [$float; 2]) -> [$float; 26] {
                    let (sin, cos) = x.sin_cos();
                    [
                        sin, cos, x.tan(), x.asin(), x.acos(), x.atan(), x.atan2(y), x.sinh(),
                        x.cosh(), x.tanh(), x.asinh(), x.acosh(), x.atanh(), x.exp(), x.exp2(),
                        x.exp_m1(), x.ln(), x.log2(), x.log10(), x.ln_1p(), x.log(y), x.powf(y),
                        x.powi(y as i32 % 20), x.powi(5), x.cbrt(), x.hypot(y),
                    ]
                }
                same_as_host!(close: [$float; 2] => [$float; 26], inputs(), |got, wanted| {
                    let near = |(a, b): ($float, $float)| {
                        let units = a.to_bits().abs_diff(b.to_bits());
                        units <= 6 || a == b || a.is_nan() && b.is_nan()
                    };
                    got.into_iter().zip(wanted).all(near)
                });
            }

            #[test]
            fn casts_saturate_and_round_as_on_the_host() {
                fn casts([x, y]: [$float; 2]) -> [u128; 14] {
                    let wide = (x as i128).wrapping_mul(y as i128 | 1);
                    [
                        x as u8 as u128, x as i8 as u128, x as u16 as u128, x as i16 as u128,
                        x as u32 as u128, x as i32 as u128, x as u64 as u128, x as i64 as u128,
                        x as u128, x as i128 as u128,
                        (wide as $float).to_bits().into(),
                        (wide as u128 as $float).to_bits().into(),
                        (wide as u64 as $float).to_bits().into(),
                        x.total_cmp(&y) as i8 as u128,
                    ]
                }
                same_as_host!(casts: [$float; 2] => [u128; 14], inputs());
            }
        }
    };
}

float_tests!(single, f32);
float_tests!(double, f64);

#[test]
fn integers_of_every_width_match() {
    macro_rules! mix {
        ($ty:ty, $a:expr, $b:expr) => {{
            let (a, b) = ($a as $ty, $b as $ty);
            let (product, overflowed) = a.overflowing_mul(b);
            let counts = a.leading_zeros() + 3 * a.trailing_zeros() + 7 * a.count_ones();
            let parts = [
                product,
                overflowed as $ty,
                counts as $ty,
                a.checked_div(b).unwrap_or(1),
                a.checked_rem_euclid(b).unwrap_or(2),
                a.saturating_add(b),
                a.saturating_sub(b),
                a.saturating_mul(b),
                a.rotate_left(b as u32),
                a.wrapping_shr(b as u32),
                a.reverse_bits(),
                a.swap_bytes(),
                a.wrapping_pow(b as u32 & 7),
                a.cmp(&b) as $ty,
                a.checked_ilog10().unwrap_or(0) as $ty,
                a.abs_diff(b) as $ty,
            ];
            parts.iter().fold(0, |all: u128, &part| all.wrapping_mul(0x1_0000_01b3) ^ part as u128)
        }};
    }
    fn integers([a, b]: [u128; 2]) -> [u128; 8] {
        [
            mix!(u8, a, b),
            mix!(i8, a, b),
            mix!(i16, a, b),
            mix!(u32, a, b),
            mix!(i64, a, b),
            mix!(u64, a, b),
            mix!(i128, a, b),
            mix!(u128, a, b),
        ]
    }
    let mut dice = Dice(2);
    let mut number =
        || (u128::from(dice.bits()) << 64 | u128::from(dice.bits())) >> dice.below(128);
    let edges = [0, 1, 1 << 127, u128::MAX, 1 << 63];
    let edges = edges.into_iter().flat_map(|a| edges.map(|b| [a, b]));
    let inputs = edges.chain((0..300).map(|_| [number(), number()]));
    same_as_host!(integers: [u128; 2] => [u128; 8], inputs);
}

#[test]
fn fast_maths_stays_in_its_kernel() {
    #[inline(never)]
    fn formula(x: f32) -> [f32; 2] {
        [x * x - 1.0, x.sin() + x.exp() / (x + 2.0).ln()]
    }
    #[kernel(fast_math)]
    fn fast(#[each] x: f32, #[each] out: &mut [f32; 2]) {
        *out = formula(x);
    }
    #[kernel]
    fn exact(#[each] x: f32, #[each] out: &mut [f32; 2]) {
        *out = formula(x);
    }
    // Fused, `x * x - 1` would keep the last bit of the square.
    let x = 1.0 + 2f32.powi(-12);
    on_every_queue(|queue| {
        let (input, mut out) = (queue.upload("x", &[x])?, queue.zeros("out", 1)?);
        exact(queue, 1, &input, &mut out)?;
        assert_eq!(queue.download(&out)?[0][0], 2f32.powi(-11));
        fast(queue, 1, &input, &mut out)?;
        let [square, mixed] = queue.download(&out)?[0];
        assert_eq!(square > 2f32.powi(-11), queue.backend().is_gpu());
        assert!((mixed - formula(x)[1]).abs() < 1e-4, "{mixed}");
        Ok(())
    });
}

#[test]
fn indices_wrap_at_their_own_width() {
    static SQUARES: [u32; 600] = {
        let (mut squares, mut n) = ([0; 600], 0);
        while n < 600 {
            squares[n] = (n * n) as u32;
            n += 1;
        }
        squares
    };
    fn read(x: u32) -> [u32; 7] {
        let (middle, odd) = (SQUARES.as_ptr().wrapping_add(300), x.count_ones() % 2 == 1);
        // SAFETY: every offset is within 300 of the middle.
        let at = |offset: isize| unsafe { *middle.wrapping_offset(offset) };
        let byte = x as u8;
        [
            at(-isize::from(odd)),
            at(7 - isize::from(!odd)),
            at(((x & 127) + 3) as i8 as isize),
            at((byte ^ 0x81) as i8 as isize),
            at(((x & 0xf0) ^ 0x13) as isize),
            at(byte.into()) + at(byte.wrapping_add(1).into()),
            at((x as i32).wrapping_add(5) as i16 as isize % 256),
        ]
    }
    same_as_host!(read: u32 => [u32; 7], (0..300).chain([0x7ffd, i32::MAX as u32, u32::MAX]));
}

#[test]
fn a_short_index_is_compared_with_all_of_a_length() {
    #[inline(never)]
    fn compare([start, length]: [u64; 2]) -> [u64; 5] {
        let (mut index, mut found) = (start as u32, [0; 5]);
        // Only a slice of nothing can be this long in a test.
        let nothing = &[(); usize::MAX][..length as usize];
        for step in 0..3 + start % 2 {
            let wide = u64::from(index);
            let tests = [wide < length, wide <= length, length < wide, length <= wide];
            let tests = tests.into_iter().chain([nothing.get(index as usize).is_some()]);
            for (found, holds) in found.iter_mut().zip(tests) {
                *found = if holds { *found * 3 + wide } else { *found ^ step };
            }
            index = std::hint::black_box(index).wrapping_add(1);
        }
        found
    }
    let edges = [0, 1, 2, 1 << 31, (1 << 32) - 2, (1 << 32) - 1, 1 << 32, (1 << 32) + 1, u64::MAX];
    same_as_host!(compare: [u64; 2] => [u64; 5], edges.iter().flat_map(|&a| edges.map(|b| [a, b])));
}

#[test]
fn negating_the_least_integer_wraps() {
    fn negate(x: i16) -> [i32; 7] {
        let byte = (x >> 8) as i8;
        [
            x.wrapping_neg().into(),
            x.wrapping_abs().into(),
            x.unsigned_abs().into(),
            0i16.overflowing_sub(x).1.into(),
            0i16.saturating_sub(x).into(),
            byte.wrapping_neg().into(),
            byte.wrapping_abs().into(),
        ]
    }
    same_as_host!(negate: i16 => [i32; 7], [i16::MIN, i16::MIN + 1, -1, 0, 1, i16::MAX]);
}

#[test]
fn a_short_minimum_or_maximum_is_compared_rightly() {
    fn limit([a, b]: [u8; 2]) -> [i32; 4] {
        let (wide, signed) = (u16::from_le_bytes([a, b]), i16::from_le_bytes([a, b]));
        [
            (a.saturating_add(b) % u8::MAX).into(),
            (wide.min(0xfff0) % 0xfff0).into(),
            if signed.max(-300) == -300 { 7 } else { signed.into() },
            (a as i8).saturating_sub(b as i8).into(),
        ]
    }
    let edges = [0, 1, 0x48, 0x71, 0x80, 0xfe, 0xff];
    same_as_host!(limit: [u8; 2] => [i32; 4], edges.iter().flat_map(|&a| edges.map(|b| [a, b])));
}

#[test]
fn the_exact_functions_of_the_c_library_are_native() {
    // SAFETY: these are the C library's signatures, and any float is a valid argument.
    unsafe extern "C" {
        safe fn sqrt(x: f64) -> f64;
        safe fn floor(x: f64) -> f64;
        safe fn fmaf(x: f32, y: f32, z: f32) -> f32;
    }
    fn exact(x: f64) -> [f64; 3] {
        [sqrt(x), floor(x), fmaf(x as f32, 0.1, 1.0).into()]
    }
    same_as_host!(exact: f64 => [f64; 3], [0.0, 0.3, 2.5, 3e9]);
}
