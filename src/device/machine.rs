//! The open devices of a job.

use std::sync::Arc;

use super::selection::{Selection, select};
use crate::Error;
use crate::inference::{self, CudaDevice};
use crate::renderer::{Adapter, Device, DeviceCache, DeviceKind, Instance, Surface, Validation};

/// Which hardware to use.
#[derive(Clone, Debug, Default)]
pub struct MachineOptions {
    /// A CUDA ordinal, which counts within `CUDA_VISIBLE_DEVICES`; a UUID or its start; or part of a Vulkan device's
    /// name. By default, the first CUDA device that Vulkan sees too, or else the fastest kind of Vulkan device.
    pub device: Option<String>,
    /// Fail rather than render in software or score on the CPU.
    pub require_gpu: bool,
    /// Run under the validation layers, which report here.
    pub validation: Option<Validation>,
    /// The most bytes of Vulkan memory to take from each heap. Batches shrink to fit.
    pub memory_limit: Option<u64>,
}

/// The hardware that a job runs on.
pub struct Machine {
    /// Renders.
    pub device: Arc<Device>,
    /// Scores, if there is one; otherwise the CPU does.
    pub cuda: Option<CudaDevice>,
    /// Why an NVIDIA GPU that is present will not score.
    pub passed_over: Option<String>,
    pub(crate) require_gpu: bool,
    pub(crate) cache: Arc<DeviceCache>,
}

impl Machine {
    /// Whether it renders on the CPU, with a driver such as lavapipe.
    pub fn is_software(&self) -> bool {
        self.device.adapter().kind == DeviceKind::Software
    }

    /// Opens the devices.
    pub fn open(options: &MachineOptions) -> Result<Self, Error> {
        let _span = tracing::info_span!("open devices").entered();
        let open_vulkan =
            || Instance::new(options.validation.clone()).and_then(|instance| Ok((instance.adapters()?, instance)));
        let (vulkan, cuda) = rayon::join(open_vulkan, inference::cuda_devices);
        let (adapters, instance) = vulkan?;
        Self::among(&instance, &adapters, cuda, options)
    }

    /// The same, with a device that can draw in the window of `surface`.
    pub fn for_surface(surface: &Surface, options: &MachineOptions) -> Result<Self, Error> {
        Self::among(surface.instance(), &surface.adapters()?, inference::cuda_devices(), options)
    }

    fn among(
        instance: &Arc<Instance>,
        adapters: &[Adapter],
        cuda: inference::Result<Vec<CudaDevice>>,
        options: &MachineOptions,
    ) -> Result<Self, Error> {
        let selection = select(adapters, cuda, options.device.as_deref())?;
        if options.require_gpu && selection.adapter.kind == DeviceKind::Software {
            let cause =
                selection.passed_over.unwrap_or_else(|| "none was found; `belvedere doctor` lists the devices".into());
            return Err(Error::NoGpu(cause));
        }
        let Selection { mut adapter, cuda, passed_over } = selection;
        adapter.memory_limit = options.memory_limit;
        let device = Device::new(instance, &adapter)?;
        Ok(Self { cache: DeviceCache::new(&device)?, device, cuda, passed_over, require_gpu: options.require_gpu })
    }

    /// With an engine's device, from [`Device::borrow`].
    pub fn on_device(device: Arc<Device>) -> Result<Self, Error> {
        let adapter = device.adapter();
        let Selection { cuda, passed_over, .. } =
            select(std::slice::from_ref(adapter), inference::cuda_devices(), Some(&adapter.name))?;
        Ok(Self { cache: DeviceCache::new(&device)?, device, cuda, passed_over, require_gpu: false })
    }

    /// The CUDA device, or why there is none.
    pub fn gpu(&self) -> Result<&CudaDevice, Error> {
        self.cuda
            .as_ref()
            .ok_or_else(|| Error::NoGpu(self.passed_over.clone().unwrap_or_else(|| "there is no NVIDIA driver".into())))
    }
}
