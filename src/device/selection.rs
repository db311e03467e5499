//! Chooses the Vulkan device, and the CUDA device on the same GPU.

use crate::Error;
use crate::inference::{self, CudaDevice};
use crate::renderer::{self, Adapter};

/// The fix for the usual reason that CUDA sees a GPU and Vulkan does not.
const NO_VULKAN_FIX: &str = "install NVIDIA's Vulkan driver; in a container, add `graphics` to \
    NVIDIA_DRIVER_CAPABILITIES, and give the image what deploy/Dockerfile does; a MIG slice has no Vulkan, so use a whole GPU";

/// The devices that many jobs should share out: the one that a single job would take, and its equals.
#[cfg(feature = "batch")]
pub(crate) struct EqualDevices {
    pub uuids: Vec<String>,
    pub kind: renderer::DeviceKind,
    pub have_cuda: bool,
    /// The least that any of them has, in bytes.
    pub free_memory: u64,
}

#[cfg(feature = "batch")]
pub(crate) fn equal_devices(wanted: Option<&str>) -> Result<EqualDevices, Error> {
    let adapters = renderer::Instance::new(None)?.adapters()?;
    let gpus = inference::cuda_devices();
    let cuda_uuids: Vec<_> = gpus.iter().flatten().map(|gpu| gpu.uuid).collect();
    let first = select(&adapters, gpus, wanted)?.adapter;
    let is_equal = |other: &&Adapter| {
        let is_alike = match cuda_uuids.contains(&first.uuid) {
            true => cuda_uuids.contains(&other.uuid),
            false => {
                other.kind == renderer::DeviceKind::Discrete
                    && !(other.is_nvidia && std::env::var_os("CUDA_VISIBLE_DEVICES").is_some())
            }
        };
        is_alike && other.lacks.is_none() && wanted.is_none()
    };
    let equals = || adapters.iter().filter(is_equal).chain([&first]);
    let mut uuids: Vec<String> = equals().map(|found| uuid_text(&found.uuid)).collect();
    uuids.sort();
    uuids.dedup();
    let free_memory = equals().map(|found| found.free_memory).min().unwrap_or(0);
    Ok(EqualDevices { uuids, kind: first.kind, have_cuda: cuda_uuids.contains(&first.uuid), free_memory })
}

/// The CUDA device for a job without Vulkan, or why one that is present cannot be used.
pub(crate) fn select_cuda(wanted: Option<&str>) -> Result<(Option<CudaDevice>, Option<String>), Error> {
    match (inference::cuda_devices(), wanted) {
        (Ok(gpus), None) => Ok((gpus.into_iter().next(), None)),
        (Err(error), None) => Ok((None, (!error.is_no_driver()).then(|| error.to_string()))),
        (Err(error), Some(_)) => Err(Error::NoDevice(error.to_string())),
        (Ok(gpus), Some(wanted)) => {
            let matches = |gpu: &CudaDevice| match wanted.parse::<u8>() {
                Ok(ordinal) => gpu.ordinal == usize::from(ordinal),
                Err(_) => uuid_starts_with(&gpu.uuid, wanted),
            };
            let unknown = || Error::Usage(format!("no CUDA device matches {wanted:?}; `belvedere doctor` lists them"));
            Ok((Some(gpus.into_iter().find(matches).ok_or_else(unknown)?), None))
        }
    }
}

pub(crate) struct Selection {
    pub adapter: Adapter,
    pub cuda: Option<CudaDevice>,
    pub passed_over: Option<String>,
}

/// A UUID as `nvidia-smi -L` writes it, without the `GPU-`.
pub fn uuid_text(uuid: &[u8; 16]) -> String {
    let digits = |(i, byte): (usize, &u8)| format!("{}{byte:02x}", if matches!(i, 4 | 6 | 8 | 10) { "-" } else { "" });
    uuid.iter().enumerate().map(digits).collect()
}

/// In either letter case, and with or without the `GPU-`.
fn uuid_starts_with(uuid: &[u8; 16], start: &str) -> bool {
    uuid_text(uuid).starts_with(start.to_lowercase().trim_start_matches("gpu-"))
}

/// `adapters` come fastest first. CUDA's device is chosen before Vulkan's, since Vulkan ignores `CUDA_VISIBLE_DEVICES`.
pub(crate) fn select(
    adapters: &[Adapter],
    cuda: inference::Result<Vec<CudaDevice>>,
    wanted: Option<&str>,
) -> Result<Selection, Error> {
    let (gpus, cuda_fault) = match cuda {
        Ok(gpus) => (gpus, None),
        Err(error) => (Vec::new(), (!error.is_no_driver()).then(|| error.to_string())),
    };
    let cuda_of = |adapter: &Adapter| gpus.iter().find(|gpu| gpu.uuid == adapter.uuid);
    let usable = || adapters.iter().filter(|adapter| adapter.lacks.is_none());
    // CUDA does not list a GPU that CUDA_VISIBLE_DEVICES hides, and that GPU is someone else's.
    let visible = std::env::var_os("CUDA_VISIBLE_DEVICES").map(|_| inference::visible_uuids());
    let hidden = |adapter: &Adapter| {
        adapter.is_nvidia && visible.as_ref().is_some_and(|visible| !visible.contains(&adapter.uuid))
    };

    let adapter = match wanted {
        None => {
            let ordinal = |adapter: &&Adapter| cuda_of(adapter).map(|gpu| gpu.ordinal);
            let with_cuda = usable().filter(|adapter| ordinal(adapter).is_some()).min_by_key(ordinal);
            let any_visible = usable().chain(adapters).find(|adapter| !hidden(adapter));
            with_cuda.or(any_visible).ok_or_else(|| match adapters.is_empty() {
                true => renderer::Error::NoDriver.into(),
                false => Error::NoDevice(
                    "CUDA_VISIBLE_DEVICES hides every Vulkan device; change it, or install lavapipe".into(),
                ),
            })?
        }
        Some(wanted) => {
            let matches = |adapter: &&Adapter| match wanted.parse::<u8>() {
                Ok(ordinal) => cuda_of(adapter).is_some_and(|gpu| gpu.ordinal == usize::from(ordinal)),
                Err(_) => {
                    adapter.name.to_lowercase().contains(&wanted.to_lowercase())
                        || uuid_starts_with(&adapter.uuid, wanted)
                }
            };
            let unknown = || match &cuda_fault {
                Some(fault) => Error::NoDevice(fault.clone()),
                None => Error::Usage(format!("no device matches {wanted:?}; `belvedere doctor` lists them")),
            };
            adapters.iter().filter(matches).min_by_key(|adapter| hidden(adapter)).ok_or_else(unknown)?
        }
    };
    let cuda = cuda_of(adapter).filter(|_| adapter.exports_memory).cloned();
    let passed_over = match (&cuda, gpus.first()) {
        (Some(_), _) => None,
        (None, None) => cuda_fault,
        (None, Some(_)) if cuda_of(adapter).is_some() => {
            Some(format!("{} cannot export memory; update its driver", adapter.name))
        }
        (None, Some(gpu)) if wanted.is_some() => Some(format!("another device than {} was asked for", gpu.name)),
        (None, Some(gpu)) => Some(format!("Vulkan does not see {}: {NO_VULKAN_FIX}", gpu.name)),
    };
    Ok(Selection { adapter: adapter.clone(), cuda, passed_over })
}
