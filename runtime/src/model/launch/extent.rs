//! The items of a launch.

use super::Body;
use super::grid::GridMap;
use crate::base::error::{Error, Result};
use crate::engine::order::Uses;
use crate::model::argument::wire::Wire;
use crate::model::queue::Queue;
use std::ops::Range;

pub(crate) mod sealed {
    pub trait Extent {}
}

/// The items of a launch.
///
/// | Extent | Index |
/// |---|---|
/// | `n`, `a..b` | `usize` |
/// | `[n, m]`, `[a..b, c..d]`, with 1 to 6 dimensions | `[usize; 2]`, and so on |
/// | [`&ByKey`](crate::ByKey), [`&ByType`](crate::ByType), [`UpTo`](crate::UpTo) | `usize` |
///
/// An `#[each]` argument has one element for each item, in row-major order from
/// the extent's start.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the extent of a launch",
    note = "give a `usize`, a range of `usize`, or an array of 1 to 6 of either"
)]
pub trait Extent: sealed::Extent {
    /// What the kernel's `#[index]` parameter gets.
    type Index: Copy + Send + 'static;

    #[doc(hidden)]
    type Indices: Indices<Index = Self::Index>;

    /// The indices, the number of threads, and the number of items.
    #[doc(hidden)]
    fn indices(self, uses: &mut Uses) -> Result<(Self::Indices, usize, usize)>;
}

/// An extent as the kernel's parameter holds it.
///
/// # Safety
/// The threads' positions are all different, and below the number of items.
#[doc(hidden)]
pub unsafe trait Indices: Copy + 'static {
    type Index: Copy + Send + 'static;

    /// A thread's index and position among the items, unless it is idle.
    ///
    /// # Safety
    /// The launch is running, and has that thread.
    unsafe fn locate(&self, thread: usize) -> Option<(Self::Index, usize)>;

    /// The number by which an error names the item at `position`.
    #[inline(always)]
    fn reported(&self, position: usize) -> u64 {
        position as u64
    }

    /// Runs `body` once for each item.
    ///
    /// # Safety
    /// The extent has this many threads, and the wires were made for it. `uses` names their
    /// memory, which `queue` can reach.
    #[inline]
    #[track_caller]
    unsafe fn launch<B: Body<Self::Index, W>, W: Wire>(
        self,
        queue: &Queue,
        name: &'static str,
        body: B,
        threads: usize,
        wires: W,
        uses: &mut Uses,
    ) -> Result<()> {
        // SAFETY: by this function's contract.
        unsafe { super::map::submit(queue.timeline(), name, body, self, threads, wires, uses) }
    }
}

#[derive(Clone, Copy)]
pub struct FromZero;

// SAFETY: a thread's position is its number.
unsafe impl Indices for FromZero {
    type Index = usize;

    #[inline(always)]
    unsafe fn locate(&self, thread: usize) -> Option<(usize, usize)> {
        Some((thread, thread))
    }
}

impl sealed::Extent for usize {}
impl Extent for usize {
    type Index = usize;
    type Indices = FromZero;

    #[inline]
    fn indices(self, _: &mut Uses) -> Result<(FromZero, usize, usize)> {
        Ok((FromZero, self, self))
    }
}

#[derive(Clone, Copy)]
pub struct From(usize);

// SAFETY: a thread's position is its number.
unsafe impl Indices for From {
    type Index = usize;

    #[inline(always)]
    unsafe fn locate(&self, thread: usize) -> Option<(usize, usize)> {
        Some((self.0.wrapping_add(thread), thread))
    }

    #[inline(always)]
    fn reported(&self, position: usize) -> u64 {
        self.0.wrapping_add(position) as u64
    }
}

fn length(range: &Range<usize>) -> Result<usize> {
    let reversed = || {
        Error::invalid(format!(
            "the range {range:?} is reversed; its start must not be after its end"
        ))
    };
    range.end.checked_sub(range.start).ok_or_else(reversed)
}

impl sealed::Extent for Range<usize> {}
impl Extent for Range<usize> {
    type Index = usize;
    type Indices = From;

    #[inline]
    fn indices(self, _: &mut Uses) -> Result<(From, usize, usize)> {
        length(&self).map(|items| (From(self.start), items, items))
    }
}

/// Divides by a number that is fixed for the launch, with one multiplication: a
/// GPU has no instruction for division.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Divisor {
    value: u64,
    /// `u64::MAX / value`, which makes a quotient that is at most one too small.
    inverse: u64,
}

impl Divisor {
    #[inline]
    pub(crate) fn new(value: usize) -> Self {
        let value = value.max(1) as u64;
        Self { value, inverse: u64::MAX / value }
    }

    #[inline(always)]
    pub(crate) fn value(self) -> usize {
        self.value as usize
    }

