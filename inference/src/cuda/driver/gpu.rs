//! A CUDA context and stream: memory, copies, events and graphs.

use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use bytemuck::Pod;
use cudarc::driver::result;
use cudarc::driver::sys::{self, CUresult};

use super::error::ErrorContext;
use super::handles::{Buffer, Event, Graph, Owned, Pinned};
use crate::error::{Error, Result};

/// How long the host waits for the stream, which includes waiting for a batch to be rendered.
const TIMEOUT: Duration = Duration::from_secs(60);
/// A wait yields for this long, and then sleeps for [`POLL_INTERVAL`] at a time.
const SPIN_TIME: Duration = Duration::from_micros(200);
const POLL_INTERVAL: Duration = Duration::from_micros(50);

/// Destroying a cuBLASLt handle waits for the whole device, which invalidates a graph that another thread is capturing.
pub static CAPTURE_OR_TEARDOWN: Mutex<()> = Mutex::new(());

/// A GPU's primary context, and a stream of our own in it.
pub struct Gpu {
    stream: Owned<sys::CUstream>,
    context: sys::CUcontext,
    /// A wait has timed out, so the next fail at once.
    timed_out: Cell<bool>,
    _retained: Owned<sys::CUdevice>,
}

impl Gpu {
    /// Opens a device and makes it current. The driver must have been started.
    pub fn open(ordinal: usize) -> Result<Self> {
        let device = result::device::get(ordinal as i32).context("find the GPU")?;
        // SAFETY: each handle comes straight from the driver, and is paired with the call that frees it.
        unsafe {
            let context = result::primary_ctx::retain(device).context("open the GPU")?;
            let _retained = Owned::new(device, sys::cuDevicePrimaryCtxRelease_v2);
            result::ctx::set_current(context).context("open the GPU")?;
            let stream = result::stream::create(result::stream::StreamKind::NonBlocking).context("make a stream")?;
            Ok(Self {
                stream: Owned::new(stream, sys::cuStreamDestroy_v2),
                context,
                timed_out: false.into(),
                _retained,
            })
        }
    }

    pub fn make_current(&self) -> Result<()> {
        // SAFETY: the context is retained for as long as `self` lives.
        unsafe { result::ctx::set_current(self.context) }.context("select the GPU")
    }

    pub fn stream(&self) -> sys::CUstream {
        self.stream.handle
    }

    pub fn allocate(&self, bytes: usize) -> Result<Buffer> {
        // SAFETY: the new memory is paired with the call that frees it. The host never reads it directly.
        unsafe { Ok(Owned::new(result::malloc_sync(bytes).context("allocate memory")?, sys::cuMemFree_v2)) }
    }

    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer> {
        let buffer = self.allocate(size_of_val(values))?;
        self.write(buffer.handle, values)?;
        Ok(buffer)
    }

    pub fn write<T: Pod>(&self, address: u64, values: &[T]) -> Result<()> {
        // SAFETY: `values` is borrowed until the stream is idle. The driver checks the device's range.
        unsafe { result::memcpy_htod_async(address, values, self.stream()) }.context("copy to the GPU")?;
        self.synchronise("copy to the GPU")
    }

    /// The stream must be idle: a copy to ordinary memory blocks, with no timeout, until its turn comes.
    pub fn read<T: Pod>(&self, address: u64, count: usize) -> Result<Vec<T>> {
        let mut values = bytemuck::zeroed_vec(count);
        if count > 0 {
            // SAFETY: any bytes are valid values, and `values` lives until the stream is idle.
            unsafe { result::memcpy_dtoh_async(&mut values, address, self.stream()) }.context("copy from the GPU")?;
            self.synchronise("copy from the GPU")?;
        }
        Ok(values)
    }

    pub fn allocate_pinned(&self, len: usize) -> Result<Pinned> {
        let mut start = null_mut();
        // SAFETY: the new memory has `len` bytes, which are zeroed, and is paired with the call that frees it.
        unsafe {
            sys::cuMemHostAlloc(&mut start, len, 0).context("allocate memory")?;
            start.cast::<u8>().write_bytes(0, len);
            Ok(Pinned::new(Owned::new(start, sys::cuMemFreeHost), len))
        }
    }

