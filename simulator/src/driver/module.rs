//! Modules, their functions, and launches.

use super::device::{MOST_SHARED, NEWEST_PTX, SHARED_BY_DEFAULT, THREADS_PER_MULTIPROCESSOR};
use super::work::{self, Work};
use super::{Answer, Handle, INVALID_VALUE, NOT_FOUND, Out, Refusal, State};
use super::{context, export, known, misuse, require, state};
use crate::code::{self, Function, Program};
use crate::fault::stop;
use crate::run::{Kernel, Launch, Run, volume};
use crate::settings::SETTINGS;
use crate::{ptx, random::Random};
use std::collections::HashMap;
use std::ffi::{CStr, c_char};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

const INVALID_PTX: u32 = 218;
const PTX_TOO_NEW: u32 = 222;
const ERROR_LOG: u32 = 5;
const ERROR_LOG_SIZE: u32 = 6;
const MOST_PARAMETER_BYTES: usize = 4096;

pub struct Module {
    device: usize,
    program: Arc<Program>,
    /// Each kernel's position in the program, and its handle once it has one.
    kernels: HashMap<String, (usize, Option<Handle>)>,
}

/// The error has the driver's code and its log.
fn compile(text: &str, device: usize) -> Result<Module, (u32, String)> {
    let invalid = |log| (INVALID_PTX, log);
    let syntax = ptx::parse(text).map_err(invalid)?;
    let fits = |target: u32| match syntax.target.ends_with('a') {
        true => target == SETTINGS.capability,
        false => target <= SETTINGS.capability,
    };
    if syntax.version > NEWEST_PTX {
        return Err((PTX_TOO_NEW, format!("PTX {} is too new", syntax.version)));
    } else if !syntax.capability().is_some_and(fits) {
        return Err(invalid(format!("the device cannot run {}", syntax.target)));
    }
    let program = code::load(&syntax, text, device).map_err(invalid)?;
    let mut kernels = HashMap::new();
    for (index, function) in program.functions.iter().enumerate().filter(|it| it.1.is_kernel) {
        if parameter_bytes(function) > MOST_PARAMETER_BYTES {
            return Err(invalid(format!("`{}` has too large a parameter", function.name)));
        }
        kernels.insert(function.name.clone(), (index, None));
    }
    Ok(Module { device, program: Arc::new(program), kernels })
}

/// Compiles for the current context, and then waits until that is idle, as a real driver does.
fn load(text: &str) -> Answer<Result<Handle, (u32, String)>> {
    let (device, handle) = {
        let mut state = state();
        (state.current()?, state.handle())
    };
    if let Some(folder) = &SETTINGS.dump {
        let written = std::fs::write(folder.join(format!("{handle:x}.ptx")), text);
        require(written.is_ok(), "SIMULATOR_DUMP is no folder that can be written")?;
    }
    if SETTINGS.is_slow {
        take_time();
    }
    let loaded = match compile(text, device) {
        Ok(loaded) => loaded,
        Err(failure) => return Ok(Err(failure)),
    };
    work::wait_for_device(state(), device)?;
    state().modules.insert(handle, loaded);
    Ok(Ok(handle))
}

/// Like the real compiler, this makes statics whose destructors must not run while it works.
fn take_time() {
    static AT_WORK: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn destructor() {
        if AT_WORK.load(SeqCst) > 0 {
            stop("the program destroyed the compiler's statics while that was at work");
        }
    }
    AT_WORK.fetch_add(1, SeqCst);
    // SAFETY: the library is never unloaded.
    unsafe { libc::atexit(destructor) };
    std::thread::sleep(Duration::from_millis(200));
    AT_WORK.fetch_sub(1, SeqCst);
}

/// What events say that a launch takes. Unless the settings name the fastest way to run, it is
/// too little to tune. Otherwise it is a millisecond, and a quarter more for each difference.
fn time(launch: &Launch) -> Duration {
    let registers = launch.kernel.function().max_registers.unwrap_or(0);
    let own = [volume(launch.block) as u32, registers, launch.shared_bytes as u32];
    let differences = SETTINGS.fastest.iter().zip(own).filter(|(best, own)| *best != own).count();
    Duration::from_micros(if SETTINGS.fastest.is_empty() {
        1
    } else {
        1000 + 250 * differences as u64
    })
}

