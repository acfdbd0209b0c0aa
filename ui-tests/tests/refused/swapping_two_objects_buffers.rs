use polykern::prelude::*;

#[memory_space]
struct Table<S: Space = Device> {
    rows: Buffer<f64, S>,
}

#[kernel]
fn swap(#[each] a: &mut Table, #[each] b: &mut Table) {
    std::mem::swap(&mut a.rows, &mut b.rows);
}

fn main() {}
