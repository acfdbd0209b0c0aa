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
