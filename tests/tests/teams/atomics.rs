use polykern::ErrorKind;
use polykern::atomic::Ordering::{AcqRel, Relaxed, SeqCst};
use polykern::atomic::*;
use polykern::prelude::*;
use polykern_tests::{Dice, assert_mentions, delay, failure, on_every_queue};

#[kernel]
fn tally(
    #[each] (bin, weight): (usize, i32),
    counts: &[AtomicU32],
    sums: &[AtomicI64],
    singles: &[AtomicF32],
    doubles: &[AtomicF64],
    bounds: &[[AtomicF64; 2]],
) {
    counts[bin].fetch_add(1, Relaxed);
    sums[bin].fetch_add(weight.into(), SeqCst);
    singles[bin].fetch_add(weight as f32, Relaxed);
    doubles[bin].fetch_sub(weight.into(), AcqRel);
    bounds[bin][0].fetch_min(weight.into(), Relaxed);
    bounds[bin][1].fetch_max(weight.into(), Relaxed);
}

#[test]
fn contended_tallies_equal_a_sequential_loop() {
    on_every_queue(|queue| {
        let mut dice = Dice(1);
        for bins in [1, 7, 100] {
            let hit = |_| (dice.below(bins), dice.below(201) as i32 - 100);
            let hits: Vec<_> = (0..10_000).map(hit).collect();
            let mut counts = queue.zeros::<u32>("counts", bins)?;
            let sums = queue.filled("sums", bins, 5i64)?.into_atomic();
            let mut singles = queue.zeros::<AtomicF32>("singles", bins)?;
            let doubles = queue.zeros("doubles", bins)?;
            let bounds = queue.zeros("bounds", bins)?;
            let input = queue.upload("hits", &hits)?;
            tally(
                queue,
                hits.len(),
                &input,
                &counts.as_atomic(),
                &sums,
                &singles,
                &doubles,
                &bounds,
            )?;

            let (counts, sums) = (queue.download(&counts)?, queue.download(&sums.into_plain())?);
            let singles = queue.download(&singles.as_plain())?;
            let doubles = queue.download(&doubles.into_plain())?;
            let bounds = bounds.deep_copy::<Host>(queue)?;
            for bin in 0..bins {
                let weights = || hits.iter().filter(|hit| hit.0 == bin).map(|hit| hit.1);
                let sum: i32 = weights().sum();
                assert_eq!(
                    (counts[bin], sums[bin]),
                    (weights().count() as u32, 5 + i64::from(sum))
                );
                assert_eq!((singles[bin], doubles[bin]), (sum as f32, -f64::from(sum)));
                let expected = [weights().fold(0, i32::min), weights().fold(0, i32::max)];
                assert_eq!(bounds[bin].each_ref().map(|it| it.load(Relaxed) as i32), expected);
            }
        }
        Ok(())
    });
}

#[test]
fn float_addition_keeps_subnormal_numbers() {
    let mut dice = Dice(2);
    let mut tiny = || f32::from_bits((dice.below(30 << 23) | dice.below(2) << 31) as u32);
    let mut pairs: Vec<_> = (0..4096).map(|_| (tiny(), tiny())).collect();
    pairs.extend((0..4096).map(|_| tiny()).map(|x| (f32::from_bits(x.to_bits() ^ 1), -x)));
    pairs.extend([(-0.0, 0.0), (-0.0, -0.0), (1e-45, 0.0), (1.0, f32::INFINITY)]);
    on_every_queue(|queue| {
        let (old, added): (Vec<f32>, Vec<f32>) = pairs.iter().copied().unzip();
        let (mut sums, mut added) = (queue.upload("sums", &old)?, queue.upload("added", &added)?);
        let arguments = (&sums.as_atomic(), each(&mut added));
        queue.for_each("add", old.len(), arguments, |i, (sums, x)| {
            *x = sums[i].fetch_add(*x, Relaxed);
        })?;
        let (sums, returned) = (queue.download(&sums)?, queue.download(&added)?);
        for (i, (a, b)) in pairs.iter().enumerate() {
            assert_eq!(sums[i].to_bits(), (a + b).to_bits(), "{a:e} + {b:e}");
            assert_eq!(returned[i].to_bits(), a.to_bits(), "{a:e} + {b:e}");
        }
        Ok(())
    });
}

