//! The layered images that a back end draws into, and the recording of one submit: draw, then post-processing.

use ash::vk;
use belvedere_scene::Scene;
use belvedere_shaders::constants::{FEATURE_LINES, FEATURE_POINTS};
use belvedere_shaders::{Statistics, ViewRecord};

use super::job::DrawJob;
use super::lighting_set::LightingSet;
use super::post_process::{PostProcess, window_constants};
use crate::gpu::{self, Buffer, Descriptor, DescriptorSets, Image, ImageSpec, MemoryLocation, Recorder, Timestamps};
use crate::pass::{DrawBuffers, DrawStats, PassArena, PassBuilder, Stage, Target};
use crate::splats::SplatLayers;
use crate::trace::tracer::Tracer;
use crate::{Backend, COLOR_FORMAT, DEPTH_FORMAT, Error, Renderer};

/// The shape of a canvas and of the buffer that it is resolved into: every view's pixels, then their statistics.
#[derive(Clone, Copy)]
pub struct CanvasShape {
    /// Output pixels in a view.
    pub size: [u32; 2],
    pub views: u32,
    /// Samples along each side of a pixel.
    pub supersample: u32,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Tiles, or frames.
    Tiles,
    Picture,
    /// The path tracer draws its triangles, before anything is recorded here.
    PathTracedPicture,
}

impl CanvasShape {
    /// For tiles or frames.
    pub fn tiles(size: [u32; 2], views: u32) -> Self {
        Self { size, views, supersample: 1, purpose: Purpose::Tiles }
    }

    pub fn view_bytes(&self) -> usize {
        self.size[0] as usize * self.size[1] as usize * 4
    }

    pub fn statistics_offset(&self) -> usize {
        // No device needs a storage buffer aligned further.
        (self.view_bytes() * self.views as usize).next_multiple_of(256)
    }

    pub fn output_bytes(&self) -> usize {
        self.statistics_offset() + self.views as usize * size_of::<Statistics>()
    }

    fn samples(&self) -> [u32; 2] {
        self.size.map(|side| side * self.supersample)
    }

    fn is_final(&self) -> bool {
        self.purpose != Purpose::Tiles
    }
}

/// Submits on one queue run in order, so the batches in flight share one canvas.
pub struct Canvas {
    pub shape: CanvasShape,
    pub lighting: LightingSet,
    pub tracer: Option<Tracer>,
    /// For the pass, which draws all that rays do not: lines and points, or everything.
    depth: Option<Image>,
    arena: PassArena,
    pub post_process: PostProcess,
    lit: Image,
    unlit: Image,
}

/// What the host writes for one submit, and the set that names its output.
pub struct CanvasSlot {
    sets: DescriptorSets,
    views: Buffer,
    draw_buffers: DrawBuffers,
    splats: Option<SplatLayers>,
    /// The start, the end of drawing, and the end of post-processing.
    pub timestamps: Timestamps<3>,
}

impl Canvas {
    /// For tiles and frames, which have a shadow map, no light map and no refraction.
    pub fn basic(renderer: &Renderer, scene: &Scene, shape: CanvasShape) -> Result<Self, Error> {
        Self::new(renderer, scene, shape, LightingSet::for_tiles(renderer)?)
    }

    pub fn new(renderer: &Renderer, scene: &Scene, shape: CanvasShape, lighting: LightingSet) -> Result<Self, Error> {
        use vk::ImageUsageFlags as Usage;
        let device = &renderer.device;
        if shape.statistics_offset() as u64 > device.adapter.limits.max_storage_buffer_range.into() {
            return Err(device.adapter.unsupported(format!("room for {} tiles in one storage buffer", shape.views)));
        }
        let image = |format, usage| Image::new(device, ImageSpec::layered(format, shape.samples(), shape.views, usage));
        let traces = renderer.backend == Backend::Trace || shape.purpose == Purpose::PathTracedPicture;
        let rasterises = !traces || renderer.variants.features() & (FEATURE_LINES | FEATURE_POINTS) != 0;
        let depth = rasterises
            .then(|| image(DEPTH_FORMAT, Usage::DEPTH_STENCIL_ATTACHMENT | Usage::TRANSFER_SRC | Usage::TRANSFER_DST))
            .transpose()?;
        Ok(Self {
            shape,
            lighting,
            tracer: traces.then(|| Tracer::new(renderer, scene, shape.is_final(), depth.as_ref())).transpose()?,
            depth,
            arena: PassArena::default(),
            post_process: PostProcess::new(renderer, shape.supersample, shape.is_final())?,
            lit: image(COLOR_FORMAT, Usage::COLOR_ATTACHMENT | Usage::STORAGE | Usage::TRANSFER_SRC)?,
            unlit: image(COLOR_FORMAT, Usage::COLOR_ATTACHMENT | Usage::STORAGE)?,
        })
    }

