use polykern::prelude::*;

trait Eos {}

#[device_polymorphic]
impl Eos for f64 {}

fn main() {}
