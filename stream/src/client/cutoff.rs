//! How much of the scene the client can draw from each place: a quadtree over the ground, grown where it is visited.

use std::collections::HashMap;
use std::f64::consts::{PI, TAU};

use belvedere_renderer::Space;
use belvedere_renderer::pass::Cut;
use belvedere_scene::{AlphaMode, Bounds, Camera, RayQuery, Scene, visibility};
use fastrand::Rng;
use glam::{DAffine3, DVec2, DVec3, Vec3Swizzles};
use rayon::prelude::*;

use crate::panorama::{self, MIN_CLASS, PanoramaId};

/// Places that are sampled in a region.
const SAMPLES: u64 = 10;
/// They roughly agree if their classes span at most this many: a factor of 1.4 in radius.
const AGREEMENT: u8 = 2;
const MAX_DEPTH: u8 = 6;
/// Directions that the viewer is taken to face.
const HEADINGS: usize = 16;

/// A region: its depth in the tree, and its place at that depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Leaf(u8, [u32; 2]);

/// What decides a view's cost, besides its place.
#[derive(Clone, Copy, Debug)]
pub struct Lens {
    /// Pixels in a unit at unit depth.
    pub focal: f64,
    /// From the middle of the picture to a corner, in radians.
    half_angle: f64,
}

impl Lens {
    pub fn new(camera: &Camera, [width, height]: [u32; 2]) -> Self {
        let half = camera.half_extent(f64::from(width) / f64::from(height));
        Self { focal: f64::from(height) / 2.0 / half.y, half_angle: half.length().atan() }
    }

    pub fn is_like(self, other: Self) -> bool {
        (self.focal / other.focal).ln().abs() < 0.15 && (self.half_angle - other.half_angle).abs() < 0.08
    }
}

pub struct Cutoff {
    pub lens: Lens,
    triangles: usize,
    /// How far the eye may be from a cube's centre, in radii.
    play: f64,
    /// The class of each region that has been sampled, and whether it is a leaf.
    regions: HashMap<Leaf, (u8, bool)>,
    /// How many more regions may be sampled. Until its own is, a place has the class of a larger one.
    pub allowance: usize,
    /// Whether each panorama that was asked about lately is within the budget.
    verdicts: HashMap<PanoramaId, bool>,
}

impl Cutoff {
    /// For a client that can draw so many `triangles` in a frame.
    pub fn new(lens: Lens, triangles: usize, play: f64) -> Self {
        Self { lens, triangles, play, regions: HashMap::new(), allowance: 0, verdicts: HashMap::new() }
    }

    /// The leaf that `position` is in or nearest to, and the class that suits most of it.
    pub fn leaf(&mut self, scene: &Scene, position: DVec3) -> (Leaf, u8) {
        let corner = scene.subject().min.xz();
        let side = scene.subject().size().xz().max_element().max(f64::MIN_POSITIVE);
        let share = ((position.xz() - corner) / side).clamp(DVec2::ZERO, DVec2::splat(0.999_999));
        let mut found = (Leaf(0, [0; 2]), 0);
        for depth in 0..=MAX_DEPTH {
            let count = f64::from(1 << depth);
            let leaf = Leaf(depth, (share * count).as_uvec2().into());
            if !self.regions.contains_key(&leaf) && (self.allowance > 0 || depth == 0) {
                let start = corner + (share * count).floor() * side / count;
                let class = |seed| self.class_at(scene, standing(scene, start, side / count, seed));
                let mut classes: Vec<u8> = (0..SAMPLES).into_par_iter().map(class).collect();
                classes.sort_unstable();
                self.regions
                    .insert(leaf, (classes[classes.len() / 2], classes[classes.len() - 1] - classes[0] <= AGREEMENT));
                self.allowance = self.allowance.saturating_sub(1);
            }
            let Some(&(class, is_leaf)) = self.regions.get(&leaf) else { break };
            found = (leaf, class);
            if is_leaf {
                break;
            }
        }
        found
    }

    /// Whether the near side of a panorama is within the budget.
    pub fn allows(&mut self, scene: &Scene, id: PanoramaId) -> bool {
        let space = Space::of(scene);
        let known = self.verdicts.get(&id).copied();
        let verdict =
            known.unwrap_or_else(|| id.class == MIN_CLASS || self.affords(scene, id.center(space), id.radius(space)));
        if self.verdicts.len() > 1 << 16 {
            self.verdicts.clear();
        }
        *self.verdicts.entry(id).or_insert(verdict)
    }

    /// The class of the largest cube round `center` that the client can draw.
    fn class_at(&self, scene: &Scene, center: DVec3) -> u8 {
        let classes: Vec<u8> = (0..MIN_CLASS).collect();
        classes.partition_point(|&class| !self.affords(scene, center, panorama::radius(Space::of(scene), class))) as u8
    }

