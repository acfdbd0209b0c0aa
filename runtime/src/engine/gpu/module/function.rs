//! A kernel that the driver has compiled.

use crate::base::error::{Error, ErrorKind, Result, in_kernel};
use crate::base::sync::Mutex;
use crate::device::warp::LANES;
use crate::engine::gpu::Gpu;
use crate::engine::kernel::{Shape, names};
use polykern_abi::Kernel;
use polykern_abi::parts::Entry;
use polykern_hal::{self as hal, Driver, driver};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

pub(crate) struct Function {
    handle: hal::Function,
    pub facts: hal::FunctionFacts,
    pub may_panic: bool,
    /// Whether it was compiled to wait for the launch ahead of it.
    starts_early: bool,
    /// Whether a thread can run several items of a grid.
    batches: bool,
    /// The bytes of each thread's stack that hold no variable of the program's.
    pub spilled_bytes: usize,
    /// The stack that it needs beyond what recursion may use; 0 if it cannot recurse.
    stack_margin: usize,
    /// The dynamic shared memory that the driver allows it so far.
    shared_limit: Mutex<u32>,
    /// The most threads in a block, and the most dynamic shared memory, of the launches that
    /// the driver has accepted.
    accepted: [AtomicU32; 2],
    /// The name of its first launch, with that name's number.
    name: OnceLock<(&'static str, u32)>,
}

const FEWER_LOCALS: &str = "keep large arrays in a buffer, with a row for each item";

const MANY_REGISTERS: usize = 48;
const SMALL_BLOCK: u32 = 64;

impl Function {
    pub(super) fn new(
        gpu: &Gpu,
        (handle, facts): (hal::Function, hal::FunctionFacts),
        kernel: &Kernel<'_>,
        entry: &Entry,
    ) -> Self {
        let margin = kernel.stack_margin as usize;
        Self {
            handle,
            facts,
            may_panic: kernel.may_panic,
            starts_early: gpu.facts.starts_early,
            batches: kernel.batches,
            spilled_bytes: facts.local_bytes.saturating_sub(entry.local_bytes as usize),
            stack_margin: if margin > 0 { margin + facts.local_bytes } else { 0 },
            shared_limit: Mutex::new(gpu.facts.default_shared_bytes as u32),
            accepted: Default::default(),
            name: OnceLock::new(),
        }
    }

    /// The same threads, in smaller blocks if the function uses many registers. Such
    /// threads tend to be long and uneven, and a block keeps its multiprocessor's resources
    /// until its slowest thread ends.
    #[inline]
    pub(crate) fn fit(&self, shape: Shape) -> Shape {
        // Threads that batch are short, and share their block's tile in the cache.
        let suits = self.facts.registers >= MANY_REGISTERS
            && shape.threads.is_multiple_of(SMALL_BLOCK)
            && !self.batches;
        if suits { shape.in_blocks_of(SMALL_BLOCK) } else { shape }
    }

    /// The number by which a panic in this function refers to `name`.
    #[inline]
    pub(crate) fn name_number(&self, name: &'static str) -> u32 {
        match *self.name.get_or_init(|| (name, names::number(name))) {
            (first, number) if std::ptr::eq(first, name) => number,
            _ => names::number(name),
        }
    }

    /// Whether the driver has launched it with blocks that needed no less than these.
    #[inline]
    pub(crate) fn has_accepted(&self, shape: Shape) -> bool {
        let [threads, shared_bytes] = self.accepted.each_ref().map(|it| it.load(Ordering::Relaxed));
        shape.threads <= threads && shape.shared_bytes <= shared_bytes
    }

    #[inline]
    pub(crate) fn note_accepted(&self, shape: Shape) {
        if !self.has_accepted(shape) {
            self.accepted[0].fetch_max(shape.threads, Ordering::Relaxed);
            self.accepted[1].fetch_max(shape.shared_bytes, Ordering::Relaxed);
        }
    }

    /// A launch of this function.
    #[inline]
    pub(crate) fn dispatch(&self, shape: Shape, parameter: *const u8) -> hal::Dispatch {
        let Shape { blocks, threads, shared_bytes } = shape;
        hal::Dispatch {
            function: self.handle,
            blocks,
            threads,
            shared_bytes,
            parameter,
            starts_early: self.starts_early,
        }
    }

    /// Puts the kernel's name in the driver's error for a launch. If memory has run out, its
    /// local variables are the likely cause.
    #[cold]
    pub(crate) fn explain(&self, name: &str, shape: Shape, error: Error) -> Error {
        match self.facts.local_bytes {
            bytes @ 1.. if error.kind() == ErrorKind::OutOfMemory => error.context(format_args!(
                "kernel `{name}` needs {bytes} bytes of local variables for every thread that the \
                 GPU can hold, and too little memory is free; {FEWER_LOCALS}"
            )),
            _ if shape.threads as usize > self.facts.max_threads => Error::invalid(format!(
                "kernel `{name}` takes {} registers, so a block can have {} threads and not {}; \
                 lower its `block_size` or its `max_registers`",
                self.facts.registers, self.facts.max_threads, shape.threads
            )),
            _ => in_kernel(name)(error),
        }
    }

    /// Whether `gpu` can run blocks of this shape.
    #[inline]
    pub(crate) fn fits(&self, gpu: &Gpu, shape: Shape) -> bool {
        shape.threads as usize <= self.facts.max_threads
            && shape.shared_bytes as usize <= gpu.facts.max_shared_bytes
            && self.facts.local_bytes <= gpu.module.max_local_bytes
    }

    /// Fails if the kernel, called `name`, cannot run on `gpu`. Otherwise gives it its stack,
    /// and lets launches ask for `bytes` of dynamic shared memory.
    #[inline]
    pub(crate) fn prepare(&self, gpu: &Gpu, name: &str, bytes: u32) -> Result<()> {
        if self.facts.local_bytes > gpu.module.max_local_bytes {
            return Err(self.too_many_locals(gpu, name));
        }
        if self.stack_margin > gpu.module.stack.margin() {
            let _current = gpu.enter()?;
            gpu.module.stack.reserve(0, self.stack_margin).map_err(in_kernel(name))?;
        }
        if bytes as usize > gpu.facts.default_shared_bytes {
            let mut limit = self.shared_limit.lock();
            if bytes > *limit {
                let _current = gpu.enter()?;
                driver().allow_shared_memory(self.handle, bytes)?;
                *limit = bytes;
            }
        }
        Ok(())
    }

    #[cold]
    fn too_many_locals(&self, gpu: &Gpu, name: &str) -> Error {
        let text = format!(
            "kernel `{name}` has {} bytes of local variables in each thread, and the limit on this \
             GPU is {}; {FEWER_LOCALS}",
            self.facts.local_bytes, gpu.module.max_local_bytes
        );
        Error::new(ErrorKind::OutOfMemory, text)
    }

    /// The share of a multiprocessor's threads that blocks of this shape can fill; 0 if they
    /// cannot run.
    pub(crate) fn occupancy(&self, gpu: &Gpu, shape: Shape) -> f64 {
        let blocks = gpu.enter().and_then(|_current| {
            self.prepare(gpu, "", shape.shared_bytes)?;
            Ok(driver().resident_blocks(self.handle, shape.threads, shape.shared_bytes)?)
        });
        let threads = blocks.unwrap_or(0) * shape.threads.next_multiple_of(LANES as u32);
        f64::from(threads) / gpu.facts.threads_per_multiprocessor.max(1) as f64
    }
}
