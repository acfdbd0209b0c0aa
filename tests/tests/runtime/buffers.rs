//! Making, copying and reading buffers.

use polykern::ErrorKind;
use polykern::prelude::*;
use polykern_tests::{Dice, assert_mentions, on_every_queue};

#[test]
fn data_of_every_size_comes_back() {
    on_every_queue(|queue| {
        // Around the sizes at which a GPU copy changes its route.
        for len in [0, 1, 7, 47, 48, 49, 2048, 2049, 1 << 20, (5 << 20) + 3] {
            let mut dice = Dice(len as u64);
            let mut values = [dice.bits().to_le_bytes(), dice.bits().to_le_bytes()].concat()[..13]
                .repeat(len / 13 + 1);
            values.truncate(len);
            assert!(queue.download(&queue.upload("bytes", &values)?)? == values, "{len} bytes");
            assert!(
                queue.download(&queue.zeros::<u8>("zeros", len)?)? == vec![0; len],
                "{len} zeros"
            );
        }
        Ok(())
    });
}

#[test]
fn parts_are_filled_and_copied() {
    on_every_queue(|queue| {
        let mut all = queue.filled("all", 8, 1u16)?;
        queue.fill(&mut all.slice_mut(1..=2)?, 2)?;
        queue.upload_into(&mut all.slice_mut(3..4)?, &[3])?;
        queue.upload_into(&mut all.slice_mut(3..4)?, &[4])?;
        let (front, mut back) = all.split_mut(5)?;
        queue.copy(&mut back, &front.slice(1..4)?)?;
        let mut host = [0; 7];
        queue.download_into(&mut host, &all.slice(1..)?)?;
        assert_eq!(host, [2, 2, 4, 1, 2, 2, 4]);
        Ok(())
    });
}

#[test]
fn over_aligned_and_empty_elements_work() {
    #[derive(DeviceValue, Clone, Copy, Debug, PartialEq)]
    #[repr(align(4096))]
    struct Page(u8);

    on_every_queue(|queue| {
        let mut addresses = queue.zeros::<usize>("addresses", 2)?;
        let pages = queue.upload("pages", &[Page(1), Page(2)])?;
        queue.for_each(
            "addresses",
            2,
            (each(&pages), each(&mut addresses)),
            |_, (page, out)| {
                *out = std::hint::black_box(std::ptr::from_ref(page).addr()) % 4096
                    + usize::from(page.0);
            },
        )?;
        assert_eq!(queue.download(&addresses)?, [1, 2]);
        assert_eq!(queue.download(&queue.zeros::<()>("units", 5)?)?.len(), 5);
        Ok(())
    });
}

#[test]
fn bad_lengths_and_ranges_name_the_buffer() {
    on_every_queue(|queue| {
        let (mut short, long) =
            (queue.upload("short", &[1, 2])?, queue.upload("long", &[1, 2, 3])?);
        assert_mentions(
            &queue.copy(&mut short, &long).unwrap_err(),
            &["\"short\"", "\"long\"", "3", "2"],
        );
        assert_mentions(&long.slice(2..4).unwrap_err(), &["2..4", "\"long\"", "3 elements"]);
        assert_eq!(long.slice(..=usize::MAX).unwrap_err().kind(), ErrorKind::InvalidArgument);
        assert_eq!(queue.download(&short)?, [1, 2]);
        Ok(())
    });
}

#[test]
fn exhaustion_names_the_buffer_and_leaves_the_queue_working() {
    on_every_queue(|queue| {
        for len in [1 << 50, usize::MAX / 4] {
            let error = queue.zeros::<u64>("everything", len).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
            assert_mentions(&error, &["\"everything\""]);
        }
        assert_eq!(queue.download(&queue.upload("after", &[1])?)?, [1]);
        Ok(())
    });
}

#[test]
fn a_host_buffer_is_iterated_like_a_vector() -> polykern::Result<()> {
    let mut numbers = Queue::serial()?.upload_in::<u32, Host>("numbers", &[1, 2])?;
    for number in &mut numbers {
        *number *= 3;
    }
    assert_eq!(Vec::from_iter(&numbers), [&3, &6]);
    Ok(())
}
