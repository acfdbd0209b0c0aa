//! The macros take Rust as people write it.

use polykern::prelude::*;
use polykern::{AsPod, Result};
use polykern_tests::{Plain, Valued, on_every_queue, values_of};
use std::fmt::Debug;
use std::marker::PhantomData;
use std::ops::{Add, Mul};

#[device_polymorphic]
pub(crate) trait Named: Debug + Send {
    fn code(&self) -> u32;
}

/// Documented, with attributes.
#[device_polymorphic]
#[allow(clippy::wrong_self_convention)]
pub(crate) trait Curve<T: Copy, const N: usize = 1>: Named
where
    T: Add<Output = T>,
{
    type Output: Copy;

    fn at(&self, x: [T; N]) -> T;
    fn wrapped(&self, x: T) -> Self::Output;
    fn twice(&self, x: [T; N]) -> T {
        self.at(x) + self.at(x)
    }
    #[allow(dead_code)]
    fn generic<U>(&self, other: U) -> U
    where
        Self: Sized,
    {
        other
    }
    /// Only the host calls this, so it may do what a GPU cannot.
    fn print(&self) {
        println!("{self:?}");
    }
}

#[derive(DeviceValue, Debug)]
struct Line<T> {
    slope: T,
}

impl<T: Debug + Send> Named for Line<T> {
    fn code(&self) -> u32 {
        7
    }
}

impl<T: Copy + Debug + Send + Add<Output = T> + Mul<Output = T>> Curve<T> for Line<T> {
    type Output = Option<T>;

    fn at(&self, [x]: [T; 1]) -> T {
        self.slope * x
    }

    fn wrapped(&self, x: T) -> Option<T> {
        Some(x)
    }
}

#[kernel]
fn sample<T>(
    curve: &dyn Curve<T, Output = Option<T>>,
    #[each] x: T,
    #[each] (y, code): &mut (T, u32),
) where
    T: Copy + Add<Output = T>,
{
    *y = curve.twice([x]) + curve.wrapped(x).unwrap();
    let named: &dyn Named = curve;
    *code = named.code();
}

#[test]
fn generic_traits_with_supertraits_and_default_methods() {
    on_every_queue(|queue| {
        let line: DeviceBox<dyn Curve<f32, Output = Option<f32>>> =
            queue.copy_to_device("line", Line { slope: 3.0f32 })?;
        let mut out = queue.zeros::<(f32, u32)>("out", 2)?;
        sample(queue, 2, &line, &queue.upload("x", &[1.0f32, 2.0])?, &mut out)?;
        assert_eq!(queue.download(&out)?, [(7.0, 7), (14.0, 7)]);
        line.deep_copy::<Host>(queue)?.print();

        let line: DeviceBox<dyn Curve<i64, Output = Option<i64>>> =
            queue.copy_to_device("line", Line { slope: -2i64 })?;
        let mut out = queue.zeros::<(i64, u32)>("out", 1)?;
        sample(queue, 1, &line, &queue.upload("x", &[5i64])?, &mut out)?;
        assert_eq!(queue.download(&out)?, [(-15, 7)]);
        Ok(())
    });
}

#[derive(DeviceValue, Clone, Copy, Debug, PartialEq)]
enum Shape {
    Dot,
    Wide(u128),
    Box { sides: [u8; 3], open: bool },
}

#[derive(DeviceValue, Clone, Copy)]
struct Scale {
    by: u8,
    offset: Option<u8>,
}

#[kernel]
#[inline]
#[allow(clippy::needless_lifetimes)]
fn r#match<'a, const N: usize>(
    Scale { by, offset }: Scale,
    #[index] mut queue: usize,
    extent: &'a [Shape],
    _: u8,
    &items: &[u8; N],
    #[each] index: &mut Shape,
) {
    queue %= extent.len();
    *index = match extent[queue] {
        Shape::Dot => return,
        Shape::Wide(n) => Shape::Wide(n * u128::from(by)),
        Shape::Box { sides, open } => {
            Shape::Box { sides: sides.map(|s| s + offset.unwrap_or(0) + items[N - 1]), open: !open }
        }
    };
}

#[test]
fn patterns_lifetimes_and_any_names() {
    on_every_queue(|queue| {
        let shapes = queue.upload(
            "shapes",
            &[Shape::Dot, Shape::Wide(1 << 100), Shape::Box { sides: [1, 2, 3], open: true }],
        )?;
        let mut out = queue.filled("out", 3, Shape::Dot)?;
        r#match(queue, 3, Scale { by: 4, offset: Some(10) }, &shapes, 0, &[0u8, 100], &mut out)?;
        assert_eq!(
            queue.download(&out)?,
            [Shape::Dot, Shape::Wide(1 << 102), Shape::Box { sides: [111, 112, 113], open: false }]
        );
        Ok(())
    });
}

#[memory_space]
#[derive(Debug)]
struct Table<T, S: Space = Device> {
    rows: Buffer<T, S>,
    last: Option<(T, DeviceBox<T, S>)>,
}

impl<S: Readable> Valued for Table<u64, S> {
    fn value(&self) -> u64 {
        self.rows.iter().sum::<u64>() + self.last.as_ref().map_or(0, |(a, b)| a + **b)
    }
}

#[kernel]
fn statically(object: &impl Valued, #[each] out: &mut u64) {
    *out = object.value();
}

#[kernel]
fn either_way<V: Valued + ?Sized>(object: &V, #[each] out: &mut u64) {
    *out += object.value();
}

#[kernel]
fn by_space<S: Readable>(table: &Table<u64, S>, other: &Table<u64>, #[each] out: &mut u64) {
    *out += table.value() * other.rows[0];
}