fn parameter_bytes(function: &Function) -> usize {
    function.parameters.last().map_or(0, |last| last.offset + last.len)
}

/// There is no register allocator here, so a long kernel is said to need many.
fn registers(function: &Function) -> u32 {
    let wanted = if function.ops.len() > 1000 { 64 } else { 32 };
    function.max_registers.map_or(wanted, |most| most.min(wanted))
}

pub fn may_start_early(launch: &Launch) -> Answer {
    require(SETTINGS.has_early_launches, "the driver is too old for an early launch")?;
    require(launch.kernel.function().waits_first, "a kernel starts early, but does not wait first")
}

/// `CUlaunchConfig`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Config {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: Handle,
    attributes: *const [u32; 3],
    attribute_count: u32,
}

/// A launch as a graph's node describes it.
#[repr(C)]
pub struct Description {
    function: Handle,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    parameters: *const *const u8,
    extra: usize,
}

impl State {
    /// # Safety
    /// The description points to a pointer for each of the kernel's parameters.
    pub unsafe fn launch(&mut self, description: &Description) -> Answer<Launch> {
        let Description { function, grid, block, shared_bytes, .. } = *description;
        let (kernel, most_shared) = known(&mut self.functions, function)?.clone();
        require(description.extra == 0, "`extra` is not simulated")?;
        let (function, shared_bytes) = (kernel.function(), shared_bytes as usize);
        let fits = (1..=function.max_threads.unwrap_or(1024).into()).contains(&volume(block))
            && block[2] <= 64
            && (1..=i32::MAX as u32).contains(&grid[0])
            && grid[1..].iter().all(|blocks| (1..=65535).contains(blocks))
            && shared_bytes <= most_shared;
        if !fits {
            return Err(INVALID_VALUE);
        }
        context::check_stack(kernel.stack_bytes)?;
        let mut parameters = vec![0; parameter_bytes(function)];
        for (index, span) in function.parameters.iter().enumerate() {
            // SAFETY: by this function's contract, and the vector has room for each.
            unsafe {
                let from = *description.parameters.add(index);
                parameters.as_mut_ptr().add(span.offset).copy_from_nonoverlapping(from, span.len);
            }
        }
        Ok(Launch { kernel, grid, block, shared_bytes, parameters })
    }

    /// The launch's schedule follows from the seed and its place in the stream.
    pub fn enqueue_launch(&mut self, stream: Handle, launch: Launch) -> Answer {
        let (stream, device) = self.stream(stream)?;
        require(launch.kernel.device == device, "the kernel is of another context")?;
        let seed = Random(SETTINGS.seed).bits() ^ self.streams[&stream].enqueued;
        known(&mut self.streams, stream)?.time += time(&launch);
        let device = &mut self.devices[device];
        device.has_heap |= launch.kernel.uses_heap;
        let run = Run::new(launch, device.limits, seed);
        self.enqueue(stream, Work::Kernel(Box::new(run)));
        Ok(())
    }
}

