//! The bounds that traits, kernels and types have, and those that the macros add.

use polykern::prelude::*;
use polykern_tests::on_every_queue;
use std::any::Any;
use std::marker::PhantomData;
use std::ops::Add;

#[device_polymorphic]
trait Counter: Send + Sync + 'static {
    fn bump(&mut self);
}

#[device_polymorphic]
trait Inspected: Counter + Any {}

#[derive(DeviceValue)]
struct Tally(u32);

impl Counter for Tally {
    fn bump(&mut self) {
        self.0 += 1;
    }
}

impl Inspected for Tally {}

#[kernel]
fn inspect(#[each] object: &mut dyn Inspected, #[each] out: &mut u32) {
    object.bump();
    *out = (object as &dyn Any).downcast_ref::<Tally>().unwrap().0;
}

#[test]
fn traits_may_demand_static_types() {
    on_every_queue(|queue| {
        let mut tally: DeviceBox<dyn Inspected> = queue.copy_to_device("tally", Tally(4))?;
        let mut out = queue.zeros::<u32>("out", 1)?;
        inspect(queue, 1, &mut tally, &mut out)?;
        assert_eq!(queue.download(&out)?, [5]);
        Ok(())
    });
}

#[memory_space]
struct Table<T, S: Space = Device> {
    rows: Buffer<T, S>,
}

#[derive(DeviceValue, Clone, Copy)]
struct Pair<T, const N: usize>([T; N], T);

#[kernel]
fn gather<T: Copy, const N: usize>(
    table: &Table<T>,
    from: &Pair<T, N>,
    #[each] to: &mut Pair<T, N>,
) {
    *to = Pair(from.0, table.rows[0]);
}

#[kernel]
fn double<T: Copy + Add<Output = T>>(#[each] x: &mut T) {
    *x = *x + *x;
}

#[kernel]
fn spread<T: Copy, const N: usize>(#[each] x: &(T, u8), #[each] to: &mut Option<[T; N]>) {
    *to = Some([x.0; N]);
}

#[test]
fn generic_parameters_are_bounded_and_inferred() {
    on_every_queue(|queue| {
        let table = Table { rows: queue.upload("rows", &[7u16])? };
        let mut pairs = queue.zeros::<Pair<u16, 2>>("pairs", 1)?;
        gather(queue, 1, &table, &Pair([1, 2], 3), &mut pairs)?;
        assert!(matches!(queue.download(&pairs)?[..], [Pair([1, 2], 7)]));

        let mut x = queue.upload("x", &[1.5f32])?;
        double(queue, 1, &mut x)?;
        assert_eq!(queue.download(&x)?, [3.0]);

        let mut arrays = queue.filled("arrays", 1, None::<[i64; 2]>)?;
        spread(queue, 1, &queue.upload("x", &[(4i64, 0u8)])?, &mut arrays)?;
        assert_eq!(queue.download(&arrays)?, [Some([4, 4])]);
        Ok(())
    });
}

trait Precision {
    type Real: Copy + Add<Output = Self::Real>;
}

struct Single;

impl Precision for Single {
    type Real = f32;
}

#[derive(DeviceValue)]
struct Position<P: Precision> {
    axes: [P::Real; 2],
    error: Option<(<P as Precision>::Real, PhantomData<P>)>,
}

#[kernel]
fn shift<P: Precision>(by: P::Real, all: &[P::Real], #[each] x: &mut P::Real) {
    *x = *x + by + all[0];
}

#[test]
fn associated_types_are_the_data_and_their_owners_need_not_be() {
    on_every_queue(|queue| {
        let mut x = queue.upload("x", &[1.0f32])?;
        shift::<Single>(queue, 1, 2.0, &queue.upload("all", &[4.0f32])?, &mut x)?;
        assert_eq!(queue.download(&x)?, [7.0]);

        let position = Position::<Single> { axes: [1.0, 2.0], error: None };
        assert_eq!(position.deep_copy::<Host>(queue)?.axes, [1.0, 2.0]);
        Ok(())
    });
}

/// It is enough that these compile.
#[deny(warnings, unused_lifetimes)]
#[allow(dead_code)]
mod accepted {
    use polykern::prelude::*;

    #[device_polymorphic]
    trait Convert {
        type Type;
        type To;
        #[cfg(any())]
        type Absent;
        #[cfg(test)]
        type Present;
    }

    fn held(_: DeviceBox<dyn Convert<Type = u8, To = u16, Present = u32>>) {}

    #[kernel]
    fn attributes(#[allow(non_snake_case)] T: &f32, #[expect(unused_variables)] unused: u8) {
        //! Documented from within.
        #![allow(unused_mut)]
        let mut _copy = *T;
    }

    #[memory_space]
    enum Flow<S: polykern::Space = Device> {
        In(Buffer<f32, S>),
        #[deprecated]
        Out,
    }

    trait Space {
        const DIMENSIONS: usize;
    }

    #[device_polymorphic]
    trait Hash {}

    #[device_polymorphic]
    trait Keyed: self::Hash {}

    #[derive(DeviceValue)]
    struct Point<G: self::Space>(std::marker::PhantomData<G>);

    #[kernel]
    fn dimensions<G: self::Space>(#[each] out: &mut usize) {
        *out = G::DIMENSIONS;
    }
}

/// `DeviceValue` is the only bound that a generic caller needs.
fn doubled<T: DeviceValue + Copy>(queue: &Queue, value: T) -> polykern::Result<Vec<Pair<T, 1>>> {
    queue.download(&queue.filled("pair", 1, Pair([value], value))?)
}

/// Its variants have the names of the expansion's associated types.
#[derive(DeviceValue, Clone, Copy, Debug, PartialEq)]
enum Part {
    Wire,
    Target,
    In,
    Local,
}

#[test]
fn plain_data_needs_one_bound_and_may_have_any_variants() {
    on_every_queue(|queue| {
        for part in [Part::Wire, Part::Target, Part::In, Part::Local] {
            let Pair([first], second) = doubled(queue, part)?[0];
            assert_eq!([first, second], [part; 2]);
        }
        Ok(())
    });
}
