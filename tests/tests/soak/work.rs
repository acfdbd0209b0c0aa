//! What each thread does, over and over. Every job checks its own result.

use polykern::alloc::{AnyAllocator, Limit};
use polykern::prelude::*;
use polykern::{ErrorKind, Result};
use polykern_tests::{Dice, Plain, Valued, assert_mentions, asynchronous, failure, values_of};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// What all threads use, for the whole run.
pub struct Shared {
    pub queue: Queue,
    allocator: AnyAllocator,
    /// The numbers from 0.
    table: Buffer<u64>,
    /// Buffers that another thread will read and drop, each with its first element.
    post: Mutex<Vec<(Buffer<u64>, u64)>>,
    made: AtomicU64,
    dropped: DeviceArc<AtomicU64>,
}

impl Shared {
    pub fn new(allocator: AnyAllocator) -> Result<Self> {
        let queue = asynchronous();
        let table = queue.upload("table", &Vec::from_iter(0..256))?;
        let dropped = DeviceArc::new(&queue, "dropped", AtomicU64::new(0))?;
        queue.set_allocator(allocator.clone());
        Ok(Self { queue, allocator, table, post: Mutex::default(), made: 0.into(), dropped })
    }

    /// Drops what the threads have left, and checks that each object was dropped once.
    pub fn settle(&self) -> Result<()> {
        self.post.lock().unwrap().clear();
        let dropped = self.dropped.download::<AtomicU64>(&self.queue)?;
        assert_eq!(dropped.into_inner(), self.made.load(Relaxed), "drops and constructions");
        self.queue.synchronize()
    }

    fn new_queue(&self) -> Queue {
        asynchronous().with_allocator(self.allocator.clone())
    }
}

#[memory_space]
struct Owner<S: Space = Device> {
    rows: Buffer<u64, S>,
    child: DeviceBox<Plain, S>,
    dropped: DeviceArc<AtomicU64, S>,
}

impl<S: Readable> Valued for Owner<S> {
    fn value(&self) -> u64 {
        self.rows[0] + self.child.0
    }
}

impl<S: Space> Drop for Owner<S> {
    fn drop(&mut self) {
        if let Some(dropped) = self.dropped.try_get() {
            dropped.fetch_add(1, Relaxed);
        }
    }
}

/// Writes the numbers from `first`, and panics at an item that is `forbidden`.
#[kernel]
fn count(#[index] i: usize, table: &[u64], first: u64, forbidden: usize, #[each] out: &mut u64) {
    assert!(i != forbidden, "counting from {first}");
    *out = first + table[i % 256] + (i / 256 * 256) as u64;
}

#[track_caller]
fn assert_counts(values: &[u64], first: u64) {
    assert_eq!(values.iter().zip(first..).find(|&(&got, wanted)| got != wanted), None);
}

/// One thread's state.
pub struct Worker<'a> {
    shared: &'a Shared,
    queue: Queue,
    dice: Dice,
}

impl<'a> Worker<'a> {
    pub fn new(shared: &'a Shared, seed: u64) -> Self {
        Self { shared, queue: shared.new_queue(), dice: Dice(seed) }
    }

    /// Does one job, chosen at random.
    pub fn work(&mut self) -> Result<()> {
        let (first, scale) = (self.dice.bits() >> 24, self.dice.below(15));
        let len = 1 + self.dice.below(1 << scale);
        match self.dice.below(16) {
            0..=2 => self.exchange(len, first),
            3 | 4 => self.reduce(len, first),
            5 | 6 => self.panic(len, first),
            7 | 8 => self.objects(len % 40, first),
            9 => self.run_out(len, first),
            10 => self.fail_among_objects(first),
            11 => self.pinned(len, first),
            12 | 13 => {
                let buffer = self.counted(&self.shared.queue, len, first)?;
                assert_counts(&self.queue.download(&buffer)?, first);
                Ok(())
            }
            _ => {
                // The old queue is dropped with this launch in flight.
                let buffer = self.counted(&self.queue, len, first)?;
                self.queue = self.shared.new_queue();
                assert_counts(&self.queue.download(&buffer)?, first);
                Ok(())
            }
        }
    }

