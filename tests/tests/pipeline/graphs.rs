use crate::{accumulate, add, add_slowly};
use polykern::pattern::{Max, Scan, Sum};
use polykern::prelude::*;
use polykern::{ErrorKind, Result};
use polykern_tests::{
    Counted, Dice, Ledger, Plain, Valued, assert_mentions, on_every_queue, values,
};

#[test]
fn recording_runs_nothing_and_each_replay_runs_everything_in_order() {
    on_every_queue(|queue| {
        let (mut x, mut y) = (queue.upload("x", &[1, 2, 3])?, queue.zeros("y", 3)?);
        let graph = queue.record(|queue| {
            add(queue, 3, 100, &mut x)?;
            accumulate(queue, 3, &x, &mut y)?;
            queue.for_each("double", 3, each(&mut y), |_, y| *y *= 2)
        })?;
        assert_eq!((graph.len(), queue.download(&x)?), (3, vec![1, 2, 3]));
        graph.replay((&mut x, &mut y))?;
        graph.replay((&mut y, &mut x))?;
        assert_eq!(queue.download(&y)?, [806, 812, 818]);
        // New data gets new status words.
        queue.upload_into(&mut x, &[5, 6, 7])?;
        queue.fill(&mut y, 1)?;
        graph.replay((&mut x, &mut y))?;
        assert_eq!(queue.download(&y)?, [212, 214, 216]);
        queue.record(|_| Ok(()))?.replay(())
    });
}

#[test]
fn fills_and_copies_are_recorded() {
    on_every_queue(|queue| {
        let bytes: Vec<u8> = (0..5000).map(|i| (i % 251) as u8).collect();
        let from = queue.upload("from", &bytes)?;
        // Ranges that are copied by 16 bytes, by 4 and by 1.
        for range in [0..4992, 4..4000, 3..4998, 7..7] {
            let mut to = queue.zeros_in::<u8, Pinned>("to", 5000)?;
            let graph = queue.record(|queue| {
                queue.fill(&mut to, 255)?;
                queue.copy(&mut to.slice_mut(range.clone())?, &from.slice(range.clone())?)
            })?;
            graph.replay((&from, &mut to))?;
            let mut expected = vec![255; 5000];
            expected[range.clone()].copy_from_slice(&bytes[range]);
            assert!(queue.download(&to)? == expected);
        }
        Ok(())
    });
}

#[test]
fn a_replay_is_ordered_with_other_queues() {
    on_every_queue(|queue| {
        let other = Queue::with_kind(queue.backend(), QueueKind::Asynchronous)?;
        let (mut x, mut y) = (queue.zeros("x", 2)?, queue.zeros("y", 2)?);
        let graph = queue.record(|queue| {
            add_slowly(queue, 2, 1, &mut y)?;
            accumulate(queue, 2, &x, &mut y)
        })?;
        add_slowly(&other, 2, 20, &mut x)?;
        graph.replay((&x, &mut y))?;
        other.fill(&mut x, 1000)?;
        assert_eq!(other.download(&y)?, [21, 21]);
        Ok(())
    });
}

#[test]
fn a_graph_keeps_its_data_alive_until_its_last_replay_has_ended() {
    on_every_queue(|queue| {
        let ledger = Ledger::new(queue, 8)?;
        let object: DeviceBox<dyn Valued> =
            queue.copy_to_device("object", Counted { number: 7, ledger: ledger.clone() })?;
        let (x, mut y, mut out) =
            (queue.upload("x", &[5])?, queue.zeros("y", 1)?, queue.zeros("out", 1)?);
        let record = |y: &mut Buffer<u32>, out: &mut Buffer<u64>| {
            queue.record(|queue| {
                add_slowly(queue, 1, 0, y)?;
                accumulate(queue, 1, &x, y)?;
                values(queue, 1, &object, out)
            })
        };
        let graphs = [record(&mut y, &mut out)?, record(&mut y, &mut out)?];
        drop((x, object));
        let _reuse = queue.upload("reuse", &[99u32])?;
        assert_eq!(Ledger::read(queue, &ledger)?.0[7], 0);
        for graph in graphs {
            graph.replay((&mut y, &mut out))?;
        }
        assert_eq!((queue.download(&y)?, queue.download(&out)?), (vec![10], vec![7]));
        assert_eq!(Ledger::read(queue, &ledger)?.0[7], 1);
        Ok(())
    });
}

