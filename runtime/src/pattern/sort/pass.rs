//! The kernel that sorts the pairs by one digit.
//!
//! On a GPU it reads and writes each pair once, after Adinets and Merrill's Onesweep.
//! A block sorts its tile in shared memory, so that pairs with one digit leave
//! together, and learns where they go from the counts that earlier blocks publish.

use super::NAME;
use super::key::{DIGITS, SortKey};
use crate::backend::cpu::Cpu;
use crate::device::intrinsics::{self as gpu, block_index, thread_index};
use crate::launch::{Kernel, Shape};
use crate::pattern::host::Shares;
use crate::pattern::warp::{self, ALL_LANES, LANES};
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

const WARPS: usize = 12;
const THREADS: usize = WARPS * LANES;
/// The most pairs that a thread holds. A row has one for each lane.
const MAX_ROWS: usize = 16;
/// The earlier blocks whose words a thread reads at once.
const WINDOW: usize = 4;
/// A word of the ledger has a count below this bit, and a stage from it up. Stages
/// rise from pass to pass, so the passes share one ledger.
const STAGE_SHIFT: u32 = 56;

pub(super) struct Pairs<K, V> {
    pub keys: NonNull<K>,
    pub values: NonNull<V>,
}

impl<K, V> Clone for Pairs<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Pairs<K, V> {}

pub(super) struct Pass<K, V> {
    pub from: Pairs<K, V>,
    pub to: Pairs<K, V>,
    pub len: usize,
    pub number: u32,
    /// The counts of each byte's digits, then a word for each block and digit.
    pub ledger: *const AtomicU64,
}

/// A block's shared memory.
#[repr(C)]
struct Shared {
    /// For each digit, what to add to a place in the tile to get that in the target.
    offsets: [usize; DIGITS],
    /// For two sums over the digits, each warp's part.
    sums: [[usize; WARPS]; 2],
    /// For each warp and digit: a count, then the next place in the tile.
    counters: [[u32; DIGITS]; WARPS],
    /// The keys in order, then the values.
    tile: [MaybeUninit<u32>; MAX_ROWS * THREADS],
}

