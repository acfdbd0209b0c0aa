use polykern::prelude::*;

fn run(queue: &Queue) {
    let _ = queue.zeros::<Buffer<f64>>("rows", 1);
}

fn main() {}
