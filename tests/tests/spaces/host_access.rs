use crate::{Table, add, add_slowly, copy_slowly, in_spaces, spoil};
use polykern::memory::HostVisible;
use polykern::prelude::*;
use polykern::{ErrorKind, KernelSpace, Result};
use polykern_tests::*;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[test]
fn the_host_and_kernels_take_turns_on_a_buffer() {
    fn test<S: HostVisible + KernelSpace>(queue: &Queue) -> Result<()> {
        let mut numbers = queue.zeros_in::<u64, S>("numbers", 1000)?;
        let address = queue.on_host(&numbers)?.as_ptr();
        queue.on_host_mut(&mut numbers)?[999] = 5;
        add(queue, 1000, 2, &mut numbers)?;
        queue.on_host_mut(&mut numbers.slice_mut(1..3)?)?.fill(9);
        assert_eq!(queue.on_host(&numbers)?[..4], [2, 9, 9, 2]);
        assert_eq!(queue.on_host(&numbers.slice(998..)?)?[..], [2, 7]);
        assert_eq!(queue.on_host(&numbers)?.as_ptr(), address);
        assert!(queue.on_host(&queue.zeros_in::<u64, S>("empty", 0)?)?.is_empty());
        Ok(())
    }
    in_spaces!(test: Pinned, Managed);
}

#[test]
fn reading_waits_for_writers_and_writing_for_readers_on_any_queue() -> Result<()> {
    fn test<S: HostVisible + KernelSpace>(other: &Queue) -> Result<()> {
        let queue = asynchronous();
        let mut numbers = queue.upload_in::<u64, S>("numbers", &[1, 2])?;
        add_slowly(&queue, 2, 10, &mut numbers)?;
        assert_eq!(other.on_host(&numbers)?[..], [11, 12]);
        let mut seen = queue.zeros("seen", 2)?;
        copy_slowly(&queue, 2, &numbers, &mut seen)?;
        other.on_host_mut(&mut numbers)?.fill(0);
        assert_eq!(queue.download(&seen)?, [11, 12]);
        Ok(())
    }
    test::<Pinned>(&asynchronous())?;
    test::<Managed>(&Queue::serial()?)
}

/// The second kernel ends well only if the host gets past the first buffer.
#[test]
fn access_does_not_wait_for_work_on_other_data() -> Result<()> {
    static OPEN: AtomicU64 = AtomicU64::new(0);
    let gate = Queue::with_kind(Backend::Serial, QueueKind::Asynchronous)?;
    let (mut early, mut late) =
        (gate.zeros_in::<u64, Pinned>("early", 1)?, gate.zeros_in::<u64, Pinned>("late", 1)?);
    add(&gate, 1, 3, &mut early)?;
    let flag = std::ptr::from_ref(&OPEN).expose_provenance();
    gate.for_each("gate", 1, (flag, &early, each(&mut late)), |_, (flag, early, late)| {
        // SAFETY: it is the address of a static, and this queue is on the CPU.
        let open = unsafe { &*std::ptr::with_exposed_provenance::<AtomicU64>(flag) };
        let opened = (0..1u64 << 33).any(|_| open.load(Relaxed) == 1);
        *late = if opened { early[0] } else { 0 };
    })?;
    assert_eq!(gate.on_host(&early)?[0], 3);
    OPEN.store(1, Relaxed);
    assert_eq!(gate.on_host(&late)?[0], 3);
    Ok(())
}

#[test]
fn objects_collections_and_structs_are_used_in_place() {
    #[kernel]
    fn bump(#[each] object: &mut dyn Valued) {
        object.add(1);
    }

    fn test<S: HostVisible + KernelSpace>(queue: &Queue) -> Result<()>
    where
        Plain: polykern::LivesIn<S>,
    {
        let numbers = || queue.upload_in::<u64, S>("numbers", &[1, 2]);
        let mut table = Table { factor: 10, numbers: numbers()? };
        add(queue, 2, 1, &mut table.numbers)?;
        assert_eq!(queue.on_host(&table)?.value(), 50);

        let mut concrete = DeviceBox::<Table<S>, S>::new(queue, "table", table)?;
        queue.on_host_mut(&mut concrete)?.with_mut(|table| table.factor = 100);
        let mut object: DeviceBox<dyn Valued, S> = concrete.upcast();
        bump(queue, 1, &mut object)?;
        queue.on_host_mut(&mut object)?.get_mut().add(2);
        assert_eq!(values_of(queue, 1, &object)?, [800]);
        assert_eq!(queue.on_host(&DeviceArc::from(object))?.value(), 800);

        let mut all = DeviceVec::<dyn Valued, S>::builder();
        all.push(Plain(4));
        all.push(Table { factor: 2, numbers: numbers()? });
        let mut all = all.build(queue, "all")?;
        bump(queue, 2, &mut all)?;
        queue.on_host_mut(&mut all)?.get_mut(0).expect("an object").add(10);
        assert!(queue.on_host(&all)?.iter().map(Valued::value).eq([15, 8]));
        assert_eq!(values_of(queue, 2, &all)?, [15, 8]);
        Ok(())
    }
    in_spaces!(test: Pinned, Managed);
}