#[test]
fn a_graph_outlives_its_queue_and_moves_between_threads() {
    on_every_queue(|queue| {
        let mut x = queue.zeros("x", 1)?;
        let graph = queue.sibling()?.record(|queue| add(queue, 1, 1, &mut x))?;
        std::thread::scope(|scope| scope.spawn(|| graph.replay(&mut x)).join().unwrap())?;
        assert_eq!(queue.download(&x)?, [1]);
        Ok(())
    });
}

#[test]
fn large_arguments_are_replayed() {
    on_every_queue(|queue| {
        let table: [u32; 3000] = std::array::from_fn(|i| i as u32);
        let mut x = queue.zeros::<u32>("x", 3)?;
        let graph = queue.record(|queue| {
            queue.for_each("look up", 3, (&table, each(&mut x)), |i, (table, x)| {
                *x += table[2999 - i];
            })
        })?;
        (0..2).try_for_each(|_| graph.replay(&mut x))?;
        assert_eq!(queue.download(&x)?, [5998, 5996, 5994]);
        Ok(())
    });
}

#[test]
fn a_replay_needs_the_borrows_that_its_launches_did() {
    on_every_queue(|queue| {
        let (x, mut y) = (queue.upload("x", &[1])?, queue.zeros_in::<u32, Pinned>("y", 1)?);
        let graph = queue.record(|queue| accumulate(queue, 1, &x, &mut y))?;
        assert_mentions(&graph.replay(&mut y).unwrap_err(), &["uses \"x\"", "`&`"]);
        assert_mentions(&graph.replay(&x).unwrap_err(), &["writes \"y\"", "`&mut`"]);
        assert_mentions(&graph.replay((&x, &y)).unwrap_err(), &["writes \"y\""]);
        let mut other = queue.zeros::<u32>("other", 1)?;
        assert_mentions(&graph.replay((&x, &mut other)).unwrap_err(), &["not use this \"other\""]);
        assert_eq!(queue.download(&y)?, [0]);

        let graph = queue.record(|queue| {
            queue.for_each("count", 5, &other.as_atomic(), |_, count| {
                count[0].fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            })
        })?;
        assert_mentions(&graph.replay(&other).unwrap_err(), &["writes \"other\""]);
        graph.replay(&mut other)?;
        assert_eq!(queue.download(&other)?, [5]);
        Ok(())
    });
}

#[test]
fn what_a_graph_holds_cannot_move_change_shape_or_be_written_once_shared() {
    on_every_queue(|queue| {
        let (mut x, mut out) = (queue.zeros("x", 1)?, queue.zeros("out", 1)?);
        let mut objects = DeviceVec::<dyn Valued>::builder();
        objects.push(Plain(4));
        let mut objects = objects.build(queue, "objects")?;
        let graph = queue.record(|queue| {
            add(queue, 1, 1, &mut x)?;
            values(queue, 1, &objects, &mut out)
        })?;
        assert_mentions(&objects.replace(queue, 0, Plain(5)).unwrap_err(), &["objects", "graph"]);
        let moved = queue.copy_to_device::<Buffer<u32>, _>("owner", x);
        assert_mentions(&moved.unwrap_err(), &["\"x\"", "graph"]);
        graph.replay((&objects, &mut out))?;
        assert_eq!(queue.download(&out)?, [4]);
        drop(graph);
        objects.replace(queue, 0, Plain(5))?;

        let mut one: DeviceBox<Plain> = queue.copy_to_device("one", Plain(1))?;
        let graph = queue.record(|q| q.for_each("set", 1, each(&mut one), |_, it| it.0 = 2))?;
        let mut shared = DeviceArc::from(one);
        assert_mentions(&graph.replay(&mut shared).unwrap_err(), &["writes \"one\""]);
        Ok(())
    });
}

