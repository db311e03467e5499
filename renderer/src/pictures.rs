//! Final pictures: supersampled, with fitted shadows and ambient occlusion, and drawn in pieces when large.

use std::sync::Arc;

use belvedere_scene::{Camera, RayQuery, Scene};
use belvedere_shaders::constants::FEATURE_REFRACTS;
use glam::{DVec2, DVec3};

use crate::draw::ambient_occlusion::AmbientOcclusion;
use crate::draw::canvas::{Canvas, CanvasShape, CanvasSlot};
use crate::draw::job::{DrawJob, LINE_REFERENCE_HEIGHT};
use crate::draw::lighting_set::LightingSet;
use crate::draw::refraction::Refraction;
use crate::gpu::{self, Buffer, MemoryLocation, OUTPUT_USAGE, cost};
use crate::{CropWindow, DeviceKind, Error, Exposure, RenderSpace, Renderer, View};

/// The most samples along a side of one piece, which bounds the canvas at 200 MB.
const PIECE_SAMPLES: u32 = 3200;
/// The share of the picture that gets the finer of the two shadow cascades.
const NEAR_CASCADE: f64 = 0.6;

/// A software device takes fewer samples for a picture with more pixels than this.
const LARGE_PIXELS: u64 = 600_000;
/// The samples along a side of a piece that holds a shared queue only briefly.
const SHORT_PIECE_SAMPLES: u32 = PIECE_SAMPLES / 3;

/// Draws final pictures of one size.
pub struct PictureRenderer {
    size: [u32; 2],
    canvas_slot: CanvasSlot,
    output: Buffer,
    occlusion: AmbientOcclusion,
    refraction: Option<Refraction>,
    canvas: Canvas,
    renderer: Arc<Renderer>,
}

impl PictureRenderer {
    /// Allocates what pictures of `size` need.
    pub fn new(renderer: &Arc<Renderer>, scene: &Scene, size: [u32; 2]) -> Result<Self, Error> {
        Self::in_pieces(renderer, scene, size, PIECE_SAMPLES)
    }

    /// The same for a queue that also draws frames, which no piece should hold for long.
    pub fn with_short_submits(renderer: &Arc<Renderer>, scene: &Scene, size: [u32; 2]) -> Result<Self, Error> {
        Self::in_pieces(renderer, scene, size, SHORT_PIECE_SAMPLES)
    }

    fn in_pieces(renderer: &Arc<Renderer>, scene: &Scene, size: [u32; 2], samples: u32) -> Result<Self, Error> {
        assert!(size[0] > 0 && size[1] > 0, "a picture cannot be empty");
        renderer.check_scene(scene);
        let large = u64::from(size[0]) * u64::from(size[1]) > LARGE_PIXELS;
        let supersample = match renderer.device.adapter.kind {
            DeviceKind::Software if large => 2,
            DeviceKind::Software => 3,
            _ => 4,
        };
        // One draw may shade a whole piece, and a draw cannot be split between submits.
        let affordable = (renderer.device.adapter.submit_limit / cost::LAYERED_SAMPLE).sqrt() as u32;
        let samples = samples.min(affordable.max(SHORT_PIECE_SAMPLES));
        let piece = size.map(|side| side.div_ceil((side * supersample).div_ceil(samples)));
        let shape = CanvasShape { size: piece, views: 1, supersample };
        let refracts = renderer.variants.features() & FEATURE_REFRACTS != 0;
        let lighting = LightingSet::new(
            renderer,
            2,
            AmbientOcclusion::size_for(renderer, size),
            if refracts { piece } else { [1; 2] },
        )?;
        let refraction = refracts.then(|| Refraction::new(renderer, &lighting.scene_color, supersample)).transpose()?;
        let occlusion = AmbientOcclusion::new(renderer, &lighting)?;
        let canvas = Canvas::new(renderer, scene, shape, lighting)?;
        let output = Buffer::new(&renderer.device, shape.output_bytes(), OUTPUT_USAGE, MemoryLocation::Download)?;
        Ok(Self {
            size,
            canvas_slot: canvas.slot(renderer, output.raw)?,
            output,
            occlusion,
            refraction,
            canvas,
            renderer: renderer.clone(),
        })
    }

