use polykern::prelude::*;

#[memory_space]
struct Table<S: Space = Device> {
    rows: Buffer<f64, S>,
}

fn run(queue: &Queue, table: Table<Device>) {
    let _ = DeviceBox::<Table<Device>, Managed>::new(queue, "table", table);
}

fn main() {}
