use polykern::prelude::*;

#[kernel]
fn check(values: &[f64]) {
    assert!(values[0] > 0.0);
}

fn run(queue: &Queue, values: Buffer<f64, Host>) {
    let _ = check(queue, 1, &values);
}

fn main() {}
