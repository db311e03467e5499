//! Finds the sky domes and the vast grounds, which are drawn but are not what a scene is about.
//!
//! The few largest instances are each compared with "the rest": all the smaller ones together.

use glam::DVec3;

use super::subject;
use crate::tables::Tables;
use crate::{Bounds, Shading, Topology, visibility};

/// A sky box may be six meshes, and there may be a ground as well.
const MAX_BACKDROPS: usize = 8;
/// A backdrop is simple.
pub const MAX_TRIANGLES: u32 = 200_000;
/// A backdrop's radius, over that of the rest.
const MIN_RADIUS_RATIO: f64 = 1.2;

/// The primitives that are sampled to find outliers.
const MAX_SAMPLES: usize = 20_000;
/// A distant instance is ignored if the inliers' radius is at least this many times its own.
const MIN_INLIER_RADIUS_RATIO: f64 = 6.0;

/// A ground's radius, over that of the rest.
const MIN_GROUND_RADIUS_RATIO: f64 = 5.0;
/// A ground's height, over its shorter side.
const MAX_GROUND_THICKNESS: f64 = 0.01;

/// A lit material with more emission than this shows without a light, as a sky does.
const MIN_SKY_EMISSION: f32 = 0.3;
/// A double-sided mesh that needs light is no sky if it has more than this many triangles for each of the rest's.
const MAX_SKY_TRIANGLE_RATIO: u64 = 4;
/// The thinnest side of one face of a sky box, over its longest.
const MAX_SKY_FACE_THICKNESS: f64 = 1e-3;
/// A mesh with fewer triangles is not round.
const MIN_DOME_TRIANGLES: u32 = 48;
/// The distance of a dome's furthest vertex, over that of its nearest.
const MAX_DOME_DISTANCE_RATIO: f64 = 2.0;
/// The same distance over the dome's width. A box's corners lie further out.
const MAX_DOME_DISTANCE_TO_WIDTH: f64 = 0.7;
/// By what fraction a dome's width may differ from its depth.
const MAX_DOME_ELONGATION: f64 = 0.1;

enum Backdrop {
    Sky,
    Ground,
}

/// An instance that is part of the subject so far.
#[derive(Clone, Copy)]
struct Candidate {
    instance: usize,
    bounds: Bounds,
}

/// The instances that are smaller than those being judged.
struct Rest {
    bounds: Bounds,
    triangles: u64,
}

/// Clears the [`visibility::SUBJECT`] bit of the few largest instances, if they only surround or carry the rest.
pub fn mark(tables: &mut Tables) {
    let candidates = candidates(tables);
    // The most instances from the top that are all backdrops.
    let backdrops = (1..candidates.len().min(MAX_BACKDROPS + 1)).rev().find_map(|count| {
        let (largest, rest) = candidates.split_at(count);
        let rest = Rest {
            bounds: rest.iter().fold(Bounds::EMPTY, |all, one| all.union(one.bounds)),
            triangles: rest.iter().map(|one| u64::from(tables.mesh_of(one.instance).index_count / 3)).sum(),
        };
        largest.iter().rev().map(|&one| Some((one.instance, classify(tables, one, &rest)?))).collect::<Option<Vec<_>>>()
    });
    for (instance, backdrop) in backdrops.unwrap_or_default() {
        tables.instances.masks_mut()[instance] &= match backdrop {
            Backdrop::Sky => !(visibility::SUBJECT | visibility::SHADOW | visibility::SOLID),
            Backdrop::Ground => !visibility::SUBJECT,
        };
    }
}

/// The same for a loaded scene whose instances have changed since it was marked.
pub fn mark_again(tables: &mut Tables) {
    let drawn = tables.instances.masks_mut().iter_mut().filter(|mask| **mask != 0);
    drawn.for_each(|mask| *mask = visibility::ALL);
    mark(tables);
}

/// The subject's instances, the largest first.
fn candidates(tables: &Tables) -> Vec<Candidate> {
    let instances = &tables.instances;
    let mut candidates: Vec<Candidate> = (0..instances.len())
        .filter(|&i| instances.masks()[i] & visibility::SUBJECT != 0 && tables.mesh_of(i).index_count > 0)
        .map(|i| Candidate { instance: i, bounds: tables.mesh_of(i).bounds.transformed(&instances.transforms()[i]) })
        .filter(|candidate| candidate.bounds.radius().is_finite())
        .collect();
    candidates.sort_by(|a, b| b.bounds.radius().total_cmp(&a.bounds.radius()));

    // A small outlier far away would make the rest seem larger than any sky.
    let smaller: Vec<usize> = candidates.iter().skip(1).map(|candidate| candidate.instance).collect();
    if !smaller.is_empty() {
        let corners: Vec<DVec3> = subject::sample_primitives(tables, &smaller, MAX_SAMPLES).flatten().collect();
        let inliers = subject::inlier_bounds(&corners);
        candidates.retain(|&Candidate { bounds, .. }| {
            !inliers.intersection(bounds).is_empty() || bounds.radius() > inliers.radius() / MIN_INLIER_RADIUS_RATIO
        });
    }
    candidates
}

