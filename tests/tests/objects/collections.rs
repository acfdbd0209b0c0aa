//! `DeviceVec`.

use crate::types::{Table, add, counted};
use polykern::prelude::*;
use polykern_tests::{
    Dice, Ledger, Plain, Valued, assert_mentions, failure, on_every_queue, values, values_of,
};

#[derive(DeviceValue)]
struct Tiny(u8);

#[derive(DeviceValue)]
#[repr(align(512))]
struct Aligned(u64);

#[derive(DeviceValue)]
struct Empty;

impl Valued for Tiny {
    fn value(&self) -> u64 {
        self.0.into()
    }
}

impl Valued for Aligned {
    fn value(&self) -> u64 {
        self.0 + std::hint::black_box(std::ptr::from_ref(self).addr()) as u64 % 512
    }
}

impl Valued for Empty {
    fn value(&self) -> u64 {
        1
    }
}

#[kernel]
fn totals(objects: &DeviceVec<dyn Valued>, #[each] out: &mut [u64; 3]) {
    let by_index = (0..objects.len()).map(|i| objects[i].value()).sum();
    *out = [
        by_index,
        objects.iter().map(Valued::value).sum(),
        objects.iter_by_type().map(Valued::value).sum(),
    ];
}

#[test]
fn random_edits_match_a_model_and_drop_each_object_once() {
    const STEPS: usize = 400;
    on_every_queue(|queue| {
        let (mut dice, ledger) = (Dice(3), Ledger::new(queue, STEPS)?);
        let mut objects = DeviceVec::<dyn Valued>::new(queue, "objects")?;
        // Each object's value, and whether it counts its drop.
        let mut model: Vec<(u64, bool)> = Vec::new();
        let mut drops = vec![0; STEPS];
        for step in 0..STEPS {
            let index = (dice.below(2) == 0 && !model.is_empty()).then(|| dice.below(model.len()));
            macro_rules! put {
                ($object:expr, $value:expr) => {{
                    match index {
                        Some(index) => objects.replace(queue, index, $object)?,
                        None => objects.push(queue, $object)?,
                    }
                    $value
                }};
            }
            let n = step as u64;
            let new = match dice.below(6) {
                0 => put!(Plain(n), (n, false)),
                1 => put!(Tiny(n as u8), (n % 256, false)),
                2 => put!(Aligned(n), (n, false)),
                3 => put!(Empty, (1, false)),
                4 => put!(Table { rows: queue.upload("rows", &[n, 1])? }, (n + 1, false)),
                _ => put!(counted(step, &ledger), (n, true)),
            };
            match index.map(|index| std::mem::replace(&mut model[index], new)) {
                Some((number, true)) => drops[number as usize] += 1,
                Some(_) => {}
                None => model.push(new),
            }
            if step % 37 == 0 || step == STEPS - 1 {
                let expected: Vec<_> = model.iter().map(|&(value, _)| value).collect();
                assert_eq!(values_of(queue, model.len(), &objects)?, expected);
                let mut out = queue.zeros("totals", 1)?;
                totals(queue, 1, &objects, &mut out)?;
                assert_eq!(queue.download(&out)?, [[expected.iter().sum(); 3]]);
                assert_eq!(Ledger::read(queue, &ledger)?.0, drops);
            }
        }
        objects.clear(queue)?;
        model.iter().filter(|object| object.1).for_each(|&(number, _)| drops[number as usize] += 1);
        assert_eq!(Ledger::read(queue, &ledger)?.0, drops);
        Ok(())
    });
}

#[test]
fn a_launch_by_type_reaches_every_index_once() {
    on_every_queue(|queue| {
        for len in [0, 1, 33, 5000] {
            let (mut dice, mut objects) = (Dice(len), DeviceVec::<dyn Valued>::builder());
            let expected: Vec<_> = (0..len)
                .map(|n| match dice.below(3) {
                    0 => (objects.push(Empty), 1).1,
                    1 => (objects.push(Tiny(9)), 9).1,
                    _ => (objects.push(Plain(n)), n + 100).1,
                })
                .collect();
            let mut objects = objects.build(queue, "objects")?;
            let (order, mut out) = (objects.by_type(queue)?, queue.zeros("out", len as usize)?);
            add(queue, &order, 100, &mut objects)?;
            values(queue, &order, &objects, &mut out)?;
            assert_eq!(queue.download(&out)?, expected);
        }
        Ok(())
    });
}

#[test]
fn the_host_reads_and_updates_objects_between_kernels() {
    on_every_queue(|queue| {
        let mut objects: DeviceVec<dyn Valued> = DeviceVec::new(queue, "objects")?;
        objects.append(queue, (0..3).map(Plain).collect())?;
        objects.push(queue, Table { rows: queue.upload("rows", &[1, 2])? })?;
        add(queue, 4, 10, &mut objects)?;
        assert_eq!(
            objects.update(queue, 1, |it: &mut Plain| std::mem::replace(&mut it.0, 50))?,
            11
        );
        add(queue, 4, 1, &mut objects)?;
        assert_eq!(objects.download::<Plain>(queue, 1)?, Plain(51));
        assert_eq!(*objects.download::<Table>(queue, 3)?.rows, [12, 2]);
        assert!(objects.is::<Table>(3) && !objects.is::<Plain>(3) && !objects.is::<Plain>(4));

        assert_mentions(
            &objects.download::<Plain>(queue, 3).unwrap_err(),
            &["object 3 of \"objects\"", "Table"],
        );
        assert_mentions(
            &objects.replace(queue, 4, Empty).unwrap_err(),
            &["no object 4", "length is 4"],
        );
        let on_host = objects.deep_copy::<Host>(queue)?;
        assert!(on_host.iter().map(Valued::value).eq([11, 51, 13, 14]));
        Ok(())
    });
}

#[test]
fn indexing_past_the_end_panics() {
    on_every_queue(|queue| {
        let objects = DeviceVec::<dyn Valued>::new(queue, "objects")?;
        let launched =
            queue.for_each("past", 1, &objects, |i, objects| assert!(objects[i].value() > 0));
        let error = failure(queue, launched);
        assert_mentions(&error, &["the len is 0 but the index is 0", file!()]);
        Ok(())
    });
}

#[test]
fn a_copy_of_a_rearranged_collection_can_be_rearranged_further() {
    on_every_queue(|queue| {
        let mut objects = DeviceVec::<dyn Valued>::new(queue, "objects")?;
        objects.append(queue, (10..14).map(Plain).collect())?;
        objects.replace(queue, 0, Tiny(0))?;
        for index in 0..4 {
            let mut copy = objects.deep_copy::<Device>(queue)?;
            copy.replace(queue, index, Aligned(7))?;
            let mut expected = [0, 11, 12, 13];
            expected[index] = 7;
            assert_eq!(values_of(queue, 4, &copy)?, expected);
        }
        Ok(())
    });
}

#[test]
fn a_graph_replays_a_launch_by_type() {
    on_every_queue(|queue| {
        let mut objects = DeviceVec::<dyn Valued>::new(queue, "objects")?;
        objects.emplace(queue, 3, (), |i, ()| Plain(i as u64))?;
        let order = objects.by_type(queue)?;
        let graph = queue
            .record(|queue| queue.for_each("add", &order, each(&mut objects), |_, it| it.add(5)))?;
        graph.replay((&order, &mut objects))?;
        assert_eq!(values_of(queue, 3, &objects)?, [5, 6, 7]);
        Ok(())
    });
}
