use polykern::prelude::*;

#[memory_space]
struct Holder<S: Space = Device> {
    shared: DeviceArc<f64, S>,
}

#[kernel]
fn share(holder: &Holder) {
    let _ = DeviceArc::clone(&holder.shared);
}

fn main() {}