#[test]
fn other_work_is_refused_and_loses_nothing() {
    on_every_queue(|queue| {
        let mut x = queue.upload("x", &[1, 2])?;
        let mut host = queue.upload_in::<u32, Host>("host", &[3, 4])?;
        let mut objects = DeviceVec::<dyn Valued>::builder();
        objects.push(Plain(4));
        let mut objects = objects.build(queue, "objects")?;
        let mut escaped = None;
        let graph = queue.record(|queue| {
            escaped = Some(queue.clone());
            let refusals: [Result<()>; 10] = [
                queue.upload("new", &[1u32]).map(drop),
                queue.zeros_in::<u32, Host>("new", 1).map(drop),
                DeviceBox::<Plain>::new(queue, "new", Plain(1)).map(drop),
                queue.upload_into(&mut x, &[5, 6]),
                queue.download(&x).map(drop),
                queue.download_async(&x).wait().map(drop),
                queue.copy(&mut x, &host),
                queue.fill(&mut host, 0),
                objects.replace(queue, 0, Plain(5)),
                queue.record(|_| Ok(())).map(drop),
            ];
            for refusal in refusals {
                assert_mentions(&refusal.unwrap_err(), &["a graph cannot record"]);
            }
            Ok(())
        })?;
        assert!(graph.is_empty());
        let late = add(&escaped.unwrap(), 2, 1, &mut x).unwrap_err();
        assert_eq!(late.kind(), ErrorKind::InvalidArgument);
        assert_eq!((queue.download(&x)?, &*host), (vec![1, 2], &[3, 4][..]));
        assert_eq!(objects.download::<Plain>(queue, 0)?, Plain(4));
        Ok(())
    });
}

#[test]
fn patterns_and_teams_are_recorded_with_their_temporaries() {
    on_every_queue(|queue| {
        const LEN: usize = 20_000;
        let (mut keys, mut total) = (queue.zeros::<u32>("keys", LEN)?, queue.zeros("total", 1)?);
        let (mut sums, mut peak) =
            (queue.zeros::<u32>("sums", LEN)?, queue.zeros::<u32>("peak", 1)?);
        let graph = queue.record(|queue| {
            queue.sort(&mut keys)?;
            let mut shifted = queue.zeros::<u32>("shifted", LEN)?;
            queue.for_each("shift", LEN, (each(&keys), each(&mut shifted)), |_, (key, out)| {
                *out += key + 1;
            })?;
            queue.scan(Scan::Inclusive, &mut sums, &shifted, Sum)?;
            queue.copy(&mut total, queue.sum(&shifted)?.buffer())?;
            let arguments = (&shifted, each(&mut peak));
            queue.for_each_team("peak", League::new(1), arguments, |team, _, (all, mut out)| {
                let peak = team.reduce(0..all.len(), Max, |k| all[k]);
                team.single(&mut out, |out| *out = peak);
            })
        })?;
        let mut dice = Dice(1);
        for _ in 0..2 {
            let mut values = Vec::from_iter((0..LEN).map(|_| dice.below(1000) as u32));
            queue.upload_into(&mut keys, &values)?;
            graph.replay((&mut keys, &mut total, &mut sums, &mut peak))?;
            values.sort();
            let mut sum = 0;
            let expected = Vec::from_iter(values.iter().map(|key| {
                sum += key + 1;
                sum
            }));
            assert!(queue.download(&keys)? == values && queue.download(&sums)? == expected);
            assert_eq!(queue.download(&total)?, [sum]);
            assert_eq!(queue.download(&peak)?, [values[LEN - 1] + 1]);
        }
        Ok(())
    });
}

#[test]
fn a_temporary_cannot_leave_its_recording() {
    on_every_queue(|queue| {
        let mut escaped = None;
        let recorded = queue.record(|recording| {
            let ones = escaped.insert(recording.filled("ones", 2, 1u32)?);
            assert_mentions(&queue.download(ones).unwrap_err(), &["\"ones\" was made while"]);
            Ok(())
        });
        assert_mentions(&recorded.unwrap_err(), &["\"ones\" was made while", "`copy`"]);
        let escaped = escaped.unwrap();
        assert!(queue.clear_poison(&escaped).is_err() && queue.download(&escaped).is_err());
        Ok(())
    });
}