export! {
    fn cuLibraryLoadData(
        library: Out<Handle>, text: *const c_char, _options: usize, _values: usize, _count: u32,
        _own_options: usize, _own_values: usize, own_count: u32,
    ) {
        require(own_count == 0, "a library's own options are not simulated")?;
        // SAFETY: the caller passes a C string.
        let text = unsafe { CStr::from_ptr(text) }.to_string_lossy().into();
        let mut state = state();
        let handle = state.handle();
        state.libraries.insert(handle, text);
        library.set(handle)
    }

    fn cuLibraryGetModule(module: Out<Handle>, library: Handle) {
        let Some(text) = state().libraries.remove(&library) else {
            return misuse("only the first use of a library is simulated");
        };
        module.set(load(&text)?.map_err(|(code, _)| Refusal::Code(code))?)
    }

    fn cuModuleGetGlobal_v2(address: Out<u64>, bytes: Out<usize>, module: Handle, name: *const c_char) {
        // SAFETY: the caller passes a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        let found = known(&mut state().modules, module)?.program.variables.get(&*name).copied();
        let (start, len) = found.ok_or(NOT_FOUND)?;
        address.set(start).and(bytes.set(len))
    }

    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: Out<i32>, function: Handle, threads: i32, shared_bytes: usize,
    ) {
        let (kernel, _) = known(&mut state().functions, function)?.clone();
        require(threads > 0, "a block has no threads")?;
        let room = THREADS_PER_MULTIPROCESSOR.min((1 << 16) / registers(kernel.function()) as usize);
        let fitting = room / (threads as usize).next_multiple_of(32);
        blocks.set(fitting.min(MOST_SHARED / shared_bytes.max(1)).min(32) as i32)
    }

    fn cuModuleLoadDataEx(
        module: Out<Handle>, text: *const c_char, count: u32, options: *const u32, values: *const usize,
    ) {
        // SAFETY: the caller passes a C string.
        let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
        let (code, log) = match load(&text)? {
            Ok(handle) => return module.set(handle),
            Err(failure) => failure,
        };
        // SAFETY: the caller passes `count` options with their values, and a log of its size.
        unsafe {
            let option = |wanted| {
                (0..count as usize).find(|&at| *options.add(at) == wanted).map(|at| *values.add(at))
            };
            if let (Some(buffer), Some(size @ 1..)) = (option(ERROR_LOG), option(ERROR_LOG_SIZE)) {
                let (buffer, len) = (buffer as *mut u8, log.len().min(size as u32 as usize - 1));
                buffer.copy_from_nonoverlapping(log.as_ptr(), len);
                buffer.add(len).write(0);
            }
        }
        Err(Refusal::Code(code))
    }

    fn cuModuleUnload(module: Handle) {
        require(state().modules.remove(&module).is_some(), "it is no module")
    }

    fn cuModuleGetFunction(function: Out<Handle>, module: Handle, name: *const c_char) {
        // SAFETY: the caller passes a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        let state = &mut *state();
        let new = state.handle();
        let module = known(&mut state.modules, module)?;
        let (index, handle) = module.kernels.get_mut(&*name).ok_or(NOT_FOUND)?;
        let handle = *handle.get_or_insert(new);
        let load = || Arc::new(Kernel::new(module.program.clone(), *index, module.device));
        state.functions.entry(handle).or_insert_with(|| (load(), SHARED_BY_DEFAULT));
        function.set(handle)
    }

    fn cuFuncGetAttribute(value: Out<i32>, which: u32, function: Handle) {
        let (kernel, most_shared) = known(&mut state().functions, function)?.clone();
        value.set(match which {
            0 => kernel.function().max_threads.unwrap_or(1024) as i32,
            1 => 0,
            3 => kernel.stack_bytes as i32,
            4 => registers(kernel.function()) as i32,
            8 => most_shared as i32,
            _ => return misuse(format!("attribute {which} is not simulated")),
        })
    }

    fn cuFuncSetAttribute(function: Handle, which: u32, value: i32) {
        require(which == 8, "only the limit on dynamic shared memory is simulated")?;
        let bytes = usize::try_from(value).ok().filter(|&it| it <= MOST_SHARED);
        known(&mut state().functions, function)?.1 = bytes.ok_or(INVALID_VALUE)?;
        Ok(())
    }

    fn cuLaunchKernelEx(config: &Config, function: Handle, parameters: *const *const u8, extra: usize) {
        let (Config { grid, block, shared_bytes, stream, .. }, mut state) = (*config, state());
        let description = Description { function, grid, block, shared_bytes, parameters, extra };
        // SAFETY: the caller passes the kernel's parameters.
        let launch = unsafe { state.launch(&description) }?;
        if config.attribute_count != 0 {
            // SAFETY: the caller passes an attribute: its number, padding and its value.
            let is_early = config.attribute_count == 1 && matches!(unsafe { *config.attributes }, [6, _, 1]);
            require(is_early, "only the attribute for an early launch is simulated")?;
            may_start_early(&launch)?;
        }
        state.enqueue_launch(stream, launch)?;
        work::wait_for_room(state, stream)
    }
}
