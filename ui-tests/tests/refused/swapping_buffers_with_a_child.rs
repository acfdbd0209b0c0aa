use polykern::prelude::*;

#[memory_space]
struct Table<S: Space = Device> {
    rows: Buffer<f64, S>,
}

#[memory_space]
struct Parent<S: Space = Device> {
    rows: Buffer<f64, S>,
    child: DeviceBox<Table<S>, S>,
}

#[kernel]
fn directly(#[each] parent: &mut Parent) {
    std::mem::swap(&mut parent.rows, &mut parent.child.get_mut().rows);
}

fn main() {}
