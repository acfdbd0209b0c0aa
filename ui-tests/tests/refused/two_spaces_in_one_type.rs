use polykern::prelude::*;

#[memory_space]
struct Table<S: Space = Device> {
    rows: Buffer<f64, S>,
    others: Buffer<f64, Device>,
}

#[memory_space]
struct Hidden<S: Space = Device> {
    both: (Buffer<f64, S>, Buffer<f64, Device>),
}

fn main() {}
