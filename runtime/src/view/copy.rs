//! Copying between views of any layouts and spaces.
//!
//! Bytes travel between places only in packed form, so that a copy never touches
//! the gaps of its target. A kernel, or a loop for host memory, packs and unpacks.

use super::argument::Strided;
use super::raw::Raw;
use super::{Shape, SubView, SubViewMut};
use crate::argument::wire::{Copied, Locate, Value, Wire};
use crate::launch::{Body, map};
use crate::order::{Access, Uses};
use crate::queue::Span;
use crate::{Buffer, DeviceValue, Error, ErrorKind, Queue, Result, SpaceKind, Storage};
use std::mem::MaybeUninit;

#[track_caller]
pub(super) fn copy<T: DeviceValue + Copy, const N: usize, To: Storage, From: Storage>(
    queue: &Queue,
    to: SubViewMut<'_, T, N, To>,
    from: SubView<'_, T, N, From>,
) -> Result<()> {
    let (to, from) = (to.raw(), from.raw());
    if to.shape.extents != from.shape.extents {
        return Err(Error::invalid(format!(
            "cannot copy {:?}, whose extents are {:?}, to {:?}, whose extents are {:?}; take a part \
             with `slice` or `slice_mut`",
            from.label, from.shape.extents, to.label, to.shape.extents
        )));
    }
    to.shape.check_writable(to.label)?;
    if to.shape.is_empty() {
        return Ok(());
    }
    let is_host = [To::KIND, From::KIND].map(|kind| kind == SpaceKind::Host);
    let gpu = queue.timeline().gpu();
    let reachable = to.owner.place.reachable_from(gpu) && from.owner.place.reachable_from(gpu);
    let is_together = is_host == [true; 2] || is_host == [false; 2] && reachable;
    // The layout in which it travels. The host, which is slower, keeps its own.
    let packed = |shape: Shape<N>| Shape::packed(shape.extents, shape.order());
    let between = packed(if is_host[1] { from.shape } else { to.shape });
    let (packs, unpacks) = (!from.shape.agrees_with(&between), !to.shape.agrees_with(&between));
    // SAFETY: the extents agree, the target is borrowed mutably and its elements
    // are apart, and each temporary is overwritten before it is read.
    unsafe {
        if is_together && (packs || unpacks || queue.timeline().recorder.get().is_some()) {
            return rearrange(queue, to, from);
        }
        let source = packs.then(|| queue.unwritten(from.label, between.len())).transpose()?;
        let source = source.as_ref().map_or(from, |buffer| shaped(buffer, between));
        let target = unpacks.then(|| queue.unwritten(to.label, between.len())).transpose()?;
        let target = target.as_ref().map_or(to, |buffer| shaped(buffer, between));
        if packs {
            rearrange(queue, source, from)?;
        }
        queue.transfer(span(target), span(source), writing(target))?;
        if unpacks { rearrange(queue, to, target) } else { Ok(()) }
    }
}

#[track_caller]
pub(super) fn download<T: DeviceValue + Copy, const N: usize, S: Storage>(
    queue: &Queue,
    from: SubView<'_, T, N, S>,
) -> Result<Vec<T>> {
    let from = from.raw();
    let (rows, mut values) = (Shape::row_major(from.shape.extents), Vec::<T>::new());
    values.try_reserve_exact(rows.len()).map_err(|error| {
        Error::new(ErrorKind::OutOfMemory, format!("cannot download {:?}: {error}", from.label))
    })?;
    let packs = !from.shape.agrees_with(&rows) && !rows.is_empty();
    // SAFETY: the temporary is overwritten before it is read, the vector has room,
    // and success means that valid data arrived.
    unsafe {
        let source = packs.then(|| queue.unwritten(from.label, rows.len())).transpose()?;
        let source = source.as_ref().map_or(from, |buffer| shaped(buffer, rows));
        if packs {
            rearrange(queue, source, from)?;
        }
        queue.read(values.as_mut_ptr().cast(), span(source))?;
        values.set_len(rows.len());
    }
    Ok(values)
}

