//! Finds the hulls by which game art draws outlines: dark, inside-out copies of a model that are a little larger.
//!
//! Only their far side is drawn, round the model's edge. Taken for real surfaces, they would keep all light from it.

use glam::DVec3;

use super::subject;
use crate::{AlphaMode, RayQuery, Scene, TextureSlot, Topology};

/// An outline's plain colour is darker than this in every channel.
const MAX_COLOR: f32 = 0.15;
/// The triangles that tell whether a mesh is inside out, and those of them from which a ray looks for the model.
const VOLUME_SAMPLES: usize = 4000;
const RAYS: usize = 32;
/// A hull lies within this share of its radius from the model.
const MAX_GAP: f64 = 0.05;
/// The cosine between a ray and the model's normal, from which the two surfaces count as parallel.
const PARALLEL: f64 = 0.7;
/// The share of the rays that must find the model.
const MIN_SHARE: f64 = 0.5;

pub fn is_outline_hull(scene: &Scene, instance: usize) -> bool {
    let tables = scene.tables();
    let mesh = tables.mesh_of(instance);
    let material = &tables.materials[mesh.material as usize];
    let is_outline = !material.double_sided
        && material.alpha == AlphaMode::Opaque
        && material.texture(TextureSlot::BaseColor).is_none()
        && material.base_color.truncate().max_element() < MAX_COLOR;
    if !is_outline || mesh.topology != Topology::Triangles || mesh.index_count == 0 {
        return false;
    }

    let bounds = scene.instance_bounds()[instance];
    let handedness = tables.instances.transforms()[instance].matrix3.determinant().signum();
    let front = |[a, b, c]: [DVec3; 3]| (b - a).cross(c - a) * handedness;
    let triangles = Vec::from_iter(subject::sample_primitives(tables, &[instance], VOLUME_SAMPLES));
    let volume: f64 = triangles.iter().map(|&corners| (corners[0] - bounds.center()).dot(front(corners))).sum();
    if volume >= 0.0 {
        return false;
    }

    let gap = bounds.radius() * MAX_GAP;
    let faces_model = |&&corners: &&[DVec3; 3]| {
        let Some(inward) = front(corners).try_normalize() else { return false };
        let hit = scene.cast(corners.iter().sum::<DVec3>() / 3.0, inward, gap);
        hit.is_some_and(|hit| !hit.back && -hit.normal.dot(inward) > PARALLEL)
    };
    let tried = || triangles.iter().step_by(triangles.len().div_ceil(RAYS));
    tried().filter(faces_model).count() as f64 >= MIN_SHARE * tried().count() as f64
}
