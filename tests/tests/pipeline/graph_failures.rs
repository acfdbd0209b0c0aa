use crate::{accumulate, add, add_slowly};
use polykern::Result;
use polykern::argument::each;
use polykern_tests::{assert_mentions, asynchronous, failure, on_every_queue};

#[test]
fn a_panic_is_reported_at_every_replay_and_skips_the_rest() {
    on_every_queue(|queue| {
        // The failing kernel is the only, the first, an inner and the last one.
        for (before, after) in [(0, 0), (0, 2), (2, 2), (2, 0)] {
            let (mut x, mut y, mut steps) =
                (queue.zeros("x", 2)?, queue.zeros("y", 2)?, queue.zeros("steps", 1)?);
            let graph = queue.record(|queue| {
                (0..before).try_for_each(|_| add(queue, 1, 1, &mut steps))?;
                accumulate(queue, 2, &x, &mut y)?;
                (0..after).try_for_each(|_| add(queue, 1, 100, &mut steps))
            })?;
            let mut outputs = (y, steps);
            for unlucky in [false, true, true, false, true, false] {
                queue.upload_into(&mut x, &[1, if unlucky { 13 } else { 2 }])?;
                queue.fill(&mut outputs.0, 0)?;
                queue.fill(&mut outputs.1, 0)?;
                queue.synchronize()?;
                let replayed = graph.replay((&x, &mut outputs));
                if !unlucky {
                    replayed?;
                    assert_eq!(queue.download(&outputs.0)?, [1, 2]);
                    assert_eq!(queue.download(&outputs.1)?, [before + 100 * after]);
                    continue;
                }
                let error = failure(queue, replayed);
                let panic = error.panic().expect("a panic");
                assert_eq!((&*panic.kernel, panic.index), ("accumulate", Some(1)));
                assert_mentions(&queue.download(&outputs.0).unwrap_err(), &["unlucky", "\"y\""]);
                assert_eq!(queue.download(&outputs.1).is_err(), before + after > 0);
                assert_mentions(&graph.replay((&x, &mut outputs)).unwrap_err(), &["poisoned"]);
                queue.clear_poison(&outputs)?;
                assert_eq!(queue.download(&outputs.1)?, [before]);
            }
        }
        Ok(())
    });
}

#[test]
fn a_kernel_without_outputs_fails_each_time() {
    on_every_queue(|queue| {
        let graph = queue.record(|queue| queue.for_each("check", 1, (), |i, ()| assert!(i > 0)))?;
        for _ in 0..3 {
            assert_mentions(&failure(queue, graph.replay(())), &["check", "i > 0"]);
        }
        Ok(())
    });
}

/// Twelve outputs are more than a launch's header can watch.
#[test]
fn poison_that_is_still_on_its_way_reaches_every_output() -> Result<()> {
    for count in [1, 12] {
        let (queue, other) = (asynchronous(), asynchronous());
        let (mut seed, mut x) = (queue.zeros("seed", 1)?, queue.upload("x", &[1])?);
        let mut outputs = (0..count).map(|_| queue.zeros("y", 1)).collect::<Result<Vec<_>>>()?;
        let graph = queue
            .record(|queue| outputs.iter_mut().try_for_each(|y| accumulate(queue, 1, &x, y)))?;
        graph.replay((&x, &mut outputs))?;

        add_slowly(&other, 1, 13, &mut seed)?;
        accumulate(&other, 1, &seed, &mut x)?;
        let replayed = graph.replay((&x, &mut outputs));
        let was_accepted = replayed.is_ok();
        assert_mentions(&failure(&queue, replayed), &["unlucky"]);
        for y in &outputs {
            assert_eq!(queue.download(y).is_err(), was_accepted);
            queue.clear_poison(y)?;
            assert_eq!(queue.download(y)?, [1]);
        }

        queue.upload_into(&mut x, &[2])?;
        graph.replay((&x, &mut outputs))?;
        outputs.iter().try_for_each(|y| queue.download(y).map(|y| assert_eq!(y, [3])))?;
    }
    Ok(())
}

