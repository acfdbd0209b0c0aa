use polykern::prelude::*;

#[kernel]
fn shift(#[index] i: usize, from: &[f64], #[each] to: &mut f64) {
    *to = from[i + 1];
}

fn run(queue: &Queue, mut values: Buffer<f64>) {
    let _ = shift(queue, 1, &values, &mut values);
}

fn alias(values: Buffer<f64>) -> Buffer<f64> {
    values.clone()
}

fn main() {}
