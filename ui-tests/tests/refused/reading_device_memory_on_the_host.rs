use polykern::prelude::*;

#[device_polymorphic]
trait Eos {
    fn pressure(&self) -> f64;
}

fn element(values: Buffer<f64>) -> f64 {
    values[0]
}

fn call(gas: DeviceBox<dyn Eos>) -> f64 {
    gas.pressure()
}

fn main() {}
