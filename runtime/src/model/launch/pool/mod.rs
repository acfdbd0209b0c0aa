//! `async` kernels.
//!
//! rustc turns the body into a future, which holds all that an item needs while it is paused.
//! Such a kernel has two schedules. The *plain* one is a [`Map`] whose threads each run an item
//! to its end. In the other, each block keeps a *pool* of futures in its shared memory, and its
//! warps resume those that paused with one key.

mod rounds;
mod shapes;

use super::map::{Map, prepare};
use super::tiles::Variants;
use super::{Body, Extent, Indices};
use crate::base::error::Result;
use crate::device::regroup::finish;
use crate::engine::cpu::Cpu;
use crate::engine::gpu::Gpu;
use crate::engine::kernel::{Kernel, Launch, Shape};
use crate::engine::order::Uses;
use crate::model::argument::Argument;
use crate::model::argument::wire::Wire;
use crate::model::queue::Queue;
use std::alloc::Layout;
use std::marker::PhantomData;

/// Makes the future of one item from its index and its share of the arguments.
#[doc(hidden)]
pub trait AsyncBody<I, W: Wire>: Sync + 'static {
    const NAME: &'static str;
    const FAST_MATH: bool = false;
    const MAX_REGISTERS: u32 = 0;
    const BLOCK_SIZE: u32 = 0;

    fn start(index: I, arguments: W::Item<'_>) -> impl Future<Output = ()>;
}

/// The body of the plain schedule.
struct Plain<B>(PhantomData<B>);

impl<I, W: Wire, B: AsyncBody<I, W>> Body<I, W> for Plain<B> {
    const NAME: &'static str = B::NAME;
    const FAST_MATH: bool = B::FAST_MATH;
    const MAX_REGISTERS: u32 = B::MAX_REGISTERS;
    const BLOCK_SIZE: u32 = B::BLOCK_SIZE;

    #[inline(always)]
    fn run(&self, index: I, arguments: W::Item<'_>) {
        finish(B::start(index, arguments));
    }
}

#[repr(transparent)]
struct Pooled<B, X, W>(Map<Plain<B>, X, W>);

// SAFETY: as for `Map`: the pools start each item once, and one thread at a time resumes it.
unsafe impl<B: AsyncBody<X::Index, W>, X: Indices, W: Wire> Kernel for Pooled<B, X, W> {
    const NAME: &'static str = B::NAME;
    const MAX_THREADS: u32 = shapes::THREADS;
    const FAST_MATH: bool = B::FAST_MATH;
    const MAX_REGISTERS: u32 = B::MAX_REGISTERS;
    // Each schedule then has the only call of the future's code, which is inlined.
    const IS_FALLBACK: bool = true;
    const IS_REGROUPED: bool = true;

    #[inline(always)]
    unsafe fn on_device(&self) {
        let Map { end, indices, wires, .. } = &self.0;
        // SAFETY: this is device code, in a shape from `variants`.
        unsafe { rounds::run(indices, *end as u32, |index, at| B::start(index, wires.item(at))) }
    }

    unsafe fn on_host(&self, cpu: &Cpu) {
        // SAFETY: by this function's contract.
        unsafe { self.0.on_host(cpu) }
    }
}

/// `plain`, which launches `map`, and the pools that suit its futures.
#[inline]
fn variants<'a, B: AsyncBody<X::Index, W>, X: Indices, W: Wire>(
    map: &'a Map<Plain<B>, X, W>,
    gpu: &Gpu,
    plain: Launch<'a>,
) -> Result<Variants<'a>> {
    fn layout_of_result<I, F>(_: impl Fn(I) -> F) -> Layout {
        Layout::new::<F>()
    }
    // SAFETY: the closure is never called.
    let future = layout_of_result(|index| B::start(index, unsafe { map.wires.item(0) }));
    // SAFETY: the type is transparent.
    let pooled = unsafe { &*std::ptr::from_ref(map).cast::<Pooled<B, X, W>>() };
    let pooled = Launch::new(pooled, Shape::default()).named(plain.name);
    Ok(shapes::variants(gpu, future, map.end, plain, pooled))
}

/// What the launcher of an `async` kernel calls.
#[doc(hidden)]
#[inline]
#[track_caller]
pub fn launch_async<B, E, A>(
    queue: &Queue,
    name: &'static str,
    _body: B,
    extent: E,
    arguments: A,
) -> Result<()>
where
    B: AsyncBody<E::Index, A::Wire>,
    E: Extent,
    A: Argument,
{
    let mut uses = Uses::repeatable();
    let (indices, threads, wires) = prepare(queue, name, extent, arguments, &mut uses)?;
    let map = Map {
        first: 0,
        end: threads,
        backwards: false,
        body: Plain::<B>(PhantomData),
        indices,
        wires,
    };
    // SAFETY: the arguments have recorded their uses and checked their lengths.
    unsafe { map.submit(queue.timeline(), name, &mut uses, Some(variants)) }
}
