//! The surfaces that a picture shows, on a grid.

use belvedere_scene::{Crossing, Ray, TextureSlot};
use glam::{Vec2, Vec3};
use rayon::prelude::*;

use super::rays::{Obstacles, Seen};
use super::surface::{Paint, Point};
use crate::view::camera_view::NEAR;
use crate::{RenderSpace, View};

/// A reflection is traced fully up to the first roughness, and not at all from the second. Where a texture varies the
/// roughness, so quick a change would show as blotches.
const PLAIN_GLOSS: [f32; 2] = [0.43, 0.55];
const TEXTURED_GLOSS: [f32; 2] = [0.6, 0.9];

/// A grid of rays over a view. Each has unit depth, so that distances along it are depths.
#[derive(Clone, Copy)]
pub struct RayGrid {
    pub size: [usize; 2],
    pub eye: Vec3,
    corner: Vec3,
    /// The change to the next ray right, and down.
    pub across: Vec3,
    pub down: Vec3,
}

impl RayGrid {
    /// With about this many `texels`, which are about square in a picture of this `aspect`.
    pub fn with_texels(view: &View, aspect: f64, texels: f64) -> Self {
        Self::new(view, [texels * aspect, texels / aspect].map(|square| (square.sqrt().round() as usize).max(1)))
    }

    pub fn new(view: &View, size: [usize; 2]) -> Self {
        let record = view.record();
        let [eye, corner, across, down] =
            [record.eye, record.corner, record.across, record.down].map(|v| Vec3::from_slice(&v));
        Self { size, eye, corner, across: across / size[0] as f32, down: down / size[1] as f32 }
    }

    pub fn len(&self) -> usize {
        self.size[0] * self.size[1]
    }

    pub fn ray(&self, [x, y]: [usize; 2]) -> Ray {
        let direction = self.corner + self.across * (x as f32 + 0.5) + self.down * (y as f32 + 0.5);
        Ray { origin: self.eye + direction * NEAR as f32, direction, max_distance: f32::MAX }
    }

    pub fn texel(&self, index: usize) -> [usize; 2] {
        [index % self.size[0], index / self.size[0]]
    }

    /// The middle of a texel, from -1 to 1 and with +Y down.
    pub fn place(&self, index: usize) -> Vec2 {
        let [texel, size] = [self.texel(index), self.size].map(|pair| Vec2::from(pair.map(|value| value as f32)));
        (texel + 0.5) / size * 2.0 - 1.0
    }

    /// What each ray finds, in rows from the top.
    pub fn look(&self, obstacles: Obstacles) -> Vec<Seen> {
        let texels = (0..self.len()).into_par_iter();
        texels.map_init(|| obstacles.rays(), |rays, index| rays.look(self.ray(self.texel(index)))).collect()
    }
}

/// A lit surface that a texel shows.
#[derive(Clone, Copy)]
pub struct Receiver {
    pub point: Point,
    pub albedo: Vec3,
    pub emission: Vec3,
    pub roughness: f32,
    pub metallic: f32,
    /// The share of its reflection that is traced. The rest is taken to be the light that it receives diffusely.
    pub gloss: f32,
}

/// One layer of a grid: the solid surfaces, or the see-through ones in front of them.
pub struct Receivers {
    pub grid: RayGrid,
    pub texels: Vec<Option<Receiver>>,
}

impl Receivers {
    /// `layer` picks one of the surfaces that each ray of `grid` has `seen`.
    pub fn new(obstacles: Obstacles, grid: RayGrid, seen: &[Seen], layer: fn(&Seen) -> Option<Crossing>) -> Self {
        let scene = obstacles.scene;
        let unit = RenderSpace::of(scene).unit;
        let receiver = |(index, seen): (usize, &Seen)| {
            let crossing = layer(seen)?;
            let paint = Some(Paint::at(scene, &crossing)).filter(|paint| !paint.is_unlit())?;
            let (roughness, metallic) = paint.finish();
            let point = Point::smooth(scene, unit, &grid.ray(grid.texel(index)), &crossing);
            let [glossy, matte] = match paint.material.texture(TextureSlot::MetallicRoughness) {
                Some(_) => TEXTURED_GLOSS,
                None => PLAIN_GLOSS,
            };
            let gloss = ((matte - roughness) / (matte - glossy)).clamp(0.0, 1.0);
            Some(Receiver { gloss, point, albedo: paint.albedo(), emission: paint.emission(), roughness, metallic })
        };
        Self { grid, texels: seen.par_iter().enumerate().map(receiver).collect() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Receiver> + Clone {
        self.texels.iter().flatten()
    }
}
