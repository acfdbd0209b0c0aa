use polykern::prelude::*;

#[device_polymorphic]
trait Eos {
    fn pressure(&self) -> f64;
}

#[memory_space]
struct Table<S: Space = Device> {
    rows: Buffer<f64, S>,
}

impl Eos for Table<Host> {
    fn pressure(&self) -> f64 {
        self.rows[0]
    }
}

fn run(queue: &Queue, table: Table) -> polykern::Result<DeviceBox<dyn Eos>> {
    queue.copy_to_device("table", table)
}

fn main() {}
