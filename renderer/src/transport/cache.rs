//! The light on the surfaces round a picture's, in a sparse grid whose cells grow with their distance from the eye.
//!
//! Short paths from the visible surfaces fill it, and light is then passed from cell to cell along them, once for each
//! bounce. A cell knows only the points that such paths reach. So the sunlit ground outside a closed room is in none,
//! and cannot leak in through a cell that straddles the wall.

use belvedere_shaders::constants::DIFFUSE_BOUNCES;
use glam::{IVec3, Vec3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::rays::{Obstacles, Rays};
use super::sources::Sources;
use super::surface::{Paint, Point};
use crate::lighting::sequence::{Sequence, cosine_weighted};

/// A fine cell's side, as a share of its distance from the eye. It is rounded down to a power of two.
const CELL_SHARE: f32 = 1.0 / 16.0;
/// A coarse cell's side is this many doublings longer.
const COARSE_DOUBLINGS: i32 = 2;
const PATH_VERTICES: usize = 4;
/// A fine cell takes its coarse cell's mean for this many samples of its own: of sunlight, which varies from cell to
/// cell; of lamps and emitters; and of bounced light, which is noisy. The coarse cell does the same with the mean of all.
const SUN_PRIOR: f32 = 0.5;
const LOCAL_PRIOR: f32 = 2.0;
const BOUNCED_PRIOR: f32 = 12.0;

/// The place of a cell, the exponent of its side, and the one of six directions that its surfaces face.
type Key = (IVec3, i16, u8);

/// The light in a cell.
#[derive(Clone, Copy, Default)]
pub struct Cached {
    pub sun: Vec3,
    pub rest: Vec3,
}

struct Vertex {
    point: Point,
    sun: Vec3,
    local: Vec3,
    /// What came along the path's next ray whatever the cache holds, and the albedo of the next vertex. `None` at the
    /// path's end.
    onward: Option<(Vec3, Vec3)>,
}

pub struct LightCache {
    eye: Vec3,
    /// Cells nearer to the eye than this are as large as they are here.
    min_distance: f32,
    numbers: FxHashMap<Key, u32>,
    /// The first stands for all surfaces, and each coarse cell comes before its fine ones.
    cells: Vec<Cached>,
    parents: Vec<u32>,
}

impl LightCache {
    /// From about this many `paths`, which start at `points` in turn. `depth` is typical of those.
    pub fn new(obstacles: Obstacles, sources: &Sources, eye: Vec3, depth: f32, points: &[Point], paths: usize) -> Self {
        let _span = tracing::info_span!("light cache").entered();
        let paths = if points.is_empty() { 0 } else { paths };
        let walk = |rays: &mut Rays, path: usize| {
            walk(obstacles, rays, sources, points[path * points.len() / paths], Sequence::new(path as u32))
        };
        let vertices: Vec<Vertex> =
            (0..paths).into_par_iter().map_init(|| obstacles.rays(), walk).flatten_iter().collect();

        let numbers = FxHashMap::default();
        let mut cache = Self { eye, min_distance: 0.5 * depth, numbers, cells: Vec::new(), parents: vec![0] };
        let homes: Vec<u32> = vertices.iter().map(|vertex| cache.insert(&vertex.point)).collect();
        let samples = || vertices.iter().zip(&homes).enumerate();
        let sun = cache.means(SUN_PRIOR, samples().map(|(_, (vertex, &home))| (home, vertex.sun)));
        let local = cache.means(LOCAL_PRIOR, samples().map(|(_, (vertex, &home))| (home, vertex.local)));

        // The first round brings the sky alone. Whoever reads the cache adds the last bounce.
        let mut bounced = vec![Vec3::ZERO; cache.parents.len()];
        for round in 0..DIFFUSE_BOUNCES {
            let arriving = samples().filter_map(|(index, (vertex, &home))| {
                let (fixed, albedo) = vertex.onward?;
                let next = homes.get(index + 1).filter(|_| round > 0).map(|&next| next as usize);
                Some((home, fixed + next.map_or(Vec3::ZERO, |next| albedo * (sun[next] + local[next] + bounced[next]))))
            });
            bounced = cache.means(BOUNCED_PRIOR, arriving);
        }
        cache.cells = (0..sun.len()).map(|cell| Cached { sun: sun[cell], rest: local[cell] + bounced[cell] }).collect();
        cache
    }

    /// The side of the fine cells near a point.
    pub fn cell_side(&self, position: Vec3) -> f32 {
        position.distance(self.eye).max(self.min_distance) * CELL_SHARE
    }

    pub fn at(&self, point: &Point) -> Cached {
        let number =
            self.numbers.get(&self.key(point, 0)).or_else(|| self.numbers.get(&self.key(point, COARSE_DOUBLINGS)));
        self.cells[number.map_or(0, |&number| number as usize)]
    }

    fn key(&self, point: &Point, doublings: i32) -> Key {
        const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;
        let exponent = (self.cell_side(point.position).to_bits() >> MANTISSA_BITS) as i32 + doublings;
        let side = f32::from_bits((exponent as u32) << MANTISSA_BITS);
        let axis = point.face.abs().max_position();
        // Coarse cells are told apart from the fine cells of that size further off.
        let kind = axis as u8 * 2 + u8::from(point.face[axis] < 0.0) + 8 * doublings as u8;
        ((point.position / side).floor().as_ivec3(), exponent as i16, kind)
    }

    /// The number of a point's fine cell.
    fn insert(&mut self, point: &Point) -> u32 {
        [COARSE_DOUBLINGS, 0].into_iter().fold(0, |parent, doublings| {
            *self.numbers.entry(self.key(point, doublings)).or_insert_with(|| {
                self.parents.push(parent);
                self.parents.len() as u32 - 1
            })
        })
    }

    /// For each cell, the mean of the `samples` in it, drawn towards its parent's as by `prior` samples more.
    fn means(&self, prior: f32, samples: impl Iterator<Item = (u32, Vec3)>) -> Vec<Vec3> {
        let mut sums = vec![glam::Vec4::ZERO; self.parents.len()];
        samples.for_each(|(cell, value)| sums[cell as usize] += value.extend(1.0));
        for cell in (1..sums.len()).rev() {
            let sum = sums[cell];
            sums[self.parents[cell] as usize] += sum;
        }
        let mut means = vec![sums[0].truncate() / sums[0].w.max(1.0); sums.len()];
        for cell in 1..sums.len() {
            means[cell] = (sums[cell].truncate() + means[self.parents[cell] as usize] * prior) / (sums[cell].w + prior);
        }
        means
    }
}

fn walk(obstacles: Obstacles, rays: &mut Rays, sources: &Sources, start: Point, mut sequence: Sequence) -> Vec<Vertex> {
    let mut vertices = Vec::with_capacity(PATH_VERTICES);
    let mut next = Some(start);
    while let Some(point) = next.take() {
        let sun = sources.sunlight(rays, &point);
        let local = sources.local_light(rays, &point, sources.lamps, &mut sequence);
        let onward = (vertices.len() + 1 < PATH_VERTICES).then(|| {
            let ray = point.ray(cosine_weighted(point.normal, sequence.pair()));
            let Some(crossing) = rays.bounce(ray) else { return (sources.sky.radiance(ray.direction), Vec3::ZERO) };
            let paint = Paint::at(obstacles.scene, &crossing);
            let hit = Point::flat(&ray, &crossing);
            next = Some(hit).filter(|_| !paint.is_unlit());
            (
                sources.emitted(&paint, point.normal, &ray, &crossing, hit.face),
                next.map_or(Vec3::ZERO, |_| sources.bounce.color(paint.albedo())),
            )
        });
        vertices.push(Vertex { point, sun, local, onward });
    }
    vertices
}
