//! What a new queue allocates from.

use super::{AnyAllocator, Caching, Direct, direct};
use crate::backend::cuda::Gpu;
use crate::{Result, settings};
use std::sync::OnceLock;

const VARIABLE: &str = "POLYKERN_ALLOCATOR";

/// One allocator for the whole process.
static DEFAULT: OnceLock<Result<AnyAllocator>> = OnceLock::new();

pub(super) fn allocator() -> Result<AnyAllocator> {
    let choose = || match settings::word(VARIABLE).as_deref() {
        None | Some("caching") => Ok(AnyAllocator::new(Caching::new(Direct))),
        Some("direct") => Ok(AnyAllocator::new(Direct)),
        Some(other) => Err(settings::unknown(VARIABLE, other, "caching or direct")),
    };
    DEFAULT.get_or_init(choose).clone()
}

fn get<A: super::Allocator>() -> Option<&'static A> {
    DEFAULT.get()?.as_ref().ok()?.downcast_ref()
}

/// Empties the default cache, which may hold what another allocator needs.
pub(super) fn release_cache() {
    get::<Caching<Direct>>().map(Caching::release);
}

/// Unless memory is cached, frees all that was dropped, so that a leak checker
/// sees only real leaks. The driver is still running.
pub(crate) fn at_exit() {
    if get::<Direct>().is_some() {
        Gpu::opened().into_iter().for_each(|gpu| drop(direct::settle(Some(gpu))));
    }
}
