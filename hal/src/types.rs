//! The plain data that crosses [`Driver`](crate::Driver).

use crate::Function;

/// What a device is and what it can do. None of it changes.
#[derive(Clone, Debug)]
pub struct Facts {
    /// Its model.
    pub name: String,
    /// The major and minor version of its architecture.
    pub compute_capability: (u32, u32),
    /// How many multiprocessors it has.
    pub multiprocessors: usize,
    /// The most threads that one multiprocessor holds at a time.
    pub threads_per_multiprocessor: usize,
    /// The bytes of shared memory that a block may have without
    /// [`allow_shared_memory`](crate::Driver::allow_shared_memory).
    pub default_shared_bytes: usize,
    /// The most bytes of shared memory that a block can have.
    pub max_shared_bytes: usize,
    /// The most bytes of local variables and stack that a thread can have.
    pub max_local_bytes: usize,
    /// The alignment of all the memory that the driver allocates.
    pub alignment: usize,
    /// Whether it has [pools](crate::Pool).
    pub has_pools: bool,
    /// Whether it has managed memory that the host may touch while kernels run.
    pub has_managed_memory: bool,
    /// Whether it can use [registered](crate::Driver::register) memory at the host's address.
    pub registers_memory: bool,
    /// Whether it can also register pages that the process cannot write.
    pub registers_read_only_memory: bool,
    /// Whether a launch can [start early](Dispatch::starts_early).
    pub starts_early: bool,
}

/// What a kernel needs, now that the driver has compiled it.
#[derive(Clone, Copy, Debug)]
pub struct FunctionFacts {
    /// The registers of each thread.
    pub registers: usize,
    /// The bytes of each thread's local variables, without the stack of recursion.
    pub local_bytes: usize,
    /// The most threads in a block.
    pub max_threads: usize,
}

/// A size that all the code on a device shares, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Each thread's stack.
    Stack,
    /// The heap from which kernels allocate.
    Heap,
}

/// A hint about managed memory, which concerns one device or the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advice {
    /// Each side that reads it keeps a copy.
    SetReadMostly,
    /// Undoes `SetReadMostly`.
    UnsetReadMostly,
    /// It should stay there.
    SetPreferredLocation,
    /// Undoes `SetPreferredLocation`.
    UnsetPreferredLocation,
    /// It should be reachable from there without faults.
    SetAccessedBy,
    /// Undoes `SetAccessedBy`.
    UnsetAccessedBy,
}

/// One launch of a kernel that has one parameter, over a grid of one dimension.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch {
    /// The kernel.
    pub function: Function,
    /// The blocks in the grid.
    pub blocks: u32,
    /// The threads in each block.
    pub threads: u32,
    /// The bytes of each block's dynamic shared memory.
    pub shared_bytes: u32,
    /// The parameter's bytes, which the driver copies before it returns.
    pub parameter: *const u8,
    /// Whether it may start once the blocks of the launch ahead have ended, before their writes
    /// can be seen. The kernel must then [wait for those](polykern_abi::parts::Style::starts_early).
    pub starts_early: bool,
}

/// What [`enter`](crate::Driver::enter) changed on a thread.
#[derive(Debug)]
pub struct PreviousDevice {
    /// Whether another device, or none, was current.
    pub(crate) switched: bool,
    /// How the thread's calls interacted with the capture of graphs.
    pub(crate) capture_mode: Option<u32>,
}
