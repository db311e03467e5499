//! A window's images, made again whenever they no longer fit it.

use std::sync::Arc;

use ash::vk;

use crate::gpu::{self, Image, Owned};
use crate::{Device, Error, Surface};

/// Post-processing has already encoded the colours, so none of these is an sRGB format.
const FORMATS: [vk::Format; 4] = [
    vk::Format::B8G8R8A8_UNORM,
    vk::Format::R8G8B8A8_UNORM,
    vk::Format::A2R10G10B10_UNORM_PACK32,
    vk::Format::A2B10G10R10_UNORM_PACK32,
];
/// A hidden window may never give an image back.
const ACQUIRE_TIMEOUT_NANOSECONDS: u64 = 100_000_000;

pub(super) struct SwapchainImage {
    pub image: vk::Image,
    pub view: Owned<vk::ImageView>,
    /// One for each image, since only acquiring an image shows that its last presentation has stopped waiting.
    pub drawn: Owned<vk::Semaphore>,
}

/// Shows frames in a window, in step with the display.
pub struct Swapchain {
    raw: vk::SwapchainKHR,
    pub(super) format: vk::Format,
    pub(super) images: Vec<SwapchainImage>,
    /// The size that the window was said to have, and that of the images. `None` once they are out of date.
    sizes: Option<[[u32; 2]; 2]>,
    functions: ash::khr::swapchain::Device,
    device: Arc<Device>,
    surface: Surface,
}

pub(super) fn semaphore(device: &Arc<Device>) -> Result<Owned<vk::Semaphore>, Error> {
    // SAFETY: the default is a plain binary semaphore.
    Owned::new(device, unsafe { device.raw.create_semaphore(&Default::default(), None) })
}

impl Swapchain {
    /// `device` was made on one of the adapters of `surface`.
    pub fn new(device: &Arc<Device>, surface: Surface) -> Result<Self, Error> {
        assert!(
            device.adapter.presents && Arc::ptr_eq(&device.instance, surface.instance()),
            "the device is not the surface's"
        );
        // SAFETY: the adapter supports the surface.
        let offers = unsafe { surface.functions.get_physical_device_surface_formats(device.adapter.raw, surface.raw) }?;
        let is_offered = |&format: &vk::Format| {
            offers.contains(&vk::SurfaceFormatKHR { format, color_space: vk::ColorSpaceKHR::SRGB_NONLINEAR })
        };
        Ok(Self {
            raw: vk::SwapchainKHR::null(),
            format: FORMATS.into_iter().find(is_offered).ok_or(Error::NoPresent)?,
            images: Vec::new(),
            sizes: None,
            functions: ash::khr::swapchain::Device::new(&device.instance.raw, &device.raw),
            device: device.clone(),
            surface,
        })
    }

