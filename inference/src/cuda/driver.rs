//! Owning types for the driver's objects.
//!
//! cudarc's safe layer cannot hold imported memory, and tracks events that get in the way of graph capture, so these
//! sit on its raw calls. They are used and dropped only while their [`Gpu`] is current on the thread.

use std::cell::Cell;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use bytemuck::Pod;
use cudarc::driver::result::{self, DriverError};
use cudarc::driver::sys::{self, CUresult};

use crate::error::{Error, Result};

/// How long the host waits for the stream, which includes waiting for a batch to be rendered.
const PATIENCE: Duration = Duration::from_secs(60);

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
    free: unsafe fn(T) -> Status,
}

impl<T: Copy, Status> Owned<T, Status> {
    /// # Safety
    ///
    /// `free` must be the right call for `handle`, and nothing else may free it.
    pub unsafe fn new(handle: T, free: unsafe fn(T) -> Status) -> Self {
        Self { handle, free }
    }
}

impl<T: Copy, Status> Drop for Owned<T, Status> {
    fn drop(&mut self) {
        // SAFETY: promised to `new`. A failure here means a lost device, which has nothing left to free.
        unsafe { (self.free)(self.handle) };
    }
}

/// Device memory. Its handle is its address.
pub type Buffer = Owned<sys::CUdeviceptr>;
pub type Graph = Owned<sys::CUgraphExec>;

/// A GPU's primary context, and the one stream that all our work is ordered on.
pub struct Gpu {
    stream: Owned<sys::CUstream>,
    context: sys::CUcontext,
    /// How long the host waits. After one wait has timed out, the next fail at once.
    patience: Cell<Duration>,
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
            Ok(Self {
                stream: Owned::new(stream, sys::cuStreamDestroy_v2),
                context,
                patience: PATIENCE.into(),
                _retained,
            })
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

    /// Waits until the stream is idle. It polls, because the driver's own wait has no time limit.
    pub fn drain(&self, action: &'static str) -> Result<()> {
        let start = Instant::now();
        loop {
            // SAFETY: the stream is ours.
            match unsafe { sys::cuStreamQuery(self.stream()) } {
                CUresult::CUDA_ERROR_NOT_READY => match start.elapsed() {
                    waited if waited < Duration::from_micros(200) => std::thread::yield_now(),
                    waited if waited < self.patience.get() => std::thread::sleep(Duration::from_micros(50)),
                    _ => {
                        self.patience.set(Duration::ZERO);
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
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
        // SAFETY: the stream is ours, capture ends on every path, and each graph is paired with its own destructor.
        unsafe {
            result::stream::begin_capture(self.stream(), mode).doing(ACTION)?;
            let recorded = work();
            let graph = result::stream::end_capture(self.stream()).map(|graph| Owned::new(graph, sys::cuGraphDestroy));
            let (graph, mut executable) = (recorded.and(graph.doing(ACTION))?, null_mut());
            sys::cuGraphInstantiateWithFlags(&mut executable, graph.handle, 0).doing(ACTION)?;
            Ok(Owned::new(executable, sys::cuGraphExecDestroy))
        }
    }

    pub fn launch(&self, graph: &Graph) -> Result<()> {
        // SAFETY: both handles are alive, and a graph's owner drops it before the memory that it refers to.
        unsafe { result::graph::launch(graph.handle, self.stream()) }.doing("launch a graph")
    }
}
