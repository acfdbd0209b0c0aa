//! Direct, limit, statistics, aliasing and the resident set.

use super::*;
use polykern_tests::{Counted, Ledger, Valued, asynchronous, on_every_queue, skip};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

#[test]
fn direct_lists_its_blocks_by_label() -> Result<()> {
    const LABEL: &str = "a \"label\" of direct's";
    let listed = || Direct::live().into_iter().filter(|it| it.label == LABEL);
    let queue = asynchronous().with_allocator(Direct);
    for space in SPACES {
        let block = Direct.allocate(&Request::new(&queue, LABEL, space, bytes(123)))?;
        assert_eq!(listed().map(|it| (it.space, it.size)).collect::<Vec<_>>(), [(space, 123)]);
        drop(block);
        assert_eq!(listed().count(), 0);
    }
    Ok(())
}

#[test]
fn a_limit_counts_all_spaces_and_frees_what_a_failure_took() {
    on_every_queue(|queue| {
        let limit = Arc::new(Limit::new(Paginated::new(Direct, 600), 1000));
        let queue = queue.with_allocator(limit.clone());
        assert_exhausted(&queue.zeros::<u8>("refused upstream", 700).unwrap_err(), &["a page"]);
        let (a, _b) = (queue.zeros::<u8>("a", 600)?, queue.zeros_in::<u8, Host>("b", 300)?);
        let error = queue.zeros::<u8>("c", 101).unwrap_err();
        assert_exhausted(&error, &["101 bytes", "\"c\"", "100 of its 1000 bytes left"]);
        drop(a);
        assert_eq!(limit.available(), 700);
        Ok(())
    });
}

/// On a GPU their deleters wait in a batch, which holds their memory.
#[test]
fn dropped_objects_do_not_count_against_a_cap() {
    on_every_queue(|queue| {
        let ledger = Ledger::new(queue, 300)?;
        let heap = FixedHeap::new(Direct, queue, SpaceKind::Device, 4096)?;
        for (first, capped) in [(0, any(Limit::new(Direct, 1024))?), (150, any(heap)?)] {
            let queue = queue.with_allocator(capped);
            for number in first..first + 150 {
                let object = Counted { number, ledger: ledger.clone() };
                let _: DeviceBox<dyn Valued> = queue.copy_to_device("object", object)?;
            }
        }
        assert_eq!(Ledger::read(queue, &ledger)?.0, [1; 300]);
        Ok(())
    });
}

#[test]
fn statistics_give_current_peak_and_total_by_label() -> Result<()> {
    let statistics = counted();
    let queue = Queue::serial()?.with_allocator(statistics.clone());
    let (a, _b) = (queue.zeros::<u8>("a", 100)?, queue.zeros::<u8>("b", 30)?);
    drop((a, queue.zeros::<u8>("a", 50)?));
    let _a = queue.zeros::<u8>("a", 7)?;
    queue.zeros::<u8>("refused", 1 << 60).unwrap_err();
    let counts = |it: Usage| (it.current, it.peak, it.total, it.allocations);
    assert_eq!(counts(statistics.usage()), (37, 180, 187, 4));
    let by_label: Vec<_> =
        statistics.usage_by_label().into_iter().map(|(label, it)| (label, counts(it))).collect();
    assert_eq!(by_label, [("a".into(), (7, 150, 157, 3)), ("b".into(), (30, 30, 30, 1))]);
    Ok(())
}

#[test]
fn an_aliased_owner_outlives_the_allocator_the_buffers_and_their_work() -> Result<()> {
    /// Notes whether the work on a block had ended when it was dropped.
    struct Witness(Arc<own::Recycling<Direct>>, Queue, Arc<[AtomicBool; 2]>);
    impl Drop for Witness {
        fn drop(&mut self) {
            let block = self.0.allocate(&Request::new(&self.1, "", SpaceKind::Device, bytes(4)));
            self.2[0].store(block.unwrap().is_ready(&self.1), SeqCst);
            self.2[1].store(true, SeqCst);
        }
    }
    let (queue, flags) = (asynchronous(), Arc::new([false.into(), false.into()]));
    let upstream = Arc::new(own::Recycling::new(Direct));
    let witness = Witness(upstream.clone(), asynchronous(), flags.clone());
    let buffer = queue.with_allocator(Aliasing::new(upstream, witness)).upload("data", &[3u32])?;
    let mut seen = queue.zeros::<u32>("seen", 1)?;
    queue.synchronize()?;
    assert!(!flags[1].load(SeqCst));
    read_slowly(&queue, 1, &buffer, &mut seen)?;
    drop(buffer);
    eventually("the owner is dropped", || flags[1].load(SeqCst));
    assert!(flags[0].load(SeqCst), "it was dropped while a kernel ran");
    Ok(())
}

#[test]
fn a_resident_set_has_a_capacity_and_ends_with_its_last_member() {
    on_every_queue(|queue| {
        let set = Arc::new(ResidentSet::new(Direct, 2));
        let queue = queue.with_allocator(set.clone());
        let host = queue.upload_in::<u32, Host>("host", &[1; 100])?;
        let _device = queue.zeros::<u32>("never moves", 100)?;
        assert_eq!(set.resident(), 1);
        let mut managed = queue.upload_in::<u32, Managed>("managed", &[2; 5000])?;
        let _ordinary = queue.zeros_in::<u32, Managed>("one too many", 100)?;
        assert_eq!(set.resident(), 2);
        drop(host);
        let host = queue.zeros_in::<u32, Host>("takes its place", 100)?;
        assert_eq!(set.resident(), 2);

        set.detach();
        drop(host);
        let _later = queue.zeros_in::<u32, Host>("after detaching", 100)?;
        assert_eq!(set.resident(), 1);
        add(&queue, 5000, &mut managed, 1)?;
        assert!(queue.download(&managed)? == [3; 5000]);
        drop(managed);
        assert_eq!(set.resident(), 0);
        Ok(())
    });
}

/// Whether the system shows the page at `address` as locked.
fn is_locked(address: usize) -> Option<bool> {
    let maps = std::fs::read_to_string("/proc/self/smaps").ok()?;
    let holds = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let number = |text| usize::from_str_radix(text, 16).ok();
        Some((number(start)?..number(end)?).contains(&address))
    };
    let mut lines = maps.lines().skip_while(|line| holds(line) != Some(true));
    Some(lines.find(|line| line.starts_with("VmFlags"))?.split(' ').any(|flag| flag == "lo"))
}

#[test]
fn resident_host_pages_are_locked_until_they_are_freed() -> Result<()> {
    let upstream = Arc::new(own::Recycling::new(Direct));
    let queue = Queue::serial()?.with_allocator(ResidentSet::new(upstream.clone(), 1));
    let buffer = queue.zeros_in::<u8, Host>("locked", 10_000)?;
    let address = buffer.as_ptr().addr();
    drop(queue);
    match is_locked(address) {
        Some(locked) => assert!(locked),
        None => skip("the system does not show which pages are locked"),
    }
    drop(buffer);
    assert_ne!(is_locked(address), Some(true));
    Ok(())
}
