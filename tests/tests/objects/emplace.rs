//! Constructing objects on the device.

use polykern::prelude::*;
use polykern::{Result, UninitBox};
use polykern_tests::{Plain, Valued, assert_mentions, failure, on_every_queue, values_of};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Counts its construction and its drop in a buffer, through that buffer's address.
#[derive(DeviceValue)]
struct Tally(usize);

impl Tally {
    /// # Safety
    /// `count` outlives the object's `Drop`, which runs on the same device.
    unsafe fn new(count: &AtomicU32) -> Self {
        count.fetch_add(1, Relaxed);
        Self(std::ptr::from_ref(count).expose_provenance())
    }
}

impl Valued for Tally {
    fn value(&self) -> u64 {
        1
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        // SAFETY: by the contract of `new`.
        unsafe { &*std::ptr::with_exposed_provenance::<AtomicU32>(self.0) }.fetch_add(100, Relaxed);
    }
}

/// Waits for the deleters, which the queue does not know to use `counts`.
fn read(queue: &Queue, counts: &Buffer<AtomicU32>) -> Result<Vec<u32>> {
    queue.synchronize()?;
    queue.clear_poison(counts)?;
    Ok(queue.download(counts)?.into_iter().map(AtomicU32::into_inner).collect())
}

#[test]
fn one_object_is_constructed_from_device_data() {
    on_every_queue(|queue| {
        let parts = queue.upload("parts", &[1u64, 2, 3])?;
        let object: DeviceBox<dyn Valued> =
            queue.emplace("sum", (&parts, 10u64), |(parts, k)| {
                Plain(k * parts.iter().sum::<u64>())
            })?;
        assert_eq!(values_of(queue, 1, &object)?, [60]);
        Ok(())
    });
}

#[test]
fn storage_drops_only_what_was_constructed_in_it() {
    on_every_queue(|queue| {
        let counts = queue.zeros::<AtomicU32>("counts", 1)?;
        drop(UninitBox::<Tally>::new(queue, "never used")?);
        // SAFETY: `read` waits for the drop.
        let object: DeviceBox<Tally> =
            UninitBox::new(queue, "used")?
                .emplace(queue, &counts, |counts| unsafe { Tally::new(&counts[0]) })?;
        assert_eq!(read(queue, &counts)?, [1]);
        drop(object);
        assert_eq!(read(queue, &counts)?, [101]);

        let written: DeviceBox<dyn Valued> =
            UninitBox::new(queue, "written")?.write(queue, Plain(4))?;
        assert_eq!(values_of(queue, 1, &written)?, [4]);
        Ok(())
    });
}

#[test]
fn many_objects_of_several_types_keep_their_order() {
    on_every_queue(|queue| {
        let counts = queue.zeros::<AtomicU32>("counts", 1000)?;
        let mut objects = DeviceVec::<dyn Valued>::new(queue, "objects")?;
        objects.emplace(queue, 3, (), |i, ()| Plain(i as u64))?;
        // SAFETY: `read` waits for the drops.
        objects.emplace(queue, 1000, each(&counts), |_, count| unsafe { Tally::new(count) })?;
        objects.emplace(queue, 0, (), |_, ()| Plain(0))?;
        objects.emplace(queue, 2, 50u64, |i, base| Plain(base + i as u64))?;
        objects.replace(queue, 3, Plain(7))?;
        assert_eq!(
            values_of(queue, 1005, &objects)?,
            [&[0, 1, 2, 7][..], &[1; 999], &[50, 51]].concat()
        );
        drop(objects);
        assert_eq!(read(queue, &counts)?, [101; 1000]);
        Ok(())
    });
}

#[test]
fn a_panicking_constructor_leaves_nothing_to_drop() {
    on_every_queue(|queue| {
        // Dropping the object would follow whatever its storage holds.
        let made = queue.emplace::<dyn Valued, Tally, _, _>("object", (), |()| panic!("cannot"));
        let used = made.and_then(|object| values_of(queue, 1, &object));
        assert_mentions(&used.unwrap_err(), &["polykern::emplace", "cannot"]);
        Ok(())
    });
}

#[test]
fn after_a_panic_exactly_the_constructed_objects_are_dropped() {
    on_every_queue(|queue| {
        let counts = queue.zeros::<AtomicU32>("counts", 300)?;
        let mut objects = DeviceVec::<dyn Valued>::new(queue, "objects")?;
        let make = |i: usize, count: &AtomicU32| {
            assert!(i != 150, "unlucky");
            // SAFETY: `read` waits for the drops.
            unsafe { Tally::new(count) }
        };
        objects.emplace(queue, 100, each(&counts.slice(..100)?), make)?;
        let error = failure(queue, objects.emplace(queue, 200, each(&counts.slice(100..)?), make));
        assert_eq!(error.panic().unwrap().index, Some(150));
        assert_mentions(&values_of(queue, objects.len(), &objects).unwrap_err(), &["unlucky"]);
        assert_mentions(&queue.clear_poison(&objects).unwrap_err(), &["never fully written"]);
        drop(objects);
        let counts = read(queue, &counts)?;
        assert_eq!((&counts[..100], counts[250]), (&[101; 100][..], 0));
        assert!(counts.iter().all(|count| [0, 101].contains(count)), "{counts:?}");
        Ok(())
    });
}

#[test]
fn a_failed_constructor_does_not_cost_changed_objects_their_drop() {
    on_every_queue(|queue| {
        for is_refused in [false, true] {
            let counts = queue.zeros::<AtomicU32>("counts", 2)?;
            let mut argument = queue.zeros::<u8>("argument", 1)?;
            if is_refused {
                failure(queue, queue.for_each("no", 1, each(&mut argument), |_, _| panic!("no")));
            }
            let mut objects = DeviceVec::<dyn Valued>::new(queue, "objects")?;
            // SAFETY: `read` waits for the drops.
            objects.emplace(queue, 2, each(&counts), |_, count| unsafe { Tally::new(count) })?;
            polykern_tests::delay(queue, 1, 1)?;
            crate::types::add(queue, 2, 1, &mut objects)?;
            let made = objects.emplace::<Plain, _, _>(queue, 1, &argument, |_, _| panic!("no"));
            assert_mentions(&failure(queue, made), &["no"]);
            drop(objects);
            assert_eq!(read(queue, &counts)?, [101; 2]);
        }
        Ok(())
    });
}

#[test]
fn a_constructor_whose_argument_is_refused_leaves_its_collection_as_it_was() {
    on_every_queue(|queue| {
        let mut objects = DeviceVec::<dyn Valued>::new(queue, "objects")?;
        objects.push(queue, Plain(1))?;
        let counts = queue.zeros_in::<AtomicU32, Pinned>("counts", 1)?;
        let mut add = || objects.emplace(queue, 1, &counts, |_, it| Plain(it.len() as u64 + 1));

        let guard = queue.on_host(&counts)?;
        assert_mentions(&add().unwrap_err(), &["in use on the host"]);
        drop(guard);
        failure(queue, queue.for_each("fail", 1, &counts, |_, _| panic!("no counts")));
        assert_mentions(&add().unwrap_err(), &["no counts"]);
        queue.clear_poison(&counts)?;
        add()?;
        assert_eq!(values_of(queue, objects.len(), &objects)?, [1, 2]);
        Ok(())
    });
}
