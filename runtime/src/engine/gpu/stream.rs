//! A stream, and the events that mark how far it has come.

use super::mailbox::MAX_STREAMS;
use super::run::Run;
use super::staging::Chunk;
use super::table::Table;
use super::tune::Plan;
use super::{Event, Gpu, Stopwatch, builtin, memory, permanent};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::sync::Mutex;
use crate::device::failure::{Clock, Header, INLINE_WATCHES, Watch};
use crate::engine::kernel::{CopyBytes, Launch, MAX_PARAMS};
use crate::engine::order::{Op, Status};
use polykern_hal::{self as hal, Driver, driver};
use std::any::Any;
use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

pub(crate) struct Stream {
    pub gpu: &'static Gpu,
    own: PooledStream,
    /// Events, each after the operation with that number, oldest first.
    marks: Mutex<VecDeque<(u64, Arc<Event>)>>,
    /// A status word that the stream's last work may still write.
    kept: Option<Status>,
    /// Another library's stream, which it uses instead of its own, with the value that keeps
    /// that alive. It is set before any work.
    pub borrowed: OnceLock<(hal::Stream, KeepAlive)>,
}

/// It is never changed, so a panic cannot leave it broken. Saying so keeps `Queue` unwind safe.
type KeepAlive = AssertUnwindSafe<Box<dyn Any + Send + Sync>>;

/// One of the driver's streams. They are reused, never destroyed.
#[derive(Clone, Copy)]
struct PooledStream {
    handle: hal::Stream,
    /// Which of the GPU's [claim words](Header::claim) is this stream's.
    index: usize,
    table: &'static Mutex<Table>,
}

/// The streams of one GPU that no queue has.
#[derive(Default)]
pub(super) struct StreamPool {
    /// Each with an event after its last work, and the status word that this work may write.
    spare: Vec<(PooledStream, Event, Option<Status>)>,
    made: usize,
}

/// What a launch tells the device besides its arguments.
pub(crate) struct LaunchContext<'a> {
    pub watches: &'a [Watch],
    pub failures_seen: u32,
    /// The queue's own status word.
    pub outcome: &'a AtomicU64,
    /// The queue's number, shifted to where launch numbers carry it.
    pub queue_bits: u64,
    /// Receives the pinned memory that the operation reads.
    pub staged: &'a mut Vec<Chunk>,
    pub stopwatch: Stopwatch,
    /// Takes the operation's launches in place of the driver.
    pub run: Option<&'a mut Run>,
}

impl Stream {
    pub(crate) fn new(gpu: &'static Gpu) -> Result<Self> {
        gpu.bind()?;
        let mut pool = gpu.streams.lock();
        let own = match pool.spare.iter().position(|(_, end, _)| end.is_complete()) {
            Some(idle) => pool.spare.swap_remove(idle).0,
            None if pool.made == MAX_STREAMS => {
                let text = format!("a GPU has room for {MAX_STREAMS} queues at a time; reuse them");
                return Err(Error::new(ErrorKind::OutOfMemory, text));
            }
            None => {
                let handle = driver().create_stream()?;
                pool.made += 1;
                PooledStream { handle, index: pool.made - 1, table: Box::leak(Box::default()) }
            }
        };
        Ok(Self { gpu, own, marks: Mutex::default(), kept: None, borrowed: Default::default() })
    }

    /// Keeps `status` after this is dropped, until the stream's work has ended.
    pub(crate) fn keep_until_idle(&mut self, status: Status) {
        self.kept = Some(status);
    }

    #[inline]
    pub(crate) fn handle(&self) -> hal::Stream {
        self.borrowed.get().map_or(self.own.handle, |&(stream, _)| stream)
    }

    pub(super) fn table(&self) -> &Mutex<Table> {
        self.own.table
    }

    /// An event that completes no earlier than operation `number`, which has been sent.
    /// Events are recorded only when someone needs one.
    pub(crate) fn mark(
        &self,
        number: u64,
        enqueued: &AtomicU64,
        completed: &AtomicU64,
    ) -> Result<Arc<Event>> {
        let mut marks = self.marks.lock();
        if let Some((_, event)) = marks.get(marks.partition_point(|&(at, _)| at < number)) {
            return Ok(event.clone());
        }
        if marks.len() >= 32 && marks.len().is_multiple_of(16) {
            retire(&mut marks, completed);
        }
        let at = enqueued.load(Ordering::Acquire);
        let event = Arc::new(Event::record(self.gpu, self.handle())?);
        marks.push_back((at, event.clone()));
        Ok(event)
    }

