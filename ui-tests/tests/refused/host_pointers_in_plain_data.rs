use polykern::prelude::*;

#[derive(DeviceValue)]
struct Gas {
    gamma: f64,
    table: Vec<f64>,
    name: &'static str,
    law: fn(f64) -> f64,
    other: Box<dyn Send + Sync>,
    raw: *const f64,
    cell: std::cell::Cell<f64>,
}

fn main() {}
