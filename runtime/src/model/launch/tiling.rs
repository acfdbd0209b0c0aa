//! Which items of a grid each GPU thread gets.
//!
//! A thread's number is cut into digits, the fastest of which follows the axis along
//! which the output is contiguous. Where little is wasted, a block covers a tile of the
//! fastest and the slowest axis, so that neighbours along both share the cache. A thread
//! may also get a *batch* of neighbouring items, along an axis that is not the fastest.

/// The most items that one tiling covers. With padding, thread numbers stay below 2³¹.
pub(super) const MAX_ITEMS: usize = 1 << 29;
pub(super) const THREADS: u32 = 256;
/// The widths of a tile along the fastest axis, best first.
const WIDTHS: [u32; 3] = [128, 64, 32];

/// Divides numbers below 2³¹ with one multiplication.
#[derive(Clone, Copy, Default)]
struct SmallDivisor {
    value: u32,
    factor: u32,
    shift: u32,
}

impl SmallDivisor {
    fn new(value: u32) -> Self {
        let shift = value.next_power_of_two().ilog2();
        Self { value, factor: ((1 << (31 + shift)) / u64::from(value) + 1) as u32, shift }
    }

    #[inline(always)]
    fn quotient_and_remainder(self, number: u32) -> (u32, u32) {
        let high = u64::from(number << 1).wrapping_mul(self.factor.into()) >> 32;
        let quotient = (high as u32).wrapping_shr(self.shift);
        (quotient, number.wrapping_sub(quotient.wrapping_mul(self.value)))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Tiling<const N: usize> {
    /// Whether the first axis is the fastest, and not the last.
    pub column_major: bool,
    /// A tile's size along the fastest axis, and along the slowest.
    tile: [SmallDivisor; 2],
    /// The threads that have work along those two axes.
    limits: [u32; 2],
    /// The tiles along each axis, fastest first.
    counts: [SmallDivisor; N],
    /// The items of a thread.
    pub depth: u32,
    /// A thread's number is taken as `(number ^ mirror[0]) + mirror[1]`.
    mirror: [u32; 2],
}

impl<const N: usize> Tiling<N> {
    /// The axis along which a batch lies.
    #[inline(always)]
    pub(super) fn batch_axis(column_major: bool) -> usize {
        if N == 2 && column_major { 1 } else { N - 2 }
    }

    /// For a launch on the CPU.
    pub(super) fn none() -> Self {
        let (tile, counts) = (Default::default(), [SmallDivisor::default(); N]);
        Self { column_major: false, tile, limits: [0; 2], counts, depth: 1, mirror: [0; 2] }
    }

    /// The tiling and its threads. `lengths` has at least one item and at most [`MAX_ITEMS`].
    pub(super) fn new(lengths: [usize; N], column_major: bool, depth: u32) -> (Self, u32) {
        let mut threads = lengths.map(|length| length as u32);
        let batches = &mut threads[Self::batch_axis(column_major)];
        *batches = batches.div_ceil(depth);
        if !column_major {
            threads.reverse();
        }
        let limits = [threads[0], threads[N - 1]];
        let fits = |tile: &[u32; 2]| {
            (0..2).all(|side| {
                limits[side].next_multiple_of(tile[side]) - limits[side] <= limits[side] / 32
            })
        };
        let tiles = WIDTHS.map(|width| [width, THREADS / width]);
        let tile = tiles.into_iter().find(fits).unwrap_or([limits[0], 1]);
        (threads[0], threads[N - 1]) = (limits[0].div_ceil(tile[0]), limits[1].div_ceil(tile[1]));
        let total = threads.iter().chain(&tile).product();
        let (tile, counts) = (tile.map(SmallDivisor::new), threads.map(SmallDivisor::new));
        (Self { column_major, tile, limits, counts, depth, mirror: [0; 2] }, total)
    }

    /// Gives the first tiles to the last of the `threads`, and keeps the order within each.
    pub(super) fn reverse(&mut self, threads: u32) {
        self.mirror = [!(THREADS - 1), threads.next_multiple_of(THREADS)];
    }

    /// Where a thread's first item is along each axis, unless the thread is idle.
    #[inline(always)]
    pub(super) fn first(&self, thread: u32) -> Option<[u32; N]> {
        let (along, has_work) = self.first_or_idle(thread);
        has_work.then_some(along)
    }

    /// As [`Self::first`], with no branch. The flag is false for an idle thread.
    #[inline(always)]
    pub(super) fn first_or_idle(&self, thread: u32) -> ([u32; N], bool) {
        let thread = (thread ^ self.mirror[0]).wrapping_add(self.mirror[1]);
        let (rest, across) = self.tile[0].quotient_and_remainder(thread);
        let (mut rest, up) = self.tile[1].quotient_and_remainder(rest);
        let mut digits = [0; N];
        for (digit, count) in digits[..N - 1].iter_mut().zip(&self.counts) {
            (rest, *digit) = count.quotient_and_remainder(rest);
        }
        digits[0] = digits[0].wrapping_mul(self.tile[0].value).wrapping_add(across);
        digits[N - 1] = rest.wrapping_mul(self.tile[1].value).wrapping_add(up);
        // In reverse, the spare threads of a larger block have wrapped round.
        let is_inside = (digits[0] < self.limits[0]) & (digits[N - 1] < self.limits[1]);
        let mut along = digits;
        for axis in 0..N {
            along[axis] = if self.column_major { digits[axis] } else { digits[N - 1 - axis] };
            if axis == Self::batch_axis(self.column_major) {
                along[axis] = along[axis].wrapping_mul(self.depth);
            }
        }
        (along, is_inside & (thread < 1 << 31))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_division_is_exact() {
        let edges = |x: u32| [x - 1, x, x + 1];
        let numbers: Vec<u32> = (0..31).flat_map(|bit| edges(1 << bit)).collect();
        for &value in numbers.iter().chain(&[7, 258, 1000]).filter(|&&value| value > 0) {
            let last = i32::MAX as u32 / value * value;
            for number in numbers.iter().copied().chain([last - 1, last, i32::MAX as u32]) {
                let divided = SmallDivisor::new(value).quotient_and_remainder(number);
                assert_eq!(divided, (number / value, number % value), "{number} / {value}");
            }
        }
    }

    fn covers_each_item_once<const N: usize>(lengths: [usize; N]) {
        for (column_major, depth) in [(false, 1), (true, 1), (false, 4), (true, 4), (true, 8)] {
            let (mut tiling, threads) = Tiling::new(lengths, column_major, depth);
            if column_major == (depth == 1) {
                tiling.reverse(threads);
            }
            let (axis, mut items) = (Tiling::<N>::batch_axis(column_major), Vec::new());
            for first in (0..threads.next_multiple_of(1024)).filter_map(|it| tiling.first(it)) {
                assert!((0..N).all(|axis| (first[axis] as usize) < lengths[axis]));
                let mut along = first;
                for _ in 0..depth {
                    items.extend(((along[axis] as usize) < lengths[axis]).then_some(along));
                    along[axis] += 1;
                }
            }
            let count = items.len();
            items.sort();
            items.dedup();
            let expected: usize = lengths.iter().product();
            assert_eq!([count, items.len()], [expected; 2], "{lengths:?}, {column_major}, {depth}");
        }
    }

    #[test]
    fn threads_cover_each_item_once() {
        [[1, 1], [5, 3], [63, 127], [128, 32], [3, 700]]
            .into_iter()
            .for_each(covers_each_item_once);
        [[7, 1, 2], [63, 6, 63], [8, 9, 32]].into_iter().for_each(covers_each_item_once);
        covers_each_item_once([32, 2, 1, 3, 5, 32]);
    }
}
