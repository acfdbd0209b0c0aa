use polykern::prelude::*;

#[device_polymorphic]
trait Eos: std::any::Any {}

#[memory_space]
struct Table<S: Space = Device> {
    rows: Buffer<f64, S>,
}

impl<S: Readable + 'static> Eos for Table<S> {}

fn store(queue: &Queue, table: Table) -> polykern::Result<DeviceBox<dyn Eos>> {
    queue.copy_to_device("table", table)
}

fn main() {}
