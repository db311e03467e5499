//! How much of the scene the client can draw from each place: a quadtree over the ground, grown where it is visited.

use std::collections::HashMap;
use std::f64::consts::{PI, TAU};

use belvedere_renderer::RenderSpace;
use belvedere_renderer::pass::Cut;
use belvedere_scene::{AlphaMode, Bounds, Camera, RayQuery, Scene, visibility};
use fastrand::Rng;
use glam::{DAffine3, DVec2, DVec3, Vec3Swizzles};
use rayon::prelude::*;

use crate::panorama::{self, PanoramaId, SMALLEST_CLASS};

/// Places that are sampled in a region.
const SAMPLES: u64 = 10;
/// A region is a leaf if the classes of its samples span at most this many: a factor of 1.4 in radius.
const MAX_CLASS_SPREAD: u8 = 2;
const MAX_DEPTH: u8 = 6;
/// Directions that the viewer is taken to face.
const HEADINGS: usize = 16;
/// Past this many, the panoramas' checks are all dropped.
const MAX_CACHED_CHECKS: usize = 1 << 16;
/// A visitor's eye above a floor, in radii of the subject.
const EYE_HEIGHT: f64 = 0.02;
/// Floors that a ray goes down through, to find the lowest.
const MAX_FLOORS: usize = 7;
/// The tree is kept while the logarithm of the focal length changes by less than this.
const MAX_LOG_FOCAL_CHANGE: f64 = 0.15;
/// And the half angle, in radians.
const MAX_ANGLE_CHANGE: f64 = 0.08;

/// A node of the quadtree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    depth: u8,
    cell: [u32; 2],
}

/// What sampling a region found.
#[derive(Clone, Copy)]
struct RegionSamples {
    median_class: u8,
    is_leaf: bool,
}

/// What decides a view's cost, besides its place.
#[derive(Clone, Copy, Debug)]
pub struct Intrinsics {
    /// Pixels in a unit at unit depth.
    pub focal: f64,
    /// From the middle of the picture to a corner, in radians.
    half_angle: f64,
}

impl Intrinsics {
    pub fn new(camera: &Camera, [width, height]: [u32; 2]) -> Self {
        let half = camera.half_extent(f64::from(width) / f64::from(height));
        Self { focal: f64::from(height) / 2.0 / half.y, half_angle: half.length().atan() }
    }

    pub fn is_similar(self, other: Self) -> bool {
        (self.focal / other.focal).ln().abs() < MAX_LOG_FOCAL_CHANGE
            && (self.half_angle - other.half_angle).abs() < MAX_ANGLE_CHANGE
    }
}

pub struct CutoffTree {
    pub intrinsics: Intrinsics,
    triangle_budget: usize,
    /// How far the eye may be from a cube's centre, in radii.
    max_eye_offset: f64,
    regions: HashMap<Region, RegionSamples>,
    /// How many more regions may be sampled. Until its own is, a place has the class of a larger one.
    pub sampling_budget: usize,
    /// Whether each panorama that was asked about lately is within the budget.
    budget_checks: HashMap<PanoramaId, bool>,
}

impl CutoffTree {
    /// For a client that can draw `triangle_budget` triangles in a frame.
    pub fn new(intrinsics: Intrinsics, triangle_budget: usize, max_eye_offset: f64) -> Self {
        Self {
            intrinsics,
            triangle_budget,
            max_eye_offset,
            regions: HashMap::new(),
            sampling_budget: 0,
            budget_checks: HashMap::new(),
        }
    }

    /// The leaf that `position` is in or nearest to, and the class that suits most of it.
    pub fn leaf(&mut self, scene: &Scene, position: DVec3) -> (Region, u8) {
        let corner = scene.subject().min.xz();
        let side = scene.subject().size().xz().max_element().max(f64::MIN_POSITIVE);
        let fraction = ((position.xz() - corner) / side).clamp(DVec2::ZERO, DVec2::splat(0.999_999));

        let mut found = (Region { depth: 0, cell: [0; 2] }, 0);
        for depth in 0..=MAX_DEPTH {
            let count = f64::from(1 << depth);
            let region = Region { depth, cell: (fraction * count).as_uvec2().into() };
            if !self.regions.contains_key(&region) && (self.sampling_budget > 0 || depth == 0) {
                let samples = self.sample(scene, corner + (fraction * count).floor() * side / count, side / count);
                self.regions.insert(region, samples);
                self.sampling_budget = self.sampling_budget.saturating_sub(1);
            }
            let Some(&RegionSamples { median_class, is_leaf }) = self.regions.get(&region) else { break };
            found = (region, median_class);
            if is_leaf {
                break;
            }
        }
        found
    }

    /// Samples a square of the ground.
    fn sample(&self, scene: &Scene, corner: DVec2, side: f64) -> RegionSamples {
        let class = |seed| self.class_at(scene, random_eye_position(scene, corner, side, seed));
        let mut classes: Vec<u8> = (0..SAMPLES).into_par_iter().map(class).collect();
        classes.sort_unstable();
        let spread = classes[classes.len() - 1] - classes[0];
        RegionSamples { median_class: classes[classes.len() / 2], is_leaf: spread <= MAX_CLASS_SPREAD }
    }

    /// Whether the near side of a panorama is within the budget.
    pub fn allows(&mut self, scene: &Scene, id: PanoramaId) -> bool {
        let space = RenderSpace::of(scene);
        let known = self.budget_checks.get(&id).copied();
        let is_allowed = known.unwrap_or_else(|| {
            id.class == SMALLEST_CLASS || self.is_within_budget(scene, id.center(space), id.radius(space))
        });
        if self.budget_checks.len() > MAX_CACHED_CHECKS {
            self.budget_checks.clear();
        }
        *self.budget_checks.entry(id).or_insert(is_allowed)
    }

