//! The layered images that a back end draws into, and the recording of one submit: draw, then the last stage.

use ash::vk;
use belvedere_scene::Scene;
use belvedere_shaders::constants::{FEATURE_LINES, FEATURE_POINTS};
use belvedere_shaders::{Statistics, ViewRecord};

use crate::gpu::{Buffer, Descriptor, DescriptorSets, Image, ImageSpec, Placement, Recorder, Timestamps};
use crate::last_stage::{LastStage, window_constants};
use crate::lighting::Lighting;
use crate::pass::{CustomCommand, PassArena, PassBuilder, Records, Stage, Target, Work};
use crate::trace::Tracer;
use crate::{Backend, Error, Exposure, Renderer, View, Window};

/// Of a pass's two colour attachments: radiance with coverage, and unlit colour with the distance ahead.
pub const COLOR_FORMAT: vk::Format = vk::Format::R16G16B16A16_SFLOAT;
/// Of its depth attachment, in which greater is nearer.
pub const DEPTH_FORMAT: vk::Format = vk::Format::D32_SFLOAT;
/// Lines are a pixel wide in a picture of this height, and keep that share of others.
pub const STROKE_HEIGHT: f32 = 720.0;

/// The shape of a canvas and of the buffer that it is developed into: every view's pixels, then their statistics.
#[derive(Clone, Copy)]
pub struct Shape {
    /// Output pixels in a view.
    pub size: [u32; 2],
    pub views: u32,
    /// Samples along each side of a pixel. More than one makes a final picture.
    pub supersample: u32,
}

impl Shape {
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
        self.supersample > 1
    }
}

/// Submits on one queue run in order, so the batches in flight share one canvas.
pub struct Canvas {
    pub shape: Shape,
    pub lighting: Lighting,
    pub tracer: Option<Tracer>,
    /// For the pass, which draws all that rays do not: lines and points, or everything.
    depth: Option<Image>,
    arena: PassArena,
    pub last_stage: LastStage,
    lit: Image,
    unlit: Image,
}

/// What the host writes for one submit, and the set that names its output.
pub struct Frame {
    sets: DescriptorSets,
    views: Buffer,
    records: Records,
    /// The start, the end of drawing, and the end of the last stage.
    pub timestamps: Timestamps<3>,
}

/// One submit's work.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub scene: &'a Scene,
    pub views: &'a [View],
    /// Output pixels in a view: the canvas's, or fewer.
    pub size: [u32; 2],
    pub exposure: Exposure,
    pub window: Window,
    pub custom: &'a [CustomCommand<'a>],
    pub instancing: bool,
    pub sifts: bool,
    /// The width of lines, in samples, which also bounds the size of points.
    pub stroke: f32,
    /// Draws over what [`Canvas::attachments`] already hold.
    pub keeps: bool,
}

impl<'a> Job<'a> {
    /// Whole pictures, instanced and not sifted.
    pub fn new(scene: &'a Scene, views: &'a [View], size: [u32; 2], exposure: Exposure) -> Self {
        let window = Window::WHOLE;
        let stroke = size[1] as f32 / STROKE_HEIGHT;
        Self { scene, views, size, exposure, window, custom: &[], instancing: true, sifts: false, stroke, keeps: false }
    }
}

impl Canvas {
    pub fn new(renderer: &Renderer, scene: &Scene, shape: Shape, lighting: Lighting) -> Result<Self, Error> {
        use vk::ImageUsageFlags as Usage;
        let device = &renderer.device;
        if shape.statistics_offset() as u64 > device.adapter.limits.max_storage_buffer_range.into() {
            return Err(device.adapter.unsupported(format!("room for {} tiles in one storage buffer", shape.views)));
        }
        let image = |format, usage| Image::new(device, ImageSpec::layered(format, shape.samples(), shape.views, usage));
        let traces = renderer.backend == Backend::Trace;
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
            last_stage: LastStage::new(renderer, shape.supersample)?,
            lit: image(COLOR_FORMAT, Usage::COLOR_ATTACHMENT | Usage::STORAGE | Usage::TRANSFER_SRC)?,
            unlit: image(COLOR_FORMAT, Usage::COLOR_ATTACHMENT | Usage::STORAGE)?,
        })
    }

    /// A frame that develops into `output`, which holds [`Shape::output_bytes`].
    pub fn frame(&self, renderer: &Renderer, output: vk::Buffer) -> Result<Frame, Error> {
        let count = self.shape.views as usize;
        let statistics = self.shape.statistics_offset();
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER;
        let views = Buffer::new(&renderer.device, count * size_of::<ViewRecord>(), usage, Placement::Upload)?;
        let content = [
            Descriptor::storage(&self.lit),
            Descriptor::storage(&self.unlit),
            Descriptor::range(views.raw, 0, views.size),
            Descriptor::range(output, 0, statistics),
            Descriptor::range(output, statistics, count * size_of::<Statistics>()),
        ];
        Ok(Frame {
            sets: DescriptorSets::new(&renderer.kit.layouts.canvas, &[content])?,
            views,
            records: Records::default(),
            timestamps: Timestamps::new(&renderer.device)?,
        })
    }

    /// The lit, the unlit and the depth image of a canvas that rasterises.
    pub fn attachments(&self) -> [&Image; 3] {
        assert!(self.tracer.is_none(), "this needs the raster back end");
        [&self.lit, &self.unlit, self.depth.as_ref().expect("the pass has a depth image")]
    }

    /// The lighting set and the frame's canvas set.
    pub fn sets(&self, frame: &Frame) -> [vk::DescriptorSet; 2] {
        [self.lighting.set(), frame.sets.sets[0]]
    }

    /// Records `job`, and returns what the pass drew. The frame's previous submit is done.
    pub fn record(
        &mut self,
        recorder: &mut Recorder,
        renderer: &Renderer,
        frame: &mut Frame,
        job: &Job,
    ) -> Result<Work, Error> {
        frame.timestamps.mark(recorder.cmd(), 0);
        let work = self.draw(recorder, renderer, frame, job)?;
        frame.timestamps.mark(recorder.cmd(), 1);
        self.last_stage.record(recorder, &self.sets(frame), job)?;
        frame.timestamps.mark(recorder.cmd(), 2);
        Ok(work)
    }

    /// The same without the last stage.
    pub fn draw(
        &mut self,
        recorder: &mut Recorder,
        renderer: &Renderer,
        frame: &mut Frame,
        job: &Job,
    ) -> Result<Work, Error> {
        let count = job.views.len() as u32;
        let is_final = self.shape.is_final();
        let size = job.size.map(|side| side * self.shape.supersample);
        let records = frame.views.slice_mut::<ViewRecord>(job.views.len());
        records.iter_mut().zip(job.views).for_each(|(record, view)| *record = view.record());
        self.lighting.record.window = window_constants(job.window, size);
        self.lighting.record.texels[3] = job.stroke;
        self.lighting.record.height = size[1] as f32;
        self.lighting.upload(renderer, recorder.cmd());

        let sets = self.sets(frame);
        if let Some(tracer) = &mut self.tracer {
            assert!(job.custom.is_empty(), "custom commands need the raster back end");
            tracer.update(renderer, job.scene)?;
            tracer.record(recorder, renderer, &sets, size, count, self.depth.as_ref())?;
        }
        let mut work = Work::default();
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
                keeps: traces || job.keeps,
                lighting: sets[0],
                is_final,
                line_width: job.stroke,
                sifts: job.sifts && !traces,
            };
            work = pass.record(recorder, renderer, job.scene, &target, &mut frame.records)?;
        }
        Ok(work)
    }
}