// SAFETY: every pair gets a place of its own in the target.
unsafe impl<K: SortKey, V: Copy + 'static> Kernel for Pass<K, V> {
    const NAME: &'static str = NAME;
    const MAX_THREADS: u32 = THREADS as u32;
    const MIN_BLOCKS: u32 = 2;

    #[inline(always)]
    unsafe fn on_device(&self) {
        // SAFETY: this is device code, in the grid of `shape`, and the block meets
        // between the steps that share memory. Keys past the end are `LAST`, so they
        // take the last places of the last tile, which are not written out.
        unsafe {
            let (thread, (warp, lane)) = (thread_index() as usize, warp::place());
            let shared = warp::shared::<Shared>();
            let start = block_index() as usize * Self::TILE;
            let len = (self.len - start).min(Self::TILE) as u32;
            let first = warp * Self::ROWS * LANES + lane;
            let exists = |at: usize| (at as u32) < len;

            let mut keys = [K::LAST; MAX_ROWS];
            for (row, key) in keys[..Self::ROWS].iter_mut().enumerate() {
                if exists(first + row * LANES) {
                    *key = self.from.keys.add(start + first).add(row * LANES).read();
                }
            }
            let counters = (&raw mut (*shared).counters).cast::<u32>().add(warp * DIGITS);
            for row in 0..DIGITS / LANES {
                counters.add(row * LANES + lane).write(0);
            }
            warp::meet_in_warp();
            for &key in &keys[..Self::ROWS] {
                AtomicU32::from_ptr(counters.add(self.digit(key))).fetch_add(1, Relaxed);
            }
            let (count, in_tile) = self.place_digits(shared);

            let (tile, mut places) = (&raw mut (*shared).tile, [0; MAX_ROWS]);
            for (&key, place) in keys[..Self::ROWS].iter().zip(&mut places) {
                *place = take_place(counters, self.digit(key));
                tile.cast::<K>().add(*place as usize).write(key);
            }
            let mut values = [MaybeUninit::<V>::uninit(); MAX_ROWS];
            for (row, value) in values[..Self::ROWS].iter_mut().enumerate() {
                if Self::CARRIES && exists(first + row * LANES) {
                    value.write(self.from.values.add(start + first).add(row * LANES).read());
                }
            }
            let offsets = (&raw mut (*shared).offsets).cast::<usize>();
            let before = self.look_back(shared, count);
            if thread < DIGITS {
                offsets.add(thread).write(before.wrapping_sub(in_tile));
            }
            warp::meet(THREADS);

            let target = |digit: u8, at| offsets.add(digit.into()).read().wrapping_add(at);
            let mut digits = [0; MAX_ROWS];
            for (row, digit) in digits[..Self::ROWS].iter_mut().enumerate() {
                let at = row * THREADS + thread;
                let key = tile.cast::<K>().add(at).read();
                *digit = self.digit(key) as u8;
                if exists(at) {
                    self.to.keys.add(target(*digit, at)).write(key);
                }
            }
            if size_of::<V>() == 0 {
                return;
            }
            warp::meet(THREADS);
            for (row, &place) in places[..Self::ROWS].iter().enumerate() {
                match Self::CARRIES {
                    true => tile.cast::<MaybeUninit<V>>().add(place as usize).write(values[row]),
                    false => {
                        tile.cast::<u32>().add(place as usize).write((first + row * LANES) as _)
                    }
                }
            }
            warp::meet(THREADS);
            for (row, &digit) in digits[..Self::ROWS].iter().enumerate() {
                let at = row * THREADS + thread;
                if exists(at) {
                    let value = match Self::CARRIES {
                        true => tile.cast::<V>().add(at).read(),
                        false => {
                            let origin = tile.cast::<u32>().add(at).read() as usize;
                            self.from.values.add(start + origin).read()
                        }
                    };
                    self.to.values.add(target(digit, at)).write(value);
                }
            }
        }
    }

    unsafe fn on_host(&self, cpu: &Cpu) {
        let shares = Shares::new(cpu, self.len, true);
        // SAFETY: the keys do not change between being counted and being moved, so
        // each share fills exactly the places that were set aside for it.
        unsafe {
            let mut places = shares.map(cpu, |items| {
                let mut counts = [0usize; DIGITS];
                items.for_each(|at| counts[self.digit(self.from.keys.add(at).read())] += 1);
                counts
            });
            let mut next = 0;
            for digit in 0..DIGITS {
                for share in &mut places {
                    next += std::mem::replace(&mut share[digit], next);
                }
            }
            shares.for_each(cpu, |share, items| {
                let (this, mut places) = (Self { ..*self }, places[share]);
                for at in items {
                    let key = this.from.keys.add(at).read();
                    let place = &mut places[this.digit(key)];
                    this.to.keys.add(*place).write(key);
                    this.to.values.add(*place).write(this.from.values.add(at).read());
                    *place += 1;
                }
            });
        }
    }
}

impl<K: SortKey, V> Pass<K, V> {
    /// Whether values pass through shared memory. Larger ones send their position.
    const CARRIES: bool = size_of::<V>() <= 8;
    const ROWS: usize = match size_of::<K>() > 4 || Self::CARRIES && size_of::<V>() > 4 {
        true => MAX_ROWS / 2,
        false => MAX_ROWS,
    };
    pub(super) const TILE: usize = Self::ROWS * THREADS;

    pub(super) fn shape(blocks: u32) -> Shape {
        Shape { blocks, threads: THREADS as u32, shared_bytes: warp::shared_bytes::<Shared>(1) }
    }

    /// The byte of the key that this pass sorts by.
    #[inline(always)]
    fn byte(&self) -> u32 {
        self.number % size_of::<K>() as u32
    }

    #[inline(always)]
    fn digit(&self, key: K) -> usize {
        key.digit(self.byte())
    }

    /// The stage of a word that counts one block's keys. One stage later, it says
    /// where in the target those end.
    #[inline(always)]
    fn counted(&self) -> u64 {
        2 * u64::from(self.number) + 1
    }

    /// # Safety
    /// This is device code, in one of a block's first [`DIGITS`] threads, and the
    /// grid has that block.
    #[inline(always)]
    unsafe fn word(&self, block: usize) -> &AtomicU64 {
        // SAFETY: by this function's contract.
        unsafe { &*self.ledger.add((size_of::<K>() + block) * DIGITS + thread_index() as usize) }
    }

