//! `Drop` runs once, where the object lives, after its last use.

use crate::types::{Node, Table, add, counted};
use polykern::prelude::*;
use polykern::{ErrorKind, Result};
use polykern_tests::{
    Counted, Gauge, Ledger, Plain, Valued, assert_mentions, asynchronous, dawdle, delay, failure,
    gpu, on_every_queue, values_of,
};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[test]
fn a_thousand_objects_are_each_dropped_once_and_never_by_a_launch() {
    on_every_queue(|queue| {
        let ledger = Ledger::new(queue, 1001)?;
        let make =
            |number| queue.copy_to_device::<dyn Valued, _>("object", counted(number, &ledger));
        let boxes = (0..1000).map(make).collect::<Result<Vec<_>>>()?;
        for (number, object) in boxes.iter().enumerate().step_by(50) {
            assert_eq!(values_of(queue, 1, object)?, [number as u64]);
        }
        let mut moved = std::thread::spawn(move || boxes).join().unwrap();
        assert_eq!(Ledger::read(queue, &ledger)?.0, [0; 1001]);
        moved[7] = make(1000)?;
        assert_eq!(Ledger::read(queue, &ledger)?.0.iter().position(|&drops| drops > 0), Some(7));
        drop(moved);
        assert_eq!(Ledger::read(queue, &ledger)?.0, [1; 1001]);
        Ok(())
    });
}

/// Adds its buffer to a total when it is dropped, then spoils itself.
#[memory_space]
struct Farewell<S: Space = Device> {
    mark: u64,
    rows: Buffer<u64, S>,
    total: DeviceArc<AtomicU64, S>,
}

impl<S: Space> Drop for Farewell<S> {
    fn drop(&mut self) {
        if let (Some(rows), Some(total)) = (self.rows.try_slice(), self.total.try_get()) {
            total.fetch_add(rows.iter().sum(), Relaxed);
        }
        // SAFETY: the pointer is from a reference. A plain store could be removed.
        unsafe { (&raw mut self.mark).write_volatile(0) };
    }
}

#[kernel]
fn read_slowly(object: &Farewell, #[each] out: &mut u64) {
    let later = dawdle(1) as usize;
    *out = std::slice::from_ref(&object.mark)[later] + object.rows[later];
}

#[test]
fn drop_follows_the_last_use_on_any_queue_and_can_read_its_buffers() -> Result<()> {
    let (home, other) = (asynchronous(), asynchronous());
    let total = DeviceArc::<AtomicU64>::new(&home, "total", AtomicU64::new(0))?;
    let farewell =
        Farewell { mark: 100, rows: home.upload("rows", &[3, 4])?, total: total.clone() };
    let object = DeviceBox::<Farewell>::new(&home, "object", farewell)?;
    let mut out = other.zeros("out", 1)?;
    read_slowly(&other, 1, &object, &mut out)?;
    drop((object, other));
    let _reusers: Vec<_> = (0..8).map(|_| home.upload("reuser", &[0u64; 2])).collect();
    assert_eq!(total.download::<AtomicU64>(&home)?.into_inner(), 7);
    assert_eq!(home.download(&out)?, [103]);
    Ok(())
}

#[test]
fn a_value_that_never_leaves_the_host_is_dropped_there_and_its_children_where_they_are() {
    on_every_queue(|queue| {
        let ledger = Ledger::new(queue, 3)?;
        let mut node = Node::new(0, &ledger);
        node.only = Some(queue.copy_to_device("child", counted(1, &ledger))?);
        let mut builder = DeviceVec::<dyn Valued>::builder();
        builder.push(node);
        builder.push(counted(2, &ledger));
        drop(builder);
        assert_eq!(Ledger::read(queue, &ledger)?.0, [0, 1, 0]);
        Ok(())
    });
}

#[test]
fn objects_in_host_memory_are_dropped_at_once() -> Result<()> {
    let queue = asynchronous();
    let ledger = Ledger::new(&queue, 1)?;
    let object: DeviceBox<Counted> = queue.copy_to_device("object", counted(0, &ledger))?;
    let (on_host, host_ledger) = (object, ledger).deep_copy::<Host>(&queue)?;
    drop(on_host);
    assert_eq!(host_ledger.drops(0), 1);
    Ok(())
}

#[kernel]
fn spoil(#[each] object: &mut dyn Valued) {
    object.add(1);
    panic!("half-way");
}

#[test]
fn objects_that_a_failed_kernel_could_change_get_no_drop_and_others_do() {
    on_every_queue(|queue| {
        let ledger = Ledger::new(queue, 5)?;
        let mut node = Node::new(0, &ledger);
        node.only = Some(queue.copy_to_device("only", counted(1, &ledger))?);
        node.shared[0] = Some(DeviceArc::new(queue, "shared", counted(2, &ledger))?);
        let mut changed: DeviceBox<dyn Valued> = queue.copy_to_device("changed", node)?;
        let read: DeviceBox<dyn Valued> = queue.copy_to_device("read", counted(3, &ledger))?;
        failure(queue, queue.for_each("read", 1, &read, |_, it| assert!(it.value() == 0)));
        queue.clear_poison(&ledger)?;
        failure(queue, spoil(queue, 1, &mut changed));
        assert_mentions(
            &queue.clear_poison(&changed).unwrap_err(),
            &["\"changed\" may be half changed"],
        );
        drop((changed, read));
        assert_eq!(Ledger::read(queue, &ledger)?.0, [0, 0, 1, 1, 0]);
        Ok(())
    });
}

