use polykern::prelude::*;

#[kernel]
fn check(values: &[f64]) {
    assert!(values[0] > 0.0);
}

fn run(queue: &Queue) {
    let _ = check(queue, 1, &vec![1.0]);
}

fn main() {}
