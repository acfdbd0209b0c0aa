use polykern::prelude::*;

#[derive(DeviceValue)]
struct Table {
    rows: Buffer<f64>,
}

fn main() {}
