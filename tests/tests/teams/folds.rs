use crate::leagues;
use polykern::pattern::{Located, MaxAt, Min, Reducer, Sum};
use polykern::prelude::*;
use polykern::{DeviceValue, Result};
use polykern_tests::{Dice, on_every_queue};
use std::fmt::Debug;
use std::ops::Range;

const LEN: usize = 600;

#[kernel]
fn folds<T: Copy + Sync, R: Reducer<T>>(
    #[team] team: &mut Team,
    reducer: R,
    #[each] (start, end): (usize, usize),
    values: &[T],
    #[each] mut totals: TeamMut<[T; 3]>,
    #[each] mut inclusive: TeamMut<[T; LEN]>,
    #[each] mut exclusive: TeamMut<[T; LEN]>,
) {
    let all = [
        team.reduce(start..end, reducer, |k| values[k]),
        team.inclusive_scan(start..end, reducer, &mut inclusive, |k| values[k]),
        team.exclusive_scan(start..end, reducer, &mut exclusive, |k| values[k]),
    ];
    // The last thread's results count as much as the first's.
    let last = team.size() - 1;
    let agreed = team.reduce(0..team.size(), Last, |rank| (rank == last).then_some(all[0]));
    team.for_each(0..3, &mut totals, |k, total| {
        *total = if k == 0 { agreed.unwrap() } else { all[k] }
    });
}

/// Keeps the last value that there is.
#[derive(DeviceValue, Clone, Copy)]
struct Last;

impl<T> Reducer<Option<T>> for Last {
    fn identity(&self) -> Option<T> {
        None
    }

    fn combine(&self, earlier: Option<T>, later: Option<T>) -> Option<T> {
        later.or(earlier)
    }
}

/// Checks each fold of seeded ranges against `expected`, which folds one slice.
fn check<T: DeviceValue + Copy + Sync + PartialEq + Debug, R: Reducer<T>>(
    queue: &Queue,
    reducer: R,
    values: &[T],
    expected: impl Fn(&[T]) -> T,
) -> Result<()> {
    let mut dice = Dice(7);
    let mut ranges = vec![(0, 0), (5, 6), (0, 31), (0, 32), (1, 34), (0, 256), (3, 260), (0, LEN)];
    ranges.extend((0..6).map(|_| (dice.below(50), 50 + dice.below(200))));
    let (teams, untouched) = (ranges.len(), values[0]);
    let scans = |range: Range<usize>, with: usize| -> [T; LEN] {
        let fold = |k| expected(&values[range.start..k + with]);
        std::array::from_fn(|k| if range.contains(&k) { fold(k) } else { untouched })
    };
    let wanted: Vec<_> = ranges.iter().map(|&(a, b)| [scans(a..b, 1), scans(a..b, 0)]).collect();
    let (bounds, input) = (queue.upload("ranges", &ranges)?, queue.upload("values", values)?);
    for league in leagues(teams) {
        let mut totals = queue.filled("totals", teams, [untouched; 3])?;
        let mut with = queue.filled("inclusive", teams, [untouched; LEN])?;
        let mut without = queue.filled("exclusive", teams, [untouched; LEN])?;
        folds(queue, league, reducer, &bounds, &input, &mut totals, &mut with, &mut without)?;
        let (totals, with) = (queue.download(&totals)?, queue.download(&with)?);
        let without = queue.download(&without)?;
        for (team, &(start, end)) in ranges.iter().enumerate() {
            let case = format!("{start}..{end} in {league:?}");
            assert_eq!(totals[team], [expected(&values[start..end]); 3], "{case}");
            for k in 0..LEN {
                let pair = (wanted[team][0][k], wanted[team][1][k]);
                assert_eq!((with[team][k], without[team][k]), pair, "at {k} of {case}");
            }
        }
    }
    Ok(())
}

fn sequential<T: Copy>(reducer: impl Reducer<T>) -> impl Fn(&[T]) -> T {
    move |values| values.iter().fold(reducer.identity(), |all, &x| reducer.combine(all, x))
}

/// Composes the maps `x -> a * x + b`, which does not commute.
#[derive(DeviceValue, Clone, Copy)]
struct Compose;

impl Reducer<(u8, u64)> for Compose {
    fn identity(&self) -> (u8, u64) {
        (1, 0)
    }

    fn combine(&self, (a, b): (u8, u64), (c, d): (u8, u64)) -> (u8, u64) {
        (c.wrapping_mul(a), (u64::from(c) * b + d) % 256)
    }
}

#[test]
fn a_reducer_that_does_not_commute_equals_a_sequential_loop() {
    let mut dice = Dice(1);
    let maps: Vec<_> = (0..LEN).map(|_| (dice.bits() as u8 | 1, dice.bits() % 256)).collect();
    on_every_queue(|queue| check(queue, Compose, &maps, sequential(Compose)));
}

#[test]
fn several_reductions_at_once_equal_a_sequential_loop() {
    let mut dice = Dice(2);
    let value = |index| (dice.bits() as i16, Located { value: dice.below(40) as f32, index });
    let values: Vec<_> = (0..LEN).map(value).collect();
    on_every_queue(|queue| check(queue, (Min, MaxAt), &values, sequential((Min, MaxAt))));
}

/// The documented order: a tree within each 32 values, and those one after another.
fn documented_sum(values: &[f64]) -> f64 {
    fn tree(values: &[f64]) -> f64 {
        match values.split_at(values.len().next_power_of_two() / 2) {
            ([], one) => one[0],
            (earlier, later) => tree(earlier) + tree(later),
        }
    }
    values.chunks(32).fold(0.0, |sum, group| sum + tree(group))
}

#[test]
fn float_sums_have_the_same_bits_for_every_team_size() {
    let mut dice = Dice(3);
    let value = |_| dice.bits() as i64 as f64 * 2f64.powi(-(dice.below(12) as i32));
    let values: Vec<_> = (0..LEN).map(value).collect();
    assert_ne!(documented_sum(&values), sequential(Sum)(&values), "the order must matter");
    on_every_queue(|queue| check(queue, Sum, &values, documented_sum));
}