#[test]
fn a_replay_behind_a_failing_one_is_skipped_unless_its_data_is_new() -> Result<()> {
    let queue = asynchronous();
    let (mut x, mut y) = (queue.upload("x", &[13])?, queue.zeros("y", 1)?);
    let graph = queue.record(|queue| {
        add_slowly(queue, 1, 1, &mut y)?;
        accumulate(queue, 1, &x, &mut y)?;
        add(queue, 1, 100, &mut y)
    })?;
    let replayed = graph.replay((&x, &mut y)).and_then(|()| graph.replay((&x, &mut y)));
    assert_mentions(&failure(&queue, replayed), &["unlucky"]);
    queue.clear_poison(&y)?;
    assert_eq!(queue.download(&y)?, [1]);

    let first = graph.replay((&x, &mut y));
    queue.fill(&mut x, 5)?;
    queue.fill(&mut y, 0)?;
    graph.replay((&x, &mut y))?;
    assert_eq!(queue.download(&y)?, [106]);
    assert_mentions(&failure(&queue, first), &["unlucky"]);
    Ok(())
}

#[test]
fn a_failure_elsewhere_leaves_a_graph_alone() -> Result<()> {
    let (queue, other) = (asynchronous(), asynchronous());
    let (mut x, unlucky) = (queue.zeros("x", 1)?, other.upload("unlucky", &[13])?);
    let graph = queue.record(|queue| (0..5).try_for_each(|_| add(queue, 1, 1, &mut x)))?;
    for _ in 0..10 {
        graph.replay(&mut x)?;
        let launched = accumulate(&other, 1, &unlucky, &mut other.zeros("y", 1)?);
        graph.replay(&mut x)?;
        failure(&other, launched);
    }
    assert_eq!(queue.download(&x)?, [100]);
    queue.synchronize()
}

#[test]
fn temporaries_are_skipped_after_a_panic_and_recover() {
    on_every_queue(|queue| {
        let mut x = queue.upload("x", &[13])?;
        let graph = queue.record(|queue| {
            let mut copy = queue.zeros::<u32>("copy", 1)?;
            accumulate(queue, 1, &x, &mut copy)?;
            queue.for_each("check", 1, &copy, |_, copy| assert!(copy[0] == 5))
        })?;
        assert_mentions(&failure(queue, graph.replay(&x)), &["unlucky"]);
        queue.upload_into(&mut x, &[5])?;
        (0..2).try_for_each(|_| graph.replay(&x))
    });
}

/// On a GPU, such a graph checks nothing while its data is known to be good.
#[test]
fn kernels_that_cannot_panic_still_pass_poison_on() -> Result<()> {
    let (queue, other) = (asynchronous(), asynchronous());
    let (mut x, mut y) = (queue.upload("x", &[1u32])?, queue.zeros::<u32>("y", 1)?);
    let graph = queue.record(|queue| {
        (0..4).try_for_each(|_| {
            queue.for_each("add", 1, (each(&x), each(&mut y)), |_, (x, y)| *y = y.wrapping_add(*x))
        })
    })?;
    for spoils_input in [true, false] {
        queue.upload_into(&mut x, &[1])?;
        queue.upload_into(&mut y, &[0])?;
        (0..2).try_for_each(|_| graph.replay((&x, &mut y)))?;
        add_slowly(&other, 1, 1, &mut x)?;
        graph.replay((&x, &mut y))?;
        assert_eq!(queue.download(&y)?, [16]);

        let mut seed = other.zeros("seed", 1)?;
        add_slowly(&other, 1, 13, &mut seed)?;
        accumulate(&other, 1, &seed, if spoils_input { &mut x } else { &mut y })?;
        let replayed = graph.replay((&x, &mut y));
        let is_poisoned = replayed.is_ok() || !spoils_input;
        assert_mentions(&failure(&queue, replayed), &["unlucky"]);
        assert_eq!(queue.download(&y).is_err(), is_poisoned);
        queue.clear_poison(&y)?;
        assert_eq!(queue.download(&y)?, [16]);
    }
    Ok(())
}
