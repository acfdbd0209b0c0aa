//! A wrapper over the C API of the toolchain's own LLVM.
//!
//! Every foreign call of the tool is made here. Types, values and blocks are
//! copyable handles into one context per thread. Like an index into a vector, a
//! handle means nothing once its object is erased or [`Module::run`] has
//! optimised it away, so passes keep none across those. Methods that suit one
//! kind of value say which.

mod api;
mod attribute;
mod builder;
mod constant;
mod global;
mod instruction;
mod metadata;
mod module;
mod target;
mod types;
mod value;

pub use api::open;
pub use attribute::Place;
pub use builder::{Builder, Comparison};
pub use constant::{Contents, Word};
pub use global::Linkage;
pub use instruction::{Block, Opcode, Ordering};
pub use module::Module;
pub use target::Machine;
pub use types::Type;
pub use value::{Kind, Value};
