//! Operations on bits that LLVM's back end, or the GPU's own instruction, would get wrong.

use std::hint::black_box;

/// Numbers that look small, or like a sign, if they are cut short.
fn edges() -> impl Iterator<Item = u64> + Clone {
    let highs = [0, 1 << 8, 1 << 16, 1 << 32, 1 << 63].into_iter();
    highs.flat_map(|high| [0, 1, 15, 16, 31, 32, 63, 64].map(|low| high + low)).chain([u64::MAX])
}

#[test]
fn a_guarded_shift_tests_its_whole_amount() {
    fn shifts([x, n]: [u64; 2]) -> [u64; 8] {
        let [a, b, c, d, e, f, g, h] = black_box([n; 8]);
        [
            if a < 64 { x << a } else { 0 },
            if b > 63 { 0 } else { x >> b },
            if c < 32 { (x as u32) << c } else { 0 }.into(),
            if d >= 32 { 0 } else { x as u32 >> d }.into(),
            if e < 16 { (x as u16) << e } else { 0 }.into(),
            if (f as u32) < 16 { x as u16 >> f as u32 } else { 0 }.into(),
            if g < 64 { x << g as u32 } else { 0 },
            (if h < 128 { u128::from(x) << h } else { 0 } >> 32) as u64,
        ]
    }
    same_as_host!(shifts: [u64; 2] => [u64; 8], edges().flat_map(|n| [[255, n], [!1, n]]));
}

#[test]
fn a_shift_into_the_sign_bit_stays_negative_when_it_is_widened() {
    // The optimiser learns the range of each operand from a type or a test.
    #[repr(i32)]
    enum Sign {
        Negative = -1,
        Other = 0,
    }
    fn widened(x: i32) -> [i64; 4] {
        let sign = black_box(if x < 0 { Sign::Negative } else { Sign::Other });
        let (a, b, c) = black_box((x, x as i16, x));
        [
            i64::from((sign as i32) << 31),
            if (-1..=0).contains(&a) { black_box(i64::from(a << 31)) } else { 7 },
            if (-1..=0).contains(&b) { black_box(i32::from(b << 15)).into() } else { 7 },
            if (-2..=1).contains(&c) { black_box(i64::from(c << 30)) } else { 7 },
        ]
    }
    same_as_host!(widened: i32 => [i64; 4], [i32::MIN, -2, -1, 0, 1, i32::MAX]);
}

#[test]
fn the_low_bytes_of_a_computed_float_are_its_bits() {
    #[repr(C, packed)]
    struct Packed(u8, f32, f64);
    #[inline(never)]
    fn passed(low: i16) -> i16 {
        black_box(low)
    }
    fn low_bytes(n: u32) -> [u64; 7] {
        let (single, double) = (|| black_box(n) as f32 / 3.0, || f64::from(black_box(n)) / 3.0);
        let Packed(_, a, b) = *black_box(&Packed(1, single(), double()));
        [
            black_box(single().to_bits() as u8).into(),
            black_box(single().to_bits() as u16).into(),
            black_box(double().to_bits() as u8).into(),
            black_box(double().to_bits() as u32).into(),
            passed(double().to_bits() as i16) as u64,
            a.to_bits().into(),
            b.to_bits(),
        ]
    }
    same_as_host!(low_bytes: u32 => [u64; 7], [0, 1, 100, 1 << 20, u32::MAX]);
}

#[test]
fn the_bits_of_a_float_can_be_the_amount_of_a_shift() {
    fn shifted(n: u32) -> [u64; 3] {
        // Its bits are those of `n`, and its value is next to nothing.
        let amount = || (black_box(f32::from_bits(n)) * black_box(1.0)).to_bits();
        [
            u64::MAX.checked_shl(amount()).unwrap_or(0),
            u64::MAX.checked_shr(amount()).unwrap_or(0),
            i64::MIN.wrapping_shr(amount()) as u64,
        ]
    }
    same_as_host!(shifted: u32 => [u64; 3], [0, 1, 40, 63, 64, 0xc29a_4000]);
}

#[test]
fn a_negative_number_that_was_cast_to_unsigned_becomes_a_positive_float() {
    #[inline(never)]
    fn passed(byte: i8, half: i16) -> [f64; 2] {
        [f64::from(byte as u32), (half as u32 as f32).into()]
    }
    fn floats(word: u32) -> [f64; 4] {
        let ([a, b], second) = (passed(word as i8, word as i16), (word >> 8) as i8 as u32);
        [a, b, second.into(), ((word >> 16) as i16 as u32 as f32).into()]
    }
    same_as_host!(floats: u32 => [f64; 4], [0, 0x7f7f_7f7f, 0x8080_8080, 0xe0e0_e0e0, u32::MAX]);
}

