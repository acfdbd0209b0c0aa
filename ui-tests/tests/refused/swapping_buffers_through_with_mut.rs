use polykern::prelude::*;

#[memory_space]
struct Table<S: Space = Device> {
    rows: Buffer<f64, S>,
}

fn swap(a: &mut DeviceBox<Table<Host>, Host>, b: &mut DeviceBox<Table<Host>, Host>) {
    a.with_mut(|a| b.with_mut(|b| std::mem::swap(a, b)));
}

fn main() {}
