//! Extents and arguments.

use polykern::prelude::*;
use polykern::{ErrorKind, Result};
use polykern_tests::{Dice, assert_mentions, gpu, on_every_queue, skip, small_sizes};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

#[kernel]
fn iota(#[index] i: usize, #[each] out: &mut usize) {
    *out = i;
}

#[test]
fn every_item_runs_once() {
    on_every_queue(|queue| {
        for len in [0, 1, 255, 256, 257, 100_003] {
            let mut out = queue.zeros("out", len)?;
            iota(queue, len, &mut out)?;
            assert!(queue.download(&out)?.into_iter().eq(0..len));
            iota(queue, 1 << 40..(1 << 40) + len, &mut out)?;
            assert!(queue.download(&out)?.into_iter().eq(1 << 40..(1 << 40) + len));
        }
        Ok(())
    });
}

#[kernel]
fn coordinates<const N: usize>(#[index] index: [usize; N], #[each] out: &mut [usize; N]) {
    *out = index;
}

fn check_grid<const N: usize>(queue: &Queue, dice: &mut Dice) -> Result<()>
where
    [std::ops::Range<usize>; N]: polykern::Extent<Index = [usize; N]>,
{
    let ranges =
        [(); N].map(|()| dice.below(1 << 40)).map(|start| start..start + 1 + dice.below(5));
    let mut expected = vec![[0; N]];
    for (axis, range) in ranges.iter().enumerate() {
        let set = |mut index: [usize; N], at| {
            index[axis] = at;
            index
        };
        expected = expected
            .iter()
            .flat_map(|&index| range.clone().map(move |at| set(index, at)))
            .collect();
    }
    let mut out = queue.zeros("out", expected.len())?;
    coordinates(queue, ranges, &mut out)?;
    assert_eq!(queue.download(&out)?, expected);
    Ok(())
}

#[test]
fn grids_run_in_row_major_order() {
    on_every_queue(|queue| {
        let dice = &mut Dice(1);
        for _ in 0..5 {
            check_grid::<1>(queue, dice)?;
            check_grid::<2>(queue, dice)?;
            check_grid::<3>(queue, dice)?;
            check_grid::<6>(queue, dice)?;
        }
        coordinates(queue, [usize::MAX, usize::MAX, 0], &mut queue.zeros("none", 0)?)
    });
}

#[test]
fn bad_extents_and_lengths_are_refused() {
    on_every_queue(|queue| {
        let mut out = queue.upload("three", &[7, 7, 7])?;
        let error = iota(queue, 4, &mut out).unwrap_err();
        assert_mentions(&error, &["kernel `iota`", "`out`", "4 items", "\"three\" has 3"]);
        let (start, end) = (5, 2);
        assert_mentions(&iota(queue, start..end, &mut out).unwrap_err(), &["5..2", "reversed"]);
        let error = queue.for_each("huge", [usize::MAX, 2], (), |_, ()| {}).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert_eq!(queue.download(&out)?, [7, 7, 7]);
        Ok(())
    });
}

#[kernel]
fn checksum<const N: usize>(bytes: &[u8; N], #[each] out: &mut u64) {
    *out = sum_of(bytes);
}

fn sum_of(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |sum: u64, &byte| sum.wrapping_mul(31).wrapping_add(byte.into()))
}

fn check_size<const N: usize>(queue: &Queue) -> Result<()> {
    let mut dice = Dice(N as u64);
    let bytes = [(); N].map(|()| dice.bits() as u8);
    let mut out = queue.zeros("out", 2)?;
    checksum(queue, 2, &bytes, &mut out)?;
    assert_eq!(queue.download(&out)?, [sum_of(&bytes); 2]);
    Ok(())
}

#[test]
fn large_arguments_arrive_whole() {
    on_every_queue(|queue| {
        check_size::<3900>(queue)?;
        check_size::<4096>(queue)?;
        check_size::<4097>(queue)?;
        check_size::<32_765>(queue)?;
        check_size::<40_000>(queue)
    });
}

#[test]
fn atomics_are_shared_by_all_items() {
    on_every_queue(|queue| {
        let bins = queue.zeros::<AtomicU32>("bins", 3)?;
        queue.for_each("count", 3001, &bins, |i, bins| _ = bins[i % 3].fetch_add(1, Relaxed))?;
        assert!(
            queue.download(&bins)?.into_iter().map(AtomicU32::into_inner).eq([1001, 1000, 1000])
        );

        let copied = queue.for_each("lost", 1, &AtomicU32::new(0), |_, n| n.store(1, Relaxed));
        assert_mentions(&copied.unwrap_err(), &["atomics", "DeviceBox"]);
        Ok(())
    });
}

#[test]
fn a_launch_can_have_more_items_than_a_grid() {
    let Some(queue) = gpu() else { return };
    if small_sizes() {
        return skip("it needs a GPU at full speed");
    }
    let items = (1 << 39) + 1;
    let seen = queue.zeros::<AtomicU64>("seen", 1).unwrap();
    let note = |i: usize, seen: &[AtomicU64]| {
        // The items on either side of every multiple of 2³², and the last grid.
        if (i + 1) % (1 << 32) < 2 || i >= (1 << 39) - 300 {
            seen[0].fetch_add(1, Relaxed);
        }
    };
    queue.for_each("count", items, &seen, note).unwrap();
    assert_eq!(queue.download(&seen).unwrap()[0].load(Relaxed), 1 + 2 * 127 + 301);
}

#[test]
fn memory_of_another_device_is_refused() {
    let Some(gpu) = gpu() else { return };
    let cpu = Queue::serial().unwrap();
    for (owner, user) in [(&gpu, &cpu), (&cpu, &gpu)] {
        let mut out = owner.zeros("out", 1).unwrap();
        let error = iota(user, 1, &mut out).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::WrongDevice);
        assert_mentions(&error, &["\"out\"", "deep_copy"]);
        let mut moved = out.deep_copy::<Device>(user).unwrap();
        iota(user, 5..6, &mut moved).unwrap();
        assert_eq!(owner.download(&moved).unwrap(), [5]);
    }
}

/// On a GPU, large launches take turns to run backwards.
#[test]
fn large_launches_in_a_row_each_run_every_item_once() -> Result<()> {
    let Some(queue) = gpu() else { return Ok(()) };
    let len = (1 << 19) + 777;
    let mut sums = queue.zeros::<u32>("sums", len + 1)?;
    let mut launches = 0;
    polykern::__private::each_variant(|| {
        launches += 2;
        let mut part = sums.slice_mut(..len)?;
        (0..2).try_for_each(|_| queue.for_each("add", len, each(&mut part), |i, x| *x += i as u32))
    })?;
    assert!(
        queue.download(&sums)?.into_iter().eq((0..len as u32).map(|i| i * launches).chain([0]))
    );
    Ok(())
}
