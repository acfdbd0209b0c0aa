//! NVIDIA's driver. It is loaded at run time, so a build needs no toolkit.

mod api;
mod devices;
mod status;

use crate::{Advice, Dispatch, Driver, Facts, FunctionFacts, Limit, PreviousDevice};
use crate::{Device, Event, Function, Graph, GraphInstance, Module, Node, Pool, Stream};
use crate::{Error, ErrorKind, Result};
use cudarc::driver::sys::{self, CUfunction_attribute::*, CUpointer_attribute::*};
use cudarc::driver::sys::{CUjit_option, CUmem_advise, CUmemPool_attribute, CUresult};
use status::Status;
use std::ffi::{CStr, CString, c_void};
use std::ptr::{NonNull, null_mut};
use std::sync::LazyLock;
use std::time::Duration;

/// The CUDA driver.
#[derive(Clone, Copy, Debug)]
pub struct Cuda;

/// `CU_DEVICE_CPU`, a macro that cudarc does not translate.
const HOST: sys::CUdevice = -1;

/// The error for a driver's `code` that another library's `function` has returned.
pub fn error(code: u32, function: &'static str) -> Error {
    Status { code, function }.error()
}

/// The handle or address that `call` stores.
#[inline]
fn created<T>(call: impl FnOnce(*mut *mut T) -> Status) -> Result<*mut c_void> {
    let mut handle = null_mut();
    call(&mut handle).check().map(|()| handle.cast())
}

#[inline]
fn allocated(call: impl FnOnce(*mut *mut u8) -> Status) -> Result<NonNull<u8>> {
    NonNull::new(created(call)?.cast())
        .ok_or_else(|| Error::new(ErrorKind::OutOfMemory, "the driver gave no memory"))
}

fn c_string(text: &str) -> Result<CString> {
    let damaged = "the program's device code is damaged; rebuild with `cargo polykern`";
    CString::new(text).map_err(|_| Error::new(ErrorKind::Unavailable, damaged))
}

/// The C string at the start of `bytes`.
fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or(&[])).into()
}

/// What the compiler has against `ptx`. A library compiles too late to fill in a log.
fn compilers_log(ptx: &CStr) -> String {
    let mut log = vec![0u8; 4096];
    let options =
        [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast(), (log.len() - 1) as *mut c_void];
    // SAFETY: the log has the size that is given.
    _ = created(|module| unsafe {
        api::cuModuleLoadDataEx(module, ptx.as_ptr(), 2, options.as_ptr(), values.as_mut_ptr())
    });
    text_of(&log)
}

#[inline]
fn is_current(device: Device) -> Result<bool> {
    // SAFETY: the pointer is to a local.
    Ok(created(|context| unsafe { api::cuCtxGetCurrent(context) })? == device.context.0)
}

/// An attribute of at most four bytes, if the driver knows `ptr`.
fn pointer_attribute(ptr: *const u8, which: sys::CUpointer_attribute) -> Option<u32> {
    let mut value = 0u32;
    // SAFETY: the callers ask only for such attributes.
    let status = unsafe { api::cuPointerGetAttribute((&raw mut value).cast(), which, ptr) };
    status.is(CUresult::CUDA_SUCCESS).then_some(value)
}

fn limit_of(limit: Limit) -> sys::CUlimit {
    match limit {
        Limit::Stack => sys::CUlimit::CU_LIMIT_STACK_SIZE,
        Limit::Heap => sys::CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE,
    }
}

/// Gives `call` the driver's description of a graph's launch.
fn with_node<R>(launch: &Dispatch, call: impl FnOnce(&api::KernelNode) -> R) -> R {
    let mut params = [launch.parameter.cast_mut().cast()];
    call(&api::KernelNode {
        function: launch.function.0.cast(),
        grid: [launch.blocks, 1, 1],
        block: [launch.threads, 1, 1],
        shared_bytes: launch.shared_bytes,
        params: params.as_mut_ptr(),
        extra: null_mut(),
        kernel: null_mut(),
        context: null_mut(),
    })
}

