use polykern::prelude::*;

#[kernel]
fn clear(#[index] i: usize, out: &mut [f64]) {
    out[i] = 0.0;
}

fn run(queue: &Queue, mut out: Buffer<f64>) {
    let _ = clear(queue, 1, &mut out);
}

fn main() {}