    /// The picture from `camera`, as rows of sRGB RGBA8 from the top. `exposure` is in stops; the statistics of a tile
    /// from the same camera give the automatic one.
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
        self.render_shifted(scene, camera, 0.0, exposure, check)
    }

    /// The same with the lens shifted upward by `shift` halves of the picture's height.
    pub fn render_shifted<E: From<Error>>(
        &mut self,
        scene: &Scene,
        camera: &Camera,
        shift: f64,
        exposure: f32,
        check: impl Fn() -> Result<(), E>,
    ) -> Result<Vec<u8>, E> {
        let _span = tracing::info_span!("final picture").entered();
        let renderer = &*self.renderer;
        let shape = self.canvas.shape;
        renderer.check_scene(scene);
        let whole = DVec2::from(self.size.map(f64::from));
        let aspect = whole.x / whole.y;
        let view = |window: CropWindow| {
            let shifted = CropWindow { offset: window.offset - DVec2::Y * shift / 2.0, ..window };
            [View::perspective(RenderSpace::of(scene), camera, aspect, shifted)]
        };
        let whole_view = view(CropWindow::WHOLE);
        let seen = visible_points(scene, camera, shift, aspect);
        let near = &seen[..(seen.len() as f64 * NEAR_CASCADE).ceil() as usize];
        self.canvas.lighting.record.picture = whole_view[0].record();
        self.canvas.lighting.cast_shadows(renderer, scene, &[near, &scene.subject().corners()])?;
        check()?;
        if renderer.variants.any_lit() {
            self.occlusion.compute(renderer, scene, &self.canvas.lighting, &whole_view, camera.half_extent(aspect))?;
        }
        let line_width = shape.supersample as f32 * (whole.y as f32 / LINE_REFERENCE_HEIGHT).max(1.0);
        let job = DrawJob { line_width, ..DrawJob::new(scene, &whole_view, shape.size, Exposure::Fixed(exposure)) };
        if let Some(refraction) = &self.refraction {
            // The whole picture is squeezed into one piece, since glass may show any part of it.
            self.canvas.lighting.record.hides_glass = 1;
            let drawn = gpu::run(&renderer.device, |recorder| {
                self.canvas.draw(recorder, renderer, &mut self.canvas_slot, &job)?;
                refraction.record(
                    recorder,
                    self.canvas.sets(&self.canvas_slot),
                    &self.canvas.lighting.scene_color,
                    exposure,
                )
            });
            self.canvas.lighting.record.hides_glass = 0;
            drawn?;
        }

        let [width, height] = self.size.map(|side| side as usize);
        let [piece_width, piece_height] = shape.size.map(|side| side as usize);
        let mut pixels = vec![0; width * height * 4];
        for top in (0..height).step_by(piece_height) {
            for left in (0..width).step_by(piece_width) {
                check()?;
                let offset = DVec2::new(left as f64, top as f64) / whole;
                let window = CropWindow { offset, size: DVec2::from(shape.size.map(f64::from)) / whole };
                let job = DrawJob { views: &view(window), window, ..job };
                gpu::run(&renderer.device, |recorder| {
                    self.canvas.record(recorder, renderer, &mut self.canvas_slot, &job).map(drop)
                })?;

                let bytes = piece_width.min(width - left) * 4;
                let rows = self.output.bytes().chunks_exact(piece_width * 4).take(piece_height);
                for (row, source) in pixels.chunks_exact_mut(width * 4).skip(top).zip(rows) {
                    row[left * 4..][..bytes].copy_from_slice(&source[..bytes]);
                }
            }
        }
        Ok(pixels)
    }
}

/// Where a coarse grid of the camera's rays lands, nearest first; or the subject's corners, if none does.
fn visible_points(scene: &Scene, camera: &Camera, shift: f64, aspect: f64) -> Vec<DVec3> {
    const SIDE: u32 = 33;
    let cast = |i: u32| {
        let place = DVec2::new((i % SIDE).into(), (i / SIDE).into()) / f64::from(SIDE - 1) * 2.0 - 1.0;
        let direction = camera.ray(place + DVec2::Y * shift, aspect);
        scene
            .cast(camera.position, direction, f64::INFINITY)
            .map(|hit| (hit.distance, camera.position + direction * hit.distance))
    };
    let reach = scene.subject().grown(scene.subject().radius());
    let mut hits: Vec<_> = (0..SIDE * SIDE).filter_map(cast).filter(|hit| reach.contains(hit.1)).collect();
    hits.sort_by(|a, b| a.0.total_cmp(&b.0));
    if hits.len() < 8 { scene.subject().corners().to_vec() } else { hits.into_iter().map(|hit| hit.1).collect() }
}