    /// Advances `completed` past the marks that the GPU has reached.
    pub(crate) fn poll(&self, completed: &AtomicU64) {
        retire(&mut self.marks.lock(), completed);
    }

    /// Waits for all its work. Its GPU is current.
    pub(crate) fn synchronize(&self) -> Result<()> {
        Ok(driver().synchronize_stream(self.handle())?)
    }

    /// Memory from the GPU's pool, which it has, for later work on this stream.
    #[inline]
    pub(super) fn allocate(&self, bytes: usize) -> Result<NonNull<u8>> {
        let pool = self.gpu.pool.expect("the caller has checked");
        Ok(driver().allocate_in_order(pool, bytes, self.handle())?)
    }

    /// Makes later work on this stream wait for `event`.
    pub(crate) fn wait_for(&self, event: &Event) -> Result<()> {
        Ok(driver().wait_on_stream(self.handle(), event.handle)?)
    }

    /// # Safety
    /// The GPU is current, and `op` is valid at this point of the stream.
    pub(crate) unsafe fn run(&self, op: Op<'_>, context: &mut LaunchContext<'_>) -> Result<()> {
        let stream = self.handle();
        // SAFETY: by this function's contract.
        unsafe {
            match op {
                Op::Launch(launch) => return self.launch(&launch, context),
                Op::Steps(_) => unreachable!("only CPU queues get these"),
                Op::Replay(graph) => return graph.launch(self, context),
                Op::Copy { to, from, bytes } => memory::copy(self.gpu, to, from, bytes, stream)?,
                Op::CopyPinned { to, from, bytes } => {
                    return self.launch(&CopyBytes::new(to, from, bytes).launch(), context);
                }
                Op::Set { to, value, bytes } => driver().fill(to, value, bytes, stream)?,
                Op::Stream(op) => op.run(self)?,
                Op::Nothing => {}
                Op::Write { .. } | Op::Drop { .. } | Op::Allocate { .. } => {
                    unreachable!("these go through the batch")
                }
            }
            self.pass_on_failures(context)
        }
    }

    /// Poisons the outputs of work that is no kernel if its inputs are poisoned.
    ///
    /// # Safety
    /// As for [`Self::run`].
    pub(crate) unsafe fn pass_on_failures(&self, context: &mut LaunchContext<'_>) -> Result<()> {
        if context.watches.is_empty() {
            return Ok(());
        }
        // SAFETY: the kernel only touches the watched words.
        unsafe { self.launch(&builtin::pass_on_failures(), context) }
    }

    /// # Safety
    /// As for [`Self::run`].
    pub(crate) unsafe fn launch(
        &self,
        launch: &Launch<'_>,
        context: &mut LaunchContext<'_>,
    ) -> Result<()> {
        permanent::require()?;
        // Another library may be capturing its stream, where an event has no time.
        let may_time = context.run.is_none() && self.borrowed.get().is_none();
        // SAFETY: by this function's contract, which covers each variant.
        let send = |plan| unsafe { self.launch_as(launch.name, plan, context) };
        self.gpu.run_tuned(launch, may_time.then_some(self.own.handle), send)
    }

    /// # Safety
    /// As for [`Self::run`].
    unsafe fn launch_as(
        &self,
        name: &'static str,
        Plan { variant: launch, function, shape }: Plan<'_>,
        context: &mut LaunchContext<'_>,
    ) -> Result<()> {
        #[repr(C, align(16))]
        struct Params([MaybeUninit<u8>; MAX_PARAMS]);

        let kernel = launch.kernel;
        function.prepare(self.gpu, name, shape.shared_bytes)?;
        let mut params = Params([MaybeUninit::uninit(); MAX_PARAMS]);
        let params = params.0.as_mut_ptr().cast::<u8>();
        let stream = self.handle();
        // SAFETY: the kernel's record gives the layout of `params`, which is at
        // most `MAX_PARAMS` bytes, and the caller vouches for the arguments.
        unsafe {
            let header = self.header(function.name_number(name), context)?;
            params
                .cast::<Header>()
                .write(Header { clock: context.stopwatch.next_clock(shape), ..header });
            let arguments = params.add(kernel.arguments_offset);
            let mut spilled = None;
            if kernel.inline {
                arguments.copy_from_nonoverlapping(launch.arguments, kernel.layout.size());
                if let Some(run) = &mut context.run {
                    run.push(function, name, shape, params, kernel.record.params_size as usize);
                    return Ok(());
                }
            } else {
                let (block, aligned) = self.spill(launch, context)?;
                arguments.cast::<*mut u8>().write(aligned);
                spilled = block;
            }
            let launched = driver().launch(&function.dispatch(shape, params), stream);
            if let Some(block) = spilled {
                // An error after the launch would have it sent again. It costs only the block.
                _ = driver().free_in_order(block, stream);
            }
            launched.map_err(|error| function.explain(name, shape, error.into()))?;
        }
        function.note_accepted(launch.shape);
        Ok(())
    }

