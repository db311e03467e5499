//! An engine's own Vulkan device.

use std::ffi::{c_char, c_void};
use std::mem::{offset_of, transmute};
use std::sync::{Arc, Mutex};

use belvedere::renderer::ash;
use belvedere::renderer::ash::vk::{self, Handle};
use belvedere::renderer::{self, Adapter, Device, Instance, SharedQueue};

use crate::call::call;
use crate::input::{UserData, descriptor, fill, given};
use crate::lock::lock;
use crate::status::{BvStatus, Result, usage};

/// Takes or gives back the lock on a queue. It is called on any thread, and also between calls while a job runs.
pub type BvLockCallback = Option<unsafe extern "C" fn(user: *mut c_void)>;
/// Any function, cast to this type.
pub type BvFunction = Option<unsafe extern "C" fn()>;

/// An engine's Vulkan objects, which must outlive every handle that is made from them.
#[repr(C)]
pub struct BvVulkan {
    pub size: usize,
    /// vkGetInstanceProcAddr. By default, the system loader's.
    pub get_instance_proc_addr: BvFunction,
    /// A VkInstance for Vulkan 1.3 or later.
    pub instance: *mut c_void,
    /// A VkPhysicalDevice.
    pub physical_device: *mut c_void,
    /// A VkDevice with all that bv_vulkan_requirements asks for.
    pub device: *mut c_void,
    /// A VkQueue that does graphics and compute.
    pub queue: *mut c_void,
    /// Called round each submit. Without them, the queue is Belvedere's alone. Make no call while you hold the lock.
    pub lock: BvLockCallback,
    pub unlock: BvLockCallback,
    pub lock_user: *mut c_void,
    pub queue_family: u32,
}

#[repr(C)]
pub struct BvRequirements {
    pub size: usize,
    /// Device extensions to enable. The names are static.
    pub extensions: [*const c_char; 8],
    pub extension_count: u32,
    /// A family that would do, for an engine that has not chosen one.
    pub queue_family: u32,
}

unsafe fn adapter(vulkan: &BvVulkan) -> Result<(Arc<Instance>, Adapter)> {
    given(vulkan.instance.cast::<u8>(), "the Vulkan instance")?;
    let entry = match vulkan.get_instance_proc_addr {
        Some(function) => {
            let get_instance_proc_addr = transmute::<unsafe extern "C" fn(), vk::PFN_vkGetInstanceProcAddr>(function);
            ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr })
        }
        None => ash::Entry::load().map_err(|_| renderer::Error::NoLoader)?,
    };
    let raw = ash::Instance::load(entry.static_fn(), vk::Instance::from_raw(vulkan.instance as u64));
    let instance = Instance::borrow(entry, raw);
    let adapter =
        instance.adapters()?.into_iter().find(|adapter| adapter.raw.as_raw() == vulkan.physical_device as u64);
    let adapter = adapter.ok_or_else(|| usage("the physical device is not one of the instance's"))?;
    match adapter.lacks {
        Some(what) => Err(renderer::Error::Unsupported { device: adapter.name, what: what.into() }.into()),
        None => Ok((instance, adapter)),
    }
}

/// Turns on in `theirs` the features that are on in `ours`, which are the booleans from the offset `first` to `last`.
unsafe fn enable<T>(theirs: *mut c_void, ours: &T, [first, last]: [usize; 2]) {
    for offset in (first..=last).step_by(size_of::<vk::Bool32>()) {
        *theirs.byte_add(offset).cast::<vk::Bool32>() |=
            *std::ptr::from_ref(ours).byte_add(offset).cast::<vk::Bool32>();
    }
}

/// Says what to enable before the device is created. It needs only `vulkan`'s instance and physical device.
///
/// It turns on members of the engine's VkPhysicalDeviceFeatures, VkPhysicalDeviceVulkan12Features and
/// VkPhysicalDeviceVulkan13Features, and changes nothing else in them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_vulkan_requirements(
    vulkan: *const BvVulkan,
    features: *mut c_void,
    features12: *mut c_void,
    features13: *mut c_void,
    requirements: *mut BvRequirements,
) -> BvStatus {
    use vk::{
        PhysicalDeviceFeatures as F10, PhysicalDeviceVulkan12Features as F12, PhysicalDeviceVulkan13Features as F13,
    };
    call(|| {
        fill(requirements, || {
            [features, features12, features13]
                .into_iter()
                .try_for_each(|theirs| given(theirs.cast::<u32>(), "a struct of features").map(drop))?;
            let adapter = adapter(&descriptor(vulkan)?)?.1;
            let needs = adapter.requirements();
            enable(features, &needs.features, [0, offset_of!(F10, inherited_queries)]);
            enable(
                features12,
                &needs.features_12,
                [offset_of!(F12, sampler_mirror_clamp_to_edge), offset_of!(F12, subgroup_broadcast_dynamic_id)],
            );
            enable(
                features13,
                &needs.features_13,
                [offset_of!(F13, robust_image_access), offset_of!(F13, maintenance4)],
            );
            let extensions =
                std::array::from_fn(|i| needs.extensions.get(i).map_or(std::ptr::null(), |name| name.as_ptr()));
            Ok(BvRequirements {
                size: 0,
                extensions,
                extension_count: needs.extensions.len() as u32,
                queue_family: adapter.queue_family,
            })
        })
    })
}

struct EngineQueue {
    queue: Mutex<vk::Queue>,
    lock: BvLockCallback,
    unlock: BvLockCallback,
    user: UserData,
}

impl SharedQueue for EngineQueue {
    fn with(&self, submit: &mut dyn FnMut(vk::Queue)) {
        let queue = lock(&self.queue);
        // SAFETY: the engine gave the functions and their argument together.
        let run = |callback: BvLockCallback| callback.map(|callback| unsafe { callback(self.user.0) });
        run(self.lock);
        submit(*queue);
        run(self.unlock);
    }
}

pub(crate) unsafe fn borrow(vulkan: *const BvVulkan, memory_limit: Option<u64>) -> Result<Arc<Device>> {
    let vulkan = descriptor(vulkan)?;
    let (instance, mut adapter) = adapter(&vulkan)?;
    given(vulkan.device.cast::<u8>(), "the Vulkan device")?;
    given(vulkan.queue.cast::<u8>(), "the queue")?;
    if vulkan.lock.is_some() != vulkan.unlock.is_some() {
        return Err(usage("give both lock and unlock, or neither"));
    }
    let families = instance.raw().get_physical_device_queue_family_properties(adapter.raw);
    let wanted = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
    if !families.get(vulkan.queue_family as usize).is_some_and(|family| family.queue_flags.contains(wanted)) {
        return Err(usage("the queue's family must do graphics and compute"));
    }
    adapter.queue_family = vulkan.queue_family;
    adapter.memory_limit = memory_limit;
    let raw = ash::Device::load(instance.raw().fp_v1_0(), vk::Device::from_raw(vulkan.device as u64));
    let queue = vk::Queue::from_raw(vulkan.queue as u64).into();
    let queue = EngineQueue { queue, lock: vulkan.lock, unlock: vulkan.unlock, user: UserData(vulkan.lock_user) };
    Ok(Device::borrow(&instance, &adapter, raw, Arc::new(queue))?)
}
