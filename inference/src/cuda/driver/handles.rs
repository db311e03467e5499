//! Driver handles and memory that free themselves.

use std::ffi::c_void;

use cudarc::driver::sys::{self, CUresult};

/// A handle, and the call that frees it.
pub struct Owned<T: Copy, Status = CUresult> {
    pub handle: T,
    free: Free<T, Status>,
}

enum Free<T, Status> {
    Wrapped(unsafe fn(T) -> Status),
    Foreign(unsafe extern "C" fn(T) -> Status),
}

impl<T: Copy, Status> Owned<T, Status> {
    /// # Safety
    ///
    /// `free` must be the right call for `handle`, and nothing else may free it.
    pub unsafe fn new(handle: T, free: unsafe fn(T) -> Status) -> Self {
        Self { handle, free: Free::Wrapped(free) }
    }

    /// # Safety
    ///
    /// As for [`Owned::new`].
    pub unsafe fn foreign(handle: T, free: unsafe extern "C" fn(T) -> Status) -> Self {
        Self { handle, free: Free::Foreign(free) }
    }
}

impl<T: Copy, Status> Drop for Owned<T, Status> {
    fn drop(&mut self) {
        // SAFETY: promised when it was made. A failure here means a lost device, which has nothing left to free.
        unsafe {
            match self.free {
                Free::Wrapped(free) => free(self.handle),
                Free::Foreign(free) => free(self.handle),
            }
        };
    }
}

/// Device memory. Its handle is its address.
pub type Buffer = Owned<sys::CUdeviceptr>;
/// An instantiated CUDA graph.
pub type Graph = Owned<sys::CUgraphExec>;
/// A point in a stream, for which the host can wait.
pub type Event = Owned<sys::CUevent>;

/// Page-locked host memory, which the stream copies to and from while the host goes on.
pub struct Pinned {
    start: Owned<*mut c_void>,
    len: usize,
}

impl Pinned {
    /// # Safety
    ///
    /// `start` points to `len` initialised bytes.
    pub(super) unsafe fn new(start: Owned<*mut c_void>, len: usize) -> Self {
        Self { start, len }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The owner has waited for the copies that write it.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the allocation has this many bytes, which were zeroed.
        unsafe { std::slice::from_raw_parts(self.start.handle.cast(), self.len) }
    }

    /// The owner has waited for all copies that use it.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `bytes`, and `&mut self` makes this the only reference.
        unsafe { std::slice::from_raw_parts_mut(self.start.handle.cast(), self.len) }
    }

    pub(super) fn address(&self, offset: usize, bytes: usize) -> *mut c_void {
        assert!(offset + bytes <= self.len, "a copy stays inside its memory");
        self.start.handle.wrapping_byte_add(offset)
    }
}
