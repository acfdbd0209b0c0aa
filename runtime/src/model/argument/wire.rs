//! Wires: the form in which a launch carries an argument, such as a buffer's address and
//! length, and how each item gets its reference or value from that.

use crate::device::tags::Meta;
use crate::engine::cpu::loops::Bytes;
use crate::model::object::Object;
use crate::model::value::Portable;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::NonNull;

/// Where an item is in a launch over a grid.
#[derive(Clone, Copy)]
pub struct Cell<const N: usize> {
    /// Its number in row-major order.
    pub(crate) position: usize,
    /// Its distance from the extent's start, along each axis.
    pub(crate) along: [usize; N],
}

/// An argument as the kernel's parameter holds it. It is copied bit for bit, and never
/// dropped.
///
/// # Safety
/// Items at different positions can be used at the same time on any threads. What is
/// written through one pointer in a launch's wires is never read through another.
pub unsafe trait Wire: 'static {
    /// What the kernel's body gets.
    type Item<'a>;

    /// Whether it gives each item its element of a view, to write.
    const WRITES_A_VIEW: bool = false;
    /// The bytes of those elements.
    const VIEW_BYTES: usize = 0;
    /// Whether an item may find trait objects through it. Only then can it be regrouped by type.
    const REACHES_OBJECTS: bool = false;

    /// # Safety
    /// The launch is running, `position` is below its number of elements, and no
    /// other item with that position is alive.
    unsafe fn item(&self, position: usize) -> Self::Item<'_>;

    /// As [`Self::item`], in a launch over a grid.
    ///
    /// # Safety
    /// As for that, and `cell` is in the grid that the wire was made for.
    #[inline(always)]
    unsafe fn item_at<const N: usize>(&self, cell: Cell<N>) -> Self::Item<'_> {
        // SAFETY: by this function's contract.
        unsafe { self.item(cell.position) }
    }

    /// The bytes of the first view that it writes, for `count` items from `first` along `axis`,
    /// unless they have gaps. They are empty if it writes no view.
    ///
    /// # Safety
    /// As for [`Self::item_at`], for each of the items.
    #[inline(always)]
    unsafe fn output<const N: usize>(
        &self,
        _first: Cell<N>,
        _axis: usize,
        _count: usize,
    ) -> Option<*mut Bytes> {
        Some(&mut [])
    }

    /// As [`Self::item_at`], with that view's element taken from `output`.
    ///
    /// # Safety
    /// As for that. `output` points to the bytes from [`Self::output`], for items of which this
    /// is number `step`.
    #[inline(always)]
    unsafe fn item_in<const N: usize>(
        &self,
        cell: Cell<N>,
        _output: *mut u8,
        _step: usize,
    ) -> Self::Item<'_> {
        // SAFETY: by this function's contract.
        unsafe { self.item_at(cell) }
    }

    /// Whether it writes elements that lie closest together along the grid's first axis.
    #[inline(always)]
    fn is_column_major(&self) -> bool {
        false
    }

    /// Starts to load what the item at `position` will need first, if there is such an item.
    ///
    /// # Safety
    /// Only device code may call this.
    #[inline(always)]
    unsafe fn prefetch(&self, _position: usize) {}
}

/// Finds what an item's reference points to.
///
/// # Safety
/// The pointer is valid for as long as the wire is borrowed in a running launch.
pub unsafe trait Locate: 'static {
    /// The stored form of what it points to.
    type Target: ?Sized + 'static;

    /// Whether these are the elements of a view. Only those define [`Self::line`].
    const IS_VIEW: bool = false;
    /// The bytes of each, if so.
    const VIEW_BYTES: usize = 0;
    /// As [`Wire::REACHES_OBJECTS`].
    const REACHES_OBJECTS: bool = false;

    /// # Safety
    /// As for [`Wire::item`].
    unsafe fn at(&self, position: usize) -> *mut Self::Target;

    /// # Safety
    /// As for [`Wire::item_at`].
    #[inline(always)]
    unsafe fn at_cell<const N: usize>(&self, cell: Cell<N>) -> *mut Self::Target {
        // SAFETY: by this function's contract.
        unsafe { self.at(cell.position) }
    }

    /// # Safety
    /// As for [`Wire::output`].
    #[inline(always)]
    unsafe fn line<const N: usize>(
        &self,
        _first: Cell<N>,
        _axis: usize,
        _count: usize,
    ) -> Option<*mut Bytes> {
        Some(&mut [])
    }

    /// # Safety
    /// As for [`Wire::item_in`].
    #[inline(always)]
    unsafe fn in_line<const N: usize>(
        &self,
        cell: Cell<N>,
        _line: *mut u8,
        _step: usize,
    ) -> *mut Self::Target {
        // SAFETY: by this function's contract.
        unsafe { self.at_cell(cell) }
    }

    /// Whether its elements lie closest together along the first axis.
    #[inline(always)]
    fn is_column_major(&self) -> bool {
        false
    }

    /// # Safety
    /// As for [`Wire::prefetch`].
    #[inline(always)]
    unsafe fn prefetch(&self, _position: usize) {}
}

