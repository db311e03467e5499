//! Explains what this machine can do, and how to fix what it cannot.

use std::fmt;
use std::path::PathBuf;

use belvedere_cache::Cache;
use serde::Serialize;

use super::selection::{Selection, select, uuid_text};
use crate::inference::{self, DEFAULT_MODEL, ModelFiles};
use crate::renderer::{Adapter, DeviceKind, Instance};
use crate::{Error, MachineOptions};

/// What `doctor` found. It prints as a report for a person.
#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    /// Belvedere's version.
    pub version: &'static str,
    /// Whether scenes can be rendered here. Weights that are not yet downloaded do not count against it.
    pub ready: bool,
    /// The device that would render.
    pub renderer: Option<String>,
    /// What would score.
    pub scorer: String,
    /// How tiles would reach the scorer.
    pub hand_off: &'static str,
    /// The default model.
    pub model: &'static str,
    /// The folder of its weights, if they have been downloaded.
    pub weights: Option<PathBuf>,
    /// Where compiled kernels, pipelines and converted weights are kept, unless nothing is.
    pub cache: Option<PathBuf>,
    vulkan: Vec<VulkanDevice>,
    cuda: Vec<CudaDevice>,
    libraries: Vec<Library>,
    /// Each thing that is wrong or missing, with its fix.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
struct VulkanDevice {
    name: String,
    driver: String,
    kind: String,
    uuid: String,
    lacks: Option<&'static str>,
    exports_memory: bool,
    exports_semaphores: bool,
}

#[derive(Clone, Debug, Serialize)]
struct CudaDevice {
    ordinal: usize,
    name: String,
    uuid: String,
    compute_capability: String,
    memory_mib: u64,
}

#[derive(Clone, Debug, Serialize)]
struct Library {
    name: &'static str,
    path: Option<PathBuf>,
}

/// Looks at the machine as a job with `options` would. It uses no network.
pub fn diagnose(options: &MachineOptions) -> Diagnosis {
    let gpus = inference::cuda_devices();
    let cuda = gpus.iter().flatten().map(describe_cuda).collect();
    let adapters = Instance::new(options.validation.clone()).and_then(|instance| instance.adapters());
    let vulkan = adapters.iter().flatten().map(describe_vulkan).collect();
    let selection =
        adapters.map_err(Error::from).and_then(|adapters| select(&adapters, gpus, options.device.as_deref()));
    let weights = ModelFiles::local(DEFAULT_MODEL).ok().map(|files| files.path().to_owned());

    let mut problems = Vec::new();
    let ready = match &selection {
        Err(error) => {
            problems.push(error.to_string());
            false
        }
        Ok(Selection { adapter, cuda, passed_over }) => {
            problems.extend(adapter.lacks.map(|what| format!("{} lacks {what}; update its driver", adapter.name)));
            problems.extend(passed_over.iter().map(|cause| format!("the GPU will not score, since {cause}")));
            if cuda.is_none() && std::path::Path::new(UNLISTED_DRIVER).exists() {
                problems.push(format!("NVIDIA's Vulkan driver is where the loader does not look; set VK_ADD_DRIVER_FILES={UNLISTED_DRIVER}"));
            }
            if cuda.is_none() && passed_over.is_none() && std::path::Path::new("/proc/driver/nvidia").exists() {
                problems.push(NO_DEVICE_IN_CONTAINER.into());
            }
            if cuda.is_none() && passed_over.is_none() && options.require_gpu {
                problems.push(
                    "a GPU is required, and no NVIDIA driver is installed; install one, or drop --require-gpu".into(),
                );
            }
            adapter.lacks.is_none() && (cuda.is_some() || !options.require_gpu)
        }
    };
    if weights.is_none() {
        problems.push(
            "the weights are not here yet; the first run downloads them, or `belvedere download` does now".into(),
        );
    }
    let cache = Cache::from_env();
    if let Some((folder, cause)) = cache.folder().zip(cache.check().err()) {
        let folder = folder.display();
        problems.push(format!(
            "{folder} cannot be written ({cause}), so a GPU starts slowly; name another in BELVEDERE_CACHE"
        ));
    }
    let selection = selection.ok();
    let gpu =
        selection.as_ref().and_then(|selection| Some((selection.cuda.as_ref()?, selection.adapter.exports_semaphores)));
    Diagnosis {
        version: env!("CARGO_PKG_VERSION"),
        ready,
        renderer: selection.as_ref().map(|selection| selection.adapter.name.clone()),
        scorer: gpu.map_or_else(
            || format!("CPU, {} threads", rayon::current_num_threads()),
            |gpu| format!("CUDA on {}", gpu.0.name),
        ),
        hand_off: match gpu {
            Some((_, true)) => "exported memory, with timeline semaphores",
            Some((_, false)) => "exported memory, with waits on the host",
            None => "mapped host memory",
        },
        model: DEFAULT_MODEL,
        weights,
        cache: cache.folder().map(PathBuf::from),
        vulkan,
        cuda,
        libraries: inference::cuda_libraries().into_iter().map(|(name, path)| Library { name, path }).collect(),
        problems,
    }
}

