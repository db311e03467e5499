//! Why the renderer cannot do its job on this machine.

use ash::vk;

/// A failure of the machine or its driver. Each message gives the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum Error {
    #[error("the Vulkan loader is missing; install it (on Debian: apt install libvulkan1 mesa-vulkan-drivers)")]
    NoLoader,
    #[error(
        "no Vulkan driver works here; install your GPU's, or lavapipe (on Debian: apt install mesa-vulkan-drivers)"
    )]
    NoDriver,
    #[error("the validation layers are missing; install them (on Debian: apt install vulkan-validationlayers)")]
    NoValidation,
    #[error(
        "{device} lacks {what}; update its driver, or install lavapipe (on Debian: apt install mesa-vulkan-drivers)"
    )]
    Unsupported { device: String, what: String },
    #[error(
        "the Vulkan device ran out of memory; close other programs that use it, raise any limit on it, or simplify the scene"
    )]
    OutOfMemory,
    #[error("the Vulkan device was lost; check the system log for a driver reset, and run the job again")]
    DeviceLost,
    #[error("the Vulkan device did not finish within {0} seconds; simplify the scene, or use a faster device")]
    Timeout(u64),
    #[error("the window was lost; check that the display is still there")]
    SurfaceLost,
    #[error(
        "no Vulkan driver here can draw in this window; install your GPU's, or lavapipe (on Debian: apt install mesa-vulkan-drivers)"
    )]
    NoPresent,
    #[error("the exported buffers cannot be imported: {0}")]
    Import(String),
    #[error("the Vulkan driver failed ({0}); update it")]
    Vulkan(vk::Result),
}

impl From<vk::Result> for Error {
    fn from(result: vk::Result) -> Self {
        match result {
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_OUT_OF_HOST_MEMORY => Self::OutOfMemory,
            vk::Result::ERROR_DEVICE_LOST => Self::DeviceLost,
            vk::Result::ERROR_SURFACE_LOST_KHR => Self::SurfaceLost,
            other => Self::Vulkan(other),
        }
    }
}
