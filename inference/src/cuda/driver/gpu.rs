//! Owning types for the driver's objects.
//!
//! cudarc's safe layer cannot hold imported memory, and tracks events that get in the way of graph capture, so these
//! sit on its raw calls. They are used and dropped only while their [`Gpu`] is current on the thread.

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use bytemuck::Pod;
use cudarc::driver::result::{self, DriverError};
use cudarc::driver::sys::{self, CUresult};

use crate::error::{Error, Result};

/// How long the host waits for the stream, which includes waiting for a batch to be rendered.
const PATIENCE: Duration = Duration::from_secs(60);

/// A wait yields for this long, and then sleeps in steps of the second.
const SPIN: Duration = Duration::from_micros(200);
const NAP: Duration = Duration::from_micros(50);

/// Destroying a cuBLASLt handle waits for the whole device, which spoils a graph that another thread is capturing.
static CAPTURE_OR_TEARDOWN: Mutex<()> = Mutex::new(());

/// Names the action that a failed call was part of.
pub trait Doing<T> {
    fn doing(self, action: &'static str) -> Result<T>;
}

impl<T> Doing<T> for std::result::Result<T, DriverError> {
    fn doing(self, action: &'static str) -> Result<T> {
        self.map_err(|error| {
            if error.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                return Error::CudaOutOfMemory;
            }
            let cause = error.error_string().map_or("unknown error".into(), |text| text.to_string_lossy());
            Error::Cuda { action, cause: format!("{cause} (error {})", error.0 as u32) }
        })
    }
}

impl Doing<()> for CUresult {
    fn doing(self, action: &'static str) -> Result<()> {
        self.result().doing(action)
    }
}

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
pub type Graph = Owned<sys::CUgraphExec>;
/// A mark in a stream.
pub type Event = Owned<sys::CUevent>;

/// Page-locked host memory, which the stream copies to and from while the host goes on.
pub struct Pinned {
    start: Owned<*mut c_void>,
    len: usize,
}

impl Pinned {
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

    fn address(&self, offset: usize, bytes: usize) -> *mut c_void {
        assert!(offset + bytes <= self.len, "a copy stays inside its memory");
        self.start.handle.wrapping_byte_add(offset)
    }
}

/// CUDA objects with the GPU that they live on, so that any thread may use and drop them.
pub struct Current<T> {
    /// Dropped in this order.
    parts: ManuallyDrop<(T, Gpu)>,
}

// SAFETY: CUDA's handles belong to a context, not to a thread, and are used only once that context is current.
unsafe impl<T> Send for Current<T> {}
// SAFETY: a shared reference reaches only the `T`.
unsafe impl<T: Sync> Sync for Current<T> {}

impl<T> Current<T> {
    /// `make` creates objects of CUDA's, and nothing else that is tied to a thread.
    pub fn new(gpu: Gpu, make: impl FnOnce(&Gpu) -> Result<T>) -> Result<Self> {
        gpu.make_current()?;
        Ok(Self { parts: ManuallyDrop::new((make(&gpu)?, gpu)) })
    }

    /// Makes the GPU current on this thread.
    pub fn enter(&mut self) -> Result<(&Gpu, &mut T)> {
        let (objects, gpu) = &mut *self.parts;
        gpu.make_current().map(|()| (&*gpu, objects))
    }
}

impl<T> Deref for Current<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.parts.0
    }
}

impl<T> Drop for Current<T> {
    fn drop(&mut self) {
        // Freeing memory waits for the stream. If that is stuck or the device is lost, leak rather than hang.
        if self.enter().and_then(|(gpu, _)| gpu.drain("finish")).is_ok() {
            let _alone = CAPTURE_OR_TEARDOWN.lock().unwrap_or_else(PoisonError::into_inner);
            // SAFETY: the parts are not used again.
            unsafe { ManuallyDrop::drop(&mut self.parts) };
        }
    }
}

/// A GPU's primary context, and a stream of our own in it.
pub struct Gpu {
    stream: Owned<sys::CUstream>,
    context: sys::CUcontext,
    /// A wait has timed out, so the next fail at once.
    is_stuck: Cell<bool>,
    _retained: Owned<sys::CUdevice>,
}

impl Gpu {
    /// Opens a device and makes it current. The driver must have been started.
    pub fn open(ordinal: usize) -> Result<Self> {
        let device = result::device::get(ordinal as i32).doing("find the GPU")?;
        // SAFETY: each handle comes straight from the driver, and is paired with the call that frees it.
        unsafe {
            let context = result::primary_ctx::retain(device).doing("open the GPU")?;
            let _retained = Owned::new(device, sys::cuDevicePrimaryCtxRelease_v2);
            result::ctx::set_current(context).doing("open the GPU")?;
            let stream = result::stream::create(result::stream::StreamKind::NonBlocking).doing("make a stream")?;
            Ok(Self { stream: Owned::new(stream, sys::cuStreamDestroy_v2), context, is_stuck: false.into(), _retained })
        }
    }

    pub fn make_current(&self) -> Result<()> {
        // SAFETY: the context is retained for as long as `self` lives.
        unsafe { result::ctx::set_current(self.context) }.doing("select the GPU")
    }

    pub fn stream(&self) -> sys::CUstream {
        self.stream.handle
    }

