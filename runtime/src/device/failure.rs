//! How a GPU thread reports a panic, and how a dependent kernel learns to skip.
//!
//! Everything that a kernel may write has a status word in mapped host memory.
//! The first thread of a launch to fail writes a [`Record`] there too, stores
//! the failure's number in the words of the launch's outputs, and counts the
//! failure in device memory. A launch carries the count that the host had seen:
//! while the two agree, a thread starts after one cached load. Otherwise it
//! reads the words of its arguments, and if one is set, passes it on and exits.

use super::intrinsics::{exit, fence_system, header, item};
use std::panic::Location;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

/// The status words that fit in a [`Header`]; more are passed through memory.
pub const INLINE_WATCHES: usize = 8;
/// The records that a device holds before the oldest is overwritten.
pub const RECORDS: usize = 512;
/// The bytes of a source path that a record keeps, counted from its end.
pub const FILE_BYTES: usize = 248;
/// The bytes of a captured message that a record keeps.
pub const MESSAGE_BYTES: usize = polykern_abi::message::PANIC_BYTES;

/// The bit that marks a loop's end, where a failure's number is expected. It makes the launches
/// of the loop's graph skip, but is passed on only to the last word that each watches, which is
/// the graph's own.
pub const STOPPED: u64 = 1 << 63;

/// The address of a status word, plus 1 if the launch may write what it guards.
pub type Watch = usize;

/// The start of every kernel's parameter. What each thread reads comes first, in one cache line.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Header {
    /// The bytes of stack that recursion may use. The link step reads this.
    pub stack_bytes: u32,
    /// The device's failure count when the host last checked the arguments.
    pub failures_seen: u32,
    /// The address of the program's statics. The link step reads this too.
    pub statics: usize,
    /// The device's state.
    pub state: *const DeviceState,
    /// The number that the host gave the kernel's name.
    pub name: u32,
    /// The length of the watch list.
    pub watch_count: u32,
    /// Holds the number of the last launch that failed on this stream.
    pub claim: *const AtomicU64,
    /// The queue's own status word, which a failure sets but no launch checks.
    pub outcome: *mut u64,
    /// This launch's number, which no other launch on the stream has.
    pub launch: u64,
    /// The watch list, or its address if it is longer than this.
    pub watches: [Watch; INLINE_WATCHES],
    /// Where the launch writes its times, for a trace.
    pub clock: Clock,
}

const _: () = assert!(std::mem::offset_of!(Header, statics) == polykern_abi::parts::STATICS_OFFSET);

/// The addresses of two words of device memory. Either may be 0, for none.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Clock {
    /// Receives the time at which the first block starts.
    pub start: usize,
    /// Is raised to the time at which each warp ends.
    pub end: usize,
}

/// What a device keeps about failures, in its own memory.
#[repr(C)]
pub struct DeviceState {
    /// The launches that have failed or been skipped.
    pub failures: AtomicU32,
    /// Held by the one thread that is recording a failure.
    pub lock: AtomicU32,
    /// The number of the last panic. Its high bits identify the device.
    pub last_panic: AtomicU64,
    /// The host's side, in mapped memory.
    pub mailbox: *mut Mailbox,
    /// Where printed lines go.
    pub ring: super::print::Ring,
}

/// What a device tells the host about failures.
#[repr(C)]
pub struct Mailbox {
    /// A copy of [`DeviceState::failures`], written last.
    pub failures: u32,
    /// A copy of [`DeviceState::last_panic`].
    pub last_panic: u64,
    /// The panic with number `n` is at `n % RECORDS`.
    pub records: [Record; RECORDS],
}

/// One panic.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Record {
    /// The panic's number.
    pub number: u64,
    /// [`Header::launch`].
    pub launch: u64,
    /// The item that panicked, or `u64::MAX`.
    pub item: u64,
    /// [`Header::name`].
    pub name: u32,
    /// The source line, or 0 if the panic has no location.
    pub line: u32,
    /// The source column.
    pub column: u32,
    /// The length of `file`.
    pub file_len: u32,
    /// The length of `message`.
    pub message_len: u32,
    /// The source path.
    pub file: [u8; FILE_BYTES],
    /// The message, for [`super::message::render`].
    pub message: [u8; MESSAGE_BYTES],
}

impl Header {
    /// Ends the thread if an argument was left invalid by an earlier failure.
    ///
    /// # Safety
    /// `self` is the header of the running GPU kernel.
    #[inline(always)]
    pub unsafe fn skip_if_poisoned(&self) {
        // SAFETY: by this function's contract.
        if self.watch_count != 0 && !unsafe { self.is_current() } {
            for position in 0..self.watch_count as usize {
                // SAFETY: the host keeps the watched words.
                let number = unsafe { ((self.watch(position) & !1) as *const u64).read() };
                if number != 0 {
                    // SAFETY: this is device code, by this function's contract.
                    unsafe { pass_on(number) }
                }
            }
        }
    }

    /// Whether nothing has failed since the host checked the arguments, so that none is poisoned.
    ///
    /// # Safety
    /// `self` is the header of the running GPU kernel.
    #[inline(always)]
    pub unsafe fn is_current(&self) -> bool {
        // SAFETY: the state lives as long as the device. Other launches may
        // count failures meanwhile, but those that this one depends on have
        // ended, so an old value is as good as a new one.
        unsafe { (*self.state).failures.as_ptr().read() == self.failures_seen }
    }

