//! The program's device code on one GPU, where each kernel is compiled when it is first needed.
//!
//! A kernel is a module of the driver's, with copies of the functions that it calls. Loading
//! one waits until the GPU is idle. That always comes about, since no kernel that safe code can
//! launch waits for the host or for later work. Before one that [may](Code::may_wait), everything
//! is loaded, and after it nothing more.

mod ahead;
pub(crate) mod background;
mod function;
mod stack;
mod symbol;

pub(crate) use function::Function;

use super::Gpu;
use super::tune::Classes;
use crate::base::error::{Error, ErrorKind, Result, in_kernel};
use crate::base::settings;
use crate::base::sync::Mutex;
use crate::engine::kernel::Launch;
use ahead::Ahead;
use polykern_abi::parts::Style;
use polykern_abi::{Image, Key};
use polykern_hal::{self as hal, Driver, Limit, Loader, driver};
use stack::{Stack, raise_limit};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Once, OnceLock, PoisonError, RwLock};

const DEFAULT_HEAP: usize = 64 << 20;

pub(crate) struct Module {
    image: &'static Image<'static>,
    /// The kernels' keys in order, apart from `kernels` so that a search touches little memory.
    keys: Vec<u128>,
    kernels: Vec<Code>,
    pub(super) loader: Loader<'static>,
    stack: Stack,
    /// The most bytes of local variables that a thread can have on this GPU.
    max_local_bytes: usize,
    ahead: Ahead,
    sealing: Once,
    /// Whether sealing is yet to begin. A launch holds it while it loads its kernel.
    is_open: RwLock<bool>,
}

/// One kernel of the image.
pub(crate) struct Code {
    /// Its position in the image.
    index: usize,
    /// Whether a thread can run several items of a grid.
    pub batches: bool,
    /// Whether it sorts items by a type that they call.
    pub regroups: bool,
    /// Whether a thread may wait, without end, for something outside its launch.
    may_wait: bool,
    /// Whether some thread has begun to compile it in any way.
    is_begun: AtomicBool,
    /// With the limits that the link step gave it.
    plain: Build,
    /// By limit on registers, and under a profiler by label too.
    others: Mutex<Vec<(u32, &'static str, &'static Build)>>,
    pub(super) classes: Classes,
}

/// One compilation of a kernel.
#[derive(Default)]
struct Build {
    function: OnceLock<&'static Function>,
    /// Held while it is compiled.
    compiling: Mutex<()>,
    /// Whether it has been given to the background, and whether it has ever failed.
    is_requested: AtomicBool,
    has_failed: AtomicBool,
}

/// How far a compilation in the background has come.
pub(super) enum Progress {
    Pending,
    Ready(&'static Function),
    Failed,
}

impl Code {
    /// The kernel as the link step made it, if that has been compiled.
    #[inline]
    pub(super) fn compiled(&self) -> Option<&'static Function> {
        self.plain.function.get().copied()
    }

    fn build(&'static self, launch: &Launch<'_>, registers: u32) -> &'static Build {
        let label = if driver().is_profiled() { launch.name } else { "" };
        if registers == 0 && label.is_empty() {
            return &self.plain;
        }
        let mut others = self.others.lock();
        if let Some(known) = others.iter().find(|it| (it.0, it.1) == (registers, label)) {
            return known.2;
        }
        let build = Box::leak(Box::default());
        others.push((registers, label, build));
        build
    }
}

impl Module {
    /// Prepares for `image` on the current GPU, which `gpu` describes.
    pub(super) fn new(image: &'static Image<'static>, gpu: &hal::Facts) -> Result<Self> {
        let heap = settings::size("POLYKERN_HEAP")?.unwrap_or(DEFAULT_HEAP);
        if image.kernels.iter().any(|kernel| kernel.uses_heap) {
            raise_limit(Limit::Heap, heap)
                .map_err(|error| error.context(format!("POLYKERN_HEAP of {heap} bytes")))?;
        }
        let mut order: Vec<_> =
            image.kernels.iter().map(|kernel| u128::from_ne_bytes(kernel.key)).zip(0..).collect();
        order.sort_unstable();
        let code = |&(_, index): &(u128, usize)| Code {
            index,
            batches: image.kernels[index].batches,
            regroups: image.kernels[index].regroups,
            may_wait: image.kernels[index].may_wait,
            is_begun: false.into(),
            plain: Build::default(),
            others: Mutex::default(),
            classes: Classes::default(),
        };
        // The driver reserves a kernel's local variables for every thread that the GPU can hold.
        let threads = (gpu.multiprocessors * gpu.threads_per_multiprocessor).max(1);
        let max_local_bytes =
            gpu.max_local_bytes.min(driver().free_and_total_memory()?.1 / threads);
        Ok(Self {
            image,
            keys: order.iter().map(|&(key, _)| key).collect(),
            kernels: order.iter().map(code).collect(),
            loader: Loader::new(image)?,
            stack: Stack::new(image, gpu)?,
            max_local_bytes,
            ahead: Ahead::default(),
            sealing: Once::new(),
            is_open: RwLock::new(true),
        })
    }

