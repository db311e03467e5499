//! Traces a picture's light on the host, and gives it to the device.

use std::sync::Arc;

use ash::vk;
use belvedere_scene::Scene;
use belvedere_shaders::constants::{
    BACKGROUND_SKY, BACKGROUND_STUDIO, FEATURE_LINES, FEATURE_POINTS, FEATURE_SEE_THROUGH, KEY_LAMPS,
};
use glam::Vec3;
use half::f16;
use half::slice::HalfFloatSliceExt;

use super::bloom::bloom;
use crate::draw::lighting_set::{LightingSet, MapSizes};
use crate::gpu::{self, Buffer, MemoryLocation};
use crate::transport::gather::{Effort, Gatherer};
use crate::transport::ground_shadow::GroundShadow;
use crate::transport::light_map::{self, Layer, LightMap, MIRROR, PLANES, Texel};
use crate::transport::rays::Obstacles;
use crate::transport::receivers::{RayGrid, Receivers};
use crate::{Error, LightPlan, RenderSpace, Renderer, Sun, View};

/// The light map has a texel for each pixel, up to this many and to this many along a side.
const MAX_TEXELS: f64 = 2.2e6;
const MAX_SIDE: f64 = 4096.0;
/// In a small picture, thin shadows would break up. It gets this many texels, but no more than this many along a pixel.
const MIN_TEXELS: f64 = 0.9e6;
const MAX_SCALE: f64 = 2.0;
/// Light is gathered at this many times the root of the light map's texels: at one in twelve of 1280x720.
const GATHER_DENSITY: f64 = 80.0;
/// The studio's light is soft, and casts no thin shadows. A still there needs only this many texels. A frame has this
/// many for each pixel, and this density.
const MIN_STUDIO_TEXELS: f64 = 0.25e6;
const TURNTABLE_TEXELS: f64 = 0.5;
const TURNTABLE_GATHER_DENSITY: f64 = 50.0;
/// The rays and the samples of lights from each of those: where the sky or fill gives most of the light, and where
/// little comes in and so is hard to find.
const EASY_SAMPLES: [usize; 2] = [6, 2];
const HARD_SAMPLES: [usize; 2] = [12, 6];
/// A view with no fill is hard if its light is under this share of white.
const HARD_LEVEL: f32 = 0.3;
/// A path is traced for the cache for this many of a picture's receivers.
const RECEIVERS_PER_PATH: usize = 4;

/// How closely a picture is looked at.
#[derive(Clone, Copy, PartialEq)]
pub enum Viewing {
    Still,
    /// As a frame of a clip.
    Moving,
}

/// The grids on which pictures of one size are lit.
pub struct LightUpload {
    fine: [usize; 2],
    coarse: [usize; 2],
    layers: usize,
    /// The light map is drawn with. The path tracer needs none, but leaves lines and points to the pass.
    is_traced: bool,
    staging: Buffer,
    /// The last picture's shadow on a world's ground, with the scene's revision and the direction of the sun.
    ground: Option<((u64, Vec3), Arc<GroundShadow>)>,
}

impl LightUpload {
    pub fn new(renderer: &Renderer, scene: &Scene, size: [u32; 2], viewing: Viewing) -> Result<Self, Error> {
        let [width, height] = size.map(f64::from);
        let pixels = width * height;
        let scaled = |scale: f64| [width, height].map(|side| (side * scale).ceil() as usize);
        let is_studio = renderer.look.environment.backdrop == BACKGROUND_STUDIO && !renderer.look.is_world;
        // Chrome shows a sharp reflection, one ray a texel.
        let has_mirrors =
            scene.materials().iter().any(|material| material.metallic > 0.0 && material.roughness < MIRROR);
        let (texels, density) = match (viewing, is_studio && !has_mirrors) {
            (Viewing::Still, false) => (pixels.max(MIN_TEXELS), GATHER_DENSITY),
            (Viewing::Still, true) => (pixels.max(MIN_STUDIO_TEXELS), GATHER_DENSITY),
            (Viewing::Moving, false) => (pixels, GATHER_DENSITY),
            (Viewing::Moving, true) => (pixels * TURNTABLE_TEXELS, TURNTABLE_GATHER_DENSITY),
        };
        let scale = (texels.min(MAX_TEXELS) / pixels).sqrt();
        let fine = scaled(scale.min(MAX_SCALE).min(MAX_SIDE / width.max(height)));
        let texels = (fine[0] * fine[1]) as f64;
        let coarse = scaled((density * texels.sqrt() / pixels).sqrt().min(1.0));
        let has_lines = renderer.variants.features() & (FEATURE_LINES | FEATURE_POINTS) != 0;
        let is_traced = renderer.variants.any_lit() && (has_lines || !renderer.traces_paths());
        let layers = if renderer.variants.features() & FEATURE_SEE_THROUGH != 0 { 2 } else { 1 };
        let bytes = layers * if is_traced { fine[0] * fine[1] } else { 1 } * size_of::<Texel>();
        let staging =
            Buffer::new(&renderer.device, bytes, vk::BufferUsageFlags::TRANSFER_SRC, MemoryLocation::Download)?;
        Ok(Self { fine, coarse, layers, is_traced, staging, ground: None })
    }

