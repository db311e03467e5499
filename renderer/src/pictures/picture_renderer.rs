//! Final pictures: supersampled under light that the host has traced, or path-traced, and drawn in pieces when large.

use std::sync::Arc;

use belvedere_scene::{Camera, Scene};
use belvedere_shaders::constants::{FEATURE_POINTS, FEATURE_REFRACTS, MAX_POINT_LINES};
use glam::DVec2;

use super::depth_of_field::Defocus;
use super::light_upload::{LightUpload, Viewing};
use super::pieces::Pieces;
use crate::draw::canvas::{Canvas, CanvasShape, CanvasSlot, Purpose};
use crate::draw::job::{DrawJob, LINE_REFERENCE_HEIGHT};
use crate::draw::lighting_set::{LightingSet, MapSizes};
use crate::draw::refraction::Refraction;
use crate::gpu::{self, Buffer, MemoryLocation, OUTPUT_USAGE, cost};
use crate::path::path_tracer::{self, PathTracer};
use crate::{CropWindow, DeviceKind, Error, Exposure, LightPlan, PlannedView, RenderSpace, Renderer, View};

/// The most samples along a side of one piece, which bounds the canvas at 200 MB.
const PIECE_SAMPLES: u32 = 3200;
/// The samples along a side of a piece that holds a shared queue only briefly.
const SHORT_PIECE_SAMPLES: u32 = PIECE_SAMPLES / 3;
/// A software device takes fewer samples for a picture with more pixels than this.
const LARGE_PIXELS: u64 = 600_000;

/// The width of lines in a picture of this `size`.
fn line_pixels(size: [u32; 2]) -> f32 {
    (size[1] as f32 / LINE_REFERENCE_HEIGHT).max(1.0)
}

/// All that decides one final picture.
#[derive(Clone, Copy)]
pub struct PictureSetup<'a> {
    /// The camera.
    pub camera: Camera,
    /// How far its lens is shifted upward, in halves of the picture's height.
    pub shift: f64,
    /// From [`Renderer::plan_light`], for this camera or one that sees much the same.
    pub light: &'a LightPlan,
    /// In stops.
    pub exposure: f32,
}

/// Draws final pictures of one size.
pub struct PictureRenderer {
    size: [u32; 2],
    pieces: Pieces,
    light_upload: LightUpload,
    canvas_slot: CanvasSlot,
    output: Buffer,
    refraction: Option<Refraction>,
    path_tracer: Option<PathTracer>,
    canvas: Canvas,
    renderer: Arc<Renderer>,
}

impl PictureRenderer {
    /// Allocates what pictures of `size` need.
    pub fn new(renderer: &Arc<Renderer>, scene: &Scene, size: [u32; 2]) -> Result<Self, Error> {
        Self::in_pieces(renderer, scene, size, PIECE_SAMPLES, Viewing::Still)
    }

    /// The same for the frames of a clip. They are lit on coarser grids, and have fewer samples on a software device.
    pub fn for_clips(renderer: &Arc<Renderer>, scene: &Scene, size: [u32; 2]) -> Result<Self, Error> {
        Self::in_pieces(renderer, scene, size, PIECE_SAMPLES, Viewing::Moving)
    }

    /// The same for a queue that also draws frames, which no piece should hold for long.
    pub fn with_short_submits(renderer: &Arc<Renderer>, scene: &Scene, size: [u32; 2]) -> Result<Self, Error> {
        Self::in_pieces(renderer, scene, size, SHORT_PIECE_SAMPLES, Viewing::Still)
    }

    fn in_pieces(
        renderer: &Arc<Renderer>,
        scene: &Scene,
        size: [u32; 2],
        samples: u32,
        viewing: Viewing,
    ) -> Result<Self, Error> {
        assert!(size[0] > 0 && size[1] > 0, "a picture cannot be empty");
        renderer.check_scene(scene);
        let adapter = &renderer.device.adapter;
        let traces_paths = renderer.traces_paths();
        let large = u64::from(size[0]) * u64::from(size[1]) > LARGE_PIXELS;
        let supersample = match adapter.kind {
            _ if traces_paths || renderer.has_splats && !crate::splats::shows_meshes(scene) => 1,
            DeviceKind::Software if large || viewing == Viewing::Moving => 2,
            DeviceKind::Software => 3,
            _ => 4,
        };
        // One draw may shade a whole piece, and a draw cannot be split between submits.
        let affordable = (adapter.submit_limit / cost::LAYERED_SAMPLE).sqrt() as u32;
        // A device drops a point whose middle is outside the piece, however far into it the point reaches.
        let has_points = renderer.variants.features() & FEATURE_POINTS != 0;
        let apron = if has_points { (MAX_POINT_LINES as f32 / 2.0 * line_pixels(size)).ceil() as u32 + 1 } else { 0 };
        let (pieces, purpose) = match traces_paths {
            true => (
                Pieces::new(size, path_tracer::MAX_FILM_SIDE, path_tracer::APRON.max(apron)),
                Purpose::PathTracedPicture,
            ),
            false => (
                Pieces::new(size, samples.min(affordable.max(SHORT_PIECE_SAMPLES)) / supersample, apron),
                Purpose::Picture,
            ),
        };
        let shape = CanvasShape { size: pieces.size(), views: 1, supersample, purpose };

        let refracts = !traces_paths && renderer.variants.features() & FEATURE_REFRACTS != 0;
        let light_upload = LightUpload::new(renderer, scene, size, viewing)?;
        let sizes = MapSizes { behind_glass: if refracts { shape.size } else { [1; 2] }, ..light_upload.map_sizes() };
        let lighting = LightingSet::for_pictures(renderer, scene, sizes)?;
        let refraction = refracts.then(|| Refraction::new(renderer, &lighting.scene_color, supersample)).transpose()?;
        let canvas = Canvas::new(renderer, scene, shape, lighting)?;
        let output = Buffer::new(&renderer.device, shape.output_bytes(), OUTPUT_USAGE, MemoryLocation::Download)?;
        Ok(Self {
            size,
            pieces,
            light_upload,
            canvas_slot: canvas.slot(renderer, output.raw)?,
            output,
            refraction,
            path_tracer: traces_paths.then(|| PathTracer::new(renderer, shape.size)).transpose()?,
            canvas,
            renderer: renderer.clone(),
        })
    }