    /// Puts a copy to the GPU on the stream. The owner of `memory` keeps it until that is done.
    pub fn copy_to_device_async(&self, address: u64, memory: &Pinned, offset: usize, bytes: usize) -> Result<()> {
        // SAFETY: the host's range is checked, and the driver checks the device's.
        unsafe { sys::cuMemcpyHtoDAsync_v2(address, memory.address(offset, bytes), bytes, self.stream()) }
            .context("copy to the GPU")
    }

    /// The same from the GPU.
    pub fn copy_to_host_async(&self, address: u64, memory: &Pinned, offset: usize, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the host's range is checked, and the driver checks the device's.
        unsafe { sys::cuMemcpyDtoHAsync_v2(memory.address(offset, bytes), address, bytes, self.stream()) }
            .context("copy from the GPU")
    }

    pub fn event(&self) -> Result<Event> {
        let event = result::event::create(sys::CUevent_flags::CU_EVENT_DISABLE_TIMING).context("make an event")?;
        // SAFETY: the new event is paired with the call that frees it.
        Ok(unsafe { Owned::new(event, sys::cuEventDestroy_v2) })
    }

    /// Marks the end of all that is on the stream now.
    pub fn record(&self, event: &Event) -> Result<()> {
        // SAFETY: both handles are alive.
        unsafe { sys::cuEventRecord(event.handle, self.stream()) }.context("record an event")
    }

    /// Waits until the stream has passed `event`.
    pub fn wait(&self, event: &Event, action: &'static str) -> Result<()> {
        // SAFETY: the event is alive.
        self.poll(action, || unsafe { sys::cuEventQuery(event.handle) })
    }

    /// Waits until the stream is idle.
    pub fn synchronise(&self, action: &'static str) -> Result<()> {
        // SAFETY: the stream is ours.
        self.poll(action, || unsafe { sys::cuStreamQuery(self.stream()) })
    }

    /// The driver's own waits have no timeout.
    fn poll(&self, action: &'static str, query: impl Fn() -> CUresult) -> Result<()> {
        let start = Instant::now();
        loop {
            match query() {
                CUresult::CUDA_ERROR_NOT_READY => match start.elapsed() {
                    waited if waited < SPIN_TIME => std::thread::yield_now(),
                    waited if waited < TIMEOUT && !self.timed_out.get() => std::thread::sleep(POLL_INTERVAL),
                    _ => {
                        self.timed_out.set(true);
                        return Err(Error::Cuda { action, cause: format!("no answer in {TIMEOUT:?}") });
                    }
                },
                status => return status.context(action),
            }
        }
    }

    /// Records what `work` puts on the stream, without running it.
    pub fn capture(&self, work: impl FnOnce() -> Result<()>) -> Result<Graph> {
        const ACTION: &str = "capture a graph";
        let _guard = CAPTURE_OR_TEARDOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
        // SAFETY: the stream is ours, capture ends on every path, and each graph is paired with its own destructor.
        unsafe {
            result::stream::begin_capture(self.stream(), mode).context(ACTION)?;
            let recorded = work();
            let graph = result::stream::end_capture(self.stream()).map(|graph| Owned::new(graph, sys::cuGraphDestroy));
            let graph = recorded.and(graph.context(ACTION))?;
            let mut executable = null_mut();
            sys::cuGraphInstantiateWithFlags(&mut executable, graph.handle, 0).context(ACTION)?;
            Ok(Owned::new(executable, sys::cuGraphExecDestroy))
        }
    }

    pub fn launch(&self, graph: &Graph) -> Result<()> {
        // SAFETY: both handles are alive, and a graph's owner drops it before the memory that it refers to.
        unsafe { result::graph::launch(graph.handle, self.stream()) }.context("launch a graph")
    }
}
