//! Views as the arguments of kernels, and of host access.

use super::raw::Raw;
use super::{Shape, SubView, SubViewMut, View};
use crate::base::error::{Error, Result};
use crate::engine::cpu::loops::Bytes;
use crate::engine::order::{Access, Uses};
use crate::library::host_access::{Data, DataMut, Part, sealed};
use crate::model::argument::wire::{Cell, Inline, Locate};
use crate::model::argument::{Lend, LendEach, LendEachMut};
use crate::model::launch::Divisor;
use crate::model::space::{KernelSpace, Storage};
use crate::model::value::{DeviceValue, Stored};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

/// The elements of a view, one for each item, in row-major order.
pub struct Strided<T, const N: usize> {
    ptr: NonNull<T>,
    /// Whether they lie in that order without gaps, so that no division is needed.
    in_order: bool,
    column_major: bool,
    extents: [Divisor; N],
    strides: [usize; N],
}

impl<T, const N: usize> Strided<T, N> {
    pub(super) fn new(ptr: NonNull<T>, shape: Shape<N>) -> Self {
        let in_order = shape.agrees_with(&Shape::row_major(shape.extents));
        let distances = shape.forwards().strides;
        let fastest =
            (0..N).filter(|&axis| shape.extents[axis] > 1).min_by_key(|&axis| distances[axis]);
        let column_major = !in_order && fastest == Some(0);
        Self {
            ptr,
            in_order,
            column_major,
            extents: shape.extents.map(Divisor::new),
            strides: shape.strides,
        }
    }
}

impl<T, const N: usize> Clone for Strided<T, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const N: usize> Copy for Strided<T, N> {}

// SAFETY: the launch keeps the view.
unsafe impl<T: 'static, const N: usize> Locate for Strided<T, N> {
    type Target = T;
    const IS_VIEW: bool = true;
    const VIEW_BYTES: usize = size_of::<T>();

    #[inline(always)]
    unsafe fn at(&self, position: usize) -> *mut T {
        let mut offset = position;
        if let (false, Some(&slowest)) = (self.in_order, self.strides.first()) {
            let mut rest = position as u64;
            offset = 0;
            for axis in (1..N).rev() {
                let (outer, along) = self.extents[axis].quotient_and_remainder(rest);
                offset = offset.wrapping_add((along as usize).wrapping_mul(self.strides[axis]));
                rest = outer;
            }
            offset = offset.wrapping_add((rest as usize).wrapping_mul(slowest));
        }
        // SAFETY: the launch has checked the number of elements, so this is one.
        unsafe { self.ptr.as_ptr().offset(offset.cast_signed()) }
    }

    #[inline(always)]
    unsafe fn at_cell<const M: usize>(&self, cell: Cell<M>) -> *mut T {
        let mut offset = 0usize;
        for axis in 0..N.min(M) {
            offset = offset.wrapping_add(cell.along[axis].wrapping_mul(self.strides[axis]));
        }
        // SAFETY: the launch has checked that its grid has these extents.
        unsafe { self.ptr.as_ptr().offset(offset.cast_signed()) }
    }

    #[inline(always)]
    unsafe fn line<const M: usize>(
        &self,
        first: Cell<M>,
        axis: usize,
        count: usize,
    ) -> Option<*mut Bytes> {
        // SAFETY: by this function's contract.
        let start = unsafe { self.at_cell(first) };
        let bytes = std::ptr::slice_from_raw_parts_mut(start.cast(), count * size_of::<T>());
        (self.strides.get(axis) == Some(&1)).then_some(bytes)
    }

    #[inline(always)]
    unsafe fn in_line<const M: usize>(&self, _: Cell<M>, line: *mut u8, step: usize) -> *mut T {
        // SAFETY: the line has that element.
        unsafe { line.cast::<T>().add(step) }
    }

    #[inline(always)]
    fn is_column_major(&self) -> bool {
        self.column_major
    }
}

fn shared<T: DeviceValue>() -> Access {
    if T::ATOMIC { Access::Atomic } else { Access::Read }
}

