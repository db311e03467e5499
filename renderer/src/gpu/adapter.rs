//! What a physical device is and can do, and what the renderer needs of it.

use std::ffi::CStr;

use ash::vk;

use crate::Error;

/// The usage of a buffer that images are resolved into. A Vulkan device that imports one must match it.
pub const OUTPUT_USAGE: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(
    vk::BufferUsageFlags::STORAGE_BUFFER.as_raw() | vk::BufferUsageFlags::TRANSFER_SRC.as_raw(),
);
pub(super) const RAY_QUERY_EXTENSIONS: [&CStr; 3] =
    [ash::khr::ray_query::NAME, ash::khr::acceleration_structure::NAME, ash::khr::deferred_host_operations::NAME];
/// NVIDIA's datacentre GPUs, which run graphics stages on a few of their multiprocessors.
const DATACENTRE_GPUS: [&str; 13] =
    ["A30", "A100", "A800", "H20", "H100", "H200", "H800", "GH200", "B100", "B200", "B300", "GB200", "GB300"];

/// The kinds of device, fastest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "the usual meanings")]
pub enum DeviceKind {
    Discrete,
    Integrated,
    Other,
    Software,
}

/// A physical device.
#[derive(Clone, Debug)]
pub struct Adapter {
    /// Its handle in the instance that listed it.
    pub raw: vk::PhysicalDevice,
    /// Its name.
    pub name: String,
    /// Its driver's name and version.
    pub driver: String,
    /// Its kind.
    pub kind: DeviceKind,
    /// Whether NVIDIA made it.
    pub is_nvidia: bool,
    /// Equal to CUDA's UUID for the same GPU.
    pub uuid: [u8; 16],
    /// What it would need for the renderer to use it; `None` if it is usable.
    pub lacks: Option<&'static str>,
    /// Buffers can be exported as file descriptors.
    pub exports_memory: bool,
    /// Timeline semaphores can be too. lavapipe lists the extension without supporting this.
    pub exports_semaphores: bool,
    /// The path tracer may use ray queries on a device that is made from it, unless that is an engine's.
    pub queries_rays: bool,
    /// A family whose queues do graphics and compute.
    pub queue_family: u32,
    /// The most bytes that a device made from it takes of each heap, exported memory aside. There is none at first.
    pub memory_limit: Option<u64>,
    /// The bytes of its own memory that were free when it was listed, or all of them if its driver does not say.
    pub free_memory: u64,
    /// Work is split into submits that would each take a weak integrated GPU about this many nanoseconds. At first,
    /// what keeps this kind of device well clear of its driver's watchdog.
    pub submit_limit: f64,
    pub(crate) pipeline_cache_uuid: [u8; 16],
    /// It is to draw in a window.
    pub(crate) presents: bool,
    pub(crate) limits: vk::PhysicalDeviceLimits,
    pub(crate) optional: vk::PhysicalDeviceFeatures,
}

/// What to enable when creating a device for the renderer.
pub struct Requirements {
    /// Device extensions.
    pub extensions: Vec<&'static CStr>,
    /// Core features.
    pub features: vk::PhysicalDeviceFeatures,
    /// Vulkan 1.2 features.
    pub features_12: vk::PhysicalDeviceVulkan12Features<'static>,
    /// Vulkan 1.3 features.
    pub features_13: vk::PhysicalDeviceVulkan13Features<'static>,
}

