use polykern::prelude::*;

#[device_polymorphic]
trait Eos {
    fn as_any(&mut self) -> &mut dyn std::any::Any
    where
        Self: 'static;
}

#[kernel]
fn escape(#[each] eos: &mut dyn Eos) {
    eos.as_any();
}

fn on_host(eos: &mut DeviceBox<dyn Eos, Host>) {
    eos.get_mut().as_any();
}

fn main() {}
