//! How many workers a run starts unless it is told.

use super::host_memory;
use crate::device::selection::{EqualDevices, equal_devices};
use crate::renderer::DeviceKind;
use crate::{Error, MachineOptions};

/// One worker loads while another scores.
const MIN_WORKERS: usize = 2;
/// The CPU's scorer keeps about this many cores busy.
const CORES_FOR_CPU_WORKER: usize = 4;
/// Most of a CUDA worker's time is on the host, so a GPU is busy only with many. An H100 gained up to this many.
const MAX_WORKERS_PER_GPU: usize = 8;
const CORES_FOR_CUDA_WORKER: usize = 2;
/// A CUDA worker holds about 1.7 GB of its GPU, and a scene's textures may take 0.5 GB more.
const GPU_BYTES: u64 = 5 << 29;
/// The host's memory for one, with an ordinary upload.
const HOST_BYTES: u64 = 2 << 30;

/// The workers that a run on this machine would have now, unless it were told.
pub fn usual_workers(machine: &MachineOptions) -> Result<usize, Error> {
    Ok(on_this_host(&equal_devices(machine.device.as_deref())?))
}

pub fn on_this_host(devices: &EqualDevices) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    on_host(devices, cores, host_memory::available().unwrap_or(u64::MAX))
}

/// For `devices`, on a host with this many `cores` and bytes of free memory.
fn on_host(devices: &EqualDevices, cores: usize, host_memory: u64) -> usize {
    let gpus = devices.uuids.len();
    match devices.kind {
        DeviceKind::Software => (cores / CORES_FOR_CPU_WORKER).max(MIN_WORKERS),
        _ if !devices.have_cuda => MIN_WORKERS * gpus,
        _ => {
            let by_host = (cores / CORES_FOR_CUDA_WORKER).min((host_memory / HOST_BYTES) as usize) / gpus;
            let by_gpu = (devices.free_memory / GPU_BYTES) as usize;
            by_host.clamp(MIN_WORKERS, MAX_WORKERS_PER_GPU).min(by_gpu).max(1) * gpus
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_gets_as_many_workers_as_its_memory_and_the_host_allow() {
        let workers = |gpus: usize, gpu_gib: u64, cores, host_gib: u64| {
            let uuids = vec![String::new(); gpus];
            let devices =
                EqualDevices { uuids, kind: DeviceKind::Discrete, have_cuda: true, free_memory: gpu_gib << 30 };
            on_host(&devices, cores, host_gib << 30)
        };
        assert_eq!([workers(1, 80, 16, 128), workers(1, 80, 128, 512), workers(4, 80, 32, 512)], [8, 8, 16]);
        assert_eq!([workers(1, 8, 16, 128), workers(1, 2, 16, 128)], [3, 1]);
        assert_eq!([workers(1, 80, 16, 8), workers(1, 80, 2, 128)], [4, 2]);
    }
}
