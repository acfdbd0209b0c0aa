use crate::{Table, in_spaces};
use polykern::alloc::{Direct, Statistics};
use polykern::prelude::*;
use polykern::{Result, SpaceKind, Storage};
use polykern_tests::*;
use std::sync::Arc;

fn table<S: Storage>(queue: &Queue, numbers: &[u64]) -> Result<Table<S>> {
    Ok(Table { factor: 10, numbers: queue.upload_in("numbers", numbers)? })
}

#[test]
fn every_space_has_one_type_of_mirror() {
    fn test<S: Storage>(queue: &Queue) -> Result<()> {
        let mut table = table::<S>(queue, &[1, 2])?;
        let mirror: &Table<Host> = &*queue.mirror(&table)?;
        assert_eq!(mirror.value(), 30);
        let len = queue.with_mirror(&mut table, |mirror: &mut Table<Host>| {
            (mirror.factor, mirror.numbers[1]) = (100, 5);
            mirror.numbers.len()
        })?;
        assert_eq!((len, table.factor, queue.download(&table.numbers)?), (2, 100, vec![1, 5]));
        let owned: Table<Host> = queue.into_mirror(table)?;
        assert_eq!(owned.value(), 600);
        Ok(())
    }
    in_spaces!(test: Host, Pinned, Managed, Device);
}

#[test]
fn mirroring_host_memory_copies_nothing() {
    on_every_queue(|queue| {
        let mut table = table::<Host>(queue, &[1, 2])?;
        let address = table.numbers.as_ptr();
        assert!(std::ptr::eq(&*queue.mirror(&table)?, &table));
        assert_eq!(queue.with_mirror(&mut table, |mirror| mirror.numbers.as_ptr())?, address);
        assert_eq!(queue.into_mirror(table)?.numbers.as_ptr(), address);
        Ok(())
    });
}

#[test]
fn copying_back_keeps_the_memory_of_buffers_that_fit() {
    on_every_queue(|queue| {
        let mut pinned = table::<Pinned>(queue, &[1, 2])?;
        let address = queue.on_host(&pinned.numbers)?.as_ptr();
        queue.deep_copy_into(&mut pinned, &table::<Device>(queue, &[3, 4])?)?;
        assert_eq!(queue.on_host(&pinned.numbers)?.as_ptr(), address);
        assert_eq!(queue.on_host(&pinned)?.value(), 70);
        queue.deep_copy_into(&mut pinned, &table::<Host>(queue, &[1, 2, 3])?)?;
        assert_eq!(queue.on_host(&pinned)?.value(), 60);
        Ok(())
    });
}

#[test]
fn a_mirror_may_change_shape_and_objects() {
    #[memory_space]
    struct Scene<S: Space = Device> {
        flags: Option<Buffer<bool, S>>,
        bytes: Buffer<u8, S>,
        object: DeviceBox<dyn Valued, S>,
    }

    on_every_queue(|queue| {
        let mut scene = Scene {
            flags: Some(queue.upload("flags", &[true, false])?),
            bytes: queue.upload("bytes", &[8, 9])?,
            object: queue.copy_to_device("table", table::<Device>(queue, &[1])?)?,
        };
        queue.with_mirror(&mut scene, |mirror| {
            mirror.flags = None;
            mirror.object.get_mut().add(2);
        })?;
        assert!(scene.flags.is_none());
        assert_eq!((scene.bytes.label(), queue.download(&scene.bytes)?), ("bytes", vec![8, 9]));
        assert_eq!(values_of(queue, 1, &scene.object)?, [30]);
        Ok(())
    });
}

#[test]
fn a_mirror_and_its_original_are_freed_apart() {
    fn test<S: Storage>(queue: &Queue) -> Result<()> {
        let counted = Arc::new(Statistics::new(Direct));
        let original = table::<S>(&queue.with_allocator(counted.clone()), &[1, 2])?;
        drop(queue.mirror(&original)?);
        assert_eq!(counted.usage().current, 16);
        let mirror = queue.into_mirror(original)?;
        assert_eq!(counted.usage().current, if S::KIND == SpaceKind::Host { 16 } else { 0 });
        assert_eq!(mirror.value(), 30);
        drop(mirror);
        assert_eq!(counted.usage().current, 0);
        Ok(())
    }
    in_spaces!(test: Host, Pinned, Managed, Device);
}

#[test]
fn a_host_value_is_copied_whole_while_its_atomics_change() {
    use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};
    #[derive(DeviceValue)]
    struct Tally(AtomicU64, [u8; 5], AtomicU8);
    #[memory_space]
    struct Owner<S: Space = Device>(Tally, AtomicU64, Buffer<u8, S>);

    on_every_queue(|queue| {
        let tally = Tally(0.into(), [1, 2, 3, 4, 5], 6.into());
        let owner = Owner(tally, 7.into(), queue.upload("bytes", &[8])?);
        std::thread::scope(|scope| {
            scope.spawn(|| (0..100_000).for_each(|_| _ = owner.0.0.fetch_xor(u64::MAX, Relaxed)));
            for _ in 0..20 {
                let Owner(Tally(flipping, bytes, six), seven, eight) = &*queue.mirror(&owner)?;
                assert!([0, u64::MAX].contains(&flipping.load(Relaxed)));
                let rest = (*bytes, six.load(Relaxed), seven.load(Relaxed), eight[0]);
                assert_eq!(rest, ([1, 2, 3, 4, 5], 6, 7, 8));
            }
            Ok(())
        })
    });
}
