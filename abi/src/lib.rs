//! What polykern's runtime and its link step tell each other.
//!
//! The runtime leaves constant [records](record) in the program's bitcode; the
//! link step answers with an [`Image`]. This crate is internal to polykern and
//! has no stable interface.

mod image;
pub mod message;
pub mod parts;
pub mod record;
mod vtables;

pub use image::{Image, ImageError, Implementor, Kernel};
pub use vtables::{Row, Vtables};

/// The version of the records, the intrinsics and the image, taken together.
pub const VERSION: u32 = 5;

/// Starts each line of PTX that times a kernel. The runtime removes it when it
/// records a trace, so that other runs pay nothing for those lines.
pub const WHEN_TRACED: &str = "// when traced: ";

/// The bytes of a `TypeId`, as they lie in memory.
pub type Key = [u8; 16];

/// The most types that can implement one device trait in a program.
pub const MAX_IMPLEMENTORS: usize = 4096;

/// The bytes from an object's start that device code may always read, whatever
/// the object's size. Dispatch loads fields before it knows the type.
pub const OBJECT_READ_AHEAD: usize = 32;

/// The least alignment of an object in the runtime's storage.
pub const OBJECT_ALIGN: usize = 8;
