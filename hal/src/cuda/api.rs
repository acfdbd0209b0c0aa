//! The driver's library, and the functions that polykern calls in it.
//!
//! The types and constants are cudarc's. Its functions are not used, because they panic
//! on a missing symbol and return an enum; see [`Status`].

use super::status::Status;
use cudarc::driver::sys::*;
use libloading::Library;
use std::ffi::{c_char, c_void};
use std::sync::OnceLock;

/// The driver's library, if it can be loaded. It is never unloaded.
///
/// The driver installs the versioned name. The plain one is tried last, because it is often
/// the toolkit's stub, which is only for linking.
pub(super) fn library() -> Option<&'static Library> {
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    // SAFETY: loading the driver's library has no precondition.
    let load = |name| unsafe { Library::new(name) }.ok();
    let names: &[&str] = if cfg!(miri) { &[] } else { &["libcuda.so.1", "libcuda.so"] };
    LIBRARY.get_or_init(|| names.iter().copied().find_map(load)).as_ref()
}

/// Declares driver functions. Each is looked up on its first call, and returns
/// `CUDA_ERROR_NOT_FOUND` if the driver lacks it.
macro_rules! functions {
    ($(fn $name:ident($($arg:ident: $ty:ty),*);)*) => {$(
        /// # Safety
        /// As the CUDA driver API documents for this function.
        #[allow(non_snake_case, clippy::too_many_arguments)]
        #[inline]
        pub(super) unsafe fn $name($($arg: $ty),*) -> Status {
            type Function = unsafe extern "C" fn($($ty),*) -> u32;
            static FUNCTION: OnceLock<Option<Function>> = OnceLock::new();
            let function = stringify!($name);
            // SAFETY: the declaration gives the symbol's type, and the caller
            // meets the function's preconditions.
            let code = unsafe {
                match FUNCTION.get_or_init(|| library()?.get(function).ok().map(|it| *it)) {
                    Some(function) => function($($arg),*),
                    None => CUresult::CUDA_ERROR_NOT_FOUND as u32,
                }
            };
            Status { code, function }
        }
    )*};
}

/// `CUDA_KERNEL_NODE_PARAMS_v2`, which only some of cudarc's version features define.
#[repr(C)]
pub(super) struct KernelNode {
    pub function: CUfunction,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub params: *mut *mut c_void,
    pub extra: *mut *mut c_void,
    pub kernel: *mut c_void,
    pub context: CUcontext,
}

/// `CUlaunchConfig`. Only some of cudarc's version features define it, and the next two.
#[repr(C)]
pub(super) struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub stream: CUstream,
    pub attributes: *const LaunchAttribute,
    pub attribute_count: u32,
}

/// `CUlaunchAttribute`.
#[repr(C, align(8))]
pub(super) struct LaunchAttribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

/// `CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION`, switched on.
pub(super) static EARLY_LAUNCH: LaunchAttribute =
    LaunchAttribute { id: 6, padding: 0, value: [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0] };

/// `CUgraphEdgeData`.
#[repr(C)]
pub(super) struct Edge {
    from_port: u8,
    to_port: u8,
    kind: u8,
    reserved: [u8; 5],
}

/// `CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC`, from `CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC`.
pub(super) static EARLY_EDGE: Edge = Edge { from_port: 1, to_port: 0, kind: 1, reserved: [0; 5] };

/// A device as a `CUmemLocation`, whose fields have different names under cudarc's
/// version features.
pub(super) fn location(device: CUdevice) -> CUmemLocation {
    let kind = CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
    // SAFETY: in every version it is that enum and then the device.
    unsafe { std::mem::transmute([kind as i32, device]) }
}

