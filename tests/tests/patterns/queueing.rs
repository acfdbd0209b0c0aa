//! Patterns among a queue's other work.

use super::*;
use polykern::pattern::{Scan, Sum};
use polykern::trace::Counter;
use polykern_tests::on_every_queue;

#[test]
fn a_result_makes_no_transfer_until_it_is_read_and_then_one() -> polykern::Result<()> {
    let queue = &asynchronous();
    let mut values = queue.filled("values", 50_000, 2u32)?;
    let mut kept = queue.zeros("kept", 50_000)?;
    let counter = Counter::this_thread();
    let sum = queue.sum(&values)?;
    queue.scan_in_place(Scan::Inclusive, &mut values, Sum)?;
    queue.compact(&mut kept, &values, |x| x % 3 == 0)?;
    queue.sort(&mut kept)?;
    let counts = counter.take();
    assert_eq!((counts.transfers(), counts.waits), (0, 0), "{counts:?}");

    assert_eq!((sum.download(queue)?, sum.download(queue)?), (100_000, 100_000));
    let counts = counter.take();
    assert_eq!((counts.transfers(), counts.to_host.bytes), (1, 4), "{counts:?}");
    Ok(())
}

#[test]
fn small_patterns_make_no_transfer_either() -> polykern::Result<()> {
    let queue = &asynchronous();
    let mut values = queue.filled("values", 9000, 2u32)?;
    let counter = Counter::this_thread();
    let total = queue.scan_in_place(Scan::Inclusive, &mut values, Sum)?;
    assert_eq!(counter.counts().transfers(), 0, "{:?}", counter.counts());
    assert_eq!(total.download(queue)?, 18_000);
    Ok(())
}

#[test]
fn a_graph_replays_them_over_new_data() {
    const LEN: usize = 20_000;
    on_every_queue(|queue| {
        let (mut keys, mut sum) = (queue.zeros::<u32>("keys", LEN)?, queue.zeros("sum", 1)?);
        let graph = queue.record(|queue| {
            queue.copy(&mut sum, queue.sum(&keys)?.buffer())?;
            queue.sort(&mut keys)?;
            queue.scan_in_place(Scan::Inclusive, &mut keys, Sum).map(drop)
        })?;
        for seed in 0..3 {
            let mut host = random(&mut Dice(seed), LEN, |bits| bits as u32 % 100_000);
            queue.upload_into(&mut keys, &host)?;
            graph.replay((&mut keys, &mut sum))?;
            host.sort_unstable();
            (1..LEN).for_each(|at| host[at] += host[at - 1]);
            assert_same(&queue.download(&keys)?, &host);
            assert_eq!(queue.download(&sum)?, host[LEN - 1..]);
        }
        Ok(())
    });
}

/// After `clear`, a replay would push to the slots that it reads.
#[test]
fn a_graph_refuses_a_lists_values_so_far_beside_the_list() {
    on_every_queue(|queue| {
        let mut list = polykern::atomic::AtomicVec::<u32>::with_capacity(queue, "list", 4)?;
        queue.for_each("start", 1, &list, |_, list| _ = list.push(5))?;
        let (so_far, mut out) = (list.values(queue)?, queue.zeros::<u32>("out", 1)?);
        let (view, both) = (polykern::view::SubView::new(&so_far, [1])?, (&so_far, &list));
        let refused = |launches: &mut dyn FnMut(&Queue) -> polykern::Result<()>| {
            let error = queue.record(launches).unwrap_err();
            polykern_tests::assert_mentions(&error, &["a graph cannot record `grow`"]);
        };
        refused(&mut |queue| {
            queue.map_reduce("grow", 1, both, Sum, |_, (old, list)| list.push(old[0]).unwrap())?;
            Ok(())
        });
        refused(&mut |queue| {
            queue.map_scan("grow", Scan::Inclusive, &mut out, both, Sum, |_, (old, _)| old[0])?;
            Ok(())
        });
        refused(&mut |queue| {
            queue.map_compact("grow", &mut out, 1, both, |_, (old, _)| Some(old[0])).map(drop)
        });
        refused(&mut |queue| {
            queue.for_each("grow", 1, (&view, &list), |_, (old, list)| _ = list.push(old[[0]]))
        });
        refused(&mut |queue| {
            queue.for_each("grow", 1, (each(&view), &list), |_, (old, list)| _ = list.push(*old))
        });

        // These can reach nothing that pushes.
        let graph = queue.record(|queue| {
            queue.sum(&so_far)?;
            queue.compact(&mut out, &so_far, |_| true).map(drop)
        })?;
        graph.replay((&mut list, &mut out))?;
        assert_eq!(queue.download(&out)?, [5]);
        Ok(())
    });
}

#[test]
fn a_graph_takes_plain_data_that_was_once_lent_as_atomics() {
    on_every_queue(|queue| {
        let (mut bins, mut out) = (queue.upload("bins", &[0u32, 3])?, queue.zeros("out", 1)?);
        bins.as_atomic();
        let view = polykern::view::SubView::new(&bins, [2])?;
        let graph = queue.record(|queue| {
            queue.compact(&mut out, &bins, |&bin| bin > 0)?;
            queue.for_each("scale", 1, (&bins.slice(1..)?, each(&mut out)), |_, (last, out)| {
                *out *= last[0];
            })?;
            queue.for_each("add", 1, (&view, each(&mut out)), |_, (bins, out)| *out += bins[[1]])
        })?;
        graph.replay((&bins, &mut out))?;
        assert_eq!(queue.download(&out)?, [12]);
        Ok(())
    });
}

#[test]
fn a_small_reduction_and_its_download_take_one_launch() {
    polykern_tests::process::on_simulator(&[("SIMULATOR_FAIL", "cuLaunchKernelEx=2@5")], || {
        let queue = &asynchronous();
        let count = |len| queue.map_reduce("count", len, (), Sum, |_, ()| 1)?.download(queue);
        for len in [1, 257, 1000, 32_768, 65_536] {
            assert_eq!(count(len).unwrap(), len);
        }
        assert!(count(1).is_err());
    });
}

/// The host has room for the newest 1,024 only.
#[test]
fn many_results_may_wait_to_be_read() -> polykern::Result<()> {
    let queue = &asynchronous();
    let result = |number: usize| queue.map_reduce("number", 1, number, Sum, |_, number| number);
    let results = (0..1100).map(result).collect::<polykern::Result<Vec<_>>>()?;
    for (number, result) in results.iter().enumerate() {
        assert_eq!(result.download(queue)?, number);
    }
    Ok(())
}
