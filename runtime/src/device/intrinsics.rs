//! Functions whose bodies the link step replaces in device code.
//!
//! Each is found by its exported name. The host body hides its arguments, its
//! result and a unique constant from the optimiser, which would otherwise fold
//! calls or merge stubs before the link step sees them.

use super::failure::Header;
use std::hint::black_box;

/// Declares intrinsics that only device code calls.
macro_rules! device_intrinsics {
    ($($(#[$doc:meta])* fn $name:ident($($arg:ident: $ty:ty),*) $(-> $ret:ty)?;)*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        /// Only device code may call this.
        #[inline(never)]
        #[unsafe(export_name = concat!("__polykern_", stringify!($name)))]
        pub unsafe extern "C" fn $name($($arg: $ty),*) $(-> $ret)? {
            ::std::hint::black_box((stringify!($name), $($arg),*));
            // SAFETY: every result type here is a number, a `bool` or a raw
            // pointer, and zero is valid for those.
            $(::std::hint::black_box(unsafe { ::std::mem::zeroed::<$ret>() }))?
        }
    )*};
}

device_intrinsics! {
    /// This thread's position in its block. Blocks and grids have one dimension.
    fn thread_index() -> u32;
    /// The threads in a block.
    fn block_size() -> u32;
    /// This block's position in the grid.
    fn block_index() -> u32;
    /// The blocks in the grid.
    fn block_count() -> u32;
    /// Waits for the block's threads that have not exited, and counts them.
    fn barrier_count() -> u32;
    /// As [`barrier_count`], in a kernel whose threads all pass the same `place`s in turn.
    fn barrier_at(place: u32) -> u32;
    /// Pauses this thread for about this long: `nanosleep`.
    fn sleep(nanoseconds: u32);
    /// `word`, with any value in place of its uninitialised bytes: `freeze`.
    fn freeze(word: std::mem::MaybeUninit<u32>) -> u32;
    /// Waits for the lanes in `mask`: `bar.warp.sync`.
    fn warp_barrier(mask: u32);
    /// `value` of lane `lane`: `shfl.sync.idx`.
    fn shuffle(mask: u32, value: u32, lane: u32) -> u32;
    /// `value` of the lane `delta` below, or the caller's own: `shfl.sync.up`.
    fn shuffle_up(mask: u32, value: u32, delta: u32) -> u32;
    /// `value` of the lane `delta` above, or the caller's own: `shfl.sync.down`.
    fn shuffle_down(mask: u32, value: u32, delta: u32) -> u32;
    /// `value` of the lane whose number differs by `bits`: `shfl.sync.bfly`.
    fn shuffle_xor(mask: u32, value: u32, bits: u32) -> u32;
    /// The lanes in `mask` whose `value` is not 0: `vote.sync.ballot`.
    fn ballot(mask: u32, value: u32) -> u32;
    /// The lanes in `mask` with the caller's `value`: `match.any.sync`.
    fn match_any(mask: u32, value: u32) -> u32;
    /// The lanes of a whole warp whose `value` has the caller's low byte. Its eight
    /// votes are quicker than [`match_any`] over many different values.
    fn match_byte(value: u32) -> u32;
    /// The block's dynamic shared memory, aligned to 16 bytes.
    fn shared_memory() -> *mut u8;
    /// The bytes of that memory.
    fn shared_bytes() -> u32;
    /// A relaxed atomic addition that flushes subnormal numbers: `atom.add.f32`.
    fn atomic_add_f32(to: *mut f32, value: f32) -> f32;
    /// A relaxed atomic addition: `atom.add.f64`.
    fn atomic_add_f64(to: *mut f64, value: f64) -> f64;
    /// Orders this thread's accesses for the host too: `fence.sc.sys`.
    fn fence_system();
    /// The grid's first thread stores the time at `address`, unless that is 0. This
    /// is a comment in the PTX unless a trace is being recorded.
    fn note_start(address: usize);
    /// As [`note_start`], but each warp raises the word to the time.
    fn note_end(address: usize);
    /// Starts to load global memory into the second-level cache: `prefetch.global.L2`.
    fn prefetch(address: *const u8);
    /// Ends this thread: `exit`.
    fn exit();
    /// The running kernel's parameter, which starts with its header.
    fn header() -> *const Header;
    /// Names the item that the rest of the calling function works on. The
    /// value reaches the functions that it calls, and never its own caller.
    fn set_item(index: u64);
    /// The innermost [`set_item`] value, or `u64::MAX` if there is none.
    fn item() -> u64;
    /// Promises that what the running kernel writes through one pointer among its arguments,
    /// it does not read through another. The arguments follow a header of this size.
    fn arguments_are_disjoint(header_bytes: usize);
    /// Whether the link step has made the next two for `item`.
    fn can_batch(item: RunItem) -> bool;
    /// True only if those checks of `item` pass that its parameters alone decide. What these
    /// point to must not change while it runs.
    fn passes_checks(item: RunItem, kernel: *const u8, place: *const usize) -> bool;
    /// Calls `item` without those checks, which must be known to pass.
    fn run_unchecked(item: RunItem, kernel: *const u8, place: *const usize);
    /// Calls `item`, which the link step inlines once it has read it.
    fn run_item(item: RunItem, kernel: *const u8, place: *const usize);
    /// A number for the first function that `item` would call through a pointer that differs
    /// between threads. It has no effect, and gives any number where it cannot tell.
    fn first_callee(item: RunItem, kernel: *const u8, place: *const usize) -> u32;
}

/// Runs the item of a kernel that is at this place of its grid.
pub type RunItem = unsafe extern "C" fn(kernel: *const u8, place: *const usize);

/// Whether the caller runs on a GPU.
#[inline(never)]
#[unsafe(export_name = "__polykern_on_device")]
pub extern "C" fn on_device() -> bool {
    black_box("on_device");
    black_box(false)
}

/// The vtable of the type with `tag` behind a trait. Device code finds the trait
/// by `trait_key`, the first word of its key, and host code by `table`.
///
/// # Safety
/// The three values come from one handle. The result is only ever paired with
/// a pointer into the runtime's object storage, which has the
/// guarantees of `OBJECT_ALIGN` and `OBJECT_READ_AHEAD`.
#[inline(never)]
#[unsafe(export_name = "__polykern_vtable")]
pub unsafe extern "C" fn vtable(trait_key: u64, tag: u32, table: u32) -> *const () {
    black_box(trait_key);
    // SAFETY: by this function's contract.
    unsafe { crate::device::tags::host_vtable(table, tag) }
}

/// The tag of a type behind a trait, from the first words of their keys, or
/// `u32::MAX` if the program stores no such object.
#[inline(never)]
#[unsafe(export_name = "__polykern_tag_of")]
pub extern "C" fn tag_of(trait_key: u64, type_key: u64) -> u32 {
    black_box((trait_key, type_key));
    black_box(u32::MAX)
}