    /// Turns the warps' counts into their first places in the tile. Returns, for
    /// the digit with this thread's number, the tile's count and its first place.
    ///
    /// # Safety
    /// Every thread of the block calls this, after counting its keys.
    #[inline(always)]
    unsafe fn place_digits(&self, shared: *mut Shared) -> (usize, usize) {
        // SAFETY: between the meetings, each digit's counters are one thread's.
        unsafe {
            let (digit, block) = (thread_index() as usize, block_index() as usize);
            let counters = (&raw mut (*shared).counters).cast::<u32>();
            let counter = |warp| counters.add(warp * DIGITS + digit);
            warp::meet(THREADS);
            let mut count = 0;
            if digit < DIGITS {
                for warp in 0..WARPS {
                    count += counter(warp).read() as usize;
                }
                if block > 0 {
                    self.word(block).store(self.counted() << STAGE_SHIFT | count as u64, Relaxed);
                }
            }
            let first = sum_before(count, (&raw mut (*shared).sums[0]).cast());
            if digit < DIGITS {
                let mut place = first as u32;
                for warp in 0..WARPS {
                    place += counter(warp).replace(place);
                }
            }
            warp::meet(THREADS);
            (count, first)
        }
    }

    /// Where in the target the tile's `count` keys with this thread's digit start.
    ///
    /// # Safety
    /// Every thread of the block calls this, after [`Self::place_digits`].
    #[inline(always)]
    unsafe fn look_back(&self, shared: *mut Shared, count: usize) -> usize {
        // SAFETY: by this function's contract. The first block publishes only its
        // end, so no search passes it.
        unsafe {
            let (digit, block) = (thread_index() as usize, block_index() as usize);
            let mut before = 0;
            if block == 0 {
                let all = self.ledger.add(self.byte() as usize * DIGITS + digit % DIGITS);
                let all = (*all).load(Relaxed) as usize;
                before = sum_before(all, (&raw mut (*shared).sums[1]).cast());
            }
            if digit >= DIGITS {
                return 0;
            }
            let (mut unread, mut tries) = (block, 0);
            while unread > 0 {
                let mut words = [0; WINDOW];
                for (back, word) in words.iter_mut().enumerate() {
                    *word = self.word(unread.saturating_sub(back + 1)).load(Relaxed);
                }
                for &word in &words {
                    let stage = word >> STAGE_SHIFT;
                    if stage < self.counted() {
                        warp::pause(&mut tries);
                        break;
                    }
                    before += (word & ((1 << STAGE_SHIFT) - 1)) as usize;
                    if stage > self.counted() {
                        unread = 0;
                        break;
                    }
                    unread -= 1;
                }
            }
            let end = (self.counted() + 1) << STAGE_SHIFT | (before + count) as u64;
            self.word(block).store(end, Relaxed);
            before
        }
    }
}

/// In the first [`DIGITS`] threads of a block, the sum of `value` over those before.
///
/// # Safety
/// Every thread of the block calls this, with unused shared memory for each warp.
#[inline(always)]
unsafe fn sum_before(value: usize, sums: *mut usize) -> usize {
    // SAFETY: by this function's contract; the sums are read after the meeting.
    unsafe {
        let (warp, lane) = warp::place();
        let mut through = value;
        for level in 0..5 {
            let lower = warp::pass(through, |word| gpu::shuffle_up(ALL_LANES, word, 1 << level));
            through += if lane >= 1 << level { lower } else { 0 };
        }
        if lane == LANES - 1 {
            sums.add(warp).write(through);
        }
        warp::meet(THREADS);
        let mut before = through - value;
        for earlier in 0..DIGITS / LANES - 1 {
            before += if earlier < warp { sums.add(earlier).read() } else { 0 };
        }
        before
    }
}

/// Gives the lanes with each digit that digit's next places, in order.
///
/// # Safety
/// A whole warp calls this, with its own counters.
#[inline(always)]
unsafe fn take_place(counters: *mut u32, digit: usize) -> u32 {
    // SAFETY: by this function's contract.
    unsafe {
        // Eight votes are quicker than one `match_any` over many different values.
        let mut peers = ALL_LANES;
        for bit in 0..DIGITS.ilog2() {
            let is_set = digit >> bit & 1 == 1;
            peers &= gpu::ballot(ALL_LANES, is_set.into()) ^ if is_set { 0 } else { ALL_LANES };
        }
        let lane = warp::place().1 as u32;
        let (last, earlier) = ((peers | 1).ilog2(), (peers & !(ALL_LANES << lane)).count_ones());
        let mut first = 0;
        if lane == last {
            first = AtomicU32::from_ptr(counters.add(digit)).fetch_add(earlier + 1, Relaxed);
        }
        gpu::shuffle(ALL_LANES, first, last) + earlier
    }
}