/// What a kernel's parameter may refer to.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a reference to `{Self}`",
    note = "a device cannot follow host pointers",
    note = "for a trait, add `#[device_polymorphic]`; for a type of your own, \
            `#[derive(Replicate)]`, `#[derive(DeviceValue)]` or `#[memory_space]`"
)]
pub trait Referent {
    /// Its form behind a shared reference, where no handle can move.
    type Shared: ?Sized + 'static;
    /// Its form behind a mutable reference, where `'a` keeps its handles in it.
    type Exclusive<'a>: ?Sized + 'a;
}

impl<D: ?Sized + Object> Referent for D {
    type Shared = D::Seen<'static>;
    type Exclusive<'a> = D::Exclusive<'a>;
}

/// # Safety
/// `ptr` is to a stored form, and may be borrowed mutably for `'a`.
#[inline(always)]
pub(crate) unsafe fn exclusive<'a, T: ?Sized + Referent>(ptr: *mut T) -> &'a mut T::Exclusive<'a> {
    // SAFETY: the two types differ only in lifetimes.
    unsafe { &mut *crate::model::value::same_type::<*mut T, *mut T::Exclusive<'a>>(ptr) }
}

/// Gives each item a shared reference.
pub struct Ref<W>(pub(crate) W);
/// Gives each item a mutable reference to its own element.
pub struct Mut<W>(pub(crate) W);
/// Gives each item a copy of its own element.
pub struct Copied<W>(pub(crate) W);
/// Gives each item a copy of one value, which is plain `Copy` data. Whoever makes
/// one checks that: a bound here would repeat a user's error at every mention.
pub struct Value<T>(pub(crate) T);
/// Gives each item its own element, to initialise.
pub(crate) struct Unwritten<T>(pub NonNull<T>);

// SAFETY: all device data is `Sync`.
unsafe impl<W: Locate> Wire for Ref<W> {
    type Item<'a> = &'a W::Target;
    const REACHES_OBJECTS: bool = W::REACHES_OBJECTS;

    #[inline(always)]
    unsafe fn item(&self, position: usize) -> &W::Target {
        // SAFETY: the data was borrowed when the launch took its place in order.
        unsafe { &*self.0.at(position) }
    }

    #[inline(always)]
    unsafe fn item_at<const N: usize>(&self, cell: Cell<N>) -> &W::Target {
        // SAFETY: as above.
        unsafe { &*self.0.at_cell(cell) }
    }

    #[inline(always)]
    unsafe fn prefetch(&self, position: usize) {
        // SAFETY: by this function's contract.
        unsafe { self.0.prefetch(position) }
    }
}

// SAFETY: all device data is `Send`, and `LendEachMut` keeps elements apart.
unsafe impl<W: Locate<Target: Referent>> Wire for Mut<W> {
    type Item<'a> = &'a mut <W::Target as Referent>::Exclusive<'a>;
    const WRITES_A_VIEW: bool = W::IS_VIEW;
    const VIEW_BYTES: usize = W::VIEW_BYTES;
    const REACHES_OBJECTS: bool = W::REACHES_OBJECTS;

