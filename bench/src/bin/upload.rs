//! Copying 256 MiB to the device, from pinned and from ordinary memory.

use polykern::prelude::*;
use polykern_bench::{checksum, median_us, report};

const N: usize = 1 << 26;

fn main() -> polykern::Result<()> {
    let queue = Queue::from_env()?;
    let mut values: Vec<u32> = (0..N as u32).map(|i| i % 977).collect();
    let mut device = queue.zeros::<u32>("device", N)?;

    let pinned = queue.upload_in::<u32, Pinned>("pinned", &values)?;
    let time = median_us(&queue, || queue.copy(&mut device, &pinned))?;
    report("upload/pinned", "polykern", time, checksum(&queue.download(&device)?));

    values.iter_mut().for_each(|value| *value += 1);
    let time = median_us(&queue, || queue.upload_into(&mut device, &values))?;
    report("upload/pageable", "polykern", time, checksum(&queue.download(&device)?));
    Ok(())
}
