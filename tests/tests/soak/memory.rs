//! Measures the process's memory, and tells growth from noise.

use polykern::alloc::Direct;
use polykern::{Queue, Result};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The heap's blocks in use.
static BLOCKS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static HEAP: Counting = Counting;

// SAFETY: it passes each call on to `System`.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BLOCKS.fetch_add(1, Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, ptr: *mut u8, layout: Layout) {
        BLOCKS.fetch_sub(1, Relaxed);
        // SAFETY: as above.
        unsafe { System.dealloc(ptr, layout) }
    }
}

/// One measure, and how much it may rise after warm-up.
#[derive(Clone, Copy)]
pub struct Reading {
    pub name: &'static str,
    pub value: usize,
    slack: usize,
}

/// Every measure. Other processes change a GPU's free memory, so that counts only if `alone`.
pub fn read(queue: &Queue, alone: bool) -> Result<Vec<Reading>> {
    let reading = |name, value, slack| Reading { name, value, slack };
    let cached: usize = Direct::live().iter().map(|block| block.size).sum();
    let mut readings = vec![
        reading("heap blocks", BLOCKS.load(Relaxed), 2000),
        reading("cache KiB", cached >> 10, 16 << 10),
        reading("resident KiB", status("VmRSS:")?, 32 << 10),
        reading("threads", status("Threads:")?, 100),
    ];
    let info = queue.device_info()?;
    if let (Some(total), Some(free)) = (info.total_memory, info.free_memory)
        && queue.backend().is_gpu()
        && alone
    {
        readings.push(reading("GPU KiB", (total - free) >> 10, 64 << 10));
    }
    Ok(readings)
}

fn status(key: &str) -> Result<usize> {
    let text = std::fs::read_to_string("/proc/self/status")?;
    let number = text.split_whitespace().skip_while(|&word| word != key).nth(1);
    Ok(number.and_then(|number| number.parse().ok()).expect(key))
}

/// The measures whose least in the last quarter of the rounds is above their most in the first
/// half, by more than their slack.
pub fn growing(rounds: &[Vec<Reading>]) -> Vec<&'static str> {
    let (early, late) = (&rounds[..rounds.len() / 2], &rounds[rounds.len() * 3 / 4..]);
    let grows = |&(i, reading): &(usize, &Reading)| {
        let most = early.iter().map(|round| round[i].value).max().unwrap_or(0);
        late.iter().all(|round| round[i].value > most + reading.slack)
    };
    rounds[0].iter().enumerate().filter(grows).map(|(_, reading)| reading.name).collect()
}
