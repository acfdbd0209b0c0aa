//! When the cache reuses a block, and when it gives up.

use super::*;
use polykern_tests::{Dice, Plain, asynchronous, on_every_queue};

/// Too large for a slab, so that each miss reaches upstream.
const LARGE: usize = 1 << 15;

/// Whether a dropped buffer is reused while a slow kernel reads it, by the same
/// queue or by another.
fn reuses_under_a_kernel<S: polykern::KernelSpace>(same_queue: bool) -> Result<bool> {
    let (plain, source) = (asynchronous(), counted());
    let queue = plain.with_allocator(Caching::new(source.clone()));
    let next = if same_queue { queue.clone() } else { queue.sibling()? };
    // Its block shows whether the kernel has ended.
    let (witness, idle) = (plain.with_allocator(own::Recycling::new(Direct)), asynchronous());
    let (data, mut seen) = (queue.zeros_in::<u32, S>("data", LARGE)?, witness.zeros("seen", 1)?);
    read_slowly(&queue, 1, &data, &mut seen)?;
    drop((data, seen));
    let request = |space, size| Request::new(&next, "next", space, bytes(size));
    let _block = next.allocator().allocate(&request(S::KIND, 4 * LARGE))?;
    let seen = witness.allocator().allocate(&request(SpaceKind::Device, 4))?;
    Ok(source.usage().allocations == 1 && !seen.is_ready(&idle))
}

#[test]
fn a_busy_block_is_reused_only_by_its_own_queue_and_only_in_device_memory() -> Result<()> {
    // This thread may be held up until the kernel has ended.
    eventually("its queue reuses it", || reuses_under_a_kernel::<Device>(true).unwrap());
    assert!(!reuses_under_a_kernel::<Device>(false)?);
    assert!(!reuses_under_a_kernel::<Pinned>(true)?);
    assert!(!reuses_under_a_kernel::<Managed>(true)?);
    Ok(())
}

#[test]
fn a_block_whose_work_has_ended_is_reused_on_any_queue() {
    on_every_queue(|queue| {
        let source = counted();
        let queue = queue.with_allocator(Caching::new(source.clone()));
        for queue in [queue.clone(), queue.sibling()?, queue] {
            queue.zeros::<u32>("device", LARGE)?;
            queue.zeros_in::<u32, Pinned>("pinned", LARGE - 100)?;
            queue.synchronize()?;
        }
        assert_eq!(source.usage().allocations, 2);
        Ok(())
    });
}

#[test]
fn small_blocks_share_slabs_which_trim_gives_back() {
    on_every_queue(|queue| {
        let source = counted();
        let queue = queue.with_allocator(Caching::new(source.clone()));
        let boxes = (0..3000).map(|n| queue.copy_to_device("object", Plain(n)));
        let mut boxes = boxes.collect::<Result<Vec<DeviceBox<Plain>>>>()?;
        assert_eq!(source.usage().allocations, 1);
        let last = boxes.pop().unwrap();
        drop(boxes);
        queue.allocator().trim();
        assert_eq!(last.download::<Plain>(&queue)?, Plain(2999));
        drop(last);
        queue.allocator().trim();
        eventually("the slab goes back", || source.usage().current == 0);
        Ok(())
    });
}

#[test]
fn a_full_cache_of_host_memory_makes_room_for_new_sizes() -> Result<()> {
    let (queue, source) = (Queue::serial()?, counted());
    let cache = Caching::new(source.clone());
    // The blocks are never touched, so they take only addresses.
    for mebibytes in [512, 384, 256, 256, 1280] {
        cache.allocate(&Request::new(&queue, "x", SpaceKind::Host, bytes(mebibytes << 20)))?;
    }
    assert_eq!((source.usage().allocations, source.usage().current), (4, 256 << 20));
    Ok(())
}

/// Fill a capped pool with mixed sizes on two queues, free all, ask for the whole
/// cap, then for more.
#[test]
fn a_fragmented_pool_gives_its_whole_cap() {
    const CAP: usize = 3_000_064;
    let pools: [fn(&Queue) -> Result<AnyAllocator>; 4] = [
        |_| any(Caching::new(Limit::new(Direct, CAP))),
        |_| any(Limit::new(Caching::new(Direct), CAP)),
        |queue| any(FixedHeap::new(Direct, queue, SpaceKind::Device, CAP)?),
        |queue| any(Caching::new(FixedHeap::new(Direct, queue, SpaceKind::Device, CAP)?)),
    ];
    on_every_queue(|queue| {
        for (seed, pool) in pools.into_iter().enumerate() {
            let a = queue.with_allocator(pool(queue)?);
            let (queues, mut dice) = ([a.sibling()?, a], Dice(seed as u64));
            let mut buffers = Vec::new();
            let error = loop {
                let bound = [100, 5000, 200_000][dice.below(3)];
                match queues[dice.below(2)].zeros::<u8>("mixed", 1 + dice.below(bound)) {
                    Ok(buffer) => buffers.push(buffer),
                    Err(error) => break error,
                }
            };
            assert_exhausted(&error, &["\"mixed\"", "left"]);
            assert!(buffers.len() > 20, "pool {seed} held {}", buffers.len());
            drop(buffers);

            queues[0].zeros::<u8>("all", CAP)?;
            let error = queues[1].zeros::<u8>("more", CAP + 1).unwrap_err();
            assert_exhausted(&error, &["\"more\"", "3000065 bytes", "3000064 of its 3000064"]);
            assert_eq!(queues[1].download(&queues[1].upload("next", &[1, 2])?)?, [1, 2]);
        }
        Ok(())
    });
}