    pub fn allocate(&self, bytes: usize) -> Result<Buffer> {
        // SAFETY: the new memory is paired with the call that frees it. The host never reads it directly.
        unsafe { Ok(Owned::new(result::malloc_sync(bytes).doing("allocate memory")?, sys::cuMemFree_v2)) }
    }

    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer> {
        let buffer = self.allocate(size_of_val(values))?;
        self.write(buffer.handle, values)?;
        Ok(buffer)
    }

    pub fn write<T: Pod>(&self, address: u64, values: &[T]) -> Result<()> {
        // SAFETY: `values` is borrowed until the stream has drained. The driver checks the device's range.
        unsafe { result::memcpy_htod_async(address, values, self.stream()) }.doing("copy to the GPU")?;
        self.drain("copy to the GPU")
    }

    /// The stream must be idle: a copy to ordinary memory blocks, with no time limit, until its turn comes.
    pub fn read<T: Pod>(&self, address: u64, count: usize) -> Result<Vec<T>> {
        let mut values = bytemuck::zeroed_vec(count);
        if count > 0 {
            // SAFETY: any bytes are valid values, and `values` lives until the stream has drained.
            unsafe { result::memcpy_dtoh_async(&mut values, address, self.stream()) }.doing("copy from the GPU")?;
            self.drain("copy from the GPU")?;
        }
        Ok(values)
    }

    pub fn allocate_pinned(&self, len: usize) -> Result<Pinned> {
        let mut start = null_mut();
        // SAFETY: the new memory has `len` bytes, and is paired with the call that frees it.
        unsafe {
            sys::cuMemHostAlloc(&mut start, len, 0).doing("allocate memory")?;
            start.cast::<u8>().write_bytes(0, len);
            Ok(Pinned { start: Owned::new(start, sys::cuMemFreeHost), len })
        }
    }

    /// Puts a copy to the GPU on the stream. The owner of `memory` keeps it until that is done.
    pub fn queue_write(&self, address: u64, memory: &Pinned, offset: usize, bytes: usize) -> Result<()> {
        // SAFETY: the host's range is checked, and the driver checks the device's.
        unsafe { sys::cuMemcpyHtoDAsync_v2(address, memory.address(offset, bytes), bytes, self.stream()) }
            .doing("copy to the GPU")
    }

    /// The same from the GPU.
    pub fn queue_read(&self, address: u64, memory: &Pinned, offset: usize, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the host's range is checked, and the driver checks the device's.
        unsafe { sys::cuMemcpyDtoHAsync_v2(memory.address(offset, bytes), address, bytes, self.stream()) }
            .doing("copy from the GPU")
    }

    pub fn event(&self) -> Result<Event> {
        let event = result::event::create(sys::CUevent_flags::CU_EVENT_DISABLE_TIMING).doing("make an event")?;
        // SAFETY: the new event is paired with the call that frees it.
        Ok(unsafe { Owned::new(event, sys::cuEventDestroy_v2) })
    }

    /// Marks the end of all that is on the stream now.
    pub fn record(&self, event: &Event) -> Result<()> {
        // SAFETY: both handles are alive.
        unsafe { sys::cuEventRecord(event.handle, self.stream()) }.doing("record an event")
    }

    /// Waits until the stream has passed `event`.
    pub fn wait(&self, event: &Event, action: &'static str) -> Result<()> {
        // SAFETY: the event is alive.
        self.poll(action, || unsafe { sys::cuEventQuery(event.handle) })
    }

    /// Waits until the stream is idle.
    pub fn drain(&self, action: &'static str) -> Result<()> {
        // SAFETY: the stream is ours.
        self.poll(action, || unsafe { sys::cuStreamQuery(self.stream()) })
    }

    /// The driver's own waits have no time limit.
    fn poll(&self, action: &'static str, query: impl Fn() -> CUresult) -> Result<()> {
        let start = Instant::now();
        loop {
            match query() {
                CUresult::CUDA_ERROR_NOT_READY => match start.elapsed() {
                    waited if waited < SPIN => std::thread::yield_now(),
                    waited if waited < PATIENCE && !self.is_stuck.get() => std::thread::sleep(NAP),
                    _ => {
                        self.is_stuck.set(true);
                        return Err(Error::Cuda { action, cause: format!("no answer in {PATIENCE:?}") });
                    }
                },
                status => return status.doing(action),
            }
        }
    }

    /// Records what `work` puts on the stream, without running it.
    pub fn capture(&self, work: impl FnOnce() -> Result<()>) -> Result<Graph> {
        const ACTION: &str = "capture a graph";
        let _alone = CAPTURE_OR_TEARDOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
        // SAFETY: the stream is ours, capture ends on every path, and each graph is paired with its own destructor.
        unsafe {
            result::stream::begin_capture(self.stream(), mode).doing(ACTION)?;
            let recorded = work();
            let graph = result::stream::end_capture(self.stream()).map(|graph| Owned::new(graph, sys::cuGraphDestroy));
            let graph = recorded.and(graph.doing(ACTION))?;
            let mut executable = null_mut();
            sys::cuGraphInstantiateWithFlags(&mut executable, graph.handle, 0).doing(ACTION)?;
            Ok(Owned::new(executable, sys::cuGraphExecDestroy))
        }
    }

    pub fn launch(&self, graph: &Graph) -> Result<()> {
        // SAFETY: both handles are alive, and a graph's owner drops it before the memory that it refers to.
        unsafe { result::graph::launch(graph.handle, self.stream()) }.doing("launch a graph")
    }
}
