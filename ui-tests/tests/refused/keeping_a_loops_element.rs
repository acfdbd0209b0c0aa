use polykern::prelude::*;

#[kernel]
fn keep(#[team] team: &mut Team, #[each] mut row: TeamMut<[f64]>) {
    let kept = std::sync::OnceLock::new();
    team.for_each(0..8, &mut row, |_, x| _ = kept.set(x));
}

fn main() {}