impl Driver for Cuda {
    fn name(&self) -> &'static str {
        "cuda"
    }

    fn has_hardware(&self) -> bool {
        devices::has_hardware()
    }

    fn is_profiled(&self) -> bool {
        // Those of Nsight Systems, Nsight Compute and compute-sanitizer.
        const SIGNS: [&str; 3] = [
            "CUDA_INJECTION64_PATH",
            "NV_COMPUTE_PROFILER_PERFWORKS_DIR",
            "NV_SANITIZER_INJECTION_PORT_BASE",
        ];
        static IS_PROFILED: LazyLock<bool> =
            LazyLock::new(|| SIGNS.iter().any(|name| std::env::var_os(name).is_some()));
        *IS_PROFILED
    }

    fn version(&self) -> Result<(u32, u32)> {
        devices::version()
    }

    fn device_count(&self) -> Result<usize> {
        devices::count()
    }

    fn facts(&self, ordinal: usize) -> Result<Facts> {
        devices::facts(ordinal)
    }

    fn open(&self, ordinal: usize) -> Result<Device> {
        devices::open(ordinal)
    }

    #[inline]
    fn bind(&self, device: Device) -> Result<()> {
        if is_current(device)? {
            return Ok(());
        }
        // SAFETY: the context is never released.
        unsafe { api::cuCtxSetCurrent(device.context.0.cast()) }.check()
    }

    #[inline]
    fn enter(&self, device: Device) -> Result<PreviousDevice> {
        // In any other mode, a poll or a free can fail while some thread captures a graph,
        // and invalidate that capture.
        let mut mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED as u32;
        let switched = !is_current(device)?;
        // SAFETY: the context is never released, and the pointer is to a local.
        unsafe {
            if switched {
                api::cuCtxPushCurrent_v2(device.context.0.cast()).check()?;
            }
            let status = api::cuThreadExchangeStreamCaptureMode(&mut mode);
            let capture_mode = status.is(CUresult::CUDA_SUCCESS).then_some(mode);
            Ok(PreviousDevice { switched, capture_mode })
        }
    }

    #[inline]
    fn leave(&self, previous: &PreviousDevice) {
        // SAFETY: the pointers are to locals.
        unsafe {
            if let Some(mut mode) = previous.capture_mode {
                let _ = api::cuThreadExchangeStreamCaptureMode(&mut mode);
            }
            if previous.switched {
                let _ = api::cuCtxPopCurrent_v2(&mut null_mut());
            }
        }
    }

    fn synchronize_device(&self) -> Result<()> {
        // SAFETY: it has no precondition.
        unsafe { api::cuCtxSynchronize() }.check()
    }

    fn limit(&self, limit: Limit) -> Result<usize> {
        let mut bytes = 0;
        // SAFETY: the pointer is to a local.
        unsafe { api::cuCtxGetLimit(&mut bytes, limit_of(limit)) }.check().map(|()| bytes)
    }

    unsafe fn set_limit(&self, limit: Limit, bytes: usize) -> Result<()> {
        // SAFETY: by this method's contract, and the driver checks the size.
        unsafe { api::cuCtxSetLimit(limit_of(limit), bytes) }.check()
    }

    /// `cuModuleLoadDataEx` would hold the context's lock while it compiles. A library does not.
    fn load_module(&self, code: &str) -> Result<Module> {
        let (ptx, option) = (c_string(code)?, CUjit_option::CU_JIT_GENERATE_LINE_INFO);
        let (count, mut yes) =
            (code.contains("\n.file ").into(), std::ptr::without_provenance_mut(1));
        // SAFETY: `ptx` is a C string, which the driver copies, and there is at most one option.
        let module = unsafe {
            created(|library| {
                let none = null_mut();
                api::cuLibraryLoadData(
                    library,
                    ptx.as_ptr(),
                    &option,
                    &mut yes,
                    count,
                    none,
                    none,
                    0,
                )
            })
            .and_then(|library| created(|module| api::cuLibraryGetModule(module, library)))
        };
        module.map(Module).map_err(|error| {
            Error::new(error.kind(), format!("{error}\n{}", compilers_log(&ptx)).trim_end())
        })
    }

    fn variable(&self, module: Module, symbol: &str) -> Result<NonNull<u8>> {
        let symbol = c_string(symbol)?;
        // SAFETY: the module is loaded, and `symbol` is a C string.
        allocated(|ptr| unsafe {
            api::cuModuleGetGlobal_v2(ptr, &mut 0, module.0.cast(), symbol.as_ptr())
        })
    }

    fn function(&self, module: Module, symbol: &str) -> Result<(Function, FunctionFacts)> {
        let symbol = c_string(symbol)?;
        // SAFETY: the module is loaded, and `symbol` is a C string.
        let function = created(|function| unsafe {
            api::cuModuleGetFunction(function, module.0.cast(), symbol.as_ptr())
        })?;
        let size = |attribute| {
            let mut value = 0;
            // SAFETY: the function is loaded, and the pointer is to a local.
            let status = unsafe { api::cuFuncGetAttribute(&mut value, attribute, function.cast()) };
            status.check().map(|()| value as usize)
        };
        let facts = FunctionFacts {
            registers: size(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
            local_bytes: size(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?,
            max_threads: size(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        };
        Ok((Function(function), facts))
    }

    fn allow_shared_memory(&self, function: Function, bytes: u32) -> Result<()> {
        let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function is loaded, and the driver checks the size.
        unsafe { api::cuFuncSetAttribute(function.0.cast(), attribute, bytes as i32) }.check()
    }

    fn resident_blocks(&self, function: Function, threads: u32, shared_bytes: u32) -> Result<u32> {
        let (mut blocks, ask) = (0, api::cuOccupancyMaxActiveBlocksPerMultiprocessor);
        // SAFETY: the function is loaded, and the pointer is to a local.
        unsafe { ask(&mut blocks, function.0.cast(), threads as i32, shared_bytes as usize) }
            .check()
            .map(|()| blocks as u32)
    }

    #[inline]
    unsafe fn launch(&self, dispatch: &Dispatch, stream: Stream) -> Result<()> {
        let config = api::LaunchConfig {
            grid: [dispatch.blocks, 1, 1],
            block: [dispatch.threads, 1, 1],
            shared_bytes: dispatch.shared_bytes,
            stream: stream.0.cast(),
            attributes: &api::EARLY_LAUNCH,
            attribute_count: dispatch.starts_early.into(),
        };
        let (kernel, mut params) =
            (dispatch.function.0.cast(), [dispatch.parameter.cast_mut().cast()]);
        // SAFETY: by this method's contract.
        unsafe { api::cuLaunchKernelEx(&config, kernel, params.as_mut_ptr(), null_mut()) }.check()
    }

    fn create_stream(&self) -> Result<Stream> {
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING;
        // SAFETY: the pointer is to a local.
        created(|stream| unsafe { api::cuStreamCreate(stream, flags) }).map(Stream)
    }

    fn synchronize_stream(&self, stream: Stream) -> Result<()> {
        // SAFETY: the handle is valid.
        unsafe { api::cuStreamSynchronize(stream.0.cast()) }.check()
    }

    fn create_event(&self) -> Result<Event> {
        let flags = sys::CUevent_flags::CU_EVENT_DISABLE_TIMING;
        // SAFETY: the pointer is to a local.
        created(|event| unsafe { api::cuEventCreate(event, flags) }).map(Event)
    }

    fn create_timed_event(&self) -> Result<Event> {
        let flags = sys::CUevent_flags::CU_EVENT_DEFAULT;
        // SAFETY: the pointer is to a local.
        created(|event| unsafe { api::cuEventCreate(event, flags) }).map(Event)
    }

    fn elapsed(&self, start: Event, end: Event) -> Result<Duration> {
        let mut time = 0.0;
        // SAFETY: the handles are valid, and the pointer is to a local.
        unsafe { api::cuEventElapsedTime(&mut time, start.0.cast(), end.0.cast()) }.check()?;
        Ok(Duration::try_from_secs_f32(time / 1e3).unwrap_or_default())
    }

    #[inline]
    fn record_event(&self, event: Event, stream: Stream) -> Result<()> {
        // SAFETY: the handles are valid.
        unsafe { api::cuEventRecord(event.0.cast(), stream.0.cast()) }.check()
    }

    #[inline]
    fn poll_event(&self, event: Event) -> Result<bool> {
        // SAFETY: the handle is valid.
        match unsafe { api::cuEventQuery(event.0.cast()) } {
            status if status.is(CUresult::CUDA_ERROR_NOT_READY) => Ok(false),
            status => status.check().map(|()| true),
        }
    }

    #[inline]
    fn synchronize_event(&self, event: Event) -> Result<()> {
        // SAFETY: the handle is valid.
        unsafe { api::cuEventSynchronize(event.0.cast()) }.check()
    }

    #[inline]
    fn wait_on_stream(&self, stream: Stream, event: Event) -> Result<()> {
        // SAFETY: the handles are valid.
        unsafe { api::cuStreamWaitEvent(stream.0.cast(), event.0.cast(), 0) }.check()
    }

    fn free_and_total_memory(&self) -> Result<(usize, usize)> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the pointers are to locals.
        unsafe { api::cuMemGetInfo_v2(&mut free, &mut total) }.check().map(|()| (free, total))
    }

    fn allocate_device(&self, bytes: usize) -> Result<NonNull<u8>> {
        // SAFETY: the driver checks the size.
        allocated(|ptr| unsafe { api::cuMemAlloc_v2(ptr, bytes) })
    }

    fn allocate_managed(&self, bytes: usize) -> Result<NonNull<u8>> {
        let flags = sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL;
        // SAFETY: the driver checks the size.
        allocated(|ptr| unsafe { api::cuMemAllocManaged(ptr, bytes, flags) })
    }

    unsafe fn free(&self, ptr: NonNull<u8>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { api::cuMemFree_v2(ptr.as_ptr()) }.check()
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<NonNull<u8>> {
        let flags = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
        // SAFETY: the driver checks the size.
        allocated(|ptr| unsafe { api::cuMemHostAlloc(ptr, bytes, flags) })
    }

    unsafe fn free_pinned(&self, ptr: NonNull<u8>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { api::cuMemFreeHost(ptr.as_ptr()) }.check()
    }

    unsafe fn register(&self, start: NonNull<u8>, bytes: usize, read_only: bool) -> Result<()> {
        let access = if read_only { sys::CU_MEMHOSTREGISTER_READ_ONLY } else { 0 };
        let flags = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP | access;
        // SAFETY: by this method's contract.
        let status = unsafe { api::cuMemHostRegister_v2(start.as_ptr(), bytes, flags) };
        if status.is(CUresult::CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED) {
            let text = "it overlaps memory that is registered already";
            return Err(Error::new(ErrorKind::InvalidArgument, text));
        }
        status.check()
    }

    unsafe fn unregister(&self, start: NonNull<u8>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { api::cuMemHostUnregister(start.as_ptr()) }.check()
    }

    fn create_pool(&self, device: Device) -> Result<Pool> {
        let (keep, never) = (u64::MAX, 0i32);
        let threshold = CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        let waits = CUmemPool_attribute::CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES;
        // SAFETY: zero is the default of every property, and each attribute is given a
        // value of its documented type.
        unsafe {
            let properties = sys::CUmemPoolProps {
                allocType: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
                location: api::location(device.id),
                ..std::mem::zeroed()
            };
            let pool = created(|pool| api::cuMemPoolCreate(pool, &properties))?;
            api::cuMemPoolSetAttribute(pool.cast(), threshold, (&raw const keep).cast()).check()?;
            api::cuMemPoolSetAttribute(pool.cast(), waits, (&raw const never).cast()).check()?;
            Ok(Pool(pool))
        }
    }

    #[inline]
    fn allocate_in_order(&self, pool: Pool, bytes: usize, stream: Stream) -> Result<NonNull<u8>> {
        let (pool, stream) = (pool.0.cast(), stream.0.cast());
        // SAFETY: the handles are valid, and the driver checks the size.
        allocated(|ptr| unsafe { api::cuMemAllocFromPoolAsync(ptr, bytes, pool, stream) })
    }

    #[inline]
    unsafe fn free_in_order(&self, ptr: NonNull<u8>, stream: Stream) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { api::cuMemFreeAsync(ptr.as_ptr(), stream.0.cast()) }.check()
    }

    fn trim_pool(&self, pool: Pool) -> Result<()> {
        // SAFETY: the handle is valid.
        unsafe { api::cuMemPoolTrimTo(pool.0.cast(), 0) }.check()
    }

    unsafe fn destroy_pool(&self, pool: Pool) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { api::cuMemPoolDestroy(pool.0.cast()) }.check()
    }

    fn device_of(&self, ptr: *const u8) -> Option<usize> {
        let on_device = sys::CUmemorytype::CU_MEMORYTYPE_DEVICE as u32;
        pointer_attribute(ptr, CU_POINTER_ATTRIBUTE_MEMORY_TYPE).filter(|&it| it == on_device)?;
        Some(pointer_attribute(ptr, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)? as usize)
    }

    fn is_managed(&self, ptr: *const u8) -> bool {
        pointer_attribute(ptr, CU_POINTER_ATTRIBUTE_IS_MANAGED).is_some_and(|it| it != 0)
    }

    fn can_access_peer(&self, user: Device, owner: Device) -> Result<bool> {
        let mut can = 0;
        // SAFETY: the pointer is to a local.
        unsafe { api::cuDeviceCanAccessPeer(&mut can, user.id, owner.id) }
            .check()
            .map(|()| can != 0)
    }

    fn enable_peer_access(&self, owner: Device) -> Result<()> {
        // SAFETY: the context is never released.
        match unsafe { api::cuCtxEnablePeerAccess(owner.context.0.cast(), 0) } {
            status if status.is(CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) => Ok(()),
            status => status.check(),
        }
    }

    fn share_pool(&self, pool: Pool, user: Device) -> Result<()> {
        let flags = sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        let grant = sys::CUmemAccessDesc { location: api::location(user.id), flags };
        // SAFETY: the handle is valid, and there is one description.
        unsafe { api::cuMemPoolSetAccess(pool.0.cast(), &grant, 1) }.check()
    }

    #[inline]
    unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize, on: Stream) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { api::cuMemcpyAsync(to, from, bytes, on.0.cast()) }.check()
    }

    unsafe fn copy_between(
        &self,
        (target, to): (Device, *mut u8),
        (source, from): (Device, *const u8),
        bytes: usize,
        stream: Stream,
    ) -> Result<()> {
        let (target, source) = (target.context.0.cast(), source.context.0.cast());
        // SAFETY: by this method's contract.
        unsafe { api::cuMemcpyPeerAsync(to, target, from, source, bytes, stream.0.cast()) }.check()
    }

    #[inline]
    unsafe fn fill(&self, to: *mut u8, value: u8, bytes: usize, stream: Stream) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { api::cuMemsetD8Async(to, value, bytes, stream.0.cast()) }.check()
    }

    unsafe fn prefetch(
        &self,
        start: *const u8,
        bytes: usize,
        to: Option<Device>,
        stream: Stream,
    ) -> Result<()> {
        let to = to.map_or(HOST, |device| device.id);
        // SAFETY: by this method's contract.
        unsafe { api::cuMemPrefetchAsync(start, bytes, to, stream.0.cast()) }.check()
    }

    unsafe fn advise(
        &self,
        start: *const u8,
        bytes: usize,
        advice: Advice,
        about: Option<Device>,
    ) -> Result<()> {
        let advice = match advice {
            Advice::SetReadMostly => CUmem_advise::CU_MEM_ADVISE_SET_READ_MOSTLY,
            Advice::UnsetReadMostly => CUmem_advise::CU_MEM_ADVISE_UNSET_READ_MOSTLY,
            Advice::SetPreferredLocation => CUmem_advise::CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
            Advice::UnsetPreferredLocation => CUmem_advise::CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
            Advice::SetAccessedBy => CUmem_advise::CU_MEM_ADVISE_SET_ACCESSED_BY,
            Advice::UnsetAccessedBy => CUmem_advise::CU_MEM_ADVISE_UNSET_ACCESSED_BY,
        };
        // SAFETY: by this method's contract.
        unsafe { api::cuMemAdvise(start, bytes, advice, about.map_or(HOST, |it| it.id)) }.check()
    }

    fn create_graph(&self) -> Result<Graph> {
        // SAFETY: the pointer is to a local.
        created(|graph| unsafe { api::cuGraphCreate(graph, 0) }).map(Graph)
    }

    unsafe fn add_node(&self, to: Graph, after: Option<Node>, launch: &Dispatch) -> Result<Node> {
        let (graph, after) = (to.0.cast(), after.map(|node| node.0.cast()));
        let whole = after.filter(|_| !launch.starts_early);
        let (list, count) = whole.as_ref().map_or((std::ptr::null(), 0), |it| (&raw const *it, 1));
        // SAFETY: by this method's contract, and the driver copies the description and the edge.
        unsafe {
            let node = with_node(launch, |launch| {
                created(|node| api::cuGraphAddKernelNode_v2(node, graph, list, count, launch))
            })?;
            if let Some(after) = after.filter(|_| launch.starts_early) {
                api::cuGraphAddDependencies_v2(graph, &after, &node.cast(), &api::EARLY_EDGE, 1)
                    .check()?;
            }
            Ok(Node(node))
        }
    }

    unsafe fn instantiate(&self, graph: Graph) -> Result<GraphInstance> {
        // SAFETY: by this method's contract.
        created(|instance| unsafe { api::cuGraphInstantiateWithFlags(instance, graph.0.cast(), 0) })
            .map(GraphInstance)
    }

    unsafe fn update_node(&self, of: GraphInstance, node: Node, launch: &Dispatch) -> Result<()> {
        // SAFETY: by this method's contract, and the driver copies the description.
        with_node(launch, |launch| unsafe {
            api::cuGraphExecKernelNodeSetParams_v2(of.0.cast(), node.0.cast(), launch).check()
        })
    }

    #[inline]
    unsafe fn launch_graph(&self, instance: GraphInstance, stream: Stream) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { api::cuGraphLaunch(instance.0.cast(), stream.0.cast()) }.check()
    }

    unsafe fn destroy_instance(&self, instance: GraphInstance) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { api::cuGraphExecDestroy(instance.0.cast()) }.check()
    }

    unsafe fn destroy_graph(&self, graph: Graph) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { api::cuGraphDestroy(graph.0.cast()) }.check()
    }
}