fn classify(tables: &Tables, candidate: Candidate, rest: &Rest) -> Option<Backdrop> {
    let mesh = tables.mesh_of(candidate.instance);
    let is_too_small = candidate.bounds.radius() < MIN_RADIUS_RATIO * rest.bounds.radius();
    if mesh.topology != Topology::Triangles || mesh.index_count / 3 > MAX_TRIANGLES || is_too_small {
        None
    } else if is_ground(candidate.bounds, rest.bounds) {
        Some(Backdrop::Ground)
    } else {
        is_sky(tables, candidate, rest).then_some(Backdrop::Sky)
    }
}

/// A ground is flat and vast, and lies under the rest.
fn is_ground(bounds: Bounds, rest: Bounds) -> bool {
    let size = bounds.size();
    let is_flat = size.y < MAX_GROUND_THICKNESS * size.x.min(size.z) && size.y < rest.size().y;
    let is_vast = bounds.radius() > MIN_GROUND_RADIUS_RATIO * rest.radius();
    let is_underneath = bounds.grown(rest.size().y).contains(rest.center().with_y(rest.min.y));
    is_flat && is_vast && is_underneath
}

/// A sky keeps its distance everywhere, and is made to be seen from within.
fn is_sky(tables: &Tables, Candidate { instance, bounds }: Candidate, rest: &Rest) -> bool {
    let mesh = tables.mesh_of(instance);
    let triangles = mesh.index_count / 3;
    let material = &tables.materials[mesh.material as usize];
    let is_emissive = material.shading == Shading::Unlit || material.emissive.max_element() > MIN_SKY_EMISSION;
    let is_simple = rest.triangles * MAX_SKY_TRIANGLE_RATIO >= triangles.into();

    // A dome may have a floor. But a mesh with most of the scene's triangles may be a village whose towers stand round
    // a few trees, so all of it that is not below them must keep its distance.
    let min_height = if is_simple { rest.bounds.size().y } else { 0.0 };
    let Enclosure { nearest, furthest, faces_inward } = Enclosure::measure(tables, instance, rest.bounds, min_height);
    let is_seen_from_within = faces_inward || material.double_sided && (is_emissive || is_simple);

    let size = bounds.size();
    let is_dome = triangles >= MIN_DOME_TRIANGLES
        && furthest < MAX_DOME_DISTANCE_RATIO * nearest
        && (size.x / size.z - 1.0).abs() < MAX_DOME_ELONGATION
        && furthest < MAX_DOME_DISTANCE_TO_WIDTH * size.x;
    // In radii of the rest. The less it looks like a sky, the further off it must stay.
    let min_distance = match (is_dome, is_emissive) {
        (true, true) => 1.0,
        (true, false) => 2.0,
        (false, true) => 4.0,
        (false, false) => 12.0,
    };
    let is_sky_box_floor = furthest == 0.0 && triangles <= 2 && is_emissive;
    let keeps_distance = is_sky_box_floor || furthest > 0.0 && nearest > min_distance * rest.bounds.radius();

    let is_sky_box_face = is_emissive && size.min_element() < MAX_SKY_FACE_THICKNESS * size.max_element();
    let encloses = bounds.grown(rest.bounds.radius()).contains(rest.bounds.center()) || is_sky_box_face;

    is_seen_from_within && keeps_distance && encloses && !material.is_see_through()
}

/// How an instance lies round the centre of the rest.
struct Enclosure {
    /// The distances of its vertices above some height over that centre. `furthest` is zero if it has none.
    nearest: f64,
    furthest: f64,
    faces_inward: bool,
}

impl Enclosure {
    fn measure(tables: &Tables, instance: usize, rest: Bounds, min_height: f64) -> Self {
        let mut nearest = f64::INFINITY;
        let mut furthest = 0.0_f64;
        let mut signed_volume = 0.0;
        for corners in subject::sample_primitives(tables, &[instance], usize::MAX) {
            let [a, b, c] = corners.map(|corner| corner - rest.center());
            for distance in [a, b, c].into_iter().filter(|corner| corner.y > min_height).map(DVec3::length) {
                nearest = nearest.min(distance);
                furthest = furthest.max(distance);
            }
            signed_volume += a.dot(b.cross(c));
        }
        let determinant = tables.instances.transforms()[instance].matrix3.determinant();
        Self { nearest, furthest, faces_inward: signed_volume * determinant < 0.0 }
    }
}
