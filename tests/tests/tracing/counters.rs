//! What operations cost, in copies, launches and waits, on every back end.

use polykern::prelude::*;
use polykern::trace::{Counter, Counts, Traffic};
use polykern_tests::{Counted, Ledger, Valued, asynchronous, delay, on_every_queue};

#[kernel]
fn repeat(rounds: u32, step: f64, limits: [f64; 2], #[each] x: &mut f64) {
    for _ in 0..rounds {
        *x = (*x + step).clamp(limits[0], limits[1]);
    }
}

fn traffic(count: u64, bytes: u64) -> Traffic {
    Traffic { count, bytes }
}

#[test]
fn a_launch_with_scalars_and_loop_bounds_makes_no_transfer() {
    on_every_queue(|queue| {
        let mut x = queue.zeros::<f64>("x", 100)?;
        let counter = Counter::this_thread();
        repeat(queue, 100, 7, 0.5, [0.0, 9.0], &mut x)?;
        let mut expected = Counts::default();
        expected.launches = 1;
        assert_eq!(counter.counts(), expected);
        assert_eq!(queue.download(&x)?, [3.5; 100]);
        Ok(())
    });
}

#[test]
fn allocating_and_dropping_make_no_host_wait() {
    on_every_queue(|queue| {
        let ledger = Ledger::new(queue, 8)?;
        // Anything that waited for the queue would now find it busy.
        delay(queue, 1, 1)?;
        let counter = Counter::this_thread();
        for number in 0..8 {
            drop(queue.zeros::<u8>("buffer", 1 << (3 * number))?);
            let object = Counted { number, ledger: ledger.clone() };
            let object: DeviceBox<dyn Valued> = queue.copy_to_device("box", object)?;
            drop(object);
        }
        let counts = counter.take();
        assert_eq!((counts.waits, counts.to_host.count), (0, 0));
        assert_eq!(counts.allocations.count, 16);
        assert_eq!(counts.releases, counts.allocations);
        assert_eq!(Ledger::read(queue, &ledger)?.0, [1; 8]);
        assert!(counter.counts().waits > 0);
        Ok(())
    });
}

#[test]
fn a_copy_counts_once_in_its_direction_whatever_its_size() {
    on_every_queue(|queue| {
        for bytes in [1, 5000, 9 << 20] {
            let counter = Counter::this_thread();
            let a = queue.upload("a", &vec![1_u8; bytes])?;
            let mut b = queue.zeros::<u8>("b", bytes)?;
            queue.copy(&mut b, &a)?;
            assert_eq!(counter.counts().waits, 0);
            queue.download(&b)?;
            let mut expected = Counts::default();
            let one = traffic(1, bytes as u64);
            (expected.to_device, expected.on_device, expected.to_host) = (one, one, one);
            (expected.allocations, expected.waits) = (traffic(2, 2 * one.bytes), 1);
            assert_eq!(counter.counts(), expected);
        }
        Ok(())
    });
}

#[test]
fn pinned_memory_is_the_hosts_and_empty_copies_are_none() {
    on_every_queue(|queue| {
        let counter = Counter::this_thread();
        let pinned = queue.upload_in::<u32, Pinned>("pinned", &[1, 2])?;
        let mut device = queue.zeros::<u32>("device", 2)?;
        queue.copy(&mut device, &pinned)?;
        queue.upload::<u32>("empty", &[])?;
        let counts = counter.counts();
        assert_eq!((counts.on_host, counts.to_device), (traffic(1, 8), traffic(1, 8)));
        assert_eq!((counts.transfers(), counts.waits), (1, 0));
        Ok(())
    });
}

#[test]
fn a_wait_counts_even_if_the_work_has_ended() {
    on_every_queue(|queue| {
        let counter = Counter::this_thread();
        queue.synchronize()?;
        queue.synchronize()?;
        assert_eq!(counter.take().waits, 2);
        assert_eq!(counter.counts(), Counts::default());
        Ok(())
    });
}

#[test]
fn counters_see_only_their_own_thread_or_queue() {
    let (queue, other) = (asynchronous(), asynchronous());
    let (here, on_queue) = (Counter::this_thread(), Counter::on(&queue));
    let by_label = Counter::matching(|event| event.label == "counted by label");
    std::thread::scope(|scope| {
        scope.spawn(|| queue.clone().upload("counted by label", &[0_u8; 1]).unwrap());
        scope.spawn(|| other.upload("counted by label", &[0_u8; 10]).unwrap());
        other.upload("here", &[0_u8; 100]).unwrap();
    });
    assert_eq!(on_queue.counts().to_device, traffic(1, 1));
    assert_eq!(by_label.counts().to_device, traffic(2, 11));
    assert_eq!(here.counts().to_device, traffic(1, 100));
}

#[test]
fn a_reduction_makes_no_transfer_until_it_is_read_and_then_one() {
    on_every_queue(|queue| {
        let x = queue.filled("x", 100_000, 2_u64)?;
        let counter = Counter::this_thread();
        let sum = queue.reduce(&x, polykern::pattern::Sum)?;
        let counts = counter.take();
        assert_eq!((counts.transfers(), counts.waits), (0, 0));
        assert!(counts.launches > 0);
        assert_eq!((sum.download(queue)?, sum.download(queue)?), (200_000, 200_000));
        let counts = counter.take();
        assert_eq!((counts.transfers(), counts.to_host, counts.waits), (1, traffic(1, 8), 1));
        Ok(())
    });
}

#[test]
fn recording_costs_nothing_and_a_replay_is_one_launch() {
    on_every_queue(|queue| {
        let (mut x, mut y) = (queue.zeros::<f64>("x", 9)?, queue.zeros::<f64>("y", 9)?);
        let counter = Counter::this_thread();
        let graph = queue.record(|queue| {
            repeat(queue, 9, 1, 1.0, [0.0, 9.0], &mut x)?;
            queue.copy(&mut y, &x)
        })?;
        assert_eq!(counter.counts(), Counts::default());
        graph.replay((&mut x, &mut y))?;
        assert_eq!((counter.counts().launches, counter.counts().waits), (1, 0));
        Ok(())
    });
}
