use polykern::prelude::*;

#[kernel]
fn shift(#[team] team: &mut Team, #[each] mut row: TeamMut<[f64]>) {
    team.for_each(1..8, &mut row, |k, x| *x = row[k - 1]);
}

fn main() {}
