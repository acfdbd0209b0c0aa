//! Argument lists, as a closure's caller writes them and as launchers build them.

use super::wire::{Cell, Copied, Mut, Ref, Value, Wire};
use super::{Lend, LendEach, LendEachMut};
use crate::base::error::{Error, Result};
use crate::engine::cpu::loops::Bytes;
use crate::engine::order::Uses;
use crate::model::object::Mutable;
use crate::model::queue::Queue;
use crate::model::value::DeviceValue;

/// What a closure that runs as a kernel is given besides its index.
///
/// | Pass | The closure gets |
/// |---|---|
/// | plain `Copy` data, or [`value(x)`](value) in generic code | a copy |
/// | `&x` | what a kernel's `&` parameter would |
/// | [`each(&x)`](each), [`each(&mut x)`](each) | its item's element |
/// | a tuple of these | a tuple |
///
/// # Safety
/// Only polykern and its macros may implement this.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel",
    note = "pass plain `Copy` data, `&x`, `each(&x)`, `each(&mut x)`, or a tuple of those",
    note = "a plain `&mut x` would be shared by all items"
)]
pub unsafe trait Argument {
    #[doc(hidden)]
    type Wire: Wire;

    #[doc(hidden)]
    fn wire(self, context: &mut Context<'_>) -> Result<Self::Wire>;
}

/// What a closure gets for the [`Argument`] `A`.
pub type Item<'a, A> = <<A as Argument>::Wire as Wire>::Item<'a>;

/// The launch that arguments are being prepared for.
#[doc(hidden)]
pub struct Context<'a> {
    pub(crate) queue: &'a Queue,
    pub(crate) uses: &'a mut Uses,
    /// The length that `each` arguments must have.
    pub(crate) elements: usize,
}

/// The [`Context::elements`] of a launch whose items only the device can count.
pub(crate) const UNCOUNTED: usize = usize::MAX;

/// The result of [`each`].
#[derive(Debug)]
pub struct Each<R>(R);

/// Gives each item of a launch its own element of `source`, which is a shared or
/// a mutable reference.
pub fn each<R>(source: R) -> Each<R>
where
    Each<R>: Argument,
{
    Each(source)
}

/// Passes a copy of `value`. Only code that is generic over its type needs this.
pub fn value<T: PlainCopy>(value: T) -> ByValue<T> {
    ByValue(value)
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct ByValue<T>(pub(crate) T);

/// Plain `Copy` data, which a kernel can take by value.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}` by value",
    label = "not plain `Copy` data",
    note = "each item gets a copy: derive `Clone`, `Copy` and `DeviceValue`, or take a reference",
    note = "a device cannot follow host pointers, function pointers included; for a choice of \
            behaviour, use a `#[device_polymorphic]` trait"
)]
pub trait PlainCopy: DeviceValue + Copy {}

#[diagnostic::do_not_recommend]
impl<T: DeviceValue + Copy> PlainCopy for T {}

// SAFETY: plain data uses no memory.
unsafe impl<T: 'static> Argument for ByValue<T> {
    type Wire = Value<T>;

    #[inline(always)]
    fn wire(self, _: &mut Context<'_>) -> Result<Value<T>> {
        Ok(Value(self.0))
    }
}

// SAFETY: `lend` records the use.
unsafe impl<A: Lend> Argument for &A {
    type Wire = Ref<A::Wire>;

    #[inline]
    fn wire(self, context: &mut Context<'_>) -> Result<Self::Wire> {
        A::__lend_on(self, context.queue, context.uses).map(Ref)
    }
}

impl Context<'_> {
    #[inline]
    fn each<A: LendEach>(&mut self, source: &A, writes: bool, parameter: &str) -> Result<A::Wire> {
        let (wire, len, label) = source.lend_each(self.uses, writes)?;
        if len != self.elements {
            return Err(mismatch(parameter, label, len, self.elements));
        }
        Ok(wire)
    }
}

#[cold]
fn mismatch(parameter: &str, label: &str, len: usize, items: usize) -> Error {
    if items == UNCOUNTED {
        return Error::invalid(format!(
            "the host does not know how many items this launch has, so {label:?} cannot be an \
             `each` argument; pass it whole, with atomics if the items write it"
        ));
    }
    Error::invalid(format!(
        "`{parameter}` needs one element for each of the {items} items, but {label:?} has {len}; \
         change the extent, or pass a part with `slice` or `slice_mut`"
    ))
}

macro_rules! each_forms {
    ($($(#[$doc:meta])* $name:ident<$source:ty> for [$($bounds:tt)*]: $wire:ident, $writes:literal;)*) => {$(
        $(#[$doc])*
        #[doc(hidden)]
        pub struct $name<'a, A>(pub $source, pub &'static str);

        // SAFETY: the use is recorded, and the length checked.
        unsafe impl<A: $($bounds)*> Argument for $name<'_, A> {
            type Wire = $wire<A::Wire>;

            #[inline]
            fn wire(self, context: &mut Context<'_>) -> Result<Self::Wire> {
                context.each::<A>(self.0, $writes, self.1).map($wire)
            }
        }
    )*};
}
each_forms! {
    /// `#[each] T`, with the parameter's name.
    EachCopied<&'a A> for [LendEach<Element: Copy>]: Copied, false;
    /// `#[each] &T`, with the parameter's name.
    EachRef<&'a A> for [LendEach]: Ref, false;
    /// `#[each] &mut T`, with the parameter's name. A body that gets two of these
    /// must give each a lifetime of its own.
    EachMut<&'a mut A> for [LendEachMut]: Mut, true;
}

