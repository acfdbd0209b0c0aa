use polykern::prelude::*;

#[derive(DeviceValue)]
struct Window<'a> {
    rows: &'a [f64],
}

fn main() {}
