//! A logical device with one queue and an allocator.

use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use ash::prelude::VkResult;
use ash::vk;
use belvedere_cache::Cache;

use super::adapter::RAY_QUERY_EXTENSIONS;
use super::{Adapter, Instance};
use crate::Error;

/// A queue that others may use too.
pub trait SharedQueue: Send + Sync {
    /// Calls `submit` while nothing else uses the queue.
    fn with(&self, submit: &mut dyn FnMut(vk::Queue));
}

impl SharedQueue for Mutex<vk::Queue> {
    fn with(&self, submit: &mut dyn FnMut(vk::Queue)) {
        submit(*self.lock().unwrap_or_else(PoisonError::into_inner));
    }
}

/// A Vulkan device: our own, or an engine's.
pub struct Device {
    pub(crate) raw: ash::Device,
    pub(crate) allocator: ManuallyDrop<vk_mem::Allocator>,
    pub(crate) adapter: Adapter,
    pub(crate) instance: Arc<Instance>,
    /// For pipelines.
    pub(super) cache: Cache,
    submits: AtomicU64,
    /// A wait has timed out. The work may still be running, so nothing is waited for or destroyed any more.
    pub(super) stuck: AtomicBool,
    queue: Arc<dyn SharedQueue>,
    owned: bool,
}

impl Device {
    /// Creates a device on one of `instance`'s adapters.
    pub fn new(instance: &Arc<Instance>, adapter: &Adapter) -> Result<Arc<Self>, Error> {
        if let Some(what) = adapter.lacks {
            return Err(adapter.unsupported(what));
        }
        match Self::create(instance, adapter) {
            // Drivers list ray queries even where their installation lacks a part that those need.
            Err(_) if adapter.queries_rays => {
                Self::create(instance, &Adapter { queries_rays: false, ..adapter.clone() })
            }
            created => created,
        }
    }

    fn create(instance: &Arc<Instance>, adapter: &Adapter) -> Result<Arc<Self>, Error> {
        let mut needs = adapter.requirements();
        needs.extensions.extend(RAY_QUERY_EXTENSIONS.iter().filter(|_| adapter.queries_rays));
        let extensions: Vec<_> = needs.extensions.iter().map(|name| name.as_ptr()).collect();
        let queues =
            [vk::DeviceQueueCreateInfo::default().queue_family_index(adapter.queue_family).queue_priorities(&[1.0])];
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .enabled_features(&needs.features)
            .push_next(&mut needs.features_12)
            .push_next(&mut needs.features_13);
        let mut structures = vk::PhysicalDeviceAccelerationStructureFeaturesKHR::default().acceleration_structure(true);
        let mut queries = vk::PhysicalDeviceRayQueryFeaturesKHR::default().ray_query(true);
        if adapter.queries_rays {
            info = info.push_next(&mut structures).push_next(&mut queries);
        }
        // SAFETY: the adapter supports all that `info` asks for, and the device is made with its requirements.
        unsafe {
            let raw = instance.raw.create_device(adapter.raw, &info, None)?;
            let queue = Arc::new(Mutex::new(raw.get_device_queue(adapter.queue_family, 0)));
            Self::wrap(instance, adapter, raw.clone(), queue, true).inspect_err(|_| raw.destroy_device(None))
        }
    }

    /// Wraps an engine's device, which is never destroyed from here. Every submit holds the lock on `queue`.
    ///
    /// # Safety
    /// `raw` was created on `adapter` with its [`Adapter::requirements`], and outlives everything made from the result.
    /// `queue` is one of its queues in `adapter.queue_family`, and the engine uses it only under the lock.
    pub unsafe fn borrow(
        instance: &Arc<Instance>,
        adapter: &Adapter,
        raw: ash::Device,
        queue: Arc<dyn SharedQueue>,
    ) -> Result<Arc<Self>, Error> {
        Self::wrap(instance, &Adapter { queries_rays: false, ..adapter.clone() }, raw, queue, false)
    }

    fn wrap(
        instance: &Arc<Instance>,
        adapter: &Adapter,
        raw: ash::Device,
        queue: Arc<dyn SharedQueue>,
        owned: bool,
    ) -> Result<Arc<Self>, Error> {
        let limits = [adapter.memory_limit.unwrap_or(vk::WHOLE_SIZE); vk::MAX_MEMORY_HEAPS];
        let mut info = vk_mem::AllocatorCreateInfo::new(&instance.raw, &raw, adapter.raw);
        info.heap_size_limits = &limits;
        info.vulkan_api_version = vk::API_VERSION_1_3;
        info.flags = vk_mem::AllocatorCreateFlags::BUFFER_DEVICE_ADDRESS;
        // SAFETY: the allocator is dropped before the device, and the device holds the instance.
        let allocator = ManuallyDrop::new(unsafe { vk_mem::Allocator::new(info) }?);
        Ok(Arc::new(Self {
            raw,
            allocator,
            adapter: adapter.clone(),
            instance: instance.clone(),
            cache: Cache::from_env(),
            submits: 0.into(),
            stuck: false.into(),
            queue,
            owned,
        }))
    }

    pub(crate) fn is_stuck(&self) -> bool {
        self.stuck.load(Ordering::Relaxed)
    }

    /// The physical device.
    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    /// How many submits it has been given.
    pub fn submits(&self) -> u64 {
        self.submits.load(Ordering::Relaxed)
    }

    /// The device's functions, for custom commands.
    pub fn raw(&self) -> &ash::Device {
        &self.raw
    }

    /// # Safety
    /// All that `submit` names stays alive until the work is done.
    pub(crate) unsafe fn submit(&self, submit: vk::SubmitInfo2) -> Result<(), Error> {
        self.submits.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the lock gives us the queue, and the caller keeps the work's objects alive.
        Ok(self.with_queue(|queue| unsafe { self.raw.queue_submit2(queue, &[submit], vk::Fence::null()) })?)
    }

    /// Makes a `call` while nothing else uses the queue.
    pub(crate) fn with_queue<T: Default>(&self, call: impl Fn(vk::Queue) -> VkResult<T>) -> VkResult<T> {
        let mut result = Ok(T::default());
        self.queue.with(&mut |queue| result = call(queue));
        result
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        if self.is_stuck() {
            return std::mem::forget(self.instance.clone());
        }
        // SAFETY: every object holds the device, so none is left, and each owner waited for its work.
        unsafe {
            ManuallyDrop::drop(&mut self.allocator);
            if self.owned {
                self.raw.destroy_device(None);
            }
        }
    }
}
