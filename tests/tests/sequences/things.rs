//! The device types. What each method does to the value is repeated in the model.

use polykern::SharedBuffer;
use polykern::atomic::AtomicVec;
use polykern::prelude::*;
use polykern_tests::{Counted, Gauge, Plain, Valued};
use std::sync::atomic::Ordering::Relaxed;

#[device_polymorphic]
pub trait Thing: Valued {
    /// Changes every atomic that it can reach.
    fn poke(&self) {}
}

/// Combines values so that their order matters.
pub fn mix(sum: u64, value: u64) -> u64 {
    sum.wrapping_mul(31).wrapping_add(value).wrapping_add(1)
}

impl Thing for Plain {}
impl<S: Readable> Thing for Counted<S> {}

/// Its address modulo `align`, which the optimiser cannot take for zero.
fn misalignment<T>(value: &T, align: usize) -> u64 {
    (std::hint::black_box(std::ptr::from_ref(value)).addr() % align) as u64
}

#[derive(DeviceValue)]
#[repr(align(64))]
pub struct Nothing;

impl Thing for Nothing {}
impl Valued for Nothing {
    fn value(&self) -> u64 {
        misalignment(self, 64)
    }
}

#[derive(DeviceValue)]
#[repr(align(512))]
pub struct Wide(pub u64);

impl Thing for Wide {}
impl Valued for Wide {
    fn value(&self) -> u64 {
        self.0 + misalignment(self, 512)
    }

    fn add(&mut self, amount: u64) {
        self.0 += amount;
    }
}

/// Plain data whose `Drop` panics unless it is alive.
#[derive(DeviceValue)]
pub struct Mortal(u32, u32, u32);

const ALIVE: u32 = 0x600d_11fe;

impl Mortal {
    pub fn new(value: u64) -> Self {
        Self(value as u32, ALIVE, !ALIVE)
    }
}

impl Thing for Mortal {}
impl Valued for Mortal {
    fn value(&self) -> u64 {
        u64::from(self.0) + u64::from(self.1 ^ ALIVE)
    }

    fn add(&mut self, amount: u64) {
        self.0 += amount as u32;
    }
}

impl Drop for Mortal {
    fn drop(&mut self) {
        assert!(self.1 == ALIVE && self.2 == !ALIVE, "a dead object is dropped");
        // SAFETY: the pointer is from a reference. A plain store could be removed.
        unsafe { (&raw mut self.1).write_volatile(0) };
    }
}

impl Thing for Gauge {
    fn poke(&self) {
        self.0.fetch_add(1, Relaxed);
    }
}

/// Every kind of handle. It is what the host holds, and an object without `Drop`.
#[memory_space]
pub enum Held<S: Space = Device> {
    Rows(Buffer<u64, S>),
    Grid(View<u64, 2, S>),
    Units(Buffer<(), S>),
    /// They may start at one address, with each other and with those of other objects.
    Views([SharedBuffer<u64, S>; 2]),
    List {
        list: AtomicVec<u64, S>,
        sum: u64,
    },
    One(DeviceBox<dyn Thing, S>),
    Shared(DeviceArc<dyn Thing, S>),
    Many(DeviceVec<dyn Thing, S>),
}

pub const PUSHED: u64 = 7;
pub const OVERFLOWED: u64 = 1000;

impl<S: Readable> Thing for Held<S> {
    fn poke(&self) {
        match self {
            Self::List { list, .. } => drop(list.push(PUSHED)),
            Self::One(one) => one.poke(),
            Self::Shared(shared) => shared.poke(),
            Self::Many(many) => many.iter_by_type().for_each(Thing::poke),
            _ => {}
        }
    }
}

impl<S: Readable> Valued for Held<S> {
    fn value(&self) -> u64 {
        match self {
            Self::Rows(rows) => rows.iter().copied().fold(0, mix),
            Self::Grid(grid) => grid.iter().copied().fold(0, mix),
            Self::Units(units) => units.len() as u64,
            Self::Views([a, b]) => a.iter().chain(b).copied().fold(0, mix),
            Self::List { sum, .. } => *sum,
            Self::One(one) => one.value(),
            Self::Shared(shared) => shared.value(),
            Self::Many(many) => many.iter().map(Valued::value).fold(0, mix),
        }
    }

    fn add(&mut self, amount: u64) {
        match self {
            Self::Rows(rows) => rows.iter_mut().for_each(|row| *row += amount),
            Self::List { list, sum } => {
                *sum = list.as_slice().map_or(OVERFLOWED, |values| values.iter().sum());
            }
            Self::One(one) => one.get_mut().add(amount),
            Self::Many(many) => {
                for index in 0..many.len() {
                    many.get_mut(index).expect("an object").add(amount);
                }
            }
            _ => {}
        }
    }
}

/// An owner with `Drop`, whose handles a kernel moves about and loses.
#[memory_space]
pub struct Node<S: Space = Device> {
    pub counted: Counted<S>,
    pub parts: [Option<Held<S>>; 2],
}

/// Adding a multiple of this makes a node lose a part.
pub const LOSES: u64 = 7;

impl<S: Readable> Thing for Node<S> {
    fn poke(&self) {
        self.parts.iter().flatten().for_each(Thing::poke);
    }
}

impl<S: Readable> Valued for Node<S> {
    fn value(&self) -> u64 {
        self.parts.iter().flatten().map(Valued::value).fold(self.counted.value(), mix)
    }

    fn add(&mut self, amount: u64) {
        self.parts.swap(0, 1);
        if amount.is_multiple_of(LOSES) {
            self.parts[0] = None;
        }
        self.parts.iter_mut().flatten().for_each(|part| part.add(amount));
    }
}

/// A value on the host, of any type that can be a `dyn Thing`.
#[allow(clippy::large_enum_variant)]
pub enum Value<S: Space> {
    Plain(Plain),
    Nothing(Nothing),
    Wide(Wide),
    Mortal(Mortal),
    Gauge(Gauge),
    Counted(Counted<S>),
    Held(Held<S>),
    Node(Node<S>),
}

/// Evaluates `$body` with `$it` as the content of a [`Value`].
macro_rules! with_value {
    ($value:expr, |$it:ident| $body:expr) => {{
        use $crate::things::Value;
        match $value {
            Value::Plain($it) => $body,
            Value::Nothing($it) => $body,
            Value::Wide($it) => $body,
            Value::Mortal($it) => $body,
            Value::Gauge($it) => $body,
            Value::Counted($it) => $body,
            Value::Held($it) => $body,
            Value::Node($it) => $body,
        }
    }};
}
pub(super) use with_value;

/// Gives the macro `$body` the type in space `$S` that a model stands for.
macro_rules! with_type {
    ($model:expr, $S:ty, $body:ident) => {{
        use $crate::{model::Model, things};
        match $model {
            Model::Plain(_) => $body!(polykern_tests::Plain),
            Model::Nothing => $body!(things::Nothing),
            Model::Wide(_) => $body!(things::Wide),
            Model::Mortal(_) => $body!(things::Mortal),
            Model::Gauge(_) => $body!(polykern_tests::Gauge),
            Model::Counted(_) => $body!(polykern_tests::Counted<$S>),
            Model::Node { .. } => $body!(things::Node<$S>),
            _ => $body!(things::Held<$S>),
        }
    }};
}
pub(super) use with_type;
