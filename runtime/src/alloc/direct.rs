//! Each space's own source of memory.

use super::{Allocator, Block, Request};
use crate::backend::cuda::{Gpu, driver, memory};
use crate::order::{Fence, Op, Timeline, Uses, reactor};
use crate::space::Place;
use crate::sync::Shareable;
use crate::{Error, ErrorKind, Result, SpaceKind};
use std::ptr::NonNull;
use std::sync::Arc;

/// Allocates from the driver's stream-ordered pool, or from the host's heap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Direct;

// SAFETY: each block is a new allocation of the request's size and alignment.
unsafe impl Allocator for Direct {
    fn allocate(&self, request: &Request<'_>) -> Result<Block> {
        let (place, layout) = (request.place(), request.layout);
        let Some(gpu) = place.gpu else {
            // SAFETY: a request's size is not zero.
            let ptr = NonNull::new(unsafe { std::alloc::alloc(layout) });
            let ptr =
                ptr.ok_or_else(|| Error::new(ErrorKind::OutOfMemory, "the heap has no room"))?;
            return Ok(Block { ptr, layout, place, fence: Fence::default() });
        };
        let padding = layout.align().saturating_sub(memory::ALIGN);
        let (start, fence) =
            from_driver(gpu, place, layout.size() + padding, request.queue.timeline())?;
        let ptr = memory::align(start, layout.align());
        Ok(Block { ptr, layout, place, fence })
    }

    unsafe fn deallocate(&self, block: Block) {
        let Block { ptr, layout, place, fence } = block;
        let start = if place.gpu.is_some() { memory::unalign(ptr, layout.align()) } else { ptr };
        if let (Some(gpu), SpaceKind::Device) = (place.gpu, place.kind) {
            // SAFETY: by this function's contract. If the GPU is lost or the
            // process is ending, the memory needs no freeing.
            return drop(unsafe { free_in_order(gpu, start, fence) });
        }
        // SAFETY: the closure is the memory's only user.
        let start = unsafe { Shareable::new(start) };
        // SAFETY: the memory came from the matching call, and its work has ended.
        let free = move || unsafe {
            match place.gpu {
                Some(gpu) => drop(memory::free(gpu, *start.get(), place.kind == SpaceKind::Pinned)),
                None => std::alloc::dealloc(start.get().as_ptr(), layout),
            }
        };
        // The driver may wait for the whole device before it frees host memory.
        if place.gpu.is_some() {
            reactor::later(fence, free)
        } else {
            reactor::when_passed(fence, free)
        }
    }
}

fn from_driver(
    gpu: &Gpu,
    place: Place,
    bytes: usize,
    line: &Arc<Timeline>,
) -> Result<(NonNull<u8>, Fence)> {
    gpu.bind()?;
    match place.kind {
        SpaceKind::Device => from_pool(gpu, bytes, line).or_else(|error| {
            if error.kind() != ErrorKind::OutOfMemory {
                return Err(error);
            }
            // Memory that is freed in the order of some queue is free only then.
            Timeline::drain(gpu)?;
            gpu.pool.trim()?;
            from_pool(gpu, bytes, line).map_err(|error| match memory::free_and_total(gpu) {
                Ok((free, total)) if error.kind() == ErrorKind::OutOfMemory => {
                    let text = format!("the {} has {free} of its {total} bytes left", gpu.name);
                    Error::new(ErrorKind::OutOfMemory, text)
                }
                _ => error,
            })
        }),
        SpaceKind::Managed => Ok((memory::allocate_managed(gpu, bytes)?, Fence::default())),
        _ => Ok((memory::allocate_pinned(bytes)?, Fence::default())),
    }
}

fn from_pool(gpu: &Gpu, bytes: usize, line: &Arc<Timeline>) -> Result<(NonNull<u8>, Fence)> {
    let mut start = NonNull::dangling();
    let mut call = |stream| gpu.pool.allocate(bytes, stream).map(|ptr| start = ptr);
    // SAFETY: the call touches no memory.
    let number = unsafe { line.submit(&mut Uses::default(), Op::Allocate(&mut call)) }?;
    Ok((start, Fence::at(line, number)))
}

/// # Safety
/// `start` came from the pool of `gpu`, and nothing uses it after `fence`.
unsafe fn free_in_order(gpu: &'static Gpu, start: NonNull<u8>, fence: Fence) -> Result<()> {
    let last_user = fence.stamps().iter().rfind(|stamp| stamp.timeline.gpu() == Some(gpu));
    let line =
        last_user.map_or_else(|| Timeline::service(Some(gpu)), |s| Ok(s.timeline.clone()))?;
    // SAFETY: the stream waits for the fence first.
    unsafe {
        let mut free = |stream| driver::cuMemFreeAsync(start.as_ptr(), stream).check();
        line.submit(&mut Uses { after: fence, ..Uses::default() }, Op::Driver(&mut free)).map(drop)
    }
}
