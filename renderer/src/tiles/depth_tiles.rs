//! Square views that come back to the host with their depth, to make panoramas of.

use std::sync::Arc;

use ash::vk;
use belvedere_scene::Scene;

use crate::draw::canvas::{Canvas, CanvasShape, CanvasSlot};
use crate::draw::job::DrawJob;
use crate::gpu::{self, Buffer, MemoryLocation};
use crate::pass::PassBuilder;
use crate::{DeviceKind, Error, Exposure, Renderer, View};

/// Draws several square views in each submit, and waits for them. It needs the raster back end.
pub struct DepthTiles {
    canvas_slot: CanvasSlot,
    pixels: Buffer,
    depths: Buffer,
    lit: Buffer,
    canvas: Canvas,
    renderer: Arc<Renderer>,
}

/// One view, in rows from the top.
#[derive(Clone, Copy)]
pub struct DepthTile<'a> {
    /// sRGB, over the background.
    pub pixels: &'a [[u8; 4]],
    /// The near plane's depth over that of the opaque surface, or zero if there is none.
    pub nearness: &'a [f32],
    lit: &'a [[u16; 4]],
}

impl DepthTile<'_> {
    /// How much of the background is hidden at a pixel, from 0 to 1.
    pub fn coverage(&self, pixel: usize) -> f32 {
        half::f16::from_bits(self.lit[pixel][3]).to_f32()
    }
}

impl DepthTiles {
    /// For up to `capacity` views of `side` pixels. The shadows are those of `scene` as it is now.
    pub fn new(renderer: &Arc<Renderer>, scene: &Scene, side: u32, capacity: u32) -> Result<Self, Error> {
        renderer.check_scene(scene);
        let shape = CanvasShape::tiles([side; 2], capacity);
        let mut canvas = Canvas::basic(renderer, scene, shape)?;
        canvas.lighting.cast_shadows(renderer, scene)?;
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::TRANSFER_DST;
        let buffer = |size| Buffer::new(&renderer.device, size, usage, MemoryLocation::Download);
        let pixels = buffer(shape.output_bytes())?;
        let bytes = shape.view_bytes() * capacity as usize;
        let canvas_slot = canvas.slot(renderer, pixels.raw)?;
        let depths = buffer(bytes)?;
        let lit = buffer(2 * bytes)?;
        Ok(Self { canvas_slot, pixels, depths, lit, canvas, renderer: renderer.clone() })
    }

    /// Draws `views` with an `exposure` in stops.
    pub fn draw(&mut self, scene: &Scene, views: &[View], exposure: f32) -> Result<Vec<DepthTile<'_>>, Error> {
        let _span = tracing::info_span!("depth tiles", count = views.len()).entered();
        let renderer = &*self.renderer;
        let size = self.canvas.shape.size;
        let layers = self.layers(scene, views);
        let culls_occluded = renderer.device.adapter.kind == DeviceKind::Software;
        let job = DrawJob { culls_occluded, ..DrawJob::new(scene, views, size, Exposure::Fixed(exposure)) };
        gpu::run(&renderer.device, |recorder| {
            self.canvas.draw(recorder, renderer, &mut self.canvas_slot, &job)?;
            self.canvas.post_process.resolve(recorder, &self.canvas.sets(&self.canvas_slot), &job)?;
            let [lit, _, depth] = self.canvas.attachments();
            lit.copy_to(recorder.cmd(), &self.lit, lit.region(0, size, 0..layers));
            depth.copy_to(recorder.cmd(), &self.depths, depth.region(0, size, 0..layers));
            Ok(())
        })?;
        let parts = self.views_of(&self.pixels).zip(self.views_of(&self.depths)).zip(self.views_of(&self.lit));
        Ok(parts.take(views.len()).map(|((pixels, nearness), lit)| DepthTile { pixels, nearness, lit }).collect())
    }

    /// Only the [`DepthTile::nearness`] of each of `views`.
    pub fn nearness(&mut self, scene: &Scene, views: &[View]) -> Result<Vec<Vec<f32>>, Error> {
        let renderer = &*self.renderer;
        let [.., depth] = self.canvas.attachments();
        let layers = self.layers(scene, views);
        self.canvas.lighting.draw_depth(renderer, scene, PassBuilder::new(scene, &renderer.variants, views), depth)?;
        gpu::run(&renderer.device, |recorder| {
            depth.copy_to(recorder.cmd(), &self.depths, depth.region(0, depth.spec.size, 0..layers));
            Ok(())
        })?;
        Ok(self.views_of(&self.depths).take(views.len()).map(<[f32]>::to_vec).collect())
    }

    fn layers(&self, scene: &Scene, views: &[View]) -> u32 {
        self.renderer.check_scene(scene);
        assert!((1..=self.canvas.shape.views as usize).contains(&views.len()), "the views must fit");
        views.len() as u32
    }

    fn views_of<'a, T: bytemuck::Pod>(&self, buffer: &'a Buffer) -> std::slice::ChunksExact<'a, T> {
        bytemuck::cast_slice(buffer.bytes()).chunks_exact(self.canvas.shape.view_bytes() / 4)
    }
}
