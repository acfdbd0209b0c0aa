use crate::leagues;
use polykern::atomic::{AtomicBool, Ordering::Relaxed};
use polykern::pattern::{Reducer, Sum};
use polykern::prelude::*;
use polykern::team::Rows;
use polykern_tests::{assert_mentions, failure, gpu, on_every_queue, skips_synccheck};

#[derive(DeviceValue, Clone, Copy)]
struct Fussy;

impl Reducer<usize> for Fussy {
    fn identity(&self) -> usize {
        0
    }

    fn combine(&self, earlier: usize, later: usize) -> usize {
        assert!(later != 77, "planted");
        earlier.max(later)
    }
}

#[kernel]
fn panics(
    #[team] team: &mut Team,
    #[index] i: usize,
    case: u32,
    #[each] mut row: TeamMut<[usize; 200]>,
) {
    let check = |k: usize| {
        assert!(i != 2 || k != 77, "planted");
        k
    };
    let is_last = team.rank() == team.size() - 1;
    let done = team.scratch(1, |_| AtomicBool::new(false));
    match case {
        0 => team.for_each(0..200, &mut row, |k, x| *x = check(k)),
        1 => _ = team.reduce(0..200, Sum, check),
        2 => _ = team.exclusive_scan(0..200, Sum, &mut row, check),
        3 => _ = team.reduce(0..200, Fussy, |k| if i == 2 { k } else { 0 }),
        4 => _ = team.single((), |()| check(77)),
        5 => _ = team.warps(|warp| warp.reduce(Sum, check(if is_last { 77 } else { 0 }))),
        _ => {
            // The others would wait here for ever if a barrier did not miss the last.
            if is_last {
                done[0].store(check(77) == 77, Relaxed);
            }
            while team.single((), |()| !done[0].load(Relaxed)) {
                team.barrier();
            }
        }
    }
    team.barrier();
}

#[test]
fn a_panic_anywhere_in_a_team_is_reported_and_hangs_nothing() {
    if skips_synccheck() {
        return;
    }
    on_every_queue(|queue| {
        for (case, league) in (0..7).flat_map(|case| leagues(5).map(|league| (case, league))) {
            let mut rows = queue.zeros("rows", 5)?;
            let error = failure(queue, panics(queue, league.scratch::<bool>(1), case, &mut rows));
            let panic = error.panic().expect("a panic");
            assert_eq!((&*panic.message, panic.index), ("planted", Some(2)), "{case}, {league:?}");
            assert!(queue.download(&rows).is_err());
        }
        Ok(())
    });
}

/// One line of the source, for any outputs.
fn idle(team: &mut Team, outputs: impl for<'a> Rows<'a>) {
    team.for_each(0..64, outputs, |_, _| {});
}

#[kernel]
fn diverges(
    #[team] team: &mut Team,
    case: u32,
    stray: usize,
    #[each] mut a: TeamMut<[u32; 64]>,
    #[each] mut b: TeamMut<[u32; 64]>,
) {
    let strays = team.rank() == stray;
    match case {
        0 if strays => return,
        1 if strays => team.barrier(),
        2 => team.for_each(0..64 - usize::from(strays), &mut a, |_, x| *x = 1),
        3 => team.for_each(0..64, if strays { &mut a } else { &mut b }, |_, x| *x = 1),
        4 if strays => _ = team.reduce(0..64, Sum, |k| k as u8),
        5 => _ = team.scratch(1 + usize::from(strays), |_| 0u8),
        6 => team.warps(|warp| _ = strays && warp.any(true)),
        7 => team.warps(|warp| {
            _ = if strays { warp.shuffle(1u64, 0) } else { warp.shuffle(1u32, 0).into() }
        }),
        8 if strays => team.warps(|warp| warp.barrier()),
        9 if strays => idle(team, &mut a),
        9 => idle(team, (&mut a, &mut b)),
        _ => {}
    }
    let sum = team.reduce(0..64, Sum, |k| a[k] + b[k]);
    team.single(&mut a, |a| a[0] = sum);
}

#[test]
fn threads_that_go_different_ways_are_an_error() {
    if skips_synccheck() {
        return;
    }
    let Some(queue) = gpu() else { return };
    let league = League::new(3).team_size(64).scratch::<u8>(2);
    let run = |case, stray| {
        let (mut a, mut b) = (queue.zeros("a", 3)?, queue.zeros("b", 3)?);
        diverges(&queue, league, case, stray, &mut a, &mut b).and_then(|()| queue.synchronize())
    };
    for case in 0..10 {
        run(case, 64).expect("no thread strays");
        for stray in [0, 5, 63] {
            let error = run(case, stray).expect_err(&format!("case {case}, thread {stray}"));
            assert_mentions(&error, &["went different ways", "faults.rs"]);
        }
    }
}