    /// What is known of a launch's kernel without compiling it.
    #[inline]
    pub(crate) fn function_of(&self, launch: &Launch<'_>) -> Result<&Code> {
        let key = crate::base::image::key(launch.kernel.record.key);
        match self.keys.binary_search(&u128::from_ne_bytes(key)) {
            Ok(found) => Ok(&self.kernels[found]),
            Err(_) => Err(no_device_code(launch.name)),
        }
    }

    /// What identifies the program, and one of its kernels, from run to run.
    pub(super) fn identity(&self, code: &Code) -> (u64, Key) {
        (self.image.parts.hash, self.image.kernels[code.index].key)
    }

    /// The bytes of stack that recursion may use in each thread.
    #[inline]
    pub(crate) fn stack_bytes(&self) -> u32 {
        self.stack.bytes()
    }

    /// Raises [`Self::stack_bytes`]. This GPU is current.
    pub(crate) fn grow_stack(&self, bytes: usize) -> Result<()> {
        self.stack.grow(bytes)
    }
}

#[cold]
fn no_device_code(name: &str) -> Error {
    let text = format!("kernel `{name}` has no device code; rebuild with `cargo polykern`");
    Error::new(ErrorKind::Unavailable, text)
}

impl Gpu {
    /// A launch's kernel, with this limit on its registers unless that is 0. It waits for the
    /// compiler if need be.
    pub(crate) fn function(
        &'static self,
        launch: &Launch<'_>,
        registers: u32,
    ) -> Result<&'static Function> {
        let code = self.module.function_of(launch)?;
        let build = code.build(launch, registers);
        if build.function.get().is_none() {
            let is_open = self.module.is_open.read().unwrap_or_else(PoisonError::into_inner);
            if *is_open {
                let _waiting = self.compile_ahead(code);
                self.compile(code, build, registers, &symbol::of(launch))
                    .map_err(in_kernel(launch.name))?;
            }
        }
        if code.may_wait {
            self.seal();
        }
        match build.function.get() {
            Some(function) => Ok(function),
            None => self.compile_plain(code).map_err(in_kernel(launch.name)),
        }
    }

    /// As [`Self::function`], but another thread compiles it.
    pub(super) fn request(&'static self, launch: &Launch<'_>, registers: u32) -> Progress {
        let Ok(code) = self.module.function_of(launch) else { return Progress::Failed };
        let build = code.build(launch, registers);
        match build.function.get() {
            Some(function) if !code.may_wait || self.module.sealing.is_completed() => {
                return Progress::Ready(function);
            }
            _ if code.may_wait || build.has_failed.load(Relaxed) || background::is_stopped() => {
                return Progress::Failed;
            }
            _ => {}
        }
        if !build.is_requested.swap(true, Relaxed) {
            let symbol = symbol::of(launch);
            background::run(move || drop(self.compile(code, build, registers, &symbol)));
        }
        Progress::Pending
    }

    /// Compiles every kernel, on all cores. Returns the first error.
    pub(crate) fn compile_all(&'static self) -> Result<()> {
        let next = Mutex::new(self.module.kernels.iter());
        let compile = || {
            let own = std::iter::from_fn(|| next.lock().next());
            own.map(|code| self.compile_plain(code).map(drop)).fold(Ok(()), Result::and)
        };
        let left = self.module.kernels.iter().filter(|code| code.compiled().is_none()).count();
        std::thread::scope(|scope| {
            let spawn = |_| background::builder().spawn_scoped(scope, compile).ok();
            let helpers: Vec<_> =
                (1..left.min(background::threads() + 1)).filter_map(spawn).collect();
            let own = compile();
            helpers.into_iter().map(|it| it.join().expect("it cannot panic")).fold(own, Result::and)
        })
    }

    /// Does all that could later wait for this GPU to be idle.
    #[cold]
    fn seal(&'static self) {
        self.module.sealing.call_once(|| {
            *self.module.is_open.write().unwrap_or_else(PoisonError::into_inner) = false;
            background::stop();
            // A kernel's own launch reports what is wrong with it.
            _ = self.compile_all();
            for code in &self.module.kernels {
                let others = Vec::from_iter(code.others.lock().iter().map(|it| it.2));
                for build in others.into_iter().chain([&code.plain]) {
                    _ = build.function.get().map(|function| function.prepare(self, "", 0));
                }
            }
        });
    }

    fn compile_plain(&self, code: &Code) -> Result<&'static Function> {
        self.compile(code, &code.plain, 0, self.module.image.kernels[code.index].symbol)
    }

    fn compile(
        &self,
        code: &Code,
        build: &Build,
        max_registers: u32,
        symbol: &str,
    ) -> Result<&'static Function> {
        code.is_begun.store(true, Relaxed);
        let _compiling = build.compiling.lock();
        if let Some(function) = build.function.get() {
            return Ok(function);
        }
        let load = || {
            let (image, _current) = (self.module.image, self.enter()?);
            let style = Style {
                symbol,
                max_registers,
                is_traced: settings::trace_file().is_some(),
                starts_early: self.facts.starts_early,
            };
            let loaded = self.module.loader.load(code.index, style)?;
            let (kernel, entry) = (&image.kernels[code.index], &image.parts.entries[code.index]);
            Result::<_>::Ok(Function::new(self, loaded, kernel, entry))
        };
        let function = load().inspect_err(|_| build.has_failed.store(true, Relaxed))?;
        Ok(build.function.get_or_init(|| Box::leak(Box::new(function))))
    }
}
