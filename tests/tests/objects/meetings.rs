//! Objects where they meet other devices, other threads and errors.

use crate::types::counted;
use polykern::alloc::{Allocator, Block, Direct, Limit, Request};
use polykern::atomic::AtomicVec;
use polykern::prelude::*;
use polykern::{DeviceVecBuilder, ErrorKind, Result, UninitBox};
use polykern_tests::{Counted, Ledger, Valued, assert_mentions, gpu, on_every_queue, values_of};
use std::panic::{AssertUnwindSafe, catch_unwind};

#[kernel]
fn push(value: u32, list: &AtomicVec<u32>) {
    list.push(value);
}

#[test]
fn an_object_written_through_another_devices_queue_is_dropped_on_its_own() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let cpu = Queue::serial()?;
    for (own, other) in [(&gpu, &cpu), (&cpu, &gpu)] {
        let ledger = Ledger::new(own, 1)?;
        let object: DeviceBox<dyn Valued> =
            UninitBox::new(own, "object")?.write(other, counted(0, &ledger))?;
        assert_eq!(values_of(own, 1, &object)?, [0]);
        drop(object);
        assert_eq!(Ledger::read(own, &ledger)?.0, [1]);
    }
    Ok(())
}

#[test]
fn a_collection_keeps_its_objects_when_the_drop_of_a_replaced_one_panics() {
    on_every_queue(|queue| {
        let ledger = Ledger::new(queue, 3)?;
        let objects: DeviceVecBuilder<dyn Valued> =
            [9, 1].map(|n| counted(n, &ledger)).into_iter().collect();
        let mut objects = objects.build(queue, "objects")?;
        objects.replace(queue, 0, counted(2, &ledger))?;
        assert_mentions(&queue.synchronize().unwrap_err(), &["polykern::drop"]);
        assert_eq!(values_of(queue, 2, &objects)?, [2, 1]);
        Ok(())
    });
}

#[test]
fn a_panic_in_drop_on_the_host_does_not_stop_the_other_objects() -> Result<()> {
    let queue = Queue::serial()?;
    let ledger = Ledger::new(&queue, 2)?.deep_copy::<Host>(&queue)?;
    let objects: DeviceVecBuilder<dyn Valued, Host> =
        [0, 9, 8, 1].map(|number| Counted { number, ledger: ledger.clone() }).into_iter().collect();
    let objects = objects.build(&queue, "objects")?;
    assert!(catch_unwind(AssertUnwindSafe(|| drop(objects))).is_err());
    assert_eq!([ledger.drops(0), ledger.drops(1)], [1, 1]);
    Ok(())
}

#[test]
fn a_list_that_grows_while_its_object_is_copied_counts_only_the_values_that_came() {
    /// Stands for another thread, which pushes between any two steps of the copy.
    struct Pushing(Queue, DeviceArc<AtomicVec<u32>>);
    impl Allocator for Pushing {
        fn allocate(&self, request: &Request<'_>) -> Result<Block> {
            push(&self.0, 1, 0xA11CE, &self.1)?;
            Direct.allocate(request)
        }
    }
    on_every_queue(|queue| {
        let list = AtomicVec::with_capacity(queue, "list", 8)?;
        let list: DeviceArc<AtomicVec<u32>> = DeviceArc::new(queue, "object", list)?;
        let copier = queue.with_allocator(Pushing(queue.sibling()?, list.clone()));
        assert_eq!(list.download(&copier)?.as_slice(), Some(&[0xA11CE][..]));
        Ok(())
    });
}

#[test]
fn a_list_keeps_its_values_when_a_copy_into_it_fails() {
    on_every_queue(|queue| {
        let mut to = AtomicVec::with_capacity(queue, "to", 4)?;
        let from = AtomicVec::with_capacity(queue, "from", 1 << 16)?;
        push(queue, 1, 1, &to)?;
        push(queue, 3, 2, &from)?;
        let limited = queue.with_allocator(Limit::new(Direct, 1 << 12));
        let error = limited.deep_copy_into::<_, Device>(&mut to, &from).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
        assert_eq!(queue.download(&to.values(queue)?)?, [1]);
        Ok(())
    });
}

#[test]
fn types_that_differ_only_in_an_inner_space_cannot_share_a_builder() -> Result<()> {
    #[device_polymorphic]
    trait Empty {}
    impl<S: Space> Empty for Option<DeviceBox<Buffer<u8, S>, S>> {}

    let mut objects = DeviceVec::<dyn Empty>::builder();
    objects.push(None::<DeviceBox<Buffer<u8, Device>>>);
    objects.push(None::<DeviceBox<Buffer<u8, Host>>>);
    assert_mentions(&objects.build(&Queue::serial()?, "objects").unwrap_err(), &["two types"]);
    Ok(())
}
