use crate::leagues;
use polykern::atomic::{AtomicU32, Ordering::Relaxed};
use polykern::pattern::Sum;
use polykern::prelude::*;
use polykern_tests::{Dice, Plain, Valued, on_every_queue};

const LEN: usize = 300;

/// Reads its neighbours' writes after every loop.
#[kernel]
fn smooth(#[team] team: &mut Team, rounds: usize, #[each] mut row: TeamMut<[u64; LEN]>) {
    let mut old = team.scratch(LEN, |_| 0u64);
    for _ in 0..rounds {
        team.for_each(0..LEN, &mut old, |k, old| *old = row[LEN - 1 - k]);
        team.for_each(1..LEN - 1, &mut row, |k, x| *x = old[k - 1] ^ old[k + 1].rotate_left(1));
    }
}

#[test]
fn loops_see_each_other_s_writes() {
    let mut dice = Dice(1);
    let rows: Vec<[u64; LEN]> = (0..9).map(|_| std::array::from_fn(|_| dice.bits())).collect();
    let mut expected = rows.clone();
    for row in &mut expected {
        for _ in 0..5 {
            let old: Vec<_> = row.iter().rev().copied().collect();
            (1..LEN - 1).for_each(|k| row[k] = old[k - 1] ^ old[k + 1].rotate_left(1));
        }
    }
    on_every_queue(|queue| {
        for league in leagues(rows.len()) {
            let mut rows = queue.upload("rows", &rows)?;
            smooth(queue, league.scratch::<u64>(LEN), 5, &mut rows)?;
            assert!(queue.download(&rows)? == expected, "{league:?}");
        }
        Ok(())
    });
}

#[test]
fn a_league_has_any_extent_and_a_loop_several_outputs() {
    on_every_queue(|queue| {
        let mut a = queue.zeros::<[usize; 40]>("a", 6)?;
        let mut b = queue.zeros::<[u8; 50]>("b", 6)?;
        let (league, arguments) = (League::new([2..4, 5..8]), (each(&mut a), each(&mut b)));
        queue.for_each_team("fill", league, arguments, |team, [i, j], (mut a, mut b)| {
            team.for_each(0..40, (&mut a, &mut b), |k, (a, b)| {
                (*a, *b) = (1000 * i + 100 * j + k, 1)
            });
        })?;
        let first = [2500, 2600, 2700, 3500, 3600, 3700];
        assert_eq!(queue.download(&a)?, first.map(|first| std::array::from_fn(|k| first + k)));
        assert_eq!(queue.download(&b)?, [std::array::from_fn(|k| u8::from(k < 40)); 6]);
        queue.for_each_team("nothing", League::new(0), (), |_, _, ()| panic!())
    });
}

#[test]
fn single_runs_once_and_tells_every_thread() {
    on_every_queue(|queue| {
        for league in leagues(50) {
            let next = queue.zeros::<AtomicU32>("next", 1)?;
            let mut tickets = queue.zeros::<[u32; 256]>("tickets", 50)?;
            let arguments = (&next, each(&mut tickets));
            queue.for_each_team("draw", league, arguments, |team, _, (next, mut row)| {
                let ticket = team.single((), |()| next[0].fetch_add(1, Relaxed));
                team.for_each(0..256, &mut row, |_, copy| *copy = ticket);
            })?;
            let mut tickets = queue.download(&tickets)?;
            tickets.sort();
            assert!(tickets.into_iter().eq((0..50).map(|ticket| [ticket; 256])), "{league:?}");
        }
        Ok(())
    });
}

#[derive(DeviceValue)]
struct Doubled(u64);

impl Valued for Doubled {
    fn value(&self) -> u64 {
        2 * self.0
    }
}

#[kernel]
fn absorb(
    #[team] team: &mut Team,
    #[index] i: usize,
    sources: &DeviceVec<dyn Valued>,
    #[each] mut target: TeamMut<dyn Valued>,
) {
    let sum = team.reduce(0..sources.len() - i, Sum, |k| sources[k].value());
    let own = target.value();
    team.single(&mut target, |target| target.add(sum + own));
}

#[test]
fn teams_call_and_change_trait_objects() {
    on_every_queue(|queue| {
        let mut sources = DeviceVec::<dyn Valued>::builder();
        let mut targets = DeviceVec::<dyn Valued>::builder();
        for k in 0..100 {
            if k % 3 == 0 {
                sources.push(Doubled(k))
            } else {
                sources.push(Plain(k))
            };
        }
        for i in 0..4 {
            targets.push(Plain(i));
        }
        let (sources, mut targets) =
            (sources.build(queue, "sources")?, targets.build(queue, "targets")?);
        absorb(queue, League::new(4), &sources, &mut targets)?;
        let sum = |i| (0..100 - i).map(|k| if k % 3 == 0 { 2 * k } else { k }).sum::<u64>();
        let expected: Vec<_> = (0..4).map(|i| 2 * i + sum(i)).collect();
        assert_eq!(polykern_tests::values_of(queue, 4, &targets)?, expected);
        Ok(())
    });
}

