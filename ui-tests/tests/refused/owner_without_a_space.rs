use polykern::prelude::*;

#[memory_space]
struct Table {
    rows: Buffer<f64>,
}

fn main() {}