#[test]
fn a_nan_loses_and_zeros_are_ordered() {
    on_every_queue(|queue| {
        let inputs = queue.upload("inputs", &[f32::NAN, 0.0, -0.0, f32::NAN])?;
        let mut bounds = queue.filled("bounds", 2, f32::NAN)?;
        queue.for_each("bound", 4, (each(&inputs), &bounds.as_atomic()), |_, (&x, bounds)| {
            bounds[0].fetch_min(x, Relaxed);
            bounds[1].fetch_max(x, Relaxed);
        })?;
        let bits: Vec<_> = queue.download(&bounds)?.iter().map(|x| x.to_bits()).collect();
        assert_eq!(bits, [1 << 31, 0]);
        Ok(())
    });
}

#[test]
fn an_atomic_may_be_a_local_variable() {
    on_every_queue(|queue| {
        let mut out = queue.zeros::<f64>("out", 3)?;
        queue.for_each("local", 3, each(&mut out), |i, out| {
            let local = [AtomicF64::new(1.0), AtomicF64::new(2.0), AtomicF64::new(3.0)];
            local[i].fetch_add(0.5, Relaxed);
            *out = local[i.min(1)].load(Relaxed);
        })?;
        assert_eq!(queue.download(&out)?, [1.5, 2.5, 2.0]);
        Ok(())
    });
}

#[memory_space]
struct Counter<S: Space = Device> {
    count: Buffer<AtomicU64, S>,
}

#[kernel]
fn count(counter: &Counter) {
    counter.count[0].fetch_add(1, Relaxed);
}

#[test]
fn a_converted_buffer_inside_a_value_is_ordered_as_written() {
    on_every_queue(|queue| {
        let mut counter = Counter { count: queue.zeros::<u64>("count", 1)?.into_atomic() };
        delay(queue, 1, 1)?;
        count(queue, 1000, &counter)?;
        assert_eq!(queue.sibling()?.download(&counter.count.as_plain())?, [1000]);
        Ok(())
    });
}

#[kernel]
fn push_multiples(#[index] i: usize, of: usize, list: &AtomicVec<(u8, u64)>, lost: &[AtomicU32]) {
    assert!(of > 0);
    if i.is_multiple_of(of) && list.push((i as u8, i as u64)).is_none() {
        lost[0].fetch_add(1, Relaxed);
    }
}

#[test]
fn an_append_keeps_every_value_or_reports_overflow() {
    on_every_queue(|queue| {
        let mut list = AtomicVec::with_capacity(queue, "multiples", 1000)?;
        let mut lost = queue.zeros::<u32>("lost", 1)?;
        assert!(list.values(queue)?.is_empty());
        push_multiples(queue, 3000, 3, &list, &lost.as_atomic())?;
        let mut values = queue.download(&list.values(queue)?)?;
        values.sort_by_key(|value| value.1);
        assert!(values.into_iter().eq((0..3000).step_by(3).map(|i| (i as u8, i))));

        list.clear(queue)?;
        push_multiples(queue, 3000, 2, &list, &lost.as_atomic())?;
        let error = list.values(queue).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Overflow);
        assert_mentions(&error, &["\"multiples\"", "room for 1000", "1500 were pushed"]);
        assert_eq!((list.pushes(queue)?, queue.download(&lost)?[0]), (1500, 500));
        assert_eq!(list.deep_copy::<Host>(queue)?.as_slice(), None);
        list.truncate(queue, usize::MAX)?;
        let values = queue.download(&list.values(queue)?)?;
        assert_eq!(list.deep_copy::<Host>(queue)?.as_slice(), Some(&values[..]));
        let distinct: std::collections::BTreeSet<_> = values.iter().map(|value| value.1).collect();
        assert!(distinct.len() == 1000 && distinct.iter().all(|i| i % 2 == 0));
        Ok(())
    });
}

#[test]
fn clearing_a_list_rids_it_of_poison() {
    on_every_queue(|queue| {
        let mut list = AtomicVec::with_capacity(queue, "list", 4)?;
        let lost = queue.zeros("lost", 1)?;
        failure(queue, push_multiples(queue, 1, 0, &list, &lost));
        assert_eq!(list.values(queue).unwrap_err().kind(), ErrorKind::Panic);
        list.clear(queue)?;
        push_multiples(queue, 1, 1, &list, &queue.zeros("lost", 1)?)?;
        assert_eq!(queue.download(&list.values(queue)?)?, [(0, 0)]);
        Ok(())
    });
}
