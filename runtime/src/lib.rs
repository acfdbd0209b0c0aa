//! Rust traits and functions on NVIDIA GPUs and CPUs, from one source.
//!
//! ```
//! use polykern::prelude::*;
//!
//! #[device_polymorphic]
//! trait Eos {
//!     fn pressure(&self, density: f64, energy: f64) -> f64;
//! }
//!
//! #[derive(DeviceValue)]
//! struct IdealGas {
//!     gamma: f64,
//! }
//!
//! impl Eos for IdealGas {
//!     fn pressure(&self, density: f64, energy: f64) -> f64 {
//!         (self.gamma - 1.0) * density * energy
//!     }
//! }
//!
//! #[kernel]
//! fn pressure(#[index] i: usize, eos: &dyn Eos, density: &[f64], #[each] out: &mut f64) {
//!     *out = eos.pressure(density[i], 4.0);
//! }
//!
//! let queue = Queue::from_env()?;
//! let gas: DeviceBox<dyn Eos> = queue.copy_to_device("gas", IdealGas { gamma: 1.5 })?;
//! let density = queue.upload("density", &[1.0, 2.0, 5.0])?;
//! let mut out = queue.zeros::<f64>("pressure", 3)?;
//! pressure(&queue, 3, &gas, &density, &mut out)?;
//! assert_eq!(queue.download(&out)?, [2.0, 4.0, 10.0]);
//! # Ok::<(), polykern::Error>(())
//! ```
//!
//! Build with `cargo polykern` to run on a GPU. Under plain `cargo` the same
//! program runs on the CPU.

extern crate self as polykern;

pub mod alloc;
pub mod argument;
pub mod atomic;
mod backend;
mod buffer;
mod debug;
#[doc(hidden)]
pub mod device;
mod error;
mod future;
mod graph;
mod image;
pub mod interop;
mod launch;
pub mod math;
pub mod memory;
mod object;
mod order;
pub mod pattern;
pub mod pipeline;
mod print;
mod queue;
pub mod random;
mod resource;
mod scratch;
mod settings;
mod space;
mod sync;
pub mod team;
pub mod trace;
mod value;
pub mod view;

pub use backend::Backend;
pub use buffer::{Buffer, Region, RegionMut, SharedBuffer, Slice, SliceMut};
pub use error::{Error, ErrorKind, KernelPanic, Result};
pub use future::{Completion, Download};
pub use graph::{Borrows, Graph};
pub use launch::Extent;
pub use object::{ByType, DeviceArc, DeviceBox, DeviceVec, DeviceVecBuilder, UninitBox};
pub use object::{Holds, Mutable, Object, Upcast};
pub use polykern_macros::{DeviceValue, device_polymorphic, kernel, memory_space};
pub use queue::{DeviceInfo, Queue, QueueKind};
pub use space::{Device, Host, KernelSpace, Managed, Pinned, Readable, Space, SpaceKind, Storage};
pub use value::{AsPod, DeviceValue, LivesIn, Portable, Zeroable};
pub use view::View;

/// What most programs need: `use polykern::prelude::*`.
pub mod prelude {
    pub use crate::View;
    pub use crate::argument::each;
    pub use crate::team::{League, Team, TeamMut};
    pub use crate::{Backend, Queue, QueueKind};
    pub use crate::{Buffer, DeviceArc, DeviceBox, DeviceVec};
    pub use crate::{Device, Host, Managed, Pinned, Readable, Space};
    pub use crate::{DeviceValue, device_polymorphic, kernel, memory_space};
    pub use crate::{Portable as _, Region as _, RegionMut as _};
}

/// What the macros' output refers to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::argument::wire::{Copied, Inline, Locate, Mut, Ref, Referent, Value, Wire};
    pub use crate::argument::{Context, EachCopied, EachMut, EachRef};
    pub use crate::debug::fields::{Field, Fields, OtherField};
    pub use crate::launch::{Body, launch};
    pub use crate::object::Meta;
    pub use crate::object::registry::{DeviceSupertrait, OtherSupertrait, Supertrait};
    pub use crate::object::registry::{record, register, trait_object, upcast};
    pub use crate::order::Uses;
    pub use crate::print::print_line;
    pub use crate::space::{Local, StaticInKernels};
    pub use crate::team::{TeamBody, TeamWire, launch_teams};
    pub use crate::value::fields::*;
    pub use crate::value::untorn::duplicate;
    pub use crate::value::{Converter, Stored};
}