    #[inline(always)]
    pub(crate) fn quotient_and_remainder(self, number: u64) -> (u64, u64) {
        let quotient = (u128::from(number).wrapping_mul(self.inverse.into()) >> 64) as u64;
        let remainder = number.wrapping_sub(quotient.wrapping_mul(self.value));
        match remainder.checked_sub(self.value) {
            Some(less) => (quotient.wrapping_add(1), less),
            None => (quotient, remainder),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Grid<const N: usize> {
    starts: [usize; N],
    lengths: [Divisor; N],
}

// SAFETY: a thread's position is its number.
unsafe impl<const N: usize> Indices for Grid<N> {
    type Index = [usize; N];

    #[inline(always)]
    unsafe fn locate(&self, thread: usize) -> Option<([usize; N], usize)> {
        let (mut index, mut rest) = (self.starts, thread as u64);
        for axis in (1..N).rev() {
            let (outer, along) = self.lengths[axis].quotient_and_remainder(rest);
            (index[axis], rest) = (index[axis].wrapping_add(along as usize), outer);
        }
        index[0] = index[0].wrapping_add(rest as usize);
        Some((index, thread))
    }

    #[inline]
    #[track_caller]
    unsafe fn launch<B: Body<[usize; N], W>, W: Wire>(
        self,
        queue: &Queue,
        name: &'static str,
        body: B,
        threads: usize,
        wires: W,
        uses: &mut Uses,
    ) -> Result<()> {
        if threads == 0 {
            return Ok(());
        }
        let lengths = self.lengths.map(|length| length.value as usize);
        // SAFETY: by this function's contract.
        unsafe {
            GridMap::new(self.starts, lengths, body, wires).submit(queue.timeline(), name, uses)
        }
    }
}

/// A grid of one axis, which runs as a range does.
#[derive(Clone, Copy)]
pub struct Line(usize);

impl std::convert::From<Grid<1>> for Line {
    fn from(grid: Grid<1>) -> Self {
        Self(grid.starts[0])
    }
}

// SAFETY: a thread's position is its number.
unsafe impl Indices for Line {
    type Index = [usize; 1];

    #[inline(always)]
    unsafe fn locate(&self, thread: usize) -> Option<([usize; 1], usize)> {
        Some(([self.0.wrapping_add(thread)], thread))
    }
}

impl<const N: usize> Grid<N> {
    fn new(ranges: [Range<usize>; N]) -> Result<(Self, usize)> {
        let mut lengths = [0; N];
        for (axis, range) in ranges.iter().enumerate() {
            lengths[axis] = length(range)?;
        }
        let product =
            lengths.iter().try_fold(1usize, |product, &length| product.checked_mul(length));
        let items = if lengths.contains(&0) { Some(0) } else { product }.ok_or_else(|| {
            Error::invalid(format!("the extent {lengths:?} has more than {} items", usize::MAX))
        })?;
        Ok((
            Self { starts: ranges.map(|range| range.start), lengths: lengths.map(Divisor::new) },
            items,
        ))
    }
}

macro_rules! grids {
    ($($n:literal: $indices:ty),*) => {$(
        grids!(@ $n, usize, |length| 0..length, $indices);
        grids!(@ $n, Range<usize>, |range| range, $indices);
    )*};
    (@ $n:literal, $axis:ty, $range:expr, $indices:ty) => {
        impl sealed::Extent for [$axis; $n] {}
        impl Extent for [$axis; $n] {
            type Index = [usize; $n];
            type Indices = $indices;

            #[inline]
            fn indices(self, uses: &mut Uses) -> Result<(Self::Indices, usize, usize)> {
                let ranges = self.map($range);
                uses.grid.extend(ranges.iter().map(ExactSizeIterator::len));
                Grid::new(ranges).map(|(grid, items)| (grid.into(), items, items))
            }
        }
    };
}
grids!(1: Line, 2: Grid<2>, 3: Grid<3>, 4: Grid<4>, 5: Grid<5>, 6: Grid<6>);

#[cfg(test)]
mod tests {
    use super::Divisor;

    #[test]
    fn division_by_multiplication_is_exact() {
        let edges = |x: u64| [x.wrapping_sub(1), x, x.wrapping_add(1)];
        let numbers: Vec<u64> =
            (0..64).flat_map(|bit| edges(1 << bit)).chain(edges(u64::MAX - 1)).collect();
        for &value in numbers.iter().chain(&[3, 7, 1000]).filter(|&&value| value > 0) {
            for number in numbers.iter().copied().chain(edges(u64::MAX / value * value)) {
                let divided = Divisor::new(value as usize).quotient_and_remainder(number);
                assert_eq!(divided, (number / value, number % value), "{number} / {value}");
            }
        }
    }
}