    /// The resources of one submit that resolves into `output`, which holds [`CanvasShape::output_bytes`].
    pub fn slot(&self, renderer: &Renderer, output: vk::Buffer) -> Result<CanvasSlot, Error> {
        let count = self.shape.views as usize;
        let statistics = self.shape.statistics_offset();
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER;
        let views = Buffer::new(&renderer.device, count * size_of::<ViewRecord>(), usage, MemoryLocation::Upload)?;
        let content = [
            Descriptor::storage(&self.lit),
            Descriptor::storage(&self.unlit),
            Descriptor::range(views.raw, 0, views.size),
            Descriptor::range(output, 0, statistics),
            Descriptor::range(output, statistics, count * size_of::<Statistics>()),
        ];
        Ok(CanvasSlot {
            sets: DescriptorSets::new(&renderer.cache.layouts.canvas, &[content])?,
            views,
            draw_buffers: DrawBuffers::default(),
            splats: renderer
                .has_splats
                .then(|| SplatLayers::new(renderer, count * self.shape.view_bytes() / 4))
                .transpose()?,
            timestamps: Timestamps::new(&renderer.device)?,
        })
    }

    /// The lit, the unlit and the depth image of a canvas that rasterises.
    pub fn attachments(&self) -> [&Image; 3] {
        assert!(self.tracer.is_none(), "this needs the raster back end");
        [&self.lit, &self.unlit, self.depth.as_ref().expect("the pass has a depth image")]
    }

    /// The lighting set and the slot's canvas set.
    pub fn sets(&self, slot: &CanvasSlot) -> [vk::DescriptorSet; 2] {
        [self.lighting.set(), slot.sets.sets[0]]
    }

    /// Records `job`, and returns what the pass drew. The slot's previous submit is done.
    pub fn record(
        &mut self,
        recorder: &mut Recorder,
        renderer: &Renderer,
        slot: &mut CanvasSlot,
        job: &DrawJob,
    ) -> Result<DrawStats, Error> {
        slot.timestamps.mark(recorder.cmd(), 0);
        let draw_stats = self.draw(recorder, renderer, slot, job)?;
        slot.timestamps.mark(recorder.cmd(), 1);
        self.post_process.record(recorder, &self.sets(slot), job)?;
        slot.timestamps.mark(recorder.cmd(), 2);
        Ok(draw_stats)
    }

    /// Gives the device `job`'s view for the path tracer, and waits for that. Returns [`Canvas::sets`].
    pub fn prepare_paths(
        &mut self,
        renderer: &Renderer,
        slot: &mut CanvasSlot,
        job: &DrawJob,
    ) -> Result<[vk::DescriptorSet; 2], Error> {
        self.tracer.iter_mut().try_for_each(|tracer| tracer.update(renderer, job.scene))?;
        gpu::run(&renderer.device, |recorder| {
            self.set_views(recorder.cmd(), renderer, slot, job);
            Ok(())
        })?;
        Ok(self.sets(slot))
    }

    fn set_views(&mut self, cmd: vk::CommandBuffer, renderer: &Renderer, slot: &mut CanvasSlot, job: &DrawJob) {
        let size = job.size.map(|side| side * self.shape.supersample);
        let records = slot.views.slice_mut::<ViewRecord>(job.views.len());
        records.iter_mut().zip(job.views).for_each(|(record, view)| *record = view.record());
        self.lighting.record.window = window_constants(job.window, size);
        self.lighting.record.line_width = job.line_width;
        self.lighting.record.height = size[1] as f32;
        self.lighting.upload(renderer, cmd);
    }

    /// As [`Canvas::record`], without post-processing.
    pub fn draw(
        &mut self,
        recorder: &mut Recorder,
        renderer: &Renderer,
        slot: &mut CanvasSlot,
        job: &DrawJob,
    ) -> Result<DrawStats, Error> {
        let count = job.views.len() as u32;
        let is_final = self.shape.is_final();
        let size = job.size.map(|side| side * self.shape.supersample);
        self.set_views(recorder.cmd(), renderer, slot, job);

        if let Some(splats) = &mut slot.splats {
            splats.draw(renderer, job);
            self.post_process.set_splats(splats.address());
        }

        let sets = self.sets(slot);
        if let Some(tracer) = &mut self.tracer {
            assert!(job.custom.is_empty(), "custom commands need the raster back end");
            tracer.update(renderer, job.scene)?;
            if self.shape.purpose != Purpose::PathTracedPicture {
                tracer.record(recorder, renderer, sets, size, count)?;
            }
            if let Some(depth) = &self.depth {
                tracer.copy_depths(renderer, recorder.cmd(), depth, size, count);
            }
        }
        let mut draw_stats = DrawStats::default();
        if let Some(depth) = &self.depth {
            // A final picture's cost is its shading, which a prepass does once a sample. A tile's is its triangles.
            let stages = &[Stage::Depth, Stage::Opaque, Stage::Blended][usize::from(!is_final)..];
            let color = Some([&self.lit, &self.unlit]);
            let traces = self.tracer.is_some();
            let builder = PassBuilder::new(job.scene, &renderer.variants, job.views).stages(stages).triangles(!traces);
            let pass =
                builder.refraction(is_final).custom(job.custom).instancing(job.instancing).build(&mut self.arena);
            let target = Target {
                color,
                depth,
                size,
                preserves_contents: traces || job.preserves_contents,
                lighting: sets[0],
                is_final,
                line_width: job.line_width,
                culls_occluded: job.culls_occluded && !traces,
            };
            draw_stats = pass.record(recorder, renderer, job.scene, &target, &mut slot.draw_buffers)?;
        }
        Ok(draw_stats)
    }
}