#[track_caller]
pub(super) fn fill<T: DeviceValue + Copy, const N: usize, S: Storage>(
    queue: &Queue,
    to: SubViewMut<'_, T, N, S>,
    value: T,
) -> Result<()> {
    let to = to.raw();
    to.shape.check_writable(to.label)?;
    // SAFETY: the target is borrowed mutably, and its elements are apart.
    unsafe { assign(queue, "polykern::fill", to, Value(value), Uses::default()) }
}

fn shaped<T, const N: usize, S: Storage>(
    buffer: &Buffer<T, S>,
    shape: Shape<N>,
) -> Raw<'_, T, N, S> {
    let (ptr, owner) = buffer.parts();
    Raw { ptr, shape, label: &owner.label, owner }
}

/// The bytes of a view that is packed.
fn span<T, const N: usize, S: Storage>(view: Raw<'_, T, N, S>) -> Span<'_> {
    let bytes = view.shape.len() * size_of::<T>();
    Span { owner: view.owner, ptr: view.ptr.as_ptr().cast(), bytes }
}

/// The access of an operation that writes every element, which are apart.
fn writing<T, const N: usize, S: Storage>(view: Raw<'_, T, N, S>) -> Access {
    let is_all = span(view).bytes == view.owner.contents().layout.size();
    if is_all { Access::Overwrite } else { Access::Write }
}

/// # Safety
/// As for [`assign`]. The two have the same extents, and both or neither are host
/// memory.
#[track_caller]
unsafe fn rearrange<T: DeviceValue + Copy, const N: usize, To: Storage, From: Storage>(
    queue: &Queue,
    to: Raw<'_, T, N, To>,
    from: Raw<'_, T, N, From>,
) -> Result<()> {
    let values = Copied(Strided::new(from.ptr, from.shape.permuted(to.shape.order())));
    // SAFETY: by this function's contract.
    unsafe { assign(queue, "polykern::copy", to, values, Uses::of(from.owner, Access::Read)) }
}

/// Writes `values` to the elements of `to`, in their order in memory.
///
/// # Safety
/// The caller may write those elements, which are apart. There is a value for each,
/// and `uses` names their memory, which is host memory only if `to` is.
#[track_caller]
unsafe fn assign<T, const N: usize, S, W>(
    queue: &Queue,
    name: &'static str,
    to: Raw<'_, T, N, S>,
    values: W,
    mut uses: Uses,
) -> Result<()>
where
    T: DeviceValue + Copy,
    S: Storage,
    W: for<'a> Wire<Item<'a> = T>,
{
    let (len, shape) = (to.shape.len(), to.shape.permuted(to.shape.order()));
    let wires = Assignments(Strided::new(to.ptr, shape), values);
    if S::KIND == SpaceKind::Host {
        queue.timeline().refuse_recording("work on host memory")?;
        for position in 0..len {
            // SAFETY: no queue has work on host memory between two calls.
            let (element, value) = unsafe { wires.item(position) };
            element.write(value);
        }
        return Ok(());
    }
    uses.add(to.owner, writing(to));
    uses.repeatable = true;
    let timeline = queue.timeline_for(to.owner.place)?;
    uses.check_reachable(&timeline)?;
    // SAFETY: by this function's contract.
    unsafe { map(&timeline, name, Assign, len, wires, &mut uses) }
}

/// Gives each item an element, which need not have a value yet, and one for it.
struct Assignments<T, const N: usize, W>(Strided<T, N>, W);

// SAFETY: the elements are apart.
unsafe impl<T: 'static, const N: usize, W: for<'a> Wire<Item<'a> = T>> Wire
    for Assignments<T, N, W>
{
    type Item<'a> = (&'a mut MaybeUninit<T>, T);

    #[inline(always)]
    unsafe fn item(&self, position: usize) -> Self::Item<'_> {
        // SAFETY: the element exists, and is this item's.
        unsafe { (&mut *self.0.at(position).cast(), self.1.item(position)) }
    }
}

struct Assign;

impl<T: 'static, const N: usize, W> Body<usize, Assignments<T, N, W>> for Assign
where
    W: for<'a> Wire<Item<'a> = T>,
{
    const NAME: &'static str = "polykern::assign";

    #[inline(always)]
    fn run(&self, _: usize, (element, value): <Assignments<T, N, W> as Wire>::Item<'_>) {
        element.write(value);
    }
}
