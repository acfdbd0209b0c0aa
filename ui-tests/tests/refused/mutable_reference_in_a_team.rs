use polykern::prelude::*;

#[kernel]
fn clear(#[team] team: &mut Team, #[each] row: &mut [f64]) {
    row[team.rank()] = 0.0;
}

fn main() {}
