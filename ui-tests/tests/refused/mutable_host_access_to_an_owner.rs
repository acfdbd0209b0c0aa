use polykern::prelude::*;

#[memory_space]
struct Table<S: Space = Device> {
    values: Buffer<f64, S>,
}

fn change(queue: &Queue, table: &mut Table<Pinned>, boxed: &mut DeviceBox<Table<Pinned>, Pinned>) {
    let _ = queue.on_host_mut(table);
    let _ = queue.on_host_mut(boxed).unwrap().get_mut();
}

fn main() {}
