use polykern::prelude::*;

#[kernel]
fn clear(#[each] x: &mut f64) {
    *x = 0.0;
}

fn run(queue: &Queue, mut shared: DeviceArc<f64>) {
    let _ = clear(queue, 1, &mut shared);
}

fn main() {}
