use polykern::prelude::*;

#[memory_space]
struct Table<S: Space = Device> {
    values: Buffer<f64, S>,
}

impl polykern::memory::DataMut for Table<Pinned> {}

fn main() {}