// SAFETY: it forwards.
unsafe impl<A: LendEach> Argument for Each<&A> {
    type Wire = Ref<A::Wire>;

    #[inline]
    fn wire(self, context: &mut Context<'_>) -> Result<Self::Wire> {
        EachRef(self.0, "each").wire(context)
    }
}

// SAFETY: it forwards. A closure's arguments share one lifetime, but a `Mutable`
// element shows no handle that could be swapped with another's.
unsafe impl<A: LendEachMut<Element: Mutable>> Argument for Each<&mut A> {
    type Wire = Mut<A::Wire>;

    #[inline]
    fn wire(self, context: &mut Context<'_>) -> Result<Self::Wire> {
        EachMut(self.0, "each").wire(context)
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        tuples!(@ $first $($rest)*);
        tuples!($($rest)*);
    };
    (@ $($part:ident)*) => {
        // SAFETY: it forwards.
        unsafe impl<$($part: Argument),*> Argument for ($($part,)*) {
            type Wire = ($($part::Wire,)*);

            #[inline]
            #[allow(non_snake_case)]
            fn wire(self, context: &mut Context<'_>) -> Result<Self::Wire> {
                let ($($part,)*) = self;
                Ok(($($part.wire(context)?,)*))
            }
        }

        // SAFETY: it forwards.
        unsafe impl<$($part: Wire),*> Wire for ($($part,)*) {
            type Item<'a> = ($($part::Item<'a>,)*);
            const WRITES_A_VIEW: bool = $($part::WRITES_A_VIEW)||*;
            const VIEW_BYTES: usize = 0 $(+ $part::VIEW_BYTES)*;
            const REACHES_OBJECTS: bool = $($part::REACHES_OBJECTS)||*;

            #[inline(always)]
            #[allow(non_snake_case)]
            unsafe fn item(&self, position: usize) -> Self::Item<'_> {
                let ($($part,)*) = self;
                // SAFETY: by this function's contract.
                unsafe { ($($part.item(position),)*) }
            }

            #[inline(always)]
            #[allow(non_snake_case)]
            unsafe fn item_at<const N: usize>(&self, cell: Cell<N>) -> Self::Item<'_> {
                let ($($part,)*) = self;
                // SAFETY: by this function's contract.
                unsafe { ($($part.item_at(cell),)*) }
            }

            #[inline(always)]
            #[allow(non_snake_case)]
            unsafe fn output<const N: usize>(&self, first: Cell<N>, axis: usize, count: usize) -> Option<*mut Bytes> {
                let ($($part,)*) = self;
                $(if $part::WRITES_A_VIEW {
                    // SAFETY: by this function's contract.
                    return unsafe { $part.output(first, axis, count) };
                })*
                Some(&mut [])
            }

            #[inline(always)]
            #[allow(non_snake_case)]
            unsafe fn item_in<const N: usize>(&self, cell: Cell<N>, output: *mut u8, step: usize) -> Self::Item<'_> {
                let ($($part,)*) = self;
                let mut is_first = true;
                // SAFETY: by this function's contract. `output` came from the same part.
                unsafe {
                    ($(match $part::WRITES_A_VIEW && std::mem::take(&mut is_first) {
                        true => $part.item_in(cell, output, step),
                        false => $part.item_at(cell),
                    },)*)
                }
            }

            #[inline(always)]
            #[allow(non_snake_case)]
            fn is_column_major(&self) -> bool {
                let ($($part,)*) = self;
                $($part.is_column_major())||*
            }

            #[inline(always)]
            #[allow(non_snake_case)]
            unsafe fn prefetch(&self, position: usize) {
                let ($($part,)*) = self;
                // SAFETY: by this function's contract.
                unsafe { $($part.prefetch(position);)* }
            }
        }
    };
}
tuples!(A B C D E F G H I J K L);

/// Lets closures take a type of plain data by value, if it is `Copy`.
#[doc(hidden)]
#[macro_export]
macro_rules! __value_argument {
    ([$($generics:tt)*] $ty:ty, [$($bounds:tt)*]) => {
        // SAFETY: plain data uses no memory.
        unsafe impl<$($generics)*> $crate::argument::Argument for $ty
        where
            // The `for<'_>` delays the check of the bound, so a type that is not `Copy` is
            // no error here.
            for<'__any> Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync,
            $($bounds)*
        {
            type Wire = $crate::__private::Value<Self>;

            #[inline(always)]
            fn wire(
                self,
                context: &mut $crate::__private::Context<'_>,
            ) -> $crate::Result<$crate::__private::Value<Self>> {
                $crate::argument::Argument::wire($crate::argument::value(self), context)
            }
        }
    };
}
