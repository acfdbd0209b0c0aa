//! The fixed heap.

use super::*;
use polykern_tests::{Dice, asynchronous};

const UNIT: usize = 256;

#[test]
fn freed_neighbours_merge_and_other_spaces_go_upstream() -> Result<()> {
    let (queue, source) = (asynchronous(), counted());
    let heap = Arc::new(FixedHeap::new(source.clone(), &queue, SpaceKind::Device, 4 * 4352)?);
    let queue = queue.with_allocator(heap.clone());
    let [a, b, _c, d] = [(); 4].map(|()| queue.zeros::<u8>("quarter", 4352).unwrap());
    assert_eq!(heap.available(), 0);
    drop((a, d));
    assert_eq!(heap.available(), 8704);
    let error = queue.zeros::<u8>("half", 8704).unwrap_err();
    assert_exhausted(&error, &["\"half\"", "8704 of its 17408 bytes left", "4352 in its largest"]);
    drop(b);
    let _both = (queue.zeros::<u8>("half", 8704)?, queue.zeros::<u8>("quarter", 4352)?);
    assert_eq!(source.usage().allocations, 1);
    queue.zeros_in::<u8, Pinned>("pinned", 1 << 20)?;
    assert_eq!(source.usage().allocations, 2);
    Ok(())
}

#[test]
fn heaps_of_no_size_and_of_too_much() -> Result<()> {
    let queue = asynchronous();
    let empty = queue.with_allocator(FixedHeap::new(Direct, &queue, SpaceKind::Device, 0)?);
    assert_exhausted(&empty.zeros::<u8>("x", 1).unwrap_err(), &["0 of its 0 bytes left"]);
    for size in [1 << 60, usize::MAX] {
        let error = FixedHeap::new(Direct, &queue, SpaceKind::Device, size).unwrap_err();
        assert_exhausted(&error, &[&size.to_string()]);
    }
    Ok(())
}

#[test]
fn a_request_fails_only_if_no_gap_holds_it() -> Result<()> {
    const UNITS: usize = 1237;
    let queue = Queue::serial()?;
    for (seed, largest) in [(1, 2), (2, 40), (3, 400)] {
        let heap = FixedHeap::new(Direct, &queue, SpaceKind::Device, UNITS * UNIT)?;
        let allocate =
            |size| heap.allocate(&Request::new(&queue, "x", SpaceKind::Device, bytes(size)));
        let base = allocate(UNITS * UNIT)?.ptr().addr().get();
        let units = |block: &Block| {
            let start = (block.ptr().addr().get() - base) / UNIT;
            start..start + block.size().div_ceil(UNIT)
        };
        let (mut dice, mut taken, mut blocks) = (Dice(seed), [false; UNITS], Vec::new());
        let mut refusals = 0;
        for _ in 0..3500 {
            if dice.below(3) == 0 && !blocks.is_empty() {
                taken[units(&blocks.swap_remove(dice.below(blocks.len())))].fill(false);
                continue;
            }
            let size = 1 + dice.below(largest * UNIT);
            let gap = taken.split(|&taken| taken).map(<[bool]>::len).max().unwrap();
            let block = allocate(size);
            assert_eq!(block.is_ok(), size <= gap * UNIT, "seed {seed}: {size} bytes");
            refusals += usize::from(block.is_err());
            if let Ok(block) = block {
                assert!(!taken[units(&block)].contains(&true), "seed {seed}: {block:?} overlaps");
                taken[units(&block)].fill(true);
                blocks.push(block);
            }
        }
        assert!(refusals > 0, "seed {seed} never filled the heap");
        assert_eq!(heap.available(), taken.iter().filter(|&&taken| !taken).count() * UNIT);
    }
    Ok(())
}

#[test]
fn parts_of_a_freed_range_each_wait_for_its_last_use() -> Result<()> {
    let plain = asynchronous();
    let a = plain.with_allocator(FixedHeap::new(Direct, &plain, SpaceKind::Device, 3 * 4096)?);
    let (slow, b) = (a.sibling()?, a.sibling()?);
    let (data, mut seen) = (a.upload("data", &[7u32; 3072])?, plain.zeros::<u32>("seen", 3072)?);
    polykern_tests::delay(&slow, 1, 1)?;
    copy(&slow, 3072, &data, &mut seen)?;
    drop(data);
    let _parts = [&a, &b, &a.sibling()?].map(|queue| queue.upload("part", &[9u32; 1024]).unwrap());
    assert!(plain.download(&seen)? == [7; 3072]);
    Ok(())
}

#[test]
fn a_heap_gives_its_block_back_with_the_work_that_it_came_with() -> Result<()> {
    for size in [0, 256] {
        let aligned = own::from_fn(|it| Direct.allocate(&it.resized(it.layout().size(), UNIT)?));
        let (a, b) = (asynchronous().with_allocator(own::Recycling::new(aligned)), asynchronous());
        let (data, mut seen) = (a.upload("data", &[7u32; 1000])?, b.zeros("seen", 1)?);
        a.synchronize()?;
        read_slowly(&b, 1, &data, &mut seen)?;
        drop(data);
        drop(FixedHeap::new(a.allocator(), &a, SpaceKind::Device, size)?);
        a.upload("overwriter", &[9u32; 1000])?;
        assert_eq!(b.download(&seen)?, [7], "a heap of {size} bytes");
    }
    Ok(())
}
