use polykern::prelude::*;

#[kernel]
fn clear(#[each] mut row: polykern::team::TeamMut<[f64]>) {}

fn main() {}
