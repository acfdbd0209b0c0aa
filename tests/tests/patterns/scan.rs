use super::*;
use polykern::Result;
use polykern::pattern::{Max, Scan, Sum};
use polykern_tests::{Plain, Valued, assert_mentions, on_every_queue};

/// The prefix before each position, and after the last.
fn prefixes<T: Copy>(reducer: impl Reducer<T>, values: &[T]) -> Vec<T> {
    let mut prefixes = vec![reducer.identity()];
    for (at, &value) in values.iter().enumerate() {
        prefixes.push(reducer.combine(prefixes[at], value));
    }
    prefixes
}

fn check<T>(queue: &Queue, reducer: impl Reducer<T>, host: &[T]) -> Result<()>
where
    T: DeviceValue + Copy + PartialEq + std::fmt::Debug,
{
    let (len, expected) = (host.len(), prefixes(reducer, host));
    let mut values = queue.upload("values", host)?;
    let mut out = queue.upload("out", host)?;
    let total = queue.scan(Scan::Exclusive, &mut out, &values, reducer)?;
    assert_same(&queue.download(&out)?, &expected[..len]);
    assert_eq!(total.download(queue)?, expected[len], "{len} values");
    let total = queue.scan_in_place(Scan::Inclusive, &mut values, reducer)?;
    assert_same(&queue.download(&values)?, &expected[1..]);
    assert_eq!(total.download(queue)?, expected[len], "{len} values");
    Ok(())
}

#[test]
fn operands_stay_in_index_order() {
    on_every_queue(|queue| {
        let dice = &mut Dice(4);
        let lengths = lengths(queue, dice);
        lengths.into_iter().try_for_each(|len| check(queue, Compose, &random(dice, len, affine)))
    });
}

#[test]
fn values_of_any_size_match_a_loop() {
    on_every_queue(|queue| {
        let dice = &mut Dice(5);
        for len in [1, 1024, 2049] {
            check(queue, Sum, &random(dice, 9 * len, |bits| bits as u8))?;
            check(queue, (Sum, Max), &random(dice, len, |bits| (u128::from(bits), bits as u8)))?;
            check(queue, Sum, &random(dice, len, |bits| [bits, 1, bits >> 9, 3, !bits]))?;
            let wide = |bits: u64| std::array::from_fn::<_, 17, _>(|i| bits >> i);
            check(queue, Sum, &random(dice, len, wide))?;
        }
        Ok(())
    });
}

#[test]
fn a_closure_runs_once_for_each_item_and_calls_objects() {
    on_every_queue(|queue| {
        let step: DeviceBox<dyn Valued> = queue.copy_to_device("step", Plain(3))?;
        for len in [0, 5, 8192, 10_001] {
            let mut visits = queue.zeros::<u64>("visits", len)?;
            let mut out = queue.filled("out", len + 2, 9)?;
            let (to, arguments) = (&mut out.slice_mut(1..=len)?, (&step, each(&mut visits)));
            queue.map_scan("steps", Scan::Inclusive, to, arguments, Sum, |_, (step, visits)| {
                *visits += 1;
                step.value()
            })?;
            let steps = (1..=len as u64).map(|i| 3 * i);
            assert_same(&queue.download(&out)?, &[vec![9], steps.collect(), vec![9]].concat());
            assert_same(&queue.download(&visits)?, &vec![1; len]);
        }
        Ok(())
    });
}

#[test]
fn sixteen_threads_scan_at_once() {
    on_every_queue(|queue| {
        std::thread::scope(|scope| {
            for seed in 0..16 {
                scope.spawn(move || {
                    let own = if seed % 2 == 0 { queue.clone() } else { queue.sibling().unwrap() };
                    let len = if is_quick(&own) { 150_000 } else { 17_000 };
                    let maps = random(&mut Dice(seed), len + seed as usize, affine);
                    check(&own, Compose, &maps).unwrap();
                });
            }
        });
        Ok(())
    });
}

#[test]
fn different_lengths_are_refused() {
    on_every_queue(|queue| {
        let (from, mut to) = (queue.zeros::<u8>("from", 4)?, queue.zeros("to", 3)?);
        let error = queue.scan(Scan::Inclusive, &mut to, &from, Sum).unwrap_err();
        assert_mentions(&error, &["4 elements of \"from\"", "3 of \"to\""]);
        Ok(())
    });
}