    /// The header of a launch on this stream.
    pub(crate) fn header(&self, name: u32, context: &mut LaunchContext<'_>) -> Result<Header> {
        static LAUNCHES: AtomicU64 = AtomicU64::new(1);
        let mut watches = [0; INLINE_WATCHES];
        match watches.get_mut(..context.watches.len()) {
            Some(inline) => inline.copy_from_slice(context.watches),
            None => {
                let list = context.watches;
                // SAFETY: the list is that long.
                watches[0] =
                    unsafe { self.stage(list.as_ptr().cast(), size_of_val(list), context) }?
                        .expose_provenance();
            }
        }
        let count = LAUNCHES.fetch_add(1, Ordering::Relaxed);
        Ok(Header {
            stack_bytes: self.gpu.module.stack_bytes(),
            failures_seen: context.failures_seen,
            statics: self.gpu.module.loader.statics_address(),
            state: self.gpu.failures.state,
            claim: self.gpu.failures.claim_word(self.own.index),
            outcome: context.outcome.as_ptr(),
            launch: context.queue_bits | count & crate::engine::order::failure::LAUNCH_MASK,
            name,
            watch_count: context.watches.len() as u32,
            watches,
            clock: Clock::default(),
        })
    }

    /// Copies bytes to pinned memory that lasts until the operation has ended.
    ///
    /// # Safety
    /// `from` is valid for reading `bytes`.
    pub(super) unsafe fn stage(
        &self,
        from: *const u8,
        bytes: usize,
        context: &mut LaunchContext<'_>,
    ) -> Result<*mut u8> {
        let chunk = Chunk::take(self.gpu, bytes)?;
        let staged = chunk.ptr().as_ptr();
        // SAFETY: the chunk is new and large enough.
        unsafe { staged.copy_from_nonoverlapping(from, bytes) };
        context.staged.push(chunk);
        Ok(staged)
    }

    /// Puts arguments that are too large for a parameter where the kernel can read them.
    /// Returns the memory to free after the launch, if any, and their address.
    fn spill(
        &self,
        launch: &Launch<'_>,
        context: &mut LaunchContext<'_>,
    ) -> Result<(Option<NonNull<u8>>, *mut u8)> {
        let layout = launch.kernel.layout;
        if self.gpu.pool.is_none() {
            // Nothing can free device memory in the stream's order, so the kernel reads
            // them from pinned memory.
            let chunk = Chunk::take(self.gpu, layout.size() + layout.align())?;
            let aligned = chunk.ptr().as_ptr().map_addr(|at| at.next_multiple_of(layout.align()));
            // SAFETY: the arguments have that layout, and the chunk is new and has room.
            unsafe { aligned.copy_from_nonoverlapping(launch.arguments, layout.size()) };
            context.staged.push(chunk);
            return Ok((None, aligned));
        }
        // SAFETY: a launch's arguments have its kernel's layout.
        let staged = unsafe { self.stage(launch.arguments, layout.size(), context) }?;
        let block = self.allocate(layout.size() + layout.align())?;
        let aligned = block.as_ptr().map_addr(|address| address.next_multiple_of(layout.align()));
        // SAFETY: both ends have room for the arguments.
        unsafe { driver().copy(aligned, staged, layout.size(), self.handle()) }?;
        Ok((Some(block), aligned))
    }
}

fn retire(marks: &mut VecDeque<(u64, Arc<Event>)>, completed: &AtomicU64) {
    while let Some((at, event)) = marks.front() {
        if *at > completed.load(Ordering::Acquire) && !event.is_complete() {
            break;
        }
        completed.fetch_max(*at, Ordering::AcqRel);
        marks.pop_front();
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Ok(end) = Event::record(self.gpu, self.handle()) {
            self.gpu.streams.lock().spare.push((self.own, end, self.kept.take()));
        }
    }
}
