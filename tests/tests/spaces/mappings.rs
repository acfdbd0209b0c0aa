use crate::{add, add_slowly, copy_slowly, spoil};
use polykern::memory::Mapping;
use polykern::prelude::*;
use polykern::{ErrorKind, Result};
use polykern_tests::*;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[test]
fn kernels_use_registered_slices_in_place() {
    on_every_queue(|queue| {
        // The two halves share a page, and neither starts one.
        let mut numbers: Vec<u64> = (0..9).collect();
        let (from, to) = numbers[1..].split_at_mut(4);
        let address = to.as_ptr();
        queue.with_registered("from", from, |from| {
            queue.with_registered_mut("to", to, |mut to| {
                let found = queue.find_mapping(address.wrapping_add(1)).expect("it is mapped");
                assert_eq!((&*found.label, found.device_address), ("to", address.addr() + 8));
                queue.copy(&mut to, &from)?;
                assert_eq!(queue.on_host(&to)?.as_ptr(), address);
                queue.on_host_mut(&mut to)?[3] = 50;
                add(queue, 4, 10, &mut to)
            })
        })?;
        assert_eq!(numbers, [0, 1, 2, 3, 4, 11, 12, 13, 60]);
        assert_eq!(queue.find_mapping(address), None);
        queue.with_registered_mut("empty", &mut [], |mut none| add(queue, 0, 1, &mut none))
    });
}

#[test]
fn registration_outlasts_its_work_however_the_closure_ends() -> Result<()> {
    let queue = asynchronous();
    let mut numbers = vec![0; 2];
    queue.with_registered_mut("numbers", &mut numbers, |mut all| {
        add_slowly(&queue, 2, 1, &mut all)
    })?;
    assert_eq!(numbers, [1, 1]);

    let unwound = catch_unwind(AssertUnwindSafe(|| {
        queue.with_registered_mut::<u64, ()>("numbers", &mut numbers, |mut all| {
            add_slowly(&queue, 2, 1, &mut all)?;
            std::panic::resume_unwind(Box::new(()))
        })
    }));
    assert!(unwound.is_err());
    assert_eq!(numbers, [2, 2]);

    let mut seen = queue.zeros("seen", 2)?;
    queue.with_registered("numbers", &numbers, |all| copy_slowly(&queue, 2, &all, &mut seen))?;
    numbers.fill(0);
    assert_eq!(queue.download(&seen)?, [2, 2]);
    Ok(())
}

#[test]
fn a_failure_in_registered_memory_is_returned_and_leaves_valid_values() {
    on_every_queue(|queue| {
        let mut numbers = vec![1, 2];
        let failed = queue.with_registered_mut("n", &mut numbers, |mut n| spoil(queue, 2, &mut n));
        assert_mentions(&failed.expect_err("it panics"), &["spoiled"]);
        assert_eq!(numbers[1], 2);

        let mut letters = vec!['a'; 4];
        let failed = queue.with_registered_mut("letters", &mut letters, |mut letters| {
            let never =
                queue.filled_with::<char, _, _>("never", 4, (), |_, ()| panic!("no value"))?;
            queue.copy(&mut letters, &never)
        });
        assert_mentions(&failed.expect_err("it panics"), &["no value"]);
        assert_eq!(letters, ['a'; 4]);
        Ok(())
    });
}

#[test]
fn a_mapped_file_is_read_in_place_or_refused_clearly() -> Result<()> {
    let path = std::env::temp_dir().join(format!("polykern-mapped-{}", std::process::id()));
    std::fs::write(&path, (0..10_000).map(|i| i as u8).collect::<Vec<_>>())?;
    // SAFETY: nothing else has the file.
    let file = unsafe { memmap2::Mmap::map(&std::fs::File::open(&path)?) }?;
    std::fs::remove_file(&path)?;
    on_every_queue(|queue| {
        let last = queue.with_registered("file", &file, |bytes| {
            queue.filled_with("last", 1, &bytes, |_, bytes| bytes[9999])
        });
        match last {
            Ok(last) => assert_eq!(queue.download(&last)?, [(9999 % 256) as u8]),
            Err(error) => {
                assert!(queue.backend().is_gpu(), "{error}");
                assert_mentions(&error, &["cannot register \"file\"", "`upload` a copy"]);
                skip(&error.to_string());
            }
        }
        Ok(())
    });
    Ok(())
}

#[test]
fn a_mapping_is_updated_either_way_whole_or_in_part() {
    on_every_queue(|queue| {
        let mut host: Vec<u64> = (0..6).collect();
        let mut mapping = queue.mapping("host", &host)?;
        add(queue, 4, 10, &mut mapping.slice_mut(&host[2..])?)?;
        mapping.update_host(queue, &mut host[1..3])?;
        assert_eq!(host, [0, 1, 12, 3, 4, 5]);
        mapping.update_device(queue, &host[4..5])?;
        mapping.update_host(queue, &mut host)?;
        assert_eq!(host, [0, 1, 12, 13, 4, 15]);
        host.reverse();
        mapping.update_device(queue, &host)?;
        assert_eq!(queue.download(&mapping.slice(&host[..2])?)?, [15, 4]);
        assert_eq!(queue.download(&mapping.into_buffer())?, host);
        assert_eq!(queue.find_mapping(&host[0]), None);
        Ok(())
    });
}

#[test]
fn interior_addresses_are_found_and_their_neighbours_are_not() {
    on_every_queue(|queue| {
        let host = [0u32; 10];
        let mapping = Mapping::new(queue, &host[2..8], queue.zeros_in::<_, Pinned>("part", 6)?)?;
        let storage = queue.on_host(mapping.buffer())?.as_ptr().addr();
        let offsets = host.iter().map(|at| queue.find_mapping(at).map(|found| found.offset));
        assert!(offsets.eq((0..10).map(|i| (2..8).contains(&i).then(|| 4 * (i - 2)))));
        let last = queue.find_mapping(host[8..].as_ptr().wrapping_byte_sub(1)).expect("a byte");
        assert_eq!((&*last.label, last.device_address), ("part", storage + 23));
        assert_eq!(last.host, host[2..].as_ptr().addr()..host[8..].as_ptr().addr());
        Ok(())
    });
}

#[test]
fn overlapping_mappings_and_foreign_parts_are_errors() {
    on_every_queue(|queue| {
        let mut host = vec![[0u8; 2]; 10];
        let mut middle = queue.mapping("middle", &host[3..6])?;
        for range in [3..6, 0..4, 5..9, 4..5, 0..10] {
            let mapped = queue.mapping("other", &host[range.clone()]).map(drop);
            let registered = queue.with_registered("other", &host[range], |_| Ok(()));
            for error in [mapped, registered].map(|result| result.expect_err("they overlap")) {
                assert_eq!(error.kind(), ErrorKind::InvalidArgument);
                assert_mentions(&error, &["\"other\"", "overlaps \"middle\""]);
            }
        }
        let _neighbours = (queue.mapping("left", &host[..3])?, queue.mapping("right", &host[6..])?);

        let askew = host.as_flattened()[7..9].as_chunks().0;
        for part in [&host[2..4], &host[5..7], askew] {
            let error = middle.update_device(queue, part).expect_err("no part of it");
            assert_mentions(&error, &["is not a part of \"middle\""]);
        }
        assert!(middle.update_host(queue, &mut host).is_err());
        let short = Mapping::new(queue, &[1, 2], queue.zeros::<u8>("short", 1)?);
        assert_mentions(&short.expect_err("lengths"), &["2 elements", "1 of \"short\""]);
        Ok(())
    });
}
