//! What generated kernels read, and the names that they use.

use polykern::Result;
pub use polykern::prelude::*;
use polykern_tests::Dice;

/// The items of each launch: two warps and a part of a third.
pub const ITEMS: usize = 80;

/// Conversion between a primitive and 64 bits, in which all NaNs are the same.
pub trait Word {
    fn from_word(word: u64) -> Self;
    fn word(self) -> u64;
}

macro_rules! words {
    ($($type:ty),* => |$word:ident| $from:expr, |$value:ident| $to:expr) => {$(
        impl Word for $type {
            #[inline]
            fn from_word($word: u64) -> Self {
                $from
            }

            #[inline]
            fn word(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )*};
}

words!(bool => |word| word & 1 == 1, |value| value.into());
words!(u8, i8, u16, i16, u32, i32, u64, i64, usize, isize => |word| word as _, |value| value as _);
words!(u128, i128 =>
    |word| (word as i64 as Self) << (word >> 3 & 64) ^ Self::from(word >> 9 & 0xff),
    |value| (value as u64).wrapping_add(((value >> 64) as u64).wrapping_mul(0x9e37_79b9))
);
words!(f32, f64 =>
    |word| match (word % 4, Self::from_bits((word >> 2).rotate_left(2 * (word as u32 & 4)) as _)) {
        (0, any) => if any.is_nan() { Self::NAN } else { any },
        (1, _) => Self::from(word as i8 >> 2) / 2.0,
        _ => word as i32 as Self / 65536.0,
    },
    |value| if value.is_nan() { 1 } else { value.to_bits() as _ }
);

/// The trait of the device objects. Its implementors differ in size and alignment.
#[allow(dead_code, reason = "a few kernels may not call every method")]
#[device_polymorphic]
pub trait Step {
    fn step(&self, x: u64) -> u64;

    fn weigh(&self, x: f32, by: i8) -> f32 {
        x * f32::from(by)
    }

    /// Like `step`, but it may recurse.
    fn nested(&self, x: u64) -> u64 {
        self.step(x)
    }
}

#[derive(DeviceValue)]
pub struct Flip;

impl Step for Flip {
    fn step(&self, x: u64) -> u64 {
        !x
    }
}

#[derive(DeviceValue)]
pub struct Shift(pub u8);

impl Step for Shift {
    fn step(&self, x: u64) -> u64 {
        x.rotate_left(self.0.into())
    }
}

#[derive(DeviceValue)]
struct Wide(u128, i16, f32, [u32; 5]);

impl Step for Wide {
    fn step(&self, x: u64) -> u64 {
        (self.0 >> (x % 64)) as u64 ^ self.1 as u64 ^ u64::from(self.3[x as usize % 5])
    }

    fn weigh(&self, x: f32, by: i8) -> f32 {
        x / self.2 - f32::from(self.1 ^ i16::from(by))
    }
}

#[memory_space]
struct Wrapper<S: Space = Device> {
    salts: Buffer<u64, S>,
    inner: DeviceBox<dyn Step, S>,
}

impl<S: Readable> Step for Wrapper<S> {
    fn step(&self, x: u64) -> u64 {
        x ^ self.salts[x as usize & 1]
    }

    fn nested(&self, x: u64) -> u64 {
        self.inner.nested(self.step(x)).wrapping_sub(x)
    }
}

/// The arguments that all kernels share, on one queue.
pub struct Data {
    pub queue: Queue,
    pub table: Buffer<u64>,
    pub objects: DeviceVec<dyn Step>,
    pub boxed: DeviceBox<dyn Step>,
}

impl Data {
    pub fn new(queue: Queue) -> Result<Self> {
        let dice = &mut Dice(1);
        let table = queue.upload("table", &[(); 40].map(|()| word(dice)))?;
        let wide = |dice: &mut Dice| {
            let (bits, rest) = (dice.bits(), [(); 5].map(|()| dice.bits() as u32));
            Wide(u128::from(bits).pow(2), bits as i16, f32::from_word(dice.bits()), rest)
        };
        let wrap = |inner, dice: &mut Dice| -> Result<Wrapper> {
            Ok(Wrapper { salts: queue.upload("salts", &[dice.bits(), dice.bits()])?, inner })
        };
        let mut objects = DeviceVec::<dyn Step>::builder();
        for _ in 0..ITEMS {
            match dice.below(4) {
                0 => objects.push(Flip),
                1 => objects.push(Shift(dice.bits() as u8)),
                2 => objects.push(wide(dice)),
                _ => objects.push(wrap(queue.copy_to_device("inner", wide(dice))?, dice)?),
            }
        }
        let mut boxed = queue.copy_to_device("boxed", Shift(9))?;
        for _ in 0..3 {
            boxed = queue.copy_to_device("boxed", wrap(boxed, dice)?)?;
        }
        Ok(Self { table, objects: objects.build(&queue, "objects")?, boxed, queue })
    }
}

/// 64 bits, which are often at the edge of some type's range.
pub fn word(dice: &mut Dice) -> u64 {
    match dice.below(6) {
        0 => (dice.below(9) as u64).wrapping_sub(4),
        1 => (1u64 << [7, 8, 15, 16, 31, 32, 63][dice.below(7)]) - dice.below(2) as u64,
        2 => dice.bits() >> dice.below(64),
        _ => dice.bits(),
    }
}
