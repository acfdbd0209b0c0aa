//! The trait that a back end implements.

use crate::{Advice, Dispatch, Facts, FunctionFacts, Limit, PreviousDevice, Result};
use crate::{Device, Event, Function, Graph, GraphInstance, Module, Node, Pool, Stream};
use std::ptr::NonNull;
use std::time::Duration;

/// A GPU vendor's driver.
///
/// Each thread has a *current* device, which [`bind`](Self::bind) and
/// [`enter`](Self::enter) set. A method without a [`Device`] parameter acts on that one,
/// and the handles that it is given must be that device's unless it says otherwise.
/// The host and all the devices share one address space.
pub trait Driver: Sync + 'static {
    // Devices

    /// The back end's name in messages and settings, before a device's ordinal.
    fn name(&self) -> &'static str;

    /// Whether the machine seems to have one of this vendor's GPUs, whatever the state
    /// of the driver.
    fn has_hardware(&self) -> bool;

    /// Whether one of this vendor's profilers or sanitizers has started the process.
    fn is_profiled(&self) -> bool;

    /// The major and minor version of the interface that the driver supports.
    fn version(&self) -> Result<(u32, u32)>;

    /// Starts the driver, once, and counts its devices.
    fn device_count(&self) -> Result<usize>;

    /// Describes a device without opening it.
    fn facts(&self, ordinal: usize) -> Result<Facts>;

    /// Opens a device for the rest of the process, and makes it current. Other
    /// libraries in the process can share its memory and streams.
    fn open(&self, ordinal: usize) -> Result<Device>;

    /// Makes `device` current.
    fn bind(&self, device: Device) -> Result<()>;

    /// Makes `device` current until [`leave`](Self::leave). Meanwhile, polling and
    /// freeing do not disturb a graph that another library is capturing.
    fn enter(&self, device: Device) -> Result<PreviousDevice>;

    /// Undoes the thread's last [`enter`](Self::enter), which returned `previous`.
    fn leave(&self, previous: &PreviousDevice);

    /// Waits for every stream.
    fn synchronize_device(&self) -> Result<()>;

    /// A limit, as any library in the process has set it.
    fn limit(&self, limit: Limit) -> Result<usize>;

    /// Sets a limit. It may wait for the device.
    ///
    /// # Safety
    /// No kernel in the process relies on a higher one.
    unsafe fn set_limit(&self, limit: Limit, bytes: usize) -> Result<()>;

    // Code

    /// Compiles and loads the link step's output. An error has the compiler's log.
    ///
    /// Threads compile side by side, and disturb no other. Loading the result then waits until
    /// the device is idle, and may hold up other threads' calls meanwhile.
    fn load_module(&self, code: &str) -> Result<Module>;

    /// The address of a module's variable, which copies can write.
    fn variable(&self, module: Module, symbol: &str) -> Result<NonNull<u8>>;

    /// Finds a kernel and loads it, so that its first launch does not have to.
    fn function(&self, module: Module, symbol: &str) -> Result<(Function, FunctionFacts)>;

    /// Lets launches of `function` ask for `bytes` of dynamic shared memory.
    fn allow_shared_memory(&self, function: Function, bytes: u32) -> Result<()>;

    /// How many blocks of `function` one multiprocessor holds at a time, if each has that many
    /// threads and bytes of dynamic shared memory.
    fn resident_blocks(&self, function: Function, threads: u32, shared_bytes: u32) -> Result<u32>;

    /// Enqueues a launch.
    ///
    /// # Safety
    /// The parameter has the kernel's layout, and the kernel may run with it at this
    /// point of the stream. Only a kernel that waits [starts early](Dispatch::starts_early).
    unsafe fn launch(&self, dispatch: &Dispatch, stream: Stream) -> Result<()>;

    // Streams and events

    /// A stream that waits for no other unless it is told to.
    fn create_stream(&self) -> Result<Stream>;

    /// Waits for all the work on `stream`.
    fn synchronize_stream(&self, stream: Stream) -> Result<()>;

    /// An event, which can be recorded any number of times.
    fn create_event(&self) -> Result<Event>;

    /// An event that also notes when its work ends, which makes it slower.
    fn create_timed_event(&self) -> Result<Event>;

    /// The time between two timed events, whose work has ended.
    fn elapsed(&self, start: Event, end: Event) -> Result<Duration>;

    /// Makes `event` stand for the work that is now on `stream`.
    fn record_event(&self, event: Event, stream: Stream) -> Result<()>;

    /// Whether the event's work has ended.
    fn poll_event(&self, event: Event) -> Result<bool>;

    /// Waits for the event's work.
    fn synchronize_event(&self, event: Event) -> Result<()>;

    /// Makes later work on `stream` wait for an event of any device.
    fn wait_on_stream(&self, stream: Stream, event: Event) -> Result<()>;

    // Allocation. No size is zero.

    /// The bytes of device memory that are free, and their total.
    fn free_and_total_memory(&self) -> Result<(usize, usize)>;

    /// Device memory that any work may use at once.
    fn allocate_device(&self, bytes: usize) -> Result<NonNull<u8>>;

    /// Memory that migrates between the host and the devices.
    fn allocate_managed(&self, bytes: usize) -> Result<NonNull<u8>>;

    /// Frees device or managed memory. It may wait for the device.
    ///
    /// # Safety
    /// `ptr` came from one of the two methods above, and nothing uses it any more.
    unsafe fn free(&self, ptr: NonNull<u8>) -> Result<()>;

    /// Page-locked host memory that every device can address.
    fn allocate_pinned(&self, bytes: usize) -> Result<NonNull<u8>>;

    /// Frees pinned memory. It may wait for the device.
    ///
    /// # Safety
    /// `ptr` came from the method above, and nothing uses it any more.
    unsafe fn free_pinned(&self, ptr: NonNull<u8>) -> Result<()>;

    /// Pins host memory that exists already. Pages that the process cannot write need
    /// `read_only`.
    ///
    /// # Safety
    /// The range stays mapped until it is [unregistered](Self::unregister).
    unsafe fn register(&self, start: NonNull<u8>, bytes: usize, read_only: bool) -> Result<()>;

    /// Undoes [`register`](Self::register). It may wait for the device.
    ///
    /// # Safety
    /// No device uses the range any more.
    unsafe fn unregister(&self, start: NonNull<u8>) -> Result<()>;

    /// A pool that keeps freed memory until it is trimmed, and never makes one stream
    /// wait for another in order to reuse some.
    fn create_pool(&self, device: Device) -> Result<Pool>;

    /// Memory for the work that is put on `stream` after this call.
    fn allocate_in_order(&self, pool: Pool, bytes: usize, stream: Stream) -> Result<NonNull<u8>>;

    /// Returns memory to its pool after the work that is on `stream`.
    ///
    /// # Safety
    /// `ptr` came from the method above, and only that work still uses it.
    unsafe fn free_in_order(&self, ptr: NonNull<u8>, stream: Stream) -> Result<()>;

    /// Returns a pool's spare memory to the driver.
    fn trim_pool(&self, pool: Pool) -> Result<()>;

    /// Destroys a pool.
    ///
    /// # Safety
    /// Its memory has been freed, and it is not used again.
    unsafe fn destroy_pool(&self, pool: Pool) -> Result<()>;

    /// The ordinal of the device that allocated `ptr`, unless it is host memory.
    fn device_of(&self, ptr: *const u8) -> Option<usize>;

    /// Whether `ptr` is in managed memory.
    fn is_managed(&self, ptr: *const u8) -> bool;

    // Peers

    /// Whether `user` is able to address the memory of `owner`.
    fn can_access_peer(&self, user: Device, owner: Device) -> Result<bool>;

    /// Lets the current device address the memory of `owner` that is in no pool. It is no
    /// error if it can already.
    fn enable_peer_access(&self, owner: Device) -> Result<()>;

    /// Lets `user` address the memory of another device's pool, past and future.
    fn share_pool(&self, pool: Pool, user: Device) -> Result<()>;

    // Transfers

    /// Enqueues a copy between ranges that the current device can address.
    ///
    /// # Safety
    /// Both ranges are valid at this point of the stream, and do not overlap.
    unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize, stream: Stream)
    -> Result<()>;

    /// Enqueues a copy between the memory of any two devices.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy), and each range is given with its own device.
    unsafe fn copy_between(
        &self,
        to: (Device, *mut u8),
        from: (Device, *const u8),
        bytes: usize,
        stream: Stream,
    ) -> Result<()>;

    /// Enqueues setting every byte of a range.
    ///
    /// # Safety
    /// The range is valid for writing at this point of the stream.
    unsafe fn fill(&self, to: *mut u8, value: u8, bytes: usize, stream: Stream) -> Result<()>;

    /// Enqueues moving managed memory to a device, or to the host for `None`.
    ///
    /// # Safety
    /// The range is managed memory, and is not freed before the move has ended.
    unsafe fn prefetch(
        &self,
        start: *const u8,
        bytes: usize,
        to: Option<Device>,
        stream: Stream,
    ) -> Result<()>;

    /// Says how a device, or the host for `None`, will use managed memory.
    ///
    /// # Safety
    /// The range is managed memory.
    unsafe fn advise(
        &self,
        start: *const u8,
        bytes: usize,
        advice: Advice,
        about: Option<Device>,
    ) -> Result<()>;

    // Graphs

    /// An empty graph.
    fn create_graph(&self) -> Result<Graph>;

    /// Adds a launch, which runs after the node `after` if there is one.
    ///
    /// # Safety
    /// The graph exists, no other thread is using it, and `after` is its node. The
    /// parameter has the kernel's layout.
    unsafe fn add_node(&self, graph: Graph, after: Option<Node>, launch: &Dispatch)
    -> Result<Node>;

    /// Makes the graph, as it is now, ready to run. A graph may have many instances.
    ///
    /// # Safety
    /// The graph exists, and no other thread is using it.
    unsafe fn instantiate(&self, graph: Graph) -> Result<GraphInstance>;

    /// Changes one launch of an instance, for its later runs only.
    ///
    /// # Safety
    /// The instance and its graph exist, no other thread is using them, and `node` is
    /// theirs. The kernel is the same, and the parameter has its layout.
    unsafe fn update_node(&self, of: GraphInstance, node: Node, launch: &Dispatch) -> Result<()>;

    /// Enqueues a run of an instance.
    ///
    /// # Safety
    /// It exists, no other thread is using it, and each of its launches may run at this
    /// point of the stream.
    unsafe fn launch_graph(&self, instance: GraphInstance, stream: Stream) -> Result<()>;

    /// Destroys an instance. The runs that have been enqueued still take place.
    ///
    /// # Safety
    /// It is not used again.
    unsafe fn destroy_instance(&self, instance: GraphInstance) -> Result<()>;

    /// Destroys a graph.
    ///
    /// # Safety
    /// Neither it nor its nodes are used again.
    unsafe fn destroy_graph(&self, graph: Graph) -> Result<()>;
}
