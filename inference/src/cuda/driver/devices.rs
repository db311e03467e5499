//! Lists the GPUs that the back end can use, or says why there are none.

use cudarc::driver::result::{self, device};
use cudarc::driver::sys::{CUdevice_attribute, CUresult};

use super::error::ErrorContext;
use super::libraries::{CublasLt, MIN_CUDA_MAJOR, Nvrtc, ToolkitLibrary, driver_version};
use crate::error::{Error, Result};

/// The kernels use asynchronous copies and matrix shapes that came with Ampere.
const MIN_COMPUTE_CAPABILITY: (u32, u32) = (8, 0);

/// A GPU that can score tiles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CudaDevice {
    /// Its number among the devices that `CUDA_VISIBLE_DEVICES` leaves visible.
    pub ordinal: usize,
    /// Its product name.
    pub name: String,
    /// Equal to the `deviceUUID` of the same GPU in Vulkan.
    pub uuid: [u8; 16],
    /// Major and minor.
    pub compute_capability: (u32, u32),
    /// Its memory, in bytes.
    pub memory: u64,
    /// How many streaming multiprocessors it has.
    pub multiprocessors: usize,
}

impl CudaDevice {
    /// Whether its tensor cores multiply FP8, and NVRTC can compile for that.
    pub(in crate::cuda) fn has_fp8(&self) -> bool {
        const ADA: (u32, u32) = (8, 9);
        const FIRST_FOR_ADA: (u32, u32) = (12, 1);
        let compiles_for_ada = || Nvrtc::get().is_ok_and(|nvrtc| nvrtc.release() >= FIRST_FOR_ADA);
        self.compute_capability > ADA || self.compute_capability == ADA && compiles_for_ada()
    }
}

/// The UUIDs of the GPUs that `CUDA_VISIBLE_DEVICES` leaves visible, usable or not. It needs only the driver.
pub fn visible_uuids() -> Vec<[u8; 16]> {
    all_devices().into_iter().flatten().map(|gpu| gpu.uuid).collect()
}

fn all_devices() -> Result<Vec<CudaDevice>> {
    driver_version()?;
    let count = match result::init() {
        Err(error) if error.0 == CUresult::CUDA_ERROR_NO_DEVICE => 0,
        started => started.and_then(|()| device::get_count()).context("start")?,
    };
    (0..count as usize).map(describe).collect()
}

/// The usable GPUs, of which there is at least one. Otherwise the error says what is missing.
pub fn cuda_devices() -> Result<Vec<CudaDevice>> {
    let unusable = |cause: String, fix| Error::CudaUnusable { cause, fix };
    let version = driver_version()?;
    let major = version / 1000;
    if major < MIN_CUDA_MAJOR {
        let cause = format!("the driver supports only CUDA {major}.{}", version % 1000 / 10);
        return Err(unusable(cause, "install NVIDIA driver 525 or later"));
    }

    let (usable, old): (Vec<_>, Vec<_>) =
        all_devices()?.into_iter().partition(|gpu| gpu.compute_capability >= MIN_COMPUTE_CAPABILITY);
    if usable.is_empty() {
        return Err(match old.first() {
            Some(gpu) => unusable(format!("{} is too old", gpu.name), "use a card of compute capability 8.0 or later"),
            None => unusable("the driver sees no GPU".into(), "check CUDA_VISIBLE_DEVICES and any container's --gpus"),
        });
    }

    Nvrtc::get()?;
    CublasLt::get()?;
    Ok(usable)
}

fn describe(ordinal: usize) -> Result<CudaDevice> {
    use CUdevice_attribute::*;
    const ACTION: &str = "describe a GPU";
    let gpu = device::get(ordinal as i32).context(ACTION)?;
    // SAFETY: `gpu` came from the driver.
    let attribute = |name| unsafe { device::get_attribute(gpu, name) }.context(ACTION);

    let major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    Ok(CudaDevice {
        ordinal,
        compute_capability: (major as u32, minor as u32),
        multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
        // SAFETY: `gpu` came from the driver.
        memory: unsafe { device::total_mem(gpu) }.context(ACTION)? as u64,
        name: device::get_name(gpu).context(ACTION)?,
        uuid: bytemuck::cast(device::get_uuid(gpu).context(ACTION)?.bytes),
    })
}