    /// The picture from `camera`, as rows of sRGB RGBA8 from the top. `exposure` is in stops; the statistics of a tile
    /// from the same camera give one that is about right, and its [`LightPlan`] a better one.
    pub fn render(&mut self, scene: &Scene, camera: &Camera, exposure: f32) -> Result<Vec<u8>, Error> {
        self.render_checked(scene, camera, exposure, || Ok(()))
    }

    /// The same, unless `check` fails between two of its submits.
    pub fn render_checked<E: From<Error>>(
        &mut self,
        scene: &Scene,
        camera: &Camera,
        exposure: f32,
        check: impl Fn() -> Result<(), E>,
    ) -> Result<Vec<u8>, E> {
        let light = self.renderer.plan_light(scene, &PlannedView::new(*camera, self.aspect()));
        self.render_planned(scene, PictureSetup { camera: *camera, shift: 0.0, light: &light, exposure }, check)
    }

    /// The same for a picture whose light has been planned.
    pub fn render_planned<E: From<Error>>(
        &mut self,
        scene: &Scene,
        PictureSetup { camera, shift, light, exposure }: PictureSetup,
        check: impl Fn() -> Result<(), E>,
    ) -> Result<Vec<u8>, E> {
        let _span = tracing::info_span!("final picture").entered();
        let renderer = &*self.renderer.clone();
        renderer.check_scene(scene);
        assert_eq!(
            light.scene_light.revision,
            scene.revision(),
            "the light was planned for another state of the scene"
        );
        let aspect = self.aspect();
        let view = |window: CropWindow| {
            let shifted = CropWindow { offset: window.offset - DVec2::Y * shift / 2.0, ..window };
            [View::perspective(RenderSpace::of(scene), &camera, aspect, shifted)]
        };
        let whole_view = view(CropWindow::WHOLE);
        self.light_upload.light(renderer, scene, &mut self.canvas.lighting, light, (&whole_view[0], exposure))?;
        check()?;

        let shape = self.canvas.shape;
        let line_width = shape.supersample as f32 * line_pixels(self.size);
        let job = DrawJob { line_width, ..DrawJob::new(scene, &whole_view, shape.size, Exposure::Fixed(exposure)) };
        self.draw_behind_glass(&job, exposure)?;
        let mut pixels = vec![0; self.size[0] as usize * self.size[1] as usize * 4];
        for corner in self.pieces.corners() {
            check()?;
            let window = self.pieces.window(corner);
            let job = DrawJob { views: &view(window), window, ..job };
            if let Some(path_tracer) = &mut self.path_tracer {
                let sets = self.canvas.prepare_paths(renderer, &mut self.canvas_slot, &job)?;
                let tracer = self.canvas.tracer.as_ref().expect("a canvas for paths has a tracer");
                path_tracer.draw(renderer, (tracer, sets), light, (corner, exposure), &check)?;
            }
            gpu::run(&renderer.device, |recorder| {
                self.canvas.record(recorder, renderer, &mut self.canvas_slot, &job).map(drop)
            })?;
            self.pieces.paste(corner, self.output.bytes(), &mut pixels);
        }

        let Some(f_number) = renderer.look.aperture else { return Ok(pixels) };
        let obstacles = self.light_upload.obstacles(scene, light, &whole_view[0]);
        Ok(match Defocus::new(obstacles, self.light_upload.fine_grid(&whole_view[0])) {
            Some(defocus) => defocus.apply(pixels.as_chunks().0, self.size.map(|side| side as usize), f_number),
            None => pixels,
        })
    }

    fn aspect(&self) -> f64 {
        f64::from(self.size[0]) / f64::from(self.size[1])
    }

    /// The whole picture is squeezed into one piece, since glass may show any part of it.
    fn draw_behind_glass(&mut self, job: &DrawJob, exposure: f32) -> Result<(), Error> {
        let Self { refraction: Some(refraction), canvas, canvas_slot, renderer, .. } = self else { return Ok(()) };
        canvas.lighting.record.hides_glass = 1;
        let drawn = gpu::run(&renderer.device, |recorder| {
            canvas.draw(recorder, renderer, canvas_slot, job)?;
            refraction.record(recorder, canvas.sets(canvas_slot), &canvas.lighting.scene_color, exposure)
        });
        canvas.lighting.record.hides_glass = 0;
        drawn
    }
}
