use polykern::prelude::*;

#[device_polymorphic]
trait Eos {
    fn pressure(&self) -> f64;
}

#[kernel]
fn check(eos: &dyn Eos) {
    assert!(eos.pressure() > 0.0);
}

fn run(queue: &Queue, boxed: Box<dyn Eos>) {
    let _ = check(queue, 1, &boxed);
}

fn main() {}
