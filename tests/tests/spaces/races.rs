//! Faults that users of other libraries have met.

use crate::add_slowly;
use polykern::Result;
use polykern::prelude::*;
use polykern_tests::*;

#[test]
fn a_source_can_be_rewritten_or_dropped_during_its_upload() -> Result<()> {
    const BYTES: usize = 64 << 20;
    let queue = asynchronous();
    let original: Vec<u8> = (0..=250).collect::<Vec<u8>>().repeat(BYTES / 251);
    let mut source = original.clone();
    delay(&queue, 1, 1)?;
    let first = queue.upload("first", &source)?;
    source.copy_within(1.., 0);
    let second = queue.upload("second", &source[..BYTES / 8])?;
    drop(source);
    assert!(queue.download(&first)? == original);
    assert!(queue.download(&second)? == original[1..=BYTES / 8]);
    Ok(())
}

#[test]
fn a_pinned_source_can_be_rewritten_or_dropped_during_its_copy() -> Result<()> {
    const LEN: usize = 1 << 20;
    let queue = asynchronous();
    let mut source = queue.upload_in::<u8, Pinned>("source", &vec![1; LEN])?;
    let (mut first, mut second) = (queue.zeros("first", LEN)?, queue.zeros("second", LEN)?);
    delay(&queue, 1, 1)?;
    queue.copy(&mut first, &source)?;
    queue.on_host_mut(&mut source)?.fill(2);
    delay(&queue, 1, 1)?;
    queue.copy(&mut second, &source)?;
    drop(source);
    let other = queue.sibling()?;
    let mut next = other.uninit_in::<u8, Pinned>("next", LEN)?;
    other.on_host_mut(&mut next)?.fill(std::mem::MaybeUninit::new(3));
    assert!(queue.download(&first)? == vec![1; LEN]);
    assert!(queue.download(&second)? == vec![2; LEN]);
    Ok(())
}

#[test]
fn a_host_write_survives_a_queued_fill() -> Result<()> {
    let queue = asynchronous();
    // The second of each size can get the first one's block.
    for len in [4, 4, 10_000, 10_000] {
        delay(&queue, 1, 1)?;
        let mut numbers = queue.zeros_in::<u64, Pinned>("numbers", len)?;
        queue.on_host_mut(&mut numbers)?[..2].copy_from_slice(&[7, 8]);
        queue.synchronize()?;
        assert_eq!(queue.download(&numbers)?[..3], [7, 8, 0]);
        add_slowly(&queue, len, 1, &mut numbers)?;
    }
    queue.synchronize()
}

#[test]
fn managed_memory_can_be_read_while_a_kernel_writes_its_neighbour() -> Result<()> {
    let queue = asynchronous();
    let mut written = queue.upload_in::<u64, Managed>("written", &[1; 8])?;
    let mut neighbour = queue.upload_in::<u64, Managed>("neighbour", &[2; 8])?;
    add_slowly(&queue, 8, 10, &mut written)?;
    assert_eq!(queue.on_host(&neighbour)?[..], [2; 8]);
    queue.on_host_mut(&mut neighbour)?.fill(3);
    assert_eq!(queue.on_host(&written)?[..], [11; 8]);
    assert_eq!(queue.download(&neighbour)?, [3; 8]);
    Ok(())
}