    /// The class of the largest cube round `center` that the client can draw.
    fn class_at(&self, scene: &Scene, center: DVec3) -> u8 {
        let classes: Vec<u8> = (0..SMALLEST_CLASS).collect();
        classes.partition_point(|&class| {
            !self.is_within_budget(scene, center, panorama::radius(RenderSpace::of(scene), class))
        }) as u8
    }

    /// Whether the near side of a cube is within the budget, whichever way the viewer faces. Where not even the
    /// smallest cube is, shrinking to it would only multiply the panoramas, so a little more than it costs will do.
    fn is_within_budget(&self, scene: &Scene, center: DVec3, radius: f64) -> bool {
        if self.count_triangles(scene, center, radius, self.triangle_budget).is_some() {
            return true;
        }
        let min_radius = panorama::radius(RenderSpace::of(scene), SMALLEST_CLASS);
        self.count_triangles(scene, center, min_radius, usize::MAX).is_some_and(|minimum| {
            minimum > self.triangle_budget
                && self.count_triangles(scene, center, radius, minimum + minimum / 4).is_some()
        })
    }

    /// The triangles towards the worst heading, unless they are more than `max_triangles`.
    fn count_triangles(&self, scene: &Scene, center: DVec3, radius: f64, max_triangles: usize) -> Option<usize> {
        let mut counter = TriangleCounter { cutoff: self, scene, center, radius, max_triangles, counts: [0; HEADINGS] };
        let instances = scene.instances();
        let cube = Bounds::around(center, radius);
        for index in (0..instances.len()).filter(|&index| instances.masks()[index] & visibility::CAMERA != 0) {
            let mesh = &scene.geometry().meshes[instances.meshes()[index] as usize];
            let is_always_near =
                Cut::is_always_near(instances.masks()[index], &scene.materials()[mesh.material as usize]);
            let is_near = is_always_near || !cube.intersection(scene.instance_bounds()[index]).is_empty();
            let Some(root) = mesh.root_cluster.filter(|_| is_near) else { continue };
            if !counter.add(root, &instances.transforms()[index], (!is_always_near).then_some(cube)) {
                return None;
            }
        }
        counter.counts.into_iter().max()
    }
}

/// A place over a floor in a square of the ground, or at the subject's middle height if there is none.
fn random_eye_position(scene: &Scene, corner: DVec2, side: f64, seed: u64) -> DVec3 {
    let mut rng = Rng::with_seed(seed);
    let subject = scene.subject();
    let spot = corner + DVec2::new(rng.f64(), rng.f64()) * side;
    let eye_height = subject.radius() * EYE_HEIGHT;
    let below = |from: &DVec3| {
        scene.cast(*from, DVec3::NEG_Y, f64::INFINITY).map(|hit| *from - DVec3::Y * (hit.distance + eye_height / 10.0))
    };
    let floors = std::iter::successors(Some(DVec3::new(spot.x, subject.max.y + eye_height, spot.y)), below);
    floors
        .skip(1)
        .take(MAX_FLOORS)
        .last()
        .map_or(DVec3::new(spot.x, subject.center().y, spot.y), |floor| floor + DVec3::Y * eye_height)
}

/// Counts the triangles that the pass would draw towards each heading.
struct TriangleCounter<'a> {
    cutoff: &'a CutoffTree,
    scene: &'a Scene,
    center: DVec3,
    radius: f64,
    max_triangles: usize,
    counts: [usize; HEADINGS],
}

impl TriangleCounter<'_> {
    /// Adds what touches `cube` at or below a cluster. False once any heading is over the limit.
    fn add(&mut self, index: u32, transform: &DAffine3, cube: Option<Bounds>) -> bool {
        let geometry = self.scene.geometry();
        let CutoffTree { intrinsics, max_eye_offset, .. } = self.cutoff;
        let cluster = &geometry.clusters[index as usize];
        let bounds = cluster.bounds().transformed(transform);
        if cube.is_some_and(|cube| cube.intersection(bounds).is_empty()) {
            return true;
        }

        // The level of detail that the pass would choose.
        let offset = bounds.center() - self.center;
        let max_eye_offset = max_eye_offset * self.radius;
        let scale = [0, 1, 2].map(|axis| transform.matrix3.col(axis).length()).into_iter().fold(0.0, f64::max);
        let depth = (offset.length() - max_eye_offset) * intrinsics.half_angle.cos() - bounds.radius();
        if cluster.child_count > 0 && f64::from(cluster.error) * scale * intrinsics.focal >= depth {
            return cluster.children().all(|child| self.add(child, transform, cube));
        }

        let mesh = &geometry.meshes[cluster.mesh as usize];
        let material = &self.scene.materials()[mesh.material as usize];
        // The solid parts of a blended surface are drawn first, and then the rest.
        let times = if material.alpha == AlphaMode::Blend && !material.is_faded() { 2 } else { 1 };
        let count = times * cluster.index_count as usize / mesh.topology.corners();

        // The headings from which it is in view.
        let away = offset.xz().length();
        let extent = bounds.size().xz().length() / 2.0 + max_eye_offset;
        let spread = if away > extent { (extent / away).asin() + intrinsics.half_angle } else { PI };
        for (heading, total) in self.counts.iter_mut().enumerate() {
            let angle = (offset.x.atan2(offset.z) - TAU * heading as f64 / HEADINGS as f64 + PI).rem_euclid(TAU) - PI;
            *total += if angle.abs() <= spread { count } else { 0 };
        }
        self.counts.iter().all(|&total| total <= self.max_triangles)
    }
}
