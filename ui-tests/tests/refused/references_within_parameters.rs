use polykern::prelude::*;

#[device_polymorphic]
trait Force {}

#[kernel]
fn total(#[index] i: &usize, forces: &[&dyn Force], weights: Option<&[f32]>) {}

fn main() {}