// Addresses are declared as pointers, not `CUdeviceptr`, so that they keep their provenance.
functions! {
    fn cuInit(flags: u32);
    fn cuDriverGetVersion(version: *mut i32);
    fn cuGetErrorString(code: u32, text: *mut *const c_char);
    fn cuDeviceGetCount(count: *mut i32);
    fn cuDeviceGet(device: *mut CUdevice, ordinal: i32);
    fn cuDeviceGetName(name: *mut u8, len: i32, device: CUdevice);
    fn cuDeviceGetAttribute(value: *mut i32, attribute: CUdevice_attribute, device: CUdevice);
    fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    fn cuCtxGetCurrent(context: *mut CUcontext);
    fn cuCtxSetCurrent(context: CUcontext);
    fn cuCtxPushCurrent_v2(context: CUcontext);
    fn cuCtxPopCurrent_v2(context: *mut CUcontext);
    fn cuThreadExchangeStreamCaptureMode(mode: *mut u32);
    fn cuDeviceCanAccessPeer(can: *mut i32, device: CUdevice, peer: CUdevice);
    fn cuCtxEnablePeerAccess(peer: CUcontext, flags: u32);
    fn cuCtxSynchronize();
    fn cuCtxGetLimit(value: *mut usize, limit: CUlimit);
    fn cuCtxSetLimit(limit: CUlimit, value: usize);
    fn cuModuleLoadDataEx(module: *mut CUmodule, ptx: *const c_char, count: u32, options: *const CUjit_option, values: *mut *mut c_void);
    fn cuLibraryLoadData(library: *mut *mut c_void, ptx: *const c_char, options: *const CUjit_option, values: *mut *mut c_void, count: u32, own_options: *mut c_void, own_values: *mut c_void, own_count: u32);
    fn cuLibraryGetModule(module: *mut CUmodule, library: *mut c_void);
    fn cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    fn cuModuleGetGlobal_v2(ptr: *mut *mut u8, bytes: *mut usize, module: CUmodule, name: *const c_char);
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut i32, function: CUfunction, threads: i32, shared: usize);
    fn cuFuncGetAttribute(value: *mut i32, attribute: CUfunction_attribute, function: CUfunction);
    fn cuFuncSetAttribute(function: CUfunction, attribute: CUfunction_attribute, value: i32);
    fn cuLaunchKernelEx(config: *const LaunchConfig, function: CUfunction, params: *mut *mut c_void, extra: *mut *mut c_void);
    fn cuGraphCreate(graph: *mut CUgraph, flags: u32);
    fn cuGraphAddKernelNode_v2(node: *mut CUgraphNode, graph: CUgraph, after: *const CUgraphNode, count: usize, description: *const KernelNode);
    fn cuGraphAddDependencies_v2(graph: CUgraph, from: *const CUgraphNode, to: *const CUgraphNode, edges: *const Edge, count: usize);
    fn cuGraphInstantiateWithFlags(instance: *mut CUgraphExec, graph: CUgraph, flags: u64);
    fn cuGraphExecKernelNodeSetParams_v2(instance: CUgraphExec, node: CUgraphNode, description: *const KernelNode);
    fn cuGraphLaunch(instance: CUgraphExec, stream: CUstream);
    fn cuGraphExecDestroy(instance: CUgraphExec);
    fn cuGraphDestroy(graph: CUgraph);
    fn cuStreamCreate(stream: *mut CUstream, flags: CUstream_flags);
    fn cuStreamSynchronize(stream: CUstream);
    fn cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: u32);
    fn cuEventCreate(event: *mut CUevent, flags: CUevent_flags);
    fn cuEventRecord(event: CUevent, stream: CUstream);
    fn cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);
    fn cuEventQuery(event: CUevent);
    fn cuEventSynchronize(event: CUevent);
    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    fn cuMemAlloc_v2(ptr: *mut *mut u8, bytes: usize);
    fn cuMemAllocManaged(ptr: *mut *mut u8, bytes: usize, flags: CUmemAttach_flags);
    fn cuPointerGetAttribute(value: *mut c_void, attribute: CUpointer_attribute, ptr: *const u8);
    fn cuMemFree_v2(ptr: *mut u8);
    fn cuMemHostAlloc(ptr: *mut *mut u8, bytes: usize, flags: u32);
    fn cuMemFreeHost(ptr: *mut u8);
    fn cuMemHostRegister_v2(ptr: *mut u8, bytes: usize, flags: u32);
    fn cuMemHostUnregister(ptr: *mut u8);
    fn cuMemPrefetchAsync(ptr: *const u8, bytes: usize, device: CUdevice, stream: CUstream);
    fn cuMemAdvise(ptr: *const u8, bytes: usize, advice: CUmem_advise, device: CUdevice);
    fn cuMemPoolCreate(pool: *mut CUmemoryPool, properties: *const CUmemPoolProps);
    fn cuMemPoolSetAttribute(pool: CUmemoryPool, attribute: CUmemPool_attribute, value: *const c_void);
    fn cuMemPoolSetAccess(pool: CUmemoryPool, grants: *const CUmemAccessDesc, count: usize);
    fn cuMemPoolDestroy(pool: CUmemoryPool);
    fn cuMemPoolTrimTo(pool: CUmemoryPool, keep: usize);
    fn cuMemAllocFromPoolAsync(ptr: *mut *mut u8, bytes: usize, pool: CUmemoryPool, stream: CUstream);
    fn cuMemFreeAsync(ptr: *mut u8, stream: CUstream);
    fn cuMemcpyAsync(to: *mut u8, from: *const u8, bytes: usize, stream: CUstream);
    fn cuMemcpyPeerAsync(to: *mut u8, to_context: CUcontext, from: *const u8, from_context: CUcontext, bytes: usize, stream: CUstream);
    fn cuMemsetD8Async(to: *mut u8, value: u8, bytes: usize, stream: CUstream);
}
