//! Send, receive and reduce [polykern]'s buffers between MPI ranks.
//!
//! ```no_run
//! use polykern_mpi::{Communicator, Reduction, mpi};
//!
//! let threading = mpi::Threading::Funneled;
//! let (universe, _) = mpi::initialize_with_threading(threading).expect("MPI starts once");
//! let total = Communicator::run(&universe.world(), |ranks| {
//!     let queue = ranks.queue().clone();
//!     let mut counts = queue.upload("counts", &[1, ranks.rank() as i32])?;
//!     ranks.all_reduce(&mut counts, Reduction::Sum)?;
//!     queue.download(&counts)
//! });
//! println!("{total:?}");
//! ```
//!
//! Data travels through pinned memory, so any MPI will do. An operation comes
//! after the earlier work on its buffer, on any queue, and before the later work.

mod collective;
mod communicator;
mod message;
mod placement;
mod staging;

pub use collective::{Number, Reduction};
pub use communicator::Communicator;
/// The version of the `mpi` crate that this one uses.
pub use mpi;

/// Compiles the manual's page.
#[cfg(doctest)]
#[doc = include_str!("../../docs/mpi.md")]
struct Manual;
