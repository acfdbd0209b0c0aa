//! Teams, warps, atomics and printing. The modules `faults` and `limits` fail on
//! purpose.

mod atomics;
mod faults;
mod folds;
mod limits;
mod steps;
mod warps;

use polykern::prelude::*;

/// Leagues of `teams` teams, of automatic and of chosen sizes.
fn leagues(teams: usize) -> [League<usize>; 4] {
    let league = League::new(teams);
    [league, league.team_size(32), league.team_size(96), league.team_size(256)]
}
