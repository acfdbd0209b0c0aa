use polykern::prelude::*;

#[memory_space]
struct Table<S: Space = Device> {
    values: Buffer<f64, S>,
}

type Boxed = DeviceBox<Table<Pinned>, Pinned>;

fn swap(queue: &Queue, a: &mut Boxed, b: &mut Boxed) -> polykern::Result<()> {
    let (mut a, mut b) = (queue.on_host_mut(a)?, queue.on_host_mut(b)?);
    a.with_mut(|a| b.with_mut(|b| std::mem::swap(a, b)));
    Ok(())
}

fn main() {}
