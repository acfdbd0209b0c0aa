use polykern::prelude::*;

#[kernel]
fn check(x: &f64) {
    assert!(*x > 0.0);
}

fn run(queue: &Queue, storage: polykern::UninitBox<f64>) {
    let _ = check(queue, 1, &storage);
}

fn main() {}
