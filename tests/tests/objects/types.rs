//! The object types that these tests share.

use polykern::prelude::*;
use polykern_tests::{Counted, Ledger, Valued};

/// Owns a buffer.
#[memory_space]
pub struct Table<S: Space = Device> {
    pub rows: Buffer<u64, S>,
}

impl<S: Readable> Valued for Table<S> {
    fn value(&self) -> u64 {
        self.rows.iter().sum()
    }

    fn add(&mut self, amount: u64) {
        self.rows[0] += amount;
    }
}

/// Owns every kind of child, and counts its own drop.
#[memory_space]
pub struct Node<S: Space = Device> {
    pub counted: Counted<S>,
    pub only: Option<DeviceBox<dyn Valued, S>>,
    pub shared: [Option<DeviceArc<dyn Valued, S>>; 2],
    pub many: Option<DeviceVec<dyn Valued, S>>,
}

impl Node {
    pub fn new(number: usize, ledger: &DeviceArc<Ledger>) -> Self {
        Self { counted: counted(number, ledger), only: None, shared: [None, None], many: None }
    }
}

impl<S: Readable> Valued for Node<S> {
    fn value(&self) -> u64 {
        let only = self.only.as_ref().map_or(0, |child| child.value());
        let shared: u64 = self.shared.iter().flatten().map(|child| child.value()).sum();
        let many: u64 = self.many.iter().flat_map(DeviceVec::iter).map(Valued::value).sum();
        self.counted.value() + only + shared + many
    }

    fn add(&mut self, amount: u64) {
        if let Some(child) = &mut self.only {
            child.get_mut().add(amount);
        }
    }
}

pub fn counted(number: usize, ledger: &DeviceArc<Ledger>) -> Counted {
    Counted { number, ledger: ledger.clone() }
}

#[kernel]
pub fn add(amount: u64, #[each] object: &mut dyn Valued) {
    object.add(amount);
}
