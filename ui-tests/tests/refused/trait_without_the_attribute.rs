use polykern::prelude::*;

trait Eos {}

#[derive(DeviceValue)]
struct Gas;

impl Eos for Gas {}

fn run(queue: &Queue) -> polykern::Result<DeviceBox<dyn Eos>> {
    queue.copy_to_device("gas", Gas)
}

fn main() {}
