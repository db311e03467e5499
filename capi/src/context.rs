//! The devices, threads and limits that all other handles share.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use belvedere::renderer::Validation;
use belvedere::scene::Warning;
use belvedere::{Machine, MachineOptions, ThreadPool};

use crate::call::{create, destroy};
use crate::input::{UserData, descriptor, flags, given, set, text};
use crate::memory::MemoryBudget;
use crate::status::{BvStatus, Result, c_text, usage};
use crate::vulkan::{self, BvVulkan};

const MAX_THREADS: u32 = 1024;

/// Which renderer and scorer run.
pub const BV_LOG_INFO: u32 = 0;
/// Something was worked round.
pub const BV_LOG_WARNING: u32 = 1;
/// A message of the validation layers.
pub const BV_LOG_ERROR: u32 = 2;

/// `level` is a BV_LOG_ value, and `code` is a stable name such as "few-shots". The texts last until it returns.
pub type BvLogCallback =
    Option<unsafe extern "C" fn(user: *mut c_void, level: u32, code: *const c_char, message: *const c_char)>;

/// Fail rather than render in software or score on the CPU.
pub const BV_CONTEXT_REQUIRE_GPU: u32 = 1;
/// Run our own Vulkan instance under the validation layers. Their messages are logged as the last handle is destroyed.
pub const BV_CONTEXT_VALIDATE: u32 = 2;
/// Load no Vulkan, for an engine that renders by itself and tells pixels.
pub const BV_CONTEXT_NO_VULKAN: u32 = 4;

#[repr(C)]
pub struct BvContextDesc {
    pub size: usize,
    pub log: BvLogCallback,
    pub log_user: *mut c_void,
    /// The most threads that work for the context's calls, and as many for each job. By default, one a core.
    pub threads: u32,
    /// BV_CONTEXT_ bits.
    pub flags: u32,
    /// Bytes that its scenes, scorers and jobs may take together. By default there is no limit.
    pub host_memory_limit: u64,
    /// Bytes that it may take of each Vulkan heap. Batches shrink to fit. By default there is no limit.
    pub device_memory_limit: u64,
    /// A CUDA ordinal, a UUID, or part of a Vulkan device's name. By default, the fastest.
    pub device: *const c_char,
    /// The engine's own device, in place of one of ours.
    pub vulkan: *const BvVulkan,
}

/// The devices, threads and limits that all other handles share.
pub struct BvContext(pub(crate) Arc<Context>);

pub(crate) struct Context {
    pub machine: Option<Machine>,
    pub options: MachineOptions,
    pub threads: usize,
    pub memory: Arc<MemoryBudget>,
    pool: ThreadPool,
    /// Dropped last, so that it hears of leaks.
    pub log: Log,
}

pub(crate) struct Log {
    callback: BvLogCallback,
    user: UserData,
    validation: Validation,
}

impl Log {
    pub fn write(&self, level: u32, code: &str, message: &str) {
        if let Some(callback) = self.callback {
            // SAFETY: the caller gave the function and its argument together.
            unsafe { callback(self.user.0, level, c_text(code).as_ptr(), c_text(message).as_ptr()) }
        }
    }

    pub fn warn(&self, warnings: &[Warning]) {
        warnings.iter().for_each(|warning| self.write(BV_LOG_WARNING, &warning.code, &warning.message));
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.validation.messages().iter().for_each(|message| self.write(BV_LOG_ERROR, "validation", message));
    }
}

impl Context {
    pub unsafe fn of(handle: *mut BvContext) -> Result<Arc<Self>> {
        Ok(given(handle, "the context")?.0.clone())
    }

    pub fn machine(&self) -> Result<&Machine> {
        self.machine.as_ref().ok_or_else(|| usage("this needs Vulkan, and the context has BV_CONTEXT_NO_VULKAN"))
    }

    /// Runs `work` within the cap on threads.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.run(work)
    }
}

/// Opens the devices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_context_create(desc: *const BvContextDesc, context: *mut *mut BvContext) -> BvStatus {
    create(context, || {
        let desc = descriptor(desc)?;
        let [require_gpu, validates, is_bare] = flags(desc.flags)?;
        if desc.threads > MAX_THREADS {
            return Err(usage(format!("there may be up to {MAX_THREADS} threads")));
        }
        if !desc.vulkan.is_null() && (desc.flags != 0 || !desc.device.is_null()) {
            return Err(usage("with the engine's own Vulkan device, a context takes no flags and no other device"));
        }
        let log = Log { callback: desc.log, user: UserData(desc.log_user), validation: Validation::default() };
        let device = text(desc.device, "the device")?;
        let validation = validates.then(|| log.validation.clone());
        let options = MachineOptions { device, require_gpu, validation, memory_limit: set(desc.device_memory_limit) };
        let pool = ThreadPool::new(desc.threads as usize, "belvedere-call")?;
        let borrowed =
            (!desc.vulkan.is_null()).then(|| vulkan::borrow(desc.vulkan, options.memory_limit)).transpose()?;
        let open = || borrowed.map_or_else(|| Machine::open(&options), Machine::on_device);
        let machine = (!is_bare).then(|| pool.run(open)).transpose()?;
        let threads = pool.threads();
        let memory = MemoryBudget::new(set(desc.host_memory_limit));
        Ok(BvContext(Arc::new(Context { machine, options, threads, memory, pool, log })))
    })
}

/// What was made from the context keeps its devices open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_context_destroy(context: *mut BvContext) {
    destroy(context);
}
