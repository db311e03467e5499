//! Draws the scene for a frame, in the top left of a canvas that never changes.

use ash::vk;
use belvedere_scene::{Camera, Scene};
use belvedere_shaders::Statistics;

use super::far_layer::FarLayer;
use crate::draw::canvas::{Canvas, CanvasShape, CanvasSlot};
use crate::draw::job::DrawJob;
use crate::gpu::{self, Buffer, MemoryLocation, OUTPUT_USAGE, Recorder};
use crate::pass::{Cut, DrawStats};
use crate::{CropWindow, DeviceKind, Error, Exposure, Far, RenderSpace, Renderer, View};

/// The scene in one frame.
#[derive(Clone, Copy)]
pub struct SceneFrame<'a> {
    /// With its instances as they are now.
    pub scene: &'a Scene,
    /// A camera for each eye. All are drawn by one instanced pass.
    pub cameras: &'a [Camera],
    /// The share of the frame's width and height that is drawn, up to 1.
    pub scale: f64,
    /// Metering each frame by itself would flicker, so follow [`crate::FrameReport::metered`] slowly instead.
    pub exposure: Exposure,
    /// Stands in for all that is not near. It needs the raster back end.
    pub far: Option<&'a Far<'a>>,
}

pub struct Viewport {
    canvas: Canvas,
    far: Option<FarLayer>,
    /// Every eye's pixels, tightly packed.
    pub output: Buffer,
    /// The space that the shadow map is in.
    pub shadowed: Option<RenderSpace>,
}

/// What one frame in flight has to itself.
pub struct ViewportSlot {
    canvas_slot: CanvasSlot,
    pub staging: Option<Buffer>,
    /// The first eye's.
    pub statistics: Buffer,
}

impl Viewport {
    pub fn new(renderer: &Renderer, scene: &Scene, size: [u32; 2], eyes: u32) -> Result<Self, Error> {
        renderer.check_scene(scene);
        let shape = CanvasShape::tiles(size, eyes);

        Ok(Self {
            canvas: Canvas::basic(renderer, scene, shape)?,
            far: None,
            output: Buffer::new(&renderer.device, shape.output_bytes(), OUTPUT_USAGE, MemoryLocation::Device)?,
            shadowed: None,
        })
    }

    pub fn slot(&self, renderer: &Renderer) -> Result<ViewportSlot, Error> {
        let size = size_of::<Statistics>();
        let usage = vk::BufferUsageFlags::TRANSFER_DST;
        let statistics = Buffer::new(&renderer.device, size, usage, MemoryLocation::Download)?;
        Ok(ViewportSlot { canvas_slot: self.canvas.slot(renderer, self.output.raw)?, staging: None, statistics })
    }

    /// Does what is rarely needed and waits for the device.
    pub fn prepare(
        &mut self,
        renderer: &Renderer,
        &SceneFrame { scene, cameras, far, .. }: &SceneFrame,
    ) -> Result<(), Error> {
        renderer.check_scene(scene);
        assert_eq!(cameras.len(), self.canvas.shape.views as usize, "each eye has a camera");
        if self.shadowed != Some(RenderSpace::of(scene)) {
            self.canvas.lighting.cast_shadows(renderer, scene)?;
            self.shadowed = Some(RenderSpace::of(scene));
        }
        if far.is_some() && self.far.is_none() {
            self.far = Some(FarLayer::new(renderer, self.canvas.shape.size)?);
        }
        Ok(())
    }

    /// Records `scene_frame` for eyes that are shown at `shown`. Returns the size that is drawn, and the work.
    pub fn record(
        &mut self,
        recorder: &mut Recorder,
        renderer: &Renderer,
        slot: &mut ViewportSlot,
        &SceneFrame { scene, cameras, scale, exposure, far }: &SceneFrame,
        shown: [u32; 2],
    ) -> Result<([u32; 2], DrawStats), Error> {
        let size = shown.map(|side| ((f64::from(side) * scale).round() as u32).clamp(1, side));
        let aspect = f64::from(shown[0]) / f64::from(shown[1]);
        let cut = far.map_or(Cut::Whole, |far| Cut::Near(far.near));
        let view = |camera| View::perspective(RenderSpace::of(scene), camera, aspect, CropWindow::WHOLE);
        let views: Vec<View> = cameras.iter().map(|camera| view(camera).with_error(1.0, size).with_cut(cut)).collect();
        // Occlusion culling would give each eye draws of its own.
        let culls_occluded = renderer.device.adapter.kind == DeviceKind::Software && views.len() == 1;
        let job = DrawJob {
            culls_occluded,
            preserves_contents: far.is_some(),
            ..DrawJob::new(scene, &views, size, exposure)
        };
        if let Some((layer, far)) = self.far.as_mut().zip(far) {
            layer.upload(recorder.cmd(), far, &mut slot.staging)?;
            layer.record(recorder.cmd(), far, self.canvas.attachments(), &job);
        }
        let draw_stats = self.canvas.draw(recorder, renderer, &mut slot.canvas_slot, &job)?;
        let sets = self.canvas.sets(&slot.canvas_slot);
        self.canvas.post_process.resolve(recorder, &sets, &job)?;
        let cmd = recorder.cmd();
        self.canvas.post_process.meter(cmd, &sets, &DrawJob { exposure: renderer.look.exposure, ..job });

        let src_offset = self.canvas.shape.statistics_offset() as u64;
        let bytes = slot.statistics.size as u64;
        let region = vk::BufferCopy { src_offset, dst_offset: 0, size: bytes };
        gpu::barrier(&renderer.device, cmd);
        // SAFETY: both buffers hold the region and outlive the work.
        unsafe { renderer.device.raw.cmd_copy_buffer(cmd, self.output.raw, slot.statistics.raw, &[region]) };
        Ok((size, draw_stats))
    }
}