#[test]
fn dropping_everything_while_a_failure_is_queued_neither_hangs_nor_drops() -> Result<()> {
    let queue = asynchronous();
    let ledger = Ledger::new(&queue, 1)?;
    let mut object: DeviceBox<dyn Valued> = queue.copy_to_device("object", counted(0, &ledger))?;
    delay(&queue, 1, 1)?;
    spoil(&queue, 1, &mut object)?;
    drop(object);
    assert_mentions(&queue.synchronize().unwrap_err(), &["half-way"]);
    assert_eq!(Ledger::read(&queue, &ledger)?.0, [0]);
    Ok(())
}

#[test]
fn a_panic_in_drop_is_returned_and_the_other_objects_are_dropped() {
    on_every_queue(|queue| {
        let ledger = Ledger::new(queue, 2)?;
        let objects: polykern::DeviceVecBuilder<dyn Valued> =
            [0, 9, 1].map(|n| counted(n, &ledger)).into_iter().collect();
        drop(objects.build(queue, "objects")?);
        assert_mentions(&queue.synchronize().unwrap_err(), &["polykern::drop", "the index is 9"]);
        assert_eq!(Ledger::read(queue, &ledger)?.0, [1, 1]);
        Ok(())
    });
}

#[test]
fn an_object_cannot_adopt_a_poisoned_buffer() {
    on_every_queue(|queue| {
        let mut rows = queue.zeros::<u64>("rows", 1)?;
        delay(queue, 1, 1)?;
        let used =
            queue.for_each("fail", 1, each(&mut rows), |_, _| panic!("no rows")).and_then(|()| {
                let table: DeviceBox<dyn Valued> = queue.copy_to_device("table", Table { rows })?;
                values_of(queue, 1, &table)
            });
        assert_mentions(&used.unwrap_err(), &["no rows"]);
        Ok(())
    });
}

#[test]
fn an_object_cannot_adopt_memory_of_another_device() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let cpu = Queue::serial()?;
    let table = Table { rows: cpu.upload("rows", &[1, 2])? };
    let moved = table.deep_copy::<Device>(&gpu)?;
    let error = gpu.copy_to_device::<dyn Valued, _>("table", table).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::WrongDevice);
    assert_mentions(&error, &["\"table\"", "\"rows\"", "deep_copy"]);

    let object: DeviceBox<dyn Valued> = gpu.copy_to_device("table", moved)?;
    assert_eq!(values_of(&cpu, 1, &object).unwrap_err().kind(), ErrorKind::WrongDevice);
    assert_eq!(values_of(&cpu, 1, &object.deep_copy::<Device>(&cpu)?)?, [3]);
    Ok(())
}

#[test]
fn an_object_cannot_adopt_a_buffer_whose_atomics_are_poisoned() {
    on_every_queue(|queue| {
        let mut rows = queue.zeros::<u64>("rows", 1)?;
        delay(queue, 1, 1)?;
        let _ = queue.for_each("fail", 1, &rows.as_atomic(), |_, _| panic!("no rows"));
        let table = queue.copy_to_device::<dyn Valued, _>("table", Table { rows });
        let used = table.and_then(|table| values_of(queue, 1, &table));
        assert_mentions(&used.unwrap_err(), &["no rows"]);
        Ok(())
    });
}

#[test]
fn a_failed_reader_does_not_cost_objects_with_atomics_their_drop() -> Result<()> {
    let queue = asynchronous();
    let ledger = Ledger::new(&queue, 1)?;
    let mut objects = DeviceVec::<dyn Valued>::new(&queue, "objects")?;
    objects.push(&queue, counted(0, &ledger))?;
    objects.push(&queue, Gauge(AtomicU64::new(0)))?;
    delay(&queue, 1, 1)?;
    add(&queue, 2, 5, &mut objects)?;
    failure(&queue, queue.for_each("read", 1, &objects, |_, _| panic!("only reading")));
    queue.clear_poison(&objects)?;
    assert_eq!(values_of(&queue, 2, &objects)?, [0, 5]);
    drop(objects);
    assert_eq!(Ledger::read(&queue, &ledger)?.0, [1]);
    Ok(())
}

/// An owner without `Drop`.
#[memory_space]
struct Link<S: Space = Device>(DeviceBox<dyn Valued, S>);

impl<S: Readable> Valued for Link<S> {
    fn value(&self) -> u64 {
        self.0.value()
    }
}

#[test]
fn the_children_of_a_replaced_object_are_dropped_whatever_befalls_the_collection() -> Result<()> {
    let (home, slow, failing) = (asynchronous(), asynchronous(), asynchronous());
    let ledger = Ledger::new(&home, 1)?;
    let mut objects = DeviceVec::<dyn Valued>::new(&home, "objects")?;
    objects.push(&home, Link(home.copy_to_device("child", counted(0, &ledger))?))?;
    delay(&home, 1, 1)?;
    add(&home, 1, 1, &mut objects)?;
    // The child's deleter waits for this, and the collection's next kernel does not.
    slow.for_each("hold", 1, &ledger, |_, ledger| assert!(dawdle(ledger.drops(0)) == 0))?;
    objects.replace(&home, 0, Plain(0))?;
    failure(&failing, spoil(&failing, 1, &mut objects));
    assert_eq!(Ledger::read(&home, &ledger)?.0, [1]);
    home.synchronize()
}
