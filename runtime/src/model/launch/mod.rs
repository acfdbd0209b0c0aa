//! Launching kernels.

mod closure;
mod direction;
mod extent;
mod grid;
#[cfg(not(debug_assertions))]
mod inlined;
mod map;
mod pool;
mod rows;
mod tiles;
mod tiling;

pub(crate) use closure::require_no_captures;
pub(crate) use direction::runs_backwards;
pub(crate) use extent::{Divisor, sealed};
pub use extent::{Extent, Indices};
pub(crate) use map::map;
pub use map::{Body, launch};
pub use pool::{AsyncBody, launch_async};