    pub fn map_sizes(&self) -> MapSizes {
        let [width, height] = if self.is_traced { self.fine } else { [1; 2] };
        MapSizes {
            light: [(width * PLANES) as u32, height as u32],
            light_layers: self.layers as u32,
            bloom: self.coarse.map(|side| side as u32),
            ..MapSizes::SMALLEST
        }
    }

    pub fn fine_grid(&self, view: &View) -> RayGrid {
        RayGrid::new(view, self.fine)
    }

    /// The scene as the rays of a picture from `view` meet it.
    pub fn obstacles<'a>(&self, scene: &'a Scene, plan: &'a LightPlan, view: &View) -> Obstacles<'a> {
        let rays = 2 * self.fine[0] * self.fine[1] + self.coarse[0] * self.coarse[1] * EASY_SAMPLES[0];
        let cutaway_eye = plan.is_cutaway.then(|| self.fine_grid(view).eye);
        Obstacles { cutaway_eye, ..Obstacles::new(scene, &plan.scene_light.occluders, rays.max(plan.expected_rays)) }
    }

    fn ground_shadow(&mut self, obstacles: Obstacles, sun: Sun) -> Arc<GroundShadow> {
        let key = (obstacles.scene.revision(), sun.direction);
        let known = self.ground.take().filter(|(made_for, _)| *made_for == key && obstacles.cutaway_eye.is_none());
        let shadow = known.map_or_else(|| GroundShadow::outdoors(obstacles, sun).into(), |(_, shadow)| shadow);
        self.ground = obstacles.cutaway_eye.is_none().then(|| (key, Arc::clone(&shadow)));
        shadow
    }

    /// Fills in `lighting`'s record and maps for the whole picture from `view`, and waits for that.
    pub fn light(
        &mut self,
        renderer: &Renderer,
        scene: &Scene,
        lighting: &mut LightingSet,
        plan: &LightPlan,
        (view, exposure): (&View, f32),
    ) -> Result<(), Error> {
        let record = &mut lighting.record;
        record.picture = view.record();
        record.unit = RenderSpace::of(scene).unit as f32;
        record.sky.haze_start = plan.haze_start;
        record.sky.haze_density = plan.haze_density;
        lighting.set_sun(plan.sun);
        lighting.set_lamps(&plan.lamps[..plan.lamps.len().min(KEY_LAMPS as usize)]);

        let obstacles = self.obstacles(scene, plan, view);
        let look = &renderer.look;
        let ground = match plan.sun.filter(|_| look.has_ground_shadow && !look.is_physical) {
            Some(sun) if look.environment.backdrop == BACKGROUND_SKY => {
                plan.sees_ground.then(|| self.ground_shadow(obstacles, sun))
            }
            Some(_) => renderer.studio_shadow(scene),
            None => None,
        };

        let grid = RayGrid::new(view, self.coarse);
        let seen =
            if renderer.variants.any_lit() { grid.look(obstacles) } else { vec![Default::default(); grid.len()] };
        let mut layers = vec![Receivers::new(obstacles, grid, &seen, |seen| seen.solid)];
        layers.extend((self.layers > 1).then(|| Receivers::new(obstacles, grid, &seen, |seen| seen.see_through)));
        let mut halos = vec![f16::ZERO; 4 * grid.len()];
        if !look.is_physical
            && let Some(bloom) = bloom(&layers[0], exposure)
        {
            halos.convert_from_f32_slice(bytemuck::cast_slice(&bloom));
        }

        let fine = self.fine_grid(view);
        let texels = self.staging.slice_mut::<Texel>(self.staging.size / size_of::<Texel>());
        if self.is_traced {
            trace(obstacles, plan, &layers, fine, texels);
        } else {
            texels.iter_mut().for_each(|texel| texel.convert_from_f32_slice(bytemuck::cast_slice(&light_map::EMPTY)));
        }

        // An upload waits for whatever else the queue is drawing, so all tracing comes first.
        lighting.set_ground(ground.as_deref())?;
        lighting.bloom.upload(0, &[bytemuck::cast_slice(&halos)])?;
        let map = &lighting.light_map;
        gpu::run(&renderer.device, |recorder| {
            map.copy_from(recorder.cmd(), &self.staging, &[map.region(0, map.spec.size, 0..map.spec.layers)]);
            Ok(())
        })
    }
}

fn trace(obstacles: Obstacles, plan: &LightPlan, layers: &[Receivers], grid: RayGrid, texels: &mut [Texel]) {
    let is_hard = plan.level < HARD_LEVEL * plan.scene_light.white() && plan.ambient.radiance == Vec3::ZERO;
    let [rays, light_samples] = if is_hard { HARD_SAMPLES } else { EASY_SAMPLES };
    let paths = layers.iter().flat_map(Receivers::iter).count().div_ceil(RECEIVERS_PER_PATH);
    let effort = Effort { paths, rays, light_samples };
    let gatherer = Gatherer::new(obstacles, plan.sources(), layers, plan.depth, effort);
    let layers =
        Vec::from_iter(layers.iter().map(|receivers| Layer { receivers, light: gatherer.gather(receivers, true) }));
    LightMap { gatherer: &gatherer, layers: &layers, grid, lift: plan.lift }.write(texels);
}