    /// The size of the next frame in a `window` of that many pixels, or `None` while it has no area.
    pub fn fit(&mut self, window: [u32; 2]) -> Result<Option<[u32; 2]>, Error> {
        if window.contains(&0) {
            return Ok(None);
        }
        if let Some([_, size]) = self.sizes.filter(|sizes| sizes[0] == window) {
            return Ok(Some(size));
        }
        self.sizes = None;
        let device = self.device.clone();
        let surface = &self.surface;
        self.wait()?;
        // SAFETY: the adapter supports the surface.
        let offer =
            unsafe { surface.functions.get_physical_device_surface_capabilities(device.adapter.raw, surface.raw) }?;
        let (low, high) = (offer.min_image_extent, offer.max_image_extent);
        // Where the window dictates the size, the two limits are equal to it.
        let size = [window[0].max(low.width).min(high.width), window[1].max(low.height).min(high.height)];
        if size.contains(&0) {
            return Ok(None);
        }
        let alphas = offer.supported_composite_alpha.as_raw();
        let max_images = if offer.max_image_count == 0 { u32::MAX } else { offer.max_image_count };
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(surface.raw)
            .min_image_count(offer.min_image_count.max(2).min(max_images))
            .image_format(self.format)
            .image_extent(vk::Extent2D { width: size[0], height: size[1] })
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::COLOR_ATTACHMENT)
            .pre_transform(offer.current_transform)
            // The lowest bit is opaque, if that is offered.
            .composite_alpha(vk::CompositeAlphaFlagsKHR::from_raw(alphas & alphas.wrapping_neg()))
            .present_mode(vk::PresentModeKHR::FIFO)
            .clipped(true)
            .old_swapchain(self.raw);
        // SAFETY: `info` is within what the surface offers.
        let created = unsafe { self.functions.create_swapchain(&info, None) };
        // The old one is retired even by a failure.
        self.destroy();
        self.raw = match created {
            Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => return Ok(None),
            created => created?,
        };
        // SAFETY: the swapchain is alive.
        for image in unsafe { self.functions.get_swapchain_images(self.raw) }? {
            let info = vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D);
            let info = info.format(self.format).subresource_range(Image::level(0));
            // SAFETY: the view matches its image.
            let view = Owned::new(&device, unsafe { device.raw.create_image_view(&info, None) })?;
            self.images.push(SwapchainImage { image, view, drawn: semaphore(&device)? });
        }
        self.sizes = Some([window, size]);
        Ok(Some(size))
    }

    /// The image for a frame of `size`, which signals `ready` when it can be drawn. `None` if there is none just now.
    pub(super) fn acquire(&mut self, size: [u32; 2], ready: vk::Semaphore) -> Result<Option<usize>, Error> {
        if self.sizes.is_none_or(|sizes| sizes[1] != size) {
            return Ok(None);
        }
        // SAFETY: the swapchain is current, and the last wait on `ready` is done.
        match unsafe {
            self.functions.acquire_next_image(self.raw, ACQUIRE_TIMEOUT_NANOSECONDS, ready, vk::Fence::null())
        } {
            Ok((index, _)) => Ok(Some(index as usize)),
            Err(vk::Result::TIMEOUT | vk::Result::NOT_READY) => Ok(None),
            Err(error) => self.outdate(error).map(|()| None),
        }
    }

    /// Shows an acquired image once its `drawn` is signalled. False if the frame should be drawn again.
    pub(super) fn present(&mut self, index: usize) -> Result<bool, Error> {
        let waits = [*self.images[index].drawn];
        let chains = [self.raw];
        let indices = [index as u32];
        let info = vk::PresentInfoKHR::default().wait_semaphores(&waits).swapchains(&chains).image_indices(&indices);
        // SAFETY: the lock gives us the queue, and the signal has been submitted.
        match self.device.with_queue(|queue| unsafe { self.functions.queue_present(queue, &info) }) {
            Ok(is_suboptimal) => {
                self.sizes.take_if(|_| is_suboptimal);
                Ok(true)
            }
            Err(error) => self.outdate(error).map(|()| false),
        }
    }

    fn outdate(&mut self, error: vk::Result) -> Result<(), Error> {
        self.sizes = None;
        if error == vk::Result::ERROR_OUT_OF_DATE_KHR { Ok(()) } else { Err(error.into()) }
    }

    /// Vulkan has no other way to know that a presentation is done.
    fn wait(&self) -> Result<(), Error> {
        // SAFETY: the lock gives us the queue.
        Ok(self.device.with_queue(|queue| unsafe { self.device.raw.queue_wait_idle(queue) })?)
    }

    fn destroy(&mut self) {
        self.images.clear();
        // SAFETY: its callers have waited for the queue.
        unsafe { self.functions.destroy_swapchain(std::mem::take(&mut self.raw), None) }
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        if !self.device.is_stuck() {
            let _ = self.wait();
            self.destroy();
        }
    }
}

impl SwapchainImage {
    /// Has `draw` record commands that fill the image, and leaves it ready to be presented.
    pub(super) fn draw(
        &self,
        device: &Device,
        cmd: vk::CommandBuffer,
        draw: impl FnOnce(vk::RenderingAttachmentInfo<'static>),
    ) {
        use vk::ImageLayout as Layout;
        let drawable = Layout::COLOR_ATTACHMENT_OPTIMAL;
        let target = vk::RenderingAttachmentInfo::default().image_view(*self.view).image_layout(drawable);
        gpu::transition(device, cmd, self.image, Image::level(0), [Layout::UNDEFINED, drawable]);
        draw(target.load_op(vk::AttachmentLoadOp::DONT_CARE));
        gpu::transition(device, cmd, self.image, Image::level(0), [drawable, Layout::PRESENT_SRC_KHR]);
    }
}