/// Where some container runtimes put it.
const UNLISTED_DRIVER: &str = "/usr/local/nvidia/share/vulkan/icd.d/nvidia_icd.json";
const NO_DEVICE_IN_CONTAINER: &str = "NVIDIA's kernel driver is loaded, but CUDA's library is missing; in a container, \
    run with `--gpus all` and NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics";

fn describe_vulkan(adapter: &Adapter) -> VulkanDevice {
    let kind = match adapter.kind {
        DeviceKind::Discrete => "discrete",
        DeviceKind::Integrated => "integrated",
        DeviceKind::Other => "other",
        DeviceKind::Software => "software",
    };
    VulkanDevice {
        name: adapter.name.clone(),
        driver: adapter.driver.clone(),
        kind: kind.into(),
        uuid: uuid_text(&adapter.uuid),
        lacks: adapter.lacks,
        exports_memory: adapter.exports_memory,
        exports_semaphores: adapter.exports_semaphores,
    }
}

fn describe_cuda(gpu: &inference::CudaDevice) -> CudaDevice {
    CudaDevice {
        ordinal: gpu.ordinal,
        name: gpu.name.clone(),
        uuid: uuid_text(&gpu.uuid),
        compute_capability: format!("{}.{}", gpu.compute_capability.0, gpu.compute_capability.1),
        memory_mib: gpu.memory >> 20,
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let place = |path: &Option<PathBuf>, absent: &str| {
            path.as_ref().map_or(absent.into(), |path| path.display().to_string())
        };
        writeln!(out, "Belvedere {}: {}", self.version, if self.ready { "ready" } else { "not ready" })?;
        writeln!(out, "renderer  {}", self.renderer.as_deref().unwrap_or("none"))?;
        writeln!(out, "scorer    {}", self.scorer)?;
        writeln!(out, "hand-off  {}", self.hand_off)?;
        writeln!(out, "weights   {}: {}", self.model, place(&self.weights, "not downloaded"))?;
        writeln!(out, "cache     {}", place(&self.cache, "none"))?;
        for VulkanDevice { name, driver, kind, uuid, lacks, .. } in &self.vulkan {
            let lacks = lacks.map(|what| format!(", lacks {what}")).unwrap_or_default();
            writeln!(out, "Vulkan    {name}: {kind}, {driver}, UUID {uuid}{lacks}")?;
        }
        for CudaDevice { ordinal, name, uuid, compute_capability, memory_mib } in &self.cuda {
            writeln!(
                out,
                "CUDA {ordinal:<4} {name}: compute capability {compute_capability}, {memory_mib} MiB, UUID {uuid}"
            )?;
        }
        if self.cuda.is_empty() {
            writeln!(out, "CUDA      no usable device")?;
        }
        for Library { name, path } in &self.libraries {
            writeln!(out, "library   {name}: {}", place(path, "not found"))?;
        }
        self.problems.iter().try_for_each(|problem| writeln!(out, "to fix    {problem}"))
    }
}