#[test]
fn registered_memory_is_replayed_only_while_it_is_lent_whole() {
    on_every_queue(|queue| {
        let mut values = [1u32, 2];
        let graph = queue.with_registered_mut("values", &mut values, |mut all| {
            let graph = queue.record(|queue| add(queue, 2, 10, &mut all))?;
            assert_mentions(&graph.replay(&mut all.slice_mut(1..)?).unwrap_err(), &["\"values\""]);
            graph.replay(&mut all).map(|()| graph)
        })?;
        assert_mentions(&graph.replay(()).unwrap_err(), &["no longer registered"]);
        assert_eq!(values, [11, 12]);
        Ok(())
    });
}

#[test]
fn the_host_uses_shared_memory_between_replays() {
    on_every_queue(|queue| {
        let mut x = queue.zeros_in::<u32, Managed>("x", 1)?;
        let graph = queue.record(|queue| add_slowly(queue, 1, 1, &mut x))?;
        graph.replay(&mut x)?;
        queue.on_host_mut(&mut x)?[0] *= 10;
        graph.replay(&mut x)?;
        let guard = queue.on_host(&x)?;
        assert_mentions(&graph.replay(&x).unwrap_err(), &["writes \"x\""]);
        assert_eq!(guard[..], [11]);
        Ok(())
    });
}

#[test]
fn a_lists_values_so_far_cannot_be_recorded() {
    on_every_queue(|queue| {
        let list = polykern::atomic::AtomicVec::<u32>::with_capacity(queue, "list", 4)?;
        let so_far = list.values(queue)?;
        let recorded = queue.record(|queue| {
            queue.for_each("grow", 1, (&so_far, &list), |_, (so_far, list)| {
                list.push(so_far.iter().sum());
            })
        });
        assert_mentions(&recorded.map(drop).unwrap_err(), &["a graph cannot record", "grow"]);
        Ok(())
    });
}

#[test]
fn replays_that_share_dropped_data_do_not_mix() {
    on_every_queue(|queue| {
        let mut x = queue.zeros::<u32>("x", 1)?;
        let mut record = |queue: &Queue| {
            queue.record(|queue| {
                queue.fill(&mut x, 0)?;
                add_slowly(queue, 1, 1, &mut x)?;
                (0..20).try_for_each(|_| add(queue, 1, 1, &mut x))?;
                queue.for_each("check", 1, &x, |_, x| assert!(x[0] == 21))
            })
        };
        let other = queue.sibling()?;
        let graphs = [record(queue)?, record(&other)?];
        drop(x);
        std::thread::scope(|scope| {
            for graph in &graphs {
                scope.spawn(|| (0..3).try_for_each(|_| graph.replay(())).unwrap());
            }
        });
        other.synchronize()
    });
}

#[test]
fn a_shared_object_needs_no_borrow_once_another_object_holds_it() {
    on_every_queue(|queue| {
        let shared = DeviceArc::<u32>::new(queue, "shared", 7u32)?;
        let _parent = DeviceBox::<DeviceArc<u32>>::new(queue, "parent", shared.clone())?;
        let mut x = queue.zeros::<u32>("x", 1)?;
        let graph = queue.record(|queue| {
            queue.for_each("add", 1, (&shared, each(&mut x)), |_, (shared, x)| *x += shared)
        })?;
        drop(shared);
        graph.replay(&mut x)?;
        assert_eq!(queue.download(&x)?, [7]);
        Ok(())
    });
}

#[test]
fn work_on_host_memory_is_refused_and_does_not_run() {
    on_every_queue(|queue| {
        let mut host = queue.upload_in::<u32, Host>("host", &[1, 2])?;
        let other = queue.upload_in::<u32, Host>("other", &[3, 4])?;
        let mut object = DeviceBox::<Plain, Host>::new(queue, "object", Plain(5))?;
        queue.record(|queue| {
            let refusals = [
                queue.upload_into(&mut host, &[6, 7]),
                queue.deep_copy_into::<_, Host>(&mut host, &other),
                queue.download(&host).map(drop),
                object.update(queue, |it: &mut Plain| it.0 = 8),
            ];
            for refusal in refusals {
                assert_mentions(&refusal.unwrap_err(), &["a graph cannot record"]);
            }
            Ok(())
        })?;
        assert_eq!((&*host, object.0), (&[1, 2][..], 5));
        Ok(())
    });
}
