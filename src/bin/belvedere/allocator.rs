//! Ends the command with a message and a status when memory runs out, where Rust would abort and libraries would panic.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering};

use belvedere::ErrorKind;

const MESSAGE: &str = "error: there is not enough memory; raise any limit on it, or simplify the scene\n";

/// The system's allocator, except that it never returns null.
pub struct ExitOnFailure;

fn or_exit(pointer: *mut u8) -> *mut u8 {
    static IS_EXITING: AtomicBool = AtomicBool::new(false);
    if !pointer.is_null() {
        return pointer;
    }
    // SAFETY: the message is valid for its length, and none of these calls allocates.
    unsafe {
        // Several threads may fail at once, and one speaks for all.
        while IS_EXITING.swap(true, Ordering::Relaxed) {
            libc::pause();
        }
        libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
        libc::_exit(ErrorKind::Machine as i32)
    }
}

// SAFETY: every call goes to the system's allocator with the same arguments.
unsafe impl GlobalAlloc for ExitOnFailure {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is the same.
        or_exit(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is the same.
        or_exit(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's contract is the same.
        or_exit(unsafe { System.realloc(pointer, layout, size) })
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}