#[kernel]
fn histogram(#[team] team: &mut Team, bytes: &[u8], #[each] mut counts: TeamMut<[u32; 16]>) {
    let skew = team.scratch(3, |k| k as u8);
    let bins = team.scratch(16, |_| AtomicU32::new(0));
    for byte in bytes.iter().skip(team.rank()).step_by(team.size()) {
        bins[usize::from(byte % 16)].fetch_add(skew[1].into(), Relaxed);
    }
    // These are two barriers in the source, and different threads reach each.
    if team.rank().is_multiple_of(3) {
        team.barrier();
        assert_eq!(bins.iter().map(|bin| bin.load(Relaxed) as usize).sum::<usize>(), bytes.len());
    } else {
        team.barrier();
    }
    team.for_each(0..16, &mut counts, |k, count| *count = bins[k].load(Relaxed));
}

#[test]
fn a_barrier_orders_atomics_in_scratch_memory() {
    if polykern_tests::skips_synccheck() {
        return;
    }
    let mut dice = Dice(2);
    let bytes: Vec<_> = (0..3000).map(|_| dice.bits() as u8).collect();
    let count = |bin| bytes.iter().filter(|&&byte| usize::from(byte % 16) == bin).count() as u32;
    on_every_queue(|queue| {
        for league in leagues(3) {
            let league = league.scratch::<u8>(3).scratch::<AtomicU32>(16);
            let mut counts = queue.zeros("counts", 3)?;
            histogram(queue, league, &queue.upload("bytes", &bytes)?, &mut counts)?;
            assert_eq!(queue.download(&counts)?, [std::array::from_fn(count); 3]);
        }
        Ok(())
    });
}

/// An optimiser copies what lies between two tests of one condition into both branches.
#[kernel]
fn between_branches(#[team] team: &mut Team, odd: u32, #[each] mut out: TeamMut<[u32; 2]>) {
    let counts = team.scratch(2, |_| AtomicU32::new(0));
    let is_odd = team.rank() as u32 % 2 == odd;
    if is_odd {
        counts[0].fetch_add(1, Relaxed);
    }
    team.barrier();
    if is_odd {
        counts[1].fetch_add(counts[0].load(Relaxed), Relaxed);
    }
    team.warps(|warp| {
        let lane = warp.lane() as u32;
        let own = if is_odd { counts[0].load(Relaxed) + lane } else { lane };
        let other = warp.shuffle_xor(own, 1);
        if is_odd {
            assert!(other == lane ^ 1 || warp.size() == 1);
        } else {
            assert_eq!(other, counts[0].load(Relaxed) + (lane ^ 1));
        }
    });
    let half = team.size().div_ceil(2) as u32;
    team.single(&mut out, |out| *out = [counts[1].load(Relaxed), half * half]);
}

#[test]
fn barriers_and_shuffles_survive_being_copied_into_branches() {
    on_every_queue(|queue| {
        for league in leagues(8) {
            let mut out = queue.zeros("out", 8)?;
            between_branches(queue, league.scratch::<u32>(2), 0, &mut out)?;
            for [found, expected] in queue.download(&out)? {
                assert!(found == expected && found > 0, "{found} in {league:?}");
            }
        }
        Ok(())
    });
}

#[test]
fn the_largest_team_and_a_large_scratch_work() {
    on_every_queue(|queue| {
        // More than a GPU gives a block unless it is asked to.
        const WORDS: usize = 13_000;
        let mut out = queue.zeros::<(usize, u32)>("out", 2)?;
        let league = League::new(2).team_size(1024).scratch::<u32>(WORDS);
        queue.for_each_team("large", league, each(&mut out), |team, _, mut out| {
            let words = team.scratch(WORDS, |k| k as u32);
            let result = (team.size(), team.reduce(0..WORDS, Sum, |k| words[WORDS - 1 - k]));
            team.single(&mut out, |out| *out = result);
        })?;
        let size = if queue.backend().is_gpu() { 1024 } else { 1 };
        assert_eq!(queue.download(&out)?, [(size, (0..WORDS as u32).sum()); 2]);
        Ok(())
    });
}

#[kernel]
fn offsets(#[team] team: &mut Team, #[each] counts: &[u32], #[each] mut row: TeamMut<[u32]>) {
    team.exclusive_scan(0..row.len(), Sum, &mut row, |k| counts[k]);
}

#[test]
fn rows_of_any_length_are_outputs_in_a_graph() {
    on_every_queue(|queue| {
        let (counts, mut out) = (queue.filled("counts", 250, 2)?, queue.zeros("out", 250)?);
        let graph = queue.record(|queue| {
            offsets(queue, League::new(3), &counts.chunked(100)?, &mut out.chunked_mut(100)?)
        })?;
        graph.replay((&counts, &mut out))?;
        assert!(queue.download(&out)?.into_iter().eq((0..250).map(|k| k % 100 * 2)));
        Ok(())
    });
}
