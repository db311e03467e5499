//! Chooses the Vulkan device and, where it has one, its CUDA twin.

use std::sync::Arc;

use crate::Error;
use crate::inference::{self, CudaDevice};
use crate::renderer::{self, Adapter, Device, DeviceCache, DeviceKind, Instance, Surface, Validation};

/// The fix for the usual reason that CUDA sees a GPU and Vulkan does not.
pub(crate) const NO_TWIN_FIX: &str = "install NVIDIA's Vulkan driver; in a container, add `graphics` to \
    NVIDIA_DRIVER_CAPABILITIES, and give the image what deploy/Dockerfile does; a MIG slice has no Vulkan, so use a whole GPU";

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
    pub(crate) kit: Arc<DeviceCache>,
}

impl Machine {
    /// Opens the devices.
    pub fn open(options: &MachineOptions) -> Result<Self, Error> {
        let _span = tracing::info_span!("open devices").entered();
        let vulkan =
            || Instance::new(options.validation.clone()).and_then(|instance| Ok((instance.adapters()?, instance)));
        let (vulkan, cuda) = rayon::join(vulkan, inference::cuda_devices);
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
        let choice = choose(adapters, cuda, options.device.as_deref())?;
        if options.require_gpu && choice.adapter.kind == DeviceKind::Software {
            let cause =
                choice.passed_over.unwrap_or_else(|| "none was found; `belvedere doctor` lists the devices".into());
            return Err(Error::NoGpu(cause));
        }
        let Choice { mut adapter, cuda, passed_over } = choice;
        adapter.memory_limit = options.memory_limit;
        let device = Device::new(instance, &adapter)?;
        Ok(Self { kit: DeviceCache::new(&device)?, device, cuda, passed_over, require_gpu: options.require_gpu })
    }

    /// With an engine's device, from [`Device::borrow`].
    pub fn on_device(device: Arc<Device>) -> Result<Self, Error> {
        let adapter = device.adapter();
        let Choice { cuda, passed_over, .. } =
            choose(std::slice::from_ref(adapter), inference::cuda_devices(), Some(&adapter.name))?;
        Ok(Self { kit: DeviceCache::new(&device)?, device, cuda, passed_over, require_gpu: false })
    }

    /// The CUDA device, or why there is none.
    pub fn gpu(&self) -> Result<&CudaDevice, Error> {
        self.cuda
            .as_ref()
            .ok_or_else(|| Error::NoGpu(self.passed_over.clone().unwrap_or_else(|| "there is no NVIDIA driver".into())))
    }
}

/// The devices that many jobs should share out: the one that a single job would take, and its equals.
pub(crate) struct EqualDevices {
    pub uuids: Vec<String>,
    pub kind: DeviceKind,
    pub have_cuda: bool,
    /// The least that any of them has, in bytes.
    pub free_memory: u64,
}

pub(crate) fn equal_devices(options: &MachineOptions) -> Result<EqualDevices, Error> {
    let adapters = Instance::new(None)?.adapters()?;
    let gpus = inference::cuda_devices();
    let twins: Vec<_> = gpus.iter().flatten().map(|gpu| gpu.uuid).collect();
    let first = choose(&adapters, gpus, options.device.as_deref())?.adapter;
    let is_equal = |other: &&Adapter| {
        let is_alike = match twins.contains(&first.uuid) {
            true => twins.contains(&other.uuid),
            false => {
                other.kind == DeviceKind::Discrete
                    && !(other.is_nvidia && std::env::var_os("CUDA_VISIBLE_DEVICES").is_some())
            }
        };
        is_alike && other.lacks.is_none() && options.device.is_none()
    };
    let equals = || adapters.iter().filter(is_equal).chain([&first]);
    let mut uuids: Vec<String> = equals().map(|found| uuid_text(&found.uuid)).collect();
    uuids.sort();
    uuids.dedup();
    let free_memory = equals().map(|found| found.free_memory).min().unwrap_or(0);
    Ok(EqualDevices { uuids, kind: first.kind, have_cuda: twins.contains(&first.uuid), free_memory })
}