impl Adapter {
    pub(super) fn new(instance: &ash::Instance, raw: vk::PhysicalDevice) -> Result<Self, Error> {
        // SAFETY: `raw` came from this instance.
        let (properties, families, extensions) = unsafe {
            (
                instance.get_physical_device_properties(raw),
                instance.get_physical_device_queue_family_properties(raw),
                instance.enumerate_device_extension_properties(raw)?,
            )
        };
        let text = |name: Result<&CStr, _>| name.unwrap_or_default().to_string_lossy().into_owned();
        let wanted = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let family = families.iter().position(|family| family.queue_flags.contains(wanted));
        let mut adapter = Self {
            raw,
            name: text(properties.device_name_as_c_str()),
            driver: String::new(),
            kind: match properties.device_type {
                vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::Discrete,
                vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceKind::Integrated,
                vk::PhysicalDeviceType::CPU => DeviceKind::Software,
                _ => DeviceKind::Other,
            },
            is_nvidia: properties.vendor_id == 0x10de,
            uuid: [0; 16],
            lacks: Some("Vulkan 1.3"),
            exports_memory: false,
            exports_semaphores: false,
            queries_rays: false,
            queue_family: family.unwrap_or(0) as u32,
            memory_limit: None,
            free_memory: 0,
            submit_limit: f64::INFINITY,
            pipeline_cache_uuid: properties.pipeline_cache_uuid,
            presents: false,
            limits: properties.limits,
            optional: vk::PhysicalDeviceFeatures::default(),
        };
        if properties.api_version < vk::API_VERSION_1_3 {
            return Ok(adapter);
        }

        let mut identity = vk::PhysicalDeviceIDProperties::default();
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut identity).push_next(&mut driver);
        let mut features_12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut features_12);
        let buffer = vk::PhysicalDeviceExternalBufferInfo::default()
            .usage(OUTPUT_USAGE)
            .handle_type(vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD);
        let mut timeline = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let semaphore = vk::PhysicalDeviceExternalSemaphoreInfo::default()
            .handle_type(vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD)
            .push_next(&mut timeline);
        let mut memory = vk::ExternalBufferProperties::default();
        let mut signals = vk::ExternalSemaphoreProperties::default();
        // SAFETY: the device supports Vulkan 1.3, which has all of these queries and structures.
        unsafe {
            instance.get_physical_device_properties2(raw, &mut properties);
            instance.get_physical_device_features2(raw, &mut features);
            instance.get_physical_device_external_buffer_properties(raw, &buffer, &mut memory);
            instance.get_physical_device_external_semaphore_properties(raw, &semaphore, &mut signals);
        }
        let lists = |name: &CStr| extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name));
        adapter.optional = features.features;
        adapter.free_memory = free_memory(instance, raw, lists(ash::ext::memory_budget::NAME));
        adapter.submit_limit = adapter.default_submit_limit();
        adapter.uuid = identity.device_uuid;
        adapter.driver = format!("{} {}", text(driver.driver_name_as_c_str()), text(driver.driver_info_as_c_str()));
        adapter.exports_memory = lists(ash::khr::external_memory_fd::NAME)
            && memory
                .external_memory_properties
                .external_memory_features
                .contains(vk::ExternalMemoryFeatureFlags::EXPORTABLE);
        adapter.exports_semaphores = lists(ash::khr::external_semaphore_fd::NAME)
            && signals.external_semaphore_features.contains(vk::ExternalSemaphoreFeatureFlags::EXPORTABLE);
        // Each of these extensions comes with its one main feature.
        adapter.queries_rays = RAY_QUERY_EXTENSIONS.into_iter().all(lists) && !adapter.is_datacentre_gpu();
        // The renderer's other features are mandatory in Vulkan 1.3.
        let needs = [
            (family.is_some(), "a graphics queue"),
            (adapter.optional.independent_blend == vk::TRUE, "independentBlend"),
            (features_12.shader_output_layer == vk::TRUE, "shaderOutputLayer"),
        ];
        adapter.lacks = needs.into_iter().find(|need| !need.0).map(|need| need.1);
        Ok(adapter)
    }

    /// The extensions and features that the renderer uses on this device.
    pub fn requirements(&self) -> Requirements {
        let extensions = [
            (self.exports_memory, ash::khr::external_memory_fd::NAME),
            (self.exports_semaphores, ash::khr::external_semaphore_fd::NAME),
            (self.presents, ash::khr::swapchain::NAME),
        ];
        Requirements {
            extensions: extensions.into_iter().filter(|extension| extension.0).map(|extension| extension.1).collect(),
            features: vk::PhysicalDeviceFeatures {
                independent_blend: vk::TRUE,
                wide_lines: self.optional.wide_lines,
                large_points: self.optional.large_points,
                sampler_anisotropy: self.filters_anisotropically().into(),
                ..Default::default()
            },
            features_12: vk::PhysicalDeviceVulkan12Features::default()
                .buffer_device_address(true)
                .shader_output_layer(true)
                .timeline_semaphore(true),
            features_13: vk::PhysicalDeviceVulkan13Features::default()
                .dynamic_rendering(true)
                .synchronization2(true)
                .maintenance4(true),
        }
    }

    /// The most that one submit may [cost](super::cost).
    fn default_submit_limit(&self) -> f64 {
        match self.kind {
            DeviceKind::Software => f64::INFINITY,
            // These drive no display. An H100 took a tenth of a second for as many rays in the slowest world measured.
            _ if self.is_datacentre_gpu() => 3e9,
            DeviceKind::Discrete => 3e8,
            DeviceKind::Integrated | DeviceKind::Other => 1e8,
        }
    }

    pub(crate) fn is_datacentre_gpu(&self) -> bool {
        is_datacentre_gpu(&self.name)
    }

    /// Anisotropic filtering is nearly free on a GPU, and many times the cost of a frame in software.
    pub(crate) fn filters_anisotropically(&self) -> bool {
        self.optional.sampler_anisotropy == vk::TRUE && self.kind != DeviceKind::Software
    }

    pub(crate) fn unsupported(&self, what: impl Into<String>) -> Error {
        Error::Unsupported { device: self.name.clone(), what: what.into() }
    }
}

fn is_datacentre_gpu(name: &str) -> bool {
    name.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| DATACENTRE_GPUS.contains(&word))
}

/// Of the largest heap on the device itself, which supports Vulkan 1.3.
fn free_memory(instance: &ash::Instance, raw: vk::PhysicalDevice, has_budget: bool) -> u64 {
    let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
    let mut memory = vk::PhysicalDeviceMemoryProperties2::default();
    if has_budget {
        memory = memory.push_next(&mut budget);
    }
    // SAFETY: `raw` came from this instance, and the budget is asked for only where the device has that extension.
    unsafe { instance.get_physical_device_memory_properties2(raw, &mut memory) };
    let properties = memory.memory_properties;
    let heaps = properties.memory_heaps_as_slice().iter().zip(budget.heap_budget);
    let local = heaps.filter(|(heap, _)| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
    local.map(|(heap, free)| if has_budget { free } else { heap.size }).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn datacentre_gpus_are_known_by_model() {
        for name in ["NVIDIA H100 80GB HBM3", "NVIDIA H200", "NVIDIA A100-SXM4-40GB", "NVIDIA GH200 480GB"] {
            assert!(super::is_datacentre_gpu(name), "{name}");
        }
        for name in
            ["NVIDIA GeForce RTX 4090", "NVIDIA RTX A1000", "NVIDIA L40S", "NVIDIA A10G", "llvmpipe (LLVM 15.0.6)"]
        {
            assert!(!super::is_datacentre_gpu(name), "{name}");
        }
    }
}
