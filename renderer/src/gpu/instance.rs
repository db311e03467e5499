//! The Vulkan loader and instance, and the validation layers' messages.

use std::ffi::{CStr, c_char, c_void};
use std::sync::{Arc, Mutex, PoisonError};

use ash::vk;

use super::Adapter;
use crate::Error;

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// Collects what the validation layers say. It outlives the instance, so that it also hears of leaks.
#[derive(Clone, Debug, Default)]
pub struct Validation(Arc<Mutex<Vec<String>>>);

impl Validation {
    /// Every warning and error so far.
    pub fn messages(&self) -> Vec<String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// A Vulkan instance: our own, or an engine's.
pub struct Instance {
    pub(crate) raw: ash::Instance,
    pub(crate) entry: ash::Entry,
    messenger: Option<(vk::DebugUtilsMessengerEXT, Validation)>,
    owned: bool,
}

impl Instance {
    /// Loads Vulkan. With `validation`, every call is checked by the validation layers, synchronisation included.
    pub fn new(validation: Option<Validation>) -> Result<Arc<Self>, Error> {
        Self::with_extensions(validation, &[])
    }

    pub(crate) fn with_extensions(
        validation: Option<Validation>,
        wanted: &[*const c_char],
    ) -> Result<Arc<Self>, Error> {
        // SAFETY: loading the system's Vulkan loader has no precondition.
        let entry = unsafe { ash::Entry::load() }.map_err(|_| Error::NoLoader)?;
        let application = vk::ApplicationInfo::default().engine_name(c"Belvedere").api_version(vk::API_VERSION_1_3);
        let layers = [VALIDATION_LAYER.as_ptr()];
        let extensions = [wanted, &[ash::ext::debug_utils::NAME.as_ptr()]].concat();
        let checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
        let mut checks = vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application).enabled_extension_names(wanted);
        if validation.is_some() {
            info = info.enabled_layer_names(&layers).enabled_extension_names(&extensions).push_next(&mut checks);
        }
        // SAFETY: all that `info` points to outlives the call.
        let raw = unsafe { entry.create_instance(&info, None) }.map_err(|result| match result {
            vk::Result::ERROR_LAYER_NOT_PRESENT => Error::NoValidation,
            _ => Error::NoDriver,
        })?;
        let mut instance = Self { raw, entry, messenger: None, owned: true };

        if let Some(validation) = validation {
            use vk::{DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Kind};
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(Severity::WARNING | Severity::ERROR)
                .message_type(Kind::VALIDATION | Kind::PERFORMANCE)
                .pfn_user_callback(Some(collect))
                .user_data(Arc::as_ptr(&validation.0).cast_mut().cast());
            // SAFETY: the instance keeps `validation` alive for as long as the messenger.
            let messenger = unsafe { instance.debug_utils().create_debug_utils_messenger(&info, None) }?;
            instance.messenger = Some((messenger, validation));
        }
        Ok(Arc::new(instance))
    }

    /// Wraps an engine's instance, which is never destroyed from here.
    ///
    /// # Safety
    /// `raw` was created from `entry` for Vulkan 1.3 or later, and outlives everything made from the result.
    pub unsafe fn borrow(entry: ash::Entry, raw: ash::Instance) -> Arc<Self> {
        Arc::new(Self { raw, entry, messenger: None, owned: false })
    }

    /// The instance's functions.
    pub fn raw(&self) -> &ash::Instance {
        &self.raw
    }

    /// Every device, usable or not, the fastest kind first.
    pub fn adapters(&self) -> Result<Vec<Adapter>, Error> {
        // SAFETY: the instance is alive.
        let devices = unsafe { self.raw.enumerate_physical_devices() }.map_err(|_| Error::NoDriver)?;
        let mut adapters =
            devices.into_iter().map(|raw| Adapter::new(&self.raw, raw)).collect::<Result<Vec<_>, _>>()?;
        // A driver whose manifest is found twice lists its devices twice.
        let mut seen = std::collections::HashSet::new();
        adapters.retain(|adapter| adapter.uuid == [0; 16] || seen.insert((adapter.uuid, adapter.driver.clone())));
        adapters.sort_by_key(|adapter| adapter.kind);
        Ok(adapters)
    }

    /// The fastest kind of device that the renderer can use.
    pub fn best_adapter(&self) -> Result<Adapter, Error> {
        let adapters = self.adapters()?;
        adapters.iter().find(|adapter| adapter.lacks.is_none()).or(adapters.first()).cloned().ok_or(Error::NoDriver)
    }

    fn debug_utils(&self) -> ash::ext::debug_utils::Instance {
        ash::ext::debug_utils::Instance::new(&self.entry, &self.raw)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: every device holds the instance, so none is left.
        unsafe {
            if let Some((messenger, _)) = &self.messenger {
                self.debug_utils().destroy_debug_utils_messenger(*messenger, None);
            }
            if self.owned {
                self.raw.destroy_instance(None);
            }
        }
    }
}

unsafe extern "system" fn collect(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and `messages` is the pointer that the messenger was created with.
    let (text, messages) = unsafe { ((*data).message_as_c_str(), &*messages.cast::<Mutex<Vec<String>>>()) };
    let text = text.unwrap_or_default().to_string_lossy().into_owned();
    tracing::error!("{text}");
    messages.lock().unwrap_or_else(PoisonError::into_inner).push(text);
    vk::FALSE
}