#[test]
fn one_kernel_takes_values_boxes_and_trait_objects() {
    on_every_queue(|queue| {
        let last = Some((100, DeviceBox::new(queue, "last", 1000u64)?));
        let table = Table { rows: queue.upload("rows", &[2u64, 3])?, last };
        let mut out = queue.zeros::<u64>("out", 1)?;
        statically(queue, 1, &table, &mut out)?;
        by_space(queue, 1, &table, &table, &mut out)?;
        either_way(queue, 1, &Plain(10_000), &mut out)?;
        let boxed: DeviceBox<dyn Valued> = queue.copy_to_device("table", table)?;
        either_way(queue, 1, &boxed, &mut out)?;
        assert_eq!(queue.download(&out)?, [4 * 1105 + 10_000]);
        Ok(())
    });
}

#[derive(DeviceValue)]
struct Unit;

impl Valued for Unit {
    fn value(&self) -> u64 {
        42
    }
}

#[test]
fn traits_kernels_and_types_cross_crates() {
    on_every_queue(|queue| {
        let mut objects = DeviceVec::<dyn Valued>::builder();
        objects.push(Unit);
        objects.push(Plain(3));
        assert_eq!(values_of(queue, 2, &objects.build(queue, "objects")?)?, [42, 3]);
        Ok(())
    });
}

struct Metres;

#[derive(DeviceValue)]
struct Quantity<U> {
    #[device_value(pod)]
    parts: std::num::Wrapping<u32>,
    other: AsPod<[u16; 2]>,
    #[cfg(any())]
    text: String,
    unit: PhantomData<U>,
}

macro_rules! declare {
    ($name:ident, $ty:ty, $out:ty) => {
        #[kernel]
        fn $name(quantity: $ty, #[each] out: $out) {
            *out = quantity.parts.0 + u32::from(quantity.other[1]);
        }
    };
}
declare!(from_a_macro, &Quantity<Metres>, &mut u32);

#[test]
fn markers_foreign_fields_and_declarative_macros() {
    on_every_queue(|queue| {
        let quantity = Quantity::<Metres> {
            parts: std::num::Wrapping(5),
            other: AsPod([0, 6]),
            unit: PhantomData,
        };
        let mut out = queue.zeros::<u32>("out", 1)?;
        from_a_macro(queue, 1, &quantity, &mut out)?;
        assert_eq!(queue.download(&out)?, [11]);
        Ok(())
    });
}

#[no_implicit_prelude]
#[forbid(unsafe_code)]
#[allow(non_camel_case_types, dead_code)]
mod hygiene {
    use ::polykern as renamed;

    struct Result;
    struct bool;
    struct u8;

    #[renamed::device_polymorphic(crate = renamed)]
    pub trait Get {
        fn get(&self) -> u32;
    }

    #[derive(renamed::DeviceValue)]
    #[device_value(crate = renamed)]
    pub struct Inner(pub u32);

    #[renamed::memory_space(crate = renamed)]
    pub enum Outer<Where: renamed::Space = renamed::Device> {
        Nothing,
        Boxed(renamed::DeviceBox<Inner, Where>),
        #[cfg(any())]
        Gone(Missing),
    }

    impl<Where: renamed::Readable> Get for Outer<Where> {
        fn get(&self) -> u32 {
            if let Self::Boxed(inner) = self { inner.0 } else { 0 }
        }
    }

    #[renamed::kernel(crate = renamed)]
    pub fn get(object: &dyn Get, #[each] out: &mut u32) {
        *out = object.get();
    }
}

#[test]
fn expansions_need_no_prelude() {
    on_every_queue(|queue| {
        let outer = hygiene::Outer::Boxed(DeviceBox::new(queue, "inner", hygiene::Inner(9))?);
        let object: DeviceBox<dyn hygiene::Get> = queue.copy_to_device("outer", outer)?;
        let mut out = queue.zeros::<u32>("out", 1)?;
        hygiene::get(queue, 1, &object, &mut out)?;
        assert_eq!(queue.download(&out)?, [9]);
        Ok(())
    });
}

fn generic_caller<T: DeviceValue + Copy + Add<Output = T>>(
    queue: &Queue,
    one: T,
    values: &[T],
) -> Result<Vec<T>> {
    #[kernel]
    fn add<T: Add<Output = T> + Copy>(by_value: T, by_reference: &T, #[each] x: &mut T) {
        *x = *x + by_value + *by_reference;
    }
    let mut values = queue.upload("values", values)?;
    add(queue, values.len(), one, &one, &mut values)?;
    queue.download(&values)
}

#[test]
fn generic_code_launches_generic_kernels() {
    on_every_queue(|queue| {
        assert_eq!(generic_caller(queue, 1u8, &[1, 2])?, [3, 4]);
        assert_eq!(generic_caller(queue, 0.5f64, &[1.0])?, [2.0]);
        Ok(())
    });
}

#[test]
fn an_owner_derives_debug_for_a_trait_that_extends_it() {
    #[device_polymorphic]
    trait First: Debug + Send + Sync + Unpin {
        fn first(&self) -> u32;
    }

    #[memory_space]
    #[derive(Debug)]
    struct Table<S: Space = Device>(Buffer<u32, S>);

    impl<S: Readable> First for Table<S> {
        fn first(&self) -> u32 {
            self.0[0]
        }
    }

    on_every_queue(|queue| {
        let table = Table(queue.upload("rows", &[7])?);
        let table: DeviceBox<dyn First> = queue.copy_to_device("table", table)?;
        let first = queue.filled_with("first", 1, &table, |_, table| table.first())?;
        assert_eq!(queue.download(&first)?, [7]);
        assert!(format!("{:?}", &*table.deep_copy::<Host>(queue)?).starts_with("Table(Buffer"));
        Ok(())
    });
}