    #[inline(always)]
    unsafe fn item(&self, position: usize) -> Self::Item<'_> {
        // SAFETY: the data was borrowed mutably, and this element is this item's.
        unsafe { exclusive(self.0.at(position)) }
    }

    #[inline(always)]
    unsafe fn item_at<const N: usize>(&self, cell: Cell<N>) -> Self::Item<'_> {
        // SAFETY: as above.
        unsafe { exclusive(self.0.at_cell(cell)) }
    }

    #[inline(always)]
    unsafe fn output<const N: usize>(
        &self,
        first: Cell<N>,
        axis: usize,
        count: usize,
    ) -> Option<*mut Bytes> {
        // SAFETY: by this function's contract.
        unsafe { self.0.line(first, axis, count) }
    }

    #[inline(always)]
    unsafe fn item_in<const N: usize>(
        &self,
        cell: Cell<N>,
        output: *mut u8,
        step: usize,
    ) -> Self::Item<'_> {
        // SAFETY: as for `item`.
        unsafe { exclusive(self.0.in_line(cell, output, step)) }
    }

    #[inline(always)]
    fn is_column_major(&self) -> bool {
        self.0.is_column_major()
    }

    #[inline(always)]
    unsafe fn prefetch(&self, position: usize) {
        // SAFETY: by this function's contract.
        unsafe { self.0.prefetch(position) }
    }
}

// SAFETY: it only reads.
unsafe impl<W: Locate<Target: Copy>> Wire for Copied<W> {
    type Item<'a> = W::Target;

    #[inline(always)]
    unsafe fn item(&self, position: usize) -> W::Target {
        // SAFETY: as for `Ref`.
        unsafe { *self.0.at(position) }
    }

    #[inline(always)]
    unsafe fn item_at<const N: usize>(&self, cell: Cell<N>) -> W::Target {
        // SAFETY: as above.
        unsafe { *self.0.at_cell(cell) }
    }
}

// SAFETY: it only reads.
unsafe impl<T: 'static> Wire for Value<T> {
    type Item<'a> = T;

    #[inline(always)]
    unsafe fn item(&self, _: usize) -> T {
        // SAFETY: the type is `Copy`.
        unsafe { std::ptr::read(&self.0) }
    }
}

// SAFETY: the elements are apart.
unsafe impl<T: 'static> Wire for Unwritten<T> {
    type Item<'a> = &'a mut MaybeUninit<T>;

    #[inline(always)]
    unsafe fn item(&self, position: usize) -> &mut MaybeUninit<T> {
        // SAFETY: the element exists, and is this item's.
        unsafe { self.0.add(position).cast().as_mut() }
    }
}

/// All of a buffer.
pub struct Whole<T>(pub(crate) NonNull<T>, pub(crate) usize);
/// The elements of a buffer.
pub struct Elements<T>(pub(crate) NonNull<T>);
/// One object.
pub struct One<D: ?Sized>(pub(crate) NonNull<u8>, pub(crate) Meta, pub(crate) PhantomData<*mut D>);
/// A value that lies in the launch itself.
pub struct Inline<T>(pub(crate) ManuallyDrop<T>);

// SAFETY: the launch keeps the buffer.
unsafe impl<T: 'static> Locate for Whole<T> {
    type Target = [T];

    #[inline(always)]
    unsafe fn at(&self, _: usize) -> *mut [T] {
        std::ptr::slice_from_raw_parts_mut(self.0.as_ptr(), self.1)
    }
}

impl<T> Clone for Elements<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Elements<T> {}

// SAFETY: the launch keeps the buffer.
unsafe impl<T: 'static> Locate for Elements<T> {
    type Target = T;

    #[inline(always)]
    unsafe fn at(&self, position: usize) -> *mut T {
        // SAFETY: the launch has checked the buffer's length.
        unsafe { self.0.as_ptr().add(position) }
    }
}

// SAFETY: the launch keeps the object.
unsafe impl<D: ?Sized + Object + 'static> Locate for One<D> {
    type Target = D;
    const REACHES_OBJECTS: bool = true;

    #[inline(always)]
    unsafe fn at(&self, _: usize) -> *mut D {
        // SAFETY: the two came from one handle.
        unsafe { D::locate(self.0, self.1) }
    }
}

// SAFETY: the value is part of the wire. It is only ever read.
unsafe impl<T: Portable + 'static> Locate for Inline<T> {
    type Target = T;
    const REACHES_OBJECTS: bool = true;

    #[inline(always)]
    unsafe fn at(&self, _: usize) -> *mut T {
        // Such a launch is refused, but its kernel is still compiled, and a store
        // to a kernel's parameter crashes the driver's compiler.
        assert!(!T::ATOMIC, "a value in a launch cannot have atomics");
        (&raw const self.0).cast::<T>().cast_mut()
    }
}
