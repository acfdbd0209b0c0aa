use polykern::prelude::*;

#[memory_space]
struct Table<S: Space = Device> {
    rows: Buffer<f64, S>,
}

fn run(queue: &Queue, mut a: DeviceBox<Table>) {
    let _ = each(&mut a);
}

fn main() {}
