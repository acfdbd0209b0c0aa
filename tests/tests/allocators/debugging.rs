//! Poison patterns, guard zones and the leak report.

use super::*;
use polykern::KernelSpace;
use polykern_tests::on_every_queue;

/// Reads the byte at `address`, and writes `value` there unless that is zero.
#[kernel]
fn poke(address: usize, value: u8, _order: &[u8], #[each] old: &mut u8) {
    let byte = std::ptr::with_exposed_provenance_mut::<u8>(address);
    // SAFETY: the tests pass addresses inside a block of the upstream allocator's.
    unsafe {
        *old = byte.read_volatile();
        if value != 0 {
            byte.write_volatile(value);
        }
    }
}

#[kernel]
fn address(of: &[u8], #[each] out: &mut usize) {
    *out = of.as_ptr().expose_provenance();
}

#[test]
fn a_write_just_outside_a_buffer_is_reported_with_label_and_place() {
    fn test<S: KernelSpace>(plain: &Queue) -> Result<()> {
        let debugging = Arc::new(Debugging::new(Direct));
        let queue = plain.with_allocator(debugging.clone());
        let cases = [
            (0, None),
            (100, None),
            (101, Some("after its end, at byte 101")),
            (356, Some("after its end, at byte 356")),
            (-1, Some("before its start, at byte -1")),
        ];
        for (offset, expected) in cases {
            let buffer = queue.zeros_in::<u8, S>("victim", 101)?;
            let (mut start, mut old) = (plain.zeros("start", 1)?, plain.zeros("old", 1)?);
            address(plain, 1, &buffer, &mut start)?;
            let at = plain.download(&start)?[0].wrapping_add_signed(offset);
            poke(plain, 1, at, 1, &buffer, &mut old)?;
            plain.synchronize()?;
            let in_use = debugging.check();
            drop(buffer);
            for checked in [in_use, debugging.check()] {
                match expected {
                    Some(place) => {
                        assert_mentions(&checked.unwrap_err(), &["\"victim\", 101 bytes", place]);
                    }
                    None => checked?,
                }
            }
            debugging.check()?;
        }
        Ok(())
    }
    on_every_queue(|queue| test::<Device>(queue).and_then(|()| test::<Pinned>(queue)));
}

#[test]
fn new_and_freed_memory_have_their_patterns() {
    on_every_queue(|queue| {
        // It keeps what the debugging allocator gives back, so that can be read.
        let debugging = Debugging::new(own::Recycling::new(Direct));
        let (mut old, order) = (queue.zeros("old", 1)?, queue.zeros("order", 1)?);
        for space in [SpaceKind::Device, SpaceKind::Managed] {
            let block = debugging.allocate(&Request::new(queue, "x", space, bytes(50)))?;
            let last = block.ptr().as_ptr().expose_provenance() + 49;
            let mut read = || poke(queue, 1, last, 0, &order, &mut old).and(queue.download(&old));
            assert_eq!(read()?, [0xCD]);
            drop(block);
            // This waits for the device, and so for the pattern.
            debugging.trim();
            Direct.trim();
            assert_eq!(read()?, [0xDD]);
        }
        Ok(())
    });
}

#[test]
fn the_leak_report_lists_what_is_still_allocated() -> Result<()> {
    let debugging = Arc::new(Debugging::new(Direct));
    let queue = Queue::serial()?.with_allocator(debugging.clone());
    let kept = (queue.zeros_in::<u16, Host>("first", 3)?, queue.share("second", &[1u8])?);
    queue.zeros::<u8>("dropped", 9)?;
    let report: Vec<_> = debugging.live().iter().map(ToString::to_string).collect();
    assert_eq!(
        report,
        ["\"first\", 6 bytes of host memory", "\"second\", 1 bytes of device memory"]
    );
    drop(kept);
    assert_eq!(debugging.live(), []);
    Ok(())
}