/// The CUDA device for a job without Vulkan, or why one that is present cannot be used.
pub(crate) fn choose_cuda(wanted: Option<&str>) -> Result<(Option<CudaDevice>, Option<String>), Error> {
    match (inference::cuda_devices(), wanted) {
        (Ok(gpus), None) => Ok((gpus.into_iter().next(), None)),
        (Err(error), None) => Ok((None, (!error.is_no_driver()).then(|| error.to_string()))),
        (Err(error), Some(_)) => Err(Error::NoDevice(error.to_string())),
        (Ok(gpus), Some(wanted)) => {
            let matches = |gpu: &CudaDevice| match wanted.parse::<u8>() {
                Ok(ordinal) => gpu.ordinal == usize::from(ordinal),
                Err(_) => uuid_text(&gpu.uuid).starts_with(wanted.to_lowercase().trim_start_matches("gpu-")),
            };
            let unknown = || Error::Usage(format!("no CUDA device matches {wanted:?}; `belvedere doctor` lists them"));
            Ok((Some(gpus.into_iter().find(matches).ok_or_else(unknown)?), None))
        }
    }
}

pub(crate) struct Choice {
    pub adapter: Adapter,
    pub cuda: Option<CudaDevice>,
    pub passed_over: Option<String>,
}

/// A UUID as `nvidia-smi -L` writes it, without the `GPU-`.
pub(crate) fn uuid_text(uuid: &[u8; 16]) -> String {
    let digits = |(i, byte): (usize, &u8)| format!("{}{byte:02x}", if matches!(i, 4 | 6 | 8 | 10) { "-" } else { "" });
    uuid.iter().enumerate().map(digits).collect()
}

/// `adapters` come fastest first. CUDA's device is chosen before Vulkan's, since Vulkan ignores `CUDA_VISIBLE_DEVICES`.
pub(crate) fn choose(
    adapters: &[Adapter],
    cuda: inference::Result<Vec<CudaDevice>>,
    wanted: Option<&str>,
) -> Result<Choice, Error> {
    let (gpus, cuda_fault) = match cuda {
        Ok(gpus) => (gpus, None),
        Err(error) => (Vec::new(), (!error.is_no_driver()).then(|| error.to_string())),
    };
    let twin = |adapter: &Adapter| gpus.iter().find(|gpu| gpu.uuid == adapter.uuid);
    let usable = || adapters.iter().filter(|adapter| adapter.lacks.is_none());
    // CUDA does not list a card that CUDA_VISIBLE_DEVICES hides, and that card is someone else's.
    let visible = std::env::var_os("CUDA_VISIBLE_DEVICES").map(|_| inference::visible_uuids());
    let hidden = |adapter: &Adapter| {
        adapter.is_nvidia && visible.as_ref().is_some_and(|visible| !visible.contains(&adapter.uuid))
    };
    let adapter = match wanted {
        None => (usable()
            .filter(|adapter| twin(adapter).is_some())
            .min_by_key(|adapter| twin(adapter).map(|gpu| gpu.ordinal)))
        .or(usable().find(|adapter| !hidden(adapter)))
        .or(adapters.iter().find(|adapter| !hidden(adapter)))
        .ok_or_else(|| match adapters.is_empty() {
            true => renderer::Error::NoDriver.into(),
            false => {
                Error::NoDevice("CUDA_VISIBLE_DEVICES hides every Vulkan device; change it, or install lavapipe".into())
            }
        })?,
        Some(wanted) => {
            let text = wanted.to_lowercase();
            let matches = |adapter: &&Adapter| match wanted.parse::<u8>() {
                Ok(ordinal) => twin(adapter).is_some_and(|gpu| gpu.ordinal == usize::from(ordinal)),
                Err(_) => {
                    adapter.name.to_lowercase().contains(&text)
                        || uuid_text(&adapter.uuid).starts_with(text.trim_start_matches("gpu-"))
                }
            };
            let unknown = || match &cuda_fault {
                Some(fault) => Error::NoDevice(fault.clone()),
                None => Error::Usage(format!("no device matches {wanted:?}; `belvedere doctor` lists them")),
            };
            adapters.iter().filter(matches).min_by_key(|adapter| hidden(adapter)).ok_or_else(unknown)?
        }
    };
    let cuda = twin(adapter).filter(|_| adapter.exports_memory).cloned();
    let passed_over = match (&cuda, gpus.first()) {
        (Some(_), _) => None,
        (None, None) => cuda_fault,
        (None, Some(_)) if twin(adapter).is_some() => {
            Some(format!("{} cannot export memory; update its driver", adapter.name))
        }
        (None, Some(gpu)) if wanted.is_some() => Some(format!("another device than {} was asked for", gpu.name)),
        (None, Some(gpu)) => Some(format!("Vulkan does not see {}: {NO_TWIN_FIX}", gpu.name)),
    };
    Ok(Choice { adapter: adapter.clone(), cuda, passed_over })
}
