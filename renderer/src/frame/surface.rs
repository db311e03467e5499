//! A window as Vulkan sees it.

use std::sync::Arc;

use ash::vk;

use crate::{Adapter, Error, Instance};

/// A window, with an instance that can draw in it.
pub struct Surface {
    pub(super) raw: vk::SurfaceKHR,
    pub(super) functions: ash::khr::surface::Instance,
    instance: Arc<Instance>,
    _window: Arc<dyn Send + Sync>,
}

impl Surface {
    /// Loads Vulkan for `window`, and keeps the window alive.
    #[cfg(feature = "window")]
    pub fn open<W>(window: Arc<W>, validation: Option<crate::Validation>) -> Result<Self, Error>
    where
        W: raw_window_handle::HasDisplayHandle + raw_window_handle::HasWindowHandle + Send + Sync + 'static,
    {
        let display = window.display_handle().map_err(|_| Error::SurfaceLost)?.as_raw();
        let handle = window.window_handle().map_err(|_| Error::SurfaceLost)?.as_raw();
        let extensions = ash_window::enumerate_required_extensions(display).map_err(|_| Error::NoPresent)?;
        let instance = Instance::with_extensions(validation, extensions)?;
        // SAFETY: the instance has the extensions for this display, and both it and the window outlive the surface.
        let raw = unsafe { ash_window::create_surface(&instance.entry, &instance.raw, display, handle, None) }?;
        let functions = ash::khr::surface::Instance::new(&instance.entry, &instance.raw);
        Ok(Self { raw, functions, instance, _window: window })
    }

    /// The instance to make a device from.
    pub fn instance(&self) -> &Arc<Instance> {
        &self.instance
    }

    /// Those of its adapters that can draw in the window, of which there is at least one.
    pub fn adapters(&self) -> Result<Vec<Adapter>, Error> {
        // SAFETY: the adapter and the surface are of one instance.
        let supports = |adapter: &Adapter| unsafe {
            self.functions.get_physical_device_surface_support(adapter.raw, adapter.queue_family, self.raw) == Ok(true)
        };
        let adapters = self.instance.adapters()?.into_iter().filter(supports);
        let adapters: Vec<_> = adapters.map(|adapter| Adapter { presents: true, ..adapter }).collect();
        if adapters.is_empty() { Err(Error::NoPresent) } else { Ok(adapters) }
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        // SAFETY: a swapchain owns its surface, and is destroyed first.
        unsafe { self.functions.destroy_surface(self.raw, None) }
    }
}
