//! Rust's global allocator in device code. The link step finds these by name.

use std::alloc::Layout;

/// The alignment of what the device's `malloc` returns.
const MALLOC_ALIGN: usize = 16;

unsafe extern "C" {
    fn malloc(size: usize) -> *mut std::ffi::c_void;
    fn free(block: *mut std::ffi::c_void);
}

/// # Safety
/// `size` and `align` make a valid [`Layout`].
#[unsafe(export_name = "__polykern_alloc")]
unsafe fn alloc(size: usize, align: usize) -> *mut u8 {
    // SAFETY: an over-aligned block is `align` bytes longer than asked, and at
    // least `MALLOC_ALIGN` of those lie before the result, to hold its start.
    unsafe {
        if align <= MALLOC_ALIGN {
            return malloc(size).cast();
        }
        let block = malloc(size + align).cast::<u8>();
        if block.is_null() {
            return block;
        }
        let aligned = block.add(align - (block.addr() & (align - 1)));
        aligned.cast::<*mut u8>().sub(1).write(block);
        aligned
    }
}

/// # Safety
/// As for [`alloc`].
#[unsafe(export_name = "__polykern_alloc_zeroed")]
unsafe fn alloc_zeroed(size: usize, align: usize) -> *mut u8 {
    // SAFETY: a block that is not null has `size` bytes.
    unsafe {
        let block = alloc(size, align);
        if !block.is_null() {
            block.write_bytes(0, size);
        }
        block
    }
}

/// # Safety
/// [`alloc`] returned `block` for this alignment, and it is not used again.
#[unsafe(export_name = "__polykern_dealloc")]
unsafe fn dealloc(block: *mut u8, _size: usize, align: usize) {
    // SAFETY: `alloc` stored the start of an over-aligned block before it.
    unsafe {
        let start = if align <= MALLOC_ALIGN { block } else { *block.cast::<*mut u8>().sub(1) };
        free(start.cast());
    }
}

/// # Safety
/// As for [`dealloc`], and as for [`alloc`] with `new_size`.
#[unsafe(export_name = "__polykern_realloc")]
unsafe fn realloc(old: *mut u8, size: usize, align: usize, new_size: usize) -> *mut u8 {
    // SAFETY: the two blocks are distinct, and both hold the smaller size.
    unsafe {
        let new = alloc(new_size, align);
        if !new.is_null() {
            new.copy_from_nonoverlapping(old, size.min(new_size));
            dealloc(old, size, align);
        }
        new
    }
}

#[cold]
#[inline(never)]
#[unsafe(export_name = "__polykern_alloc_error")]
fn alloc_error(layout: Layout) -> ! {
    panic!("memory allocation of {} bytes failed; set POLYKERN_HEAP to more bytes", layout.size())
}
