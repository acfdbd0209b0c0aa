//! Calls to 2^24 objects of eight types.

use polykern::prelude::*;
use polykern_bench::ops::{Fields, Op, Push, Set, loop32, measure, measure_workloads};
use seq_macro::seq;

#[derive(DeviceValue)]
struct Formula<const K: usize>(Fields);

impl<const K: usize> Op<Eight> for Formula<K> {
    fn eval(&self, x: f32) -> f32 {
        self.0.formula(K, x)
    }
}

struct Eight;

impl Set for Eight {
    const GROUP: &str = "dispatch";
    const OBJECTS: usize = 1 << 24;
    const TYPES: &[Push<Self>] = seq!(K in 0..8 { &[#(|to, f| to.push(Formula::<K>(f)),)*] });
}

fn main() -> polykern::Result<()> {
    let queue = Queue::from_env()?;
    let mixed = measure_workloads::<Eight>(&queue, false)?;
    let by_type = mixed.by_type(&queue)?;
    measure(&queue, "dispatch/by-type", mixed.len(), |x, y| {
        loop32::<Eight>(&queue, &by_type, &mixed, x, y)
    })?;
    measure_workloads::<Eight>(&queue, true)?;
    Ok(())
}