    /// Whether a thread of this launch has panicked or skipped. A thread that
    /// waits for another's result must stop waiting when this is true.
    ///
    /// # Safety
    /// `self` is the header of the running GPU kernel.
    #[inline(always)]
    pub unsafe fn has_failed(&self) -> bool {
        // SAFETY: the claim word lives as long as the device.
        unsafe { (*self.claim).load(Ordering::Relaxed) == self.launch }
    }

    /// # Safety
    /// `position` is below `watch_count`.
    #[inline(always)]
    unsafe fn watch(&self, position: usize) -> Watch {
        let list = if self.watch_count as usize <= INLINE_WATCHES {
            self.watches.as_ptr()
        } else {
            self.watches[0] as *const Watch
        };
        // SAFETY: either list has `watch_count` entries.
        unsafe { list.add(position).read() }
    }

    /// Returns in one thread of the launch, holding the device's lock, and ends
    /// every other.
    ///
    /// # Safety
    /// `self` is the header of the running GPU kernel.
    #[inline(always)]
    unsafe fn claim_failure(&self) {
        // SAFETY: the claim word and the state live as long as the device.
        unsafe {
            if self.has_failed() || (*self.claim).swap(self.launch, Ordering::SeqCst) == self.launch
            {
                exit();
            }
            while (*self.state).lock.swap(1, Ordering::Acquire) != 0 {}
        }
    }

    /// Poisons the launch's outputs with panic `number` and ends the thread.
    ///
    /// # Safety
    /// The caller returned from [`Self::claim_failure`].
    #[inline(always)]
    unsafe fn publish(&self, number: u64) -> ! {
        // SAFETY: the host keeps a status word until the launches that watch it
        // have ended.
        unsafe {
            for position in 0..self.watch_count as usize {
                let watch = self.watch(position);
                if watch & 1 == 1 {
                    ((watch - 1) as *mut u64).write_volatile(number);
                }
            }
            self.outcome.write_volatile(number);
            self.count_failure()
        }
    }

    /// Tells later launches that a word has been set, and ends the thread.
    ///
    /// # Safety
    /// The caller returned from [`Self::claim_failure`].
    #[inline(always)]
    unsafe fn count_failure(&self) -> ! {
        // SAFETY: the lock makes this thread the mailbox's only writer.
        unsafe {
            let state = &*self.state;
            let failures = state.failures.fetch_add(1, Ordering::Relaxed).wrapping_add(1);
            fence_system();
            (&raw mut (*state.mailbox).failures).write_volatile(failures);
            fence_system();
            state.lock.store(0, Ordering::Release);
            exit();
            std::hint::unreachable_unchecked()
        }
    }
}

/// Poisons the launch's outputs with an earlier panic, and ends the thread.
///
/// No cold function may return: the driver's compiler would then give up on
/// uniform registers and branches for the rest of the kernel.
///
/// # Safety
/// Only device code may call this.
#[cold]
#[inline(never)]
unsafe fn pass_on(number: u64) -> ! {
    // SAFETY: this is device code.
    unsafe {
        if number & STOPPED != 0 {
            skip_rest_of_graph();
        }
        let header = &*header();
        header.claim_failure();
        header.publish(number)
    }
}

/// Makes the later launches of a loop's graph skip, and ends the thread.
///
/// # Safety
/// The caller is device code in that graph, whose nodes watch its own word.
#[inline(always)]
pub unsafe fn skip_rest_of_graph() -> ! {
    // SAFETY: by this function's contract, the last watch is the graph's word.
    unsafe {
        let header = &*header();
        let own = (header.watch(header.watch_count.wrapping_sub(1) as usize) & !1) as *mut u64;
        if own.read() != 0 {
            exit();
        }
        header.claim_failure();
        own.write_volatile(STOPPED);
        header.count_failure()
    }
}

/// Reports a panic and ends the thread. `capture` writes the message and
/// returns its length.
///
/// # Safety
/// Only device code may call this.
#[inline(always)]
pub unsafe fn report(
    location: Option<&Location<'_>>,
    capture: impl FnOnce(&mut [u8; MESSAGE_BYTES]) -> usize,
) -> ! {
    // SAFETY: this is device code; `claim_failure` takes the lock that makes
    // this thread the mailbox's only writer; the file's tail fits its array.
    unsafe {
        let header = &*header();
        header.claim_failure();
        let state = &*header.state;
        let number = state.last_panic.fetch_add(1, Ordering::Relaxed) + 1;
        let record = &mut (*state.mailbox).records[number as usize % RECORDS];
        (&raw mut record.number).write_volatile(0);
        fence_system();
        record.launch = header.launch;
        record.item = item();
        record.name = header.name;
        (record.line, record.column) = location.map_or((0, 0), |at| (at.line(), at.column()));
        let file = location.map_or("", Location::file).as_bytes();
        let kept = file.len().min(FILE_BYTES);
        record.file_len = kept as u32;
        // A plain copy would be unrolled, and cost every kernel its registers.
        let tail = file.as_ptr().add(file.len() - kept);
        for at in 0..kept as u32 {
            record.file.as_mut_ptr().add(at as usize).write_volatile(*tail.add(at as usize));
        }
        record.message_len = capture(&mut record.message) as u32;
        fence_system();
        (&raw mut record.number).write_volatile(number);
        (&raw mut (*state.mailbox).last_panic).write_volatile(number);
        fence_system();
        header.publish(number)
    }
}