macro_rules! signs {
    ($test:ident: $float:ident, $bits:ident) => {
        #[test]
        fn $test() {
            const SIGN: $bits = 1 << ($bits::BITS - 1);
            const SIGNALLING: $bits = $float::INFINITY.to_bits() | 5;
            #[inline(never)]
            fn negated(x: $float) -> $float {
                -x
            }
            fn changed(bits: $bits) -> [$bits; 14] {
                let x = || black_box($float::from_bits(bits));
                let turned = (0..black_box(3)).fold(x(), |x, _| -x);
                let results = [
                    -x(),
                    x().abs(),
                    -x().abs(),
                    x().copysign(-1.0),
                    x().copysign(black_box(1.0)),
                    // The sum hides no sign.
                    (2.0 as $float).copysign(-x()) + 1.0,
                    $float::from_bits(x().to_bits() ^ SIGN),
                    $float::from_bits(x().to_bits() & !SIGN),
                    $float::from_bits(x().to_bits() | SIGN),
                    negated(x()),
                    turned,
                    if black_box(bits) & 1 == 0 { -x() } else { $float::from_bits(SIGNALLING) },
                    Some(x()).map_or(0.0, |x| if x > 1.0 { 1.0 } else { x }),
                    Some(x()).map_or(0.0, |x| if x < 0.0 { -x } else { x }),
                ];
                results.map($float::to_bits)
            }
            let floats = [0.0, 1.5, $float::INFINITY, $float::NAN].map($float::to_bits);
            let all = floats.into_iter().chain([1, SIGNALLING, SIGNALLING + 1, !SIGN]);
            same_as_host!(changed: $bits => [$bits; 14], all.flat_map(|bits| [bits, bits ^ SIGN]));
        }
    };
}

signs!(operations_on_the_sign_of_an_f32_keep_its_other_bits: f32, u32);
signs!(operations_on_the_sign_of_an_f64_keep_its_other_bits: f64, u64);

#[test]
fn a_nan_that_stands_for_a_square_root_keeps_its_bits() {
    const SINGLE: u32 = 0x7fc0_0001;
    const DOUBLE: u64 = 0xfff8_0000_0000_0002;
    #[polykern::kernel]
    fn roots(x: f32, y: f64, #[each] out: &mut [u64; 2]) {
        let single = if x < 0.0 { f32::from_bits(SINGLE) } else { x.sqrt() };
        let double = if y < 0.0 { f64::from_bits(DOUBLE) } else { y.sqrt() };
        *out = [single.to_bits().into(), double.to_bits()];
    }
    // Optimised code for the host may have the fault, so it is no reference.
    let Some(queue) = polykern_tests::gpu() else { return };
    let mut out = queue.zeros("out", 1).unwrap();
    roots(&queue, 1, -1.0, -1.0, &mut out).unwrap();
    assert_eq!(queue.download(&out).unwrap(), [[SINGLE.into(), DOUBLE]]);
}

#[test]
fn a_limit_of_zero_has_the_sign_that_was_written() {
    macro_rules! limited {
        ($x:expr) => {
            [
                if $x < 0.0 { $x } else { 0.0 },
                if $x < -0.0 { $x } else { -0.0 },
                if $x > 0.0 { $x } else { 0.0 },
                if $x > -0.0 { $x } else { -0.0 },
                if $x >= 0.0 { 0.0 } else { $x },
                if $x <= -0.0 { -0.0 } else { $x },
            ]
        };
    }
    #[polykern::kernel]
    fn limit(x: f32, y: f64, #[each] out: &mut [[f64; 6]; 2]) {
        *out = [limited!(x).map(f64::from), limited!(y)];
    }
    // Optimised code for the host may have the fault, so it is no reference.
    let Some(queue) = polykern_tests::gpu() else { return };
    let mut out = queue.zeros("out", 1).unwrap();
    for zero in [0.0, -0.0] {
        limit(&queue, 1, zero, zero.into(), &mut out).unwrap();
        let signs = queue.download(&out).unwrap()[0].map(|it| it.map(f64::is_sign_negative));
        assert_eq!(signs, [[false, true, false, true, false, true]; 2], "for {zero:?}");
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn integer_sse2_gives_the_hosts_bits() {
    use std::arch::x86_64::*;
    use std::mem::transmute;
    #[target_feature(enable = "sse2")]
    fn each(a: __m128i, b: __m128i, by: __m128i) -> [__m128i; 14] {
        [
            _mm_packs_epi16(a, b),
            _mm_packus_epi16(a, b),
            _mm_packs_epi32(a, b),
            _mm_madd_epi16(a, b),
            _mm_sad_epu8(a, b),
            _mm_sll_epi16(a, by),
            _mm_sll_epi32(a, by),
            _mm_sll_epi64(a, by),
            _mm_srl_epi16(a, by),
            _mm_srl_epi32(a, by),
            _mm_srl_epi64(a, by),
            _mm_sra_epi16(a, by),
            _mm_sra_epi32(a, by),
            _mm_set1_epi32(_mm_movemask_epi8(_mm_cmpgt_epi8(a, b))),
        ]
    }
    fn all([a, b, by]: [u128; 3]) -> [u128; 14] {
        // SAFETY: every x86-64 has SSE2, and any 128 bits are a value of either type.
        unsafe {
            let [a, b, by] = transmute::<[u128; 3], [__m128i; 3]>([a, b, by]);
            transmute::<[__m128i; 14], [u128; 14]>(each(a, b, by))
        }
    }
    let mut dice = polykern_tests::Dice(5);
    // The second mask leaves lanes that fit a narrower type.
    let mut random = |mask: u64| u128::from(dice.bits()) << 64 | u128::from(dice.bits() & mask);
    let mut inputs: Vec<_> = edges()
        .map(|by| [random(!0), random(0x00ff_007f_0000_7fff), random(0) | u128::from(by)])
        .collect();
    inputs.push([u128::MAX / 0xffff * 0x8000; 3]);
    same_as_host!(all: [u128; 3] => [u128; 14], inputs);
}