fn lend_each<'a, T: DeviceValue, const N: usize, S: KernelSpace>(
    Raw { ptr, shape, label, owner }: Raw<'a, T, N, S>,
    uses: &mut Uses,
    writes: bool,
) -> Result<(Strided<T, N>, usize, &'a str)> {
    if !uses.grid.is_empty() && uses.grid[..] != shape.extents {
        return Err(Error::invalid(format!(
            "{label:?} has extents {:?}, but the launch has {:?}; change the extent, or pass a part \
             with `slice` or `slice_mut`",
            shape.extents, uses.grid
        )));
    } else if writes {
        shape.check_writable(label)?;
    }
    uses.lend(owner, if writes { Access::Write } else { shared::<T>() });
    Ok((Strided::new(ptr, shape), shape.len(), label))
}

macro_rules! arguments {
    ($($ty:ty: $may_be_a_snapshot:literal),*) => {$(
        // SAFETY: the wire is the view's elements, whose use is recorded.
        unsafe impl<T: DeviceValue, const N: usize, S: KernelSpace> Lend for $ty {
            type Target = Stored<View<T, N>>;
            type Wire = Inline<Self::Target>;

            #[inline]
            fn lend(&self, uses: &mut Uses) -> Result<Self::Wire> {
                uses.repeatable &= !($may_be_a_snapshot && self.raw().owner.is_snapshot_as::<T>());
                uses.lend(self.raw().owner, shared::<T>());
                // SAFETY: the launch keeps the elements, and only shares them.
                Ok(Inline(ManuallyDrop::new(unsafe { View::local(self.raw()) })))
            }
        }

        // SAFETY: as above.
        unsafe impl<T: DeviceValue, const N: usize, S: KernelSpace> LendEach for $ty {
            type Element = T;
            type Wire = Strided<T, N>;

            #[inline]
            fn lend_each(&self, uses: &mut Uses, writes: bool) -> Result<(Self::Wire, usize, &str)> {
                uses.repeatable &= !($may_be_a_snapshot && self.raw().owner.is_snapshot_as::<T>());
                lend_each(self.raw(), uses, writes)
            }
        }
    )*};
}
arguments!(View<T, N, S>: false, SubView<'_, T, N, S>: true, SubViewMut<'_, T, N, S>: false);

// SAFETY: it owns its elements, and `lend_each` checks that they do not overlap.
unsafe impl<T: DeviceValue, const N: usize, S: KernelSpace> LendEachMut for View<T, N, S> {}
// SAFETY: it borrows them mutably, with the same check.
unsafe impl<T: DeviceValue, const N: usize, S: KernelSpace> LendEachMut
    for SubViewMut<'_, T, N, S>
{
}

macro_rules! data {
    ($($ty:ty),*) => {$(
        impl<T: DeviceValue, const N: usize, S: Storage> sealed::Data for $ty {}
        impl<T: DeviceValue, const N: usize, S: Storage> Data for $ty {
            type Owned = View<T, N, S>;

            unsafe fn stored(&self, mut visit: impl FnMut(Part<'_>)) -> ManuallyDrop<Stored<Self::Owned>> {
                let raw = self.raw();
                visit(Part::of(raw.owner, raw.forwards().ptr.as_ptr(), raw.shape.span()));
                // SAFETY: the result borrows from `self`.
                ManuallyDrop::new(unsafe { View::local(raw) })
            }
        }
    )*};
}
data!(SubView<'_, T, N, S>, SubViewMut<'_, T, N, S>);

impl<T: DeviceValue + Copy, const N: usize, S: Storage> sealed::DataMut for View<T, N, S> {}
impl<T: DeviceValue + Copy, const N: usize, S: Storage> DataMut for View<T, N, S> {}
impl<T: DeviceValue + Copy, const N: usize, S: Storage> sealed::DataMut
    for SubViewMut<'_, T, N, S>
{
}
impl<T: DeviceValue + Copy, const N: usize, S: Storage> DataMut for SubViewMut<'_, T, N, S> {}