    fn counted(&self, queue: &Queue, len: usize, first: u64) -> Result<Buffer<u64>> {
        let mut out = queue.zeros("counted", len)?;
        count(queue, len, &self.shared.table, first, usize::MAX, &mut out)?;
        Ok(out)
    }

    /// Leaves an unfinished buffer for another thread, and takes one.
    fn exchange(&self, len: usize, first: u64) -> Result<()> {
        let mine = (self.counted(&self.queue, len, first)?, first);
        let mut post = self.shared.post.lock().unwrap();
        post.push(mine);
        if post.len() > 4 {
            let (buffer, first) = post.remove(0);
            drop(post);
            assert_counts(&self.queue.download(&buffer)?, first);
        }
        Ok(())
    }

    fn reduce(&self, len: usize, first: u64) -> Result<()> {
        let values = Vec::from_iter((first..).take(len));
        let sum = self.queue.sum(&self.queue.upload("values", &values)?)?;
        assert_eq!(sum.download(&self.queue)?, values.iter().sum());
        Ok(())
    }

    fn pinned(&self, len: usize, first: u64) -> Result<()> {
        let mut out = self.queue.zeros_in::<u64, Pinned>("pinned", len)?;
        count(&self.queue, len, &self.shared.table, first, usize::MAX, &mut out)?;
        assert_counts(&self.queue.download(&out)?, first);
        Ok(())
    }

    /// This thread gets its own panic, and its buffer works again once it is overwritten.
    fn panic(&self, len: usize, first: u64) -> Result<()> {
        let (queue, mut out) = (&self.queue, self.queue.zeros("poisoned", len)?);
        let error = failure(queue, count(queue, len, &self.shared.table, first, len / 2, &mut out));
        assert_mentions(&error, &[&format!("index {}", len / 2), &format!("from {first}")]);
        assert_eq!(queue.download(&out).unwrap_err().kind(), ErrorKind::Panic);
        if first.is_multiple_of(2) {
            queue.fill(&mut out, first)?;
            assert_eq!(queue.download(&out)?, vec![first; len]);
        }
        Ok(())
    }

    fn objects(&self, len: usize, first: u64) -> Result<()> {
        let (queue, shared) = (&self.queue, self.shared);
        let mut objects = DeviceVec::<dyn Valued>::new(queue, "objects")?;
        objects.emplace(queue, len, first, |i, first| Plain(first + i as u64))?;
        for value in (first + len as u64..).take(2) {
            let rows = queue.upload("rows", &[value / 2])?;
            let child = queue.copy_to_device("child", Plain(value.div_ceil(2)))?;
            objects.push(queue, Owner { rows, child, dropped: shared.dropped.clone() })?;
            shared.made.fetch_add(1, Relaxed);
        }
        let reader = if first.is_multiple_of(2) { queue } else { &shared.queue };
        assert_counts(&values_of(reader, len + 2, &objects)?, first);
        Ok(())
    }

    fn fail_among_objects(&self, first: u64) -> Result<()> {
        let queue = &self.queue;
        let mut objects = DeviceVec::<dyn Valued>::new(queue, "spoiled")?;
        objects.emplace(queue, 9, first, |_, first| Plain(first))?;
        let launched = queue.for_each("spoil", 9, each(&mut objects), |_, object| {
            object.add(1);
            panic!("spoiled {}", object.value());
        });
        drop(objects);
        assert_mentions(&failure(queue, launched), &[&format!("spoiled {}", first + 1)]);
        Ok(())
    }

    /// An allocation is refused, and what came before it is intact.
    fn run_out(&self, len: usize, first: u64) -> Result<()> {
        let capped = self.queue.with_allocator(Limit::new(self.queue.allocator(), 12 * len));
        let buffer = self.counted(&capped, len, first)?;
        let error = capped.zeros::<u64>("too much", len).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
        assert_counts(&capped.download(&buffer)?, first);
        Ok(())
    }
}