    /// Whether the near side of a cube is within the budget, whichever way the viewer faces. Where not even the
    /// smallest cube is, shrinking to it would only multiply the panoramas, so a little more than it costs will do.
    fn affords(&self, scene: &Scene, center: DVec3, radius: f64) -> bool {
        let least = || self.cost(scene, center, panorama::radius(Space::of(scene), MIN_CLASS), usize::MAX);
        self.cost(scene, center, radius, self.triangles).is_some()
            || least().is_some_and(|least| {
                least > self.triangles && self.cost(scene, center, radius, least + least / 4).is_some()
            })
    }

    /// The triangles towards the worst heading, unless they are more than `limit`.
    fn cost(&self, scene: &Scene, center: DVec3, radius: f64, limit: usize) -> Option<usize> {
        let mut tally = Tally { cutoff: self, scene, center, radius, limit, loads: [0; HEADINGS] };
        let instances = scene.instances();
        let cube = Bounds::around(center, radius);
        let fits =
            (0..instances.len()).filter(|&index| instances.masks()[index] & visibility::CAMERA != 0).all(|index| {
                let mesh = &scene.geometry().meshes[instances.meshes()[index] as usize];
                let is_always =
                    Cut::is_always_near(instances.masks()[index], &scene.materials()[mesh.material as usize]);
                let root = mesh
                    .root_cluster
                    .filter(|_| is_always || !cube.intersection(scene.instance_bounds()[index]).is_empty());
                root.is_none_or(|root| tally.add(root, &instances.transforms()[index], (!is_always).then_some(cube)))
            });
        tally.loads.into_iter().max().filter(|_| fits)
    }
}

/// A place over a floor in a square of the ground, or at the subject's middle height if there is none.
fn standing(scene: &Scene, corner: DVec2, side: f64, seed: u64) -> DVec3 {
    let mut rng = Rng::with_seed(seed);
    let subject = scene.subject();
    let spot = corner + DVec2::new(rng.f64(), rng.f64()) * side;
    let eye = subject.radius() * 0.02;
    let below = |from: &DVec3| {
        scene.cast(*from, DVec3::NEG_Y, f64::INFINITY).map(|hit| *from - DVec3::Y * (hit.distance + eye / 10.0))
    };
    let floors = std::iter::successors(Some(DVec3::new(spot.x, subject.max.y + eye, spot.y)), below);
    floors.take(8).skip(1).last().map_or(DVec3::new(spot.x, subject.center().y, spot.y), |floor| floor + DVec3::Y * eye)
}

/// Counts the triangles that the pass would draw towards each heading.
struct Tally<'a> {
    cutoff: &'a Cutoff,
    scene: &'a Scene,
    center: DVec3,
    radius: f64,
    limit: usize,
    loads: [usize; HEADINGS],
}

impl Tally<'_> {
    /// Adds what touches `cube` at or below a cluster. False once any heading is over the limit.
    fn add(&mut self, index: u32, transform: &DAffine3, cube: Option<Bounds>) -> bool {
        let geometry = self.scene.geometry();
        let Cutoff { lens, play, .. } = self.cutoff;
        let cluster = &geometry.clusters[index as usize];
        let bounds = cluster.bounds().transformed(transform);
        if cube.is_some_and(|cube| cube.intersection(bounds).is_empty()) {
            return true;
        }
        let offset = bounds.center() - self.center;
        let play = play * self.radius;
        let scale = [0, 1, 2].map(|axis| transform.matrix3.col(axis).length()).into_iter().fold(0.0, f64::max);
        let depth = (offset.length() - play) * lens.half_angle.cos() - bounds.radius();
        if cluster.child_count > 0 && f64::from(cluster.error) * scale * lens.focal >= depth {
            return cluster.children().all(|child| self.add(child, transform, cube));
        }
        let mesh = &geometry.meshes[cluster.mesh as usize];
        let material = &self.scene.materials()[mesh.material as usize];
        // The solid parts of a blended surface are drawn first, and then the rest.
        let times = if material.alpha == AlphaMode::Blend && !material.is_faded() { 2 } else { 1 };
        let count = times * cluster.index_count as usize / mesh.topology.corners();
        let away = offset.xz().length();
        let extent = bounds.size().xz().length() / 2.0 + play;
        let spread = if away > extent { (extent / away).asin() + lens.half_angle } else { PI };
        for (heading, load) in self.loads.iter_mut().enumerate() {
            let angle = (offset.x.atan2(offset.z) - TAU * heading as f64 / HEADINGS as f64 + PI).rem_euclid(TAU) - PI;
            *load += if angle.abs() <= spread { count } else { 0 };
        }
        self.loads.iter().all(|&load| load <= self.limit)
    }
}