#[test]
fn changing_an_object_waits_for_earlier_readers_of_its_buffer() -> Result<()> {
    let (reader, owner) = (asynchronous(), asynchronous());
    let numbers = owner.upload_in::<u64, Pinned>("numbers", &[1])?;
    let mut seen = reader.zeros("seen", 1)?;
    copy_slowly(&reader, 1, &numbers, &mut seen)?;
    let mut table =
        DeviceBox::<dyn Valued, Pinned>::new(&owner, "t", Table { factor: 1, numbers })?;
    owner.on_host_mut(&mut table)?.get_mut().add(5);
    assert_eq!(reader.download(&seen)?, [1]);
    Ok(())
}

#[test]
fn poisoned_data_is_an_error() {
    fn test<S: HostVisible + KernelSpace>(queue: &Queue) -> Result<()> {
        let mut numbers = queue.zeros_in::<u64, S>("numbers", 2)?;
        let _ = spoil(queue, 2, &mut numbers);
        let error = queue.on_host(&numbers).expect_err("poison");
        assert_eq!(error.kind(), ErrorKind::Panic);
        assert_mentions(&error, &["spoiled", "\"numbers\" is poisoned"]);
        assert!(queue.on_host_mut(&mut numbers).is_err());
        queue.clear_poison(&numbers)?;
        assert_eq!(queue.on_host(&numbers)?[1], 0);
        Ok(())
    }
    in_spaces!(test: Pinned, Managed);
}

#[test]
fn a_forgotten_guard_changes_nothing() {
    on_every_queue(|queue| {
        let mut numbers = queue.zeros_in::<u64, Pinned>("numbers", 2)?;
        let mut guard = queue.on_host_mut(&mut numbers)?;
        guard[0] = 1;
        std::mem::forget(guard);
        add(queue, 2, 1, &mut numbers)?;
        assert_eq!(queue.on_host(&numbers)?[..], [2, 1]);
        Ok(())
    });
}

#[memory_space]
struct Counter<S: Space = Device> {
    counts: Buffer<AtomicU64, S>,
}

#[memory_space]
struct Client<S: Space = Device> {
    counter: DeviceArc<Counter<S>, S>,
}

#[kernel]
fn count(client: &Client) {
    client.counter.counts[0].fetch_add(1, Relaxed);
}

#[test]
fn queues_keep_off_atomics_while_the_host_has_them() {
    on_every_queue(|queue| {
        let counts = queue.zeros_in::<AtomicU64, Managed>("counts", 1)?;
        let guard = queue.on_host(&counts)?;
        guard[0].fetch_add(5, Relaxed);
        let error = queue.download(&counts).expect_err("the host could change them");
        assert_mentions(&error, &["\"counts\" is in use on the host", "drop the guard"]);
        drop(guard);

        let counter = DeviceArc::new(queue, "counter", Counter { counts })?;
        let client =
            || DeviceBox::<Client<_>, _>::new(queue, "c", Client { counter: counter.clone() });
        let (first, second) = (client()?, client()?);
        count(queue, 100, &second)?;
        let guard = queue.on_host(&first)?;
        assert_eq!(guard.counter.counts[0].fetch_add(1, Relaxed), 105);
        assert_mentions(&count(queue, 1, &second).expect_err("in use"), &["\"counter\""]);
        assert!(second.deep_copy::<Host>(queue).is_err());
        drop(guard);
        count(queue, 1, &second)?;
        assert_eq!(queue.on_host(&counter)?.counts[0].load(Relaxed), 107);
        Ok(())
    });
}

#[test]
fn atomics_that_would_be_copied_are_refused() -> Result<()> {
    let queue = Queue::from_env()?;
    let value = (AtomicU64::new(0), queue.zeros_in::<u8, Pinned>("bytes", 1)?);
    assert_mentions(&queue.on_host(&value).expect_err("a copy"), &["has atomics", "DeviceBox"]);
    Ok(())
}

#[test]
fn host_atomics_are_copied_whole_while_another_thread_changes_them() -> Result<()> {
    use std::sync::atomic::AtomicU8;
    let queue = Queue::from_env()?;
    let copy = queue.zeros_in::<AtomicU8, Host>("copy", 32)?;
    copy.iter().zip(0..).for_each(|(to, from)| to.store(from, Relaxed));
    let part = queue.download(&copy.slice(1..31)?)?;
    assert!(part.into_iter().map(AtomicU8::into_inner).eq(1..31));

    let words = queue.zeros_in::<AtomicU64, Host>("words", 64)?;
    std::thread::scope(|scope| {
        scope.spawn(|| (0..100_000).for_each(|i| _ = words[i % 64].fetch_xor(u64::MAX, Relaxed)));
        for _ in 0..100 {
            let seen = queue.download(&words.deep_copy::<Device>(&queue)?)?;
            assert!(seen.into_iter().all(|word| matches!(word.into_inner(), 0 | u64::MAX)));
        }
        Ok(())
    })
}
