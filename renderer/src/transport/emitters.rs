//! The triangles that give light, in a table from which one is chosen by its power.

use belvedere_scene::{Scene, Shading, Topology};
use belvedere_shaders::EmitterRecord;
use glam::{Vec2, Vec3};
use rayon::prelude::*;

use super::rays::Occluder;
use super::surface::Paint;
use crate::RenderSpace;
use crate::lighting::color::luminance;

/// A scene with more emitting triangles glows all over, and rays find its light well enough by chance.
const MAX_EMITTERS: usize = 500_000;
/// A triangle's mean radiance is taken at this many points squared.
const GRID: usize = 3;

#[derive(Default)]
pub struct Emitters {
    pub records: Vec<EmitterRecord>,
    /// The sum of their areas times their luminances.
    pub power: f32,
}

impl Emitters {
    pub fn new(scene: &Scene, occluders: &[Occluder]) -> Self {
        let mesh_of = |instance: usize| &scene.geometry().meshes[scene.instances().meshes()[instance] as usize];
        let emits = |&instance: &usize| {
            let material = &scene.materials()[mesh_of(instance).material as usize];
            occluders[instance].stops_light
                && mesh_of(instance).topology == Topology::Triangles
                && material.shading != Shading::Unlit
                && luminance(material.emissive) > 0.0
        };
        let instances = Vec::from_iter((0..occluders.len()).filter(emits));
        if instances.iter().map(|&instance| mesh_of(instance).primitive_count() as usize).sum::<usize>() > MAX_EMITTERS
        {
            return Self::default();
        }

        let triangles = |&instance: &usize| {
            let mesh = mesh_of(instance);
            (mesh.first_index..mesh.first_index + mesh.index_count)
                .step_by(3)
                .map(move |start| record(scene, instance, start))
        };
        let has_power = |record: &EmitterRecord| power_of(record).is_normal();
        let mut records: Vec<_> = instances.par_iter().flat_map_iter(triangles).filter(has_power).collect();
        let power: f64 = records.iter().map(|record| f64::from(power_of(record))).sum();
        let mut sum = 0.0;
        for record in &mut records {
            sum += f64::from(power_of(record));
            record.cumulative = (sum / power) as f32;
            record.density = luminance(record.radiance.into()) / power as f32;
        }
        Self { records, power: power as f32 }
    }

    /// `choice` runs from 0 to 1.
    pub fn choose(&self, choice: f32) -> Option<&EmitterRecord> {
        self.records.get(self.records.partition_point(|record| record.cumulative <= choice))
    }

    /// What multiple importance sampling takes for the density, over solid angle, of a point on a material whose
    /// emissive factor has the luminance `strength`.
    pub fn density(&self, strength: f32, distance: f32, cosine: f32) -> f32 {
        if self.records.is_empty() { 0.0 } else { strength / self.power * distance * distance / cosine.abs().max(1e-6) }
    }
}

fn power_of(record: &EmitterRecord) -> f32 {
    0.5 * Vec3::from(record.to_second).cross(record.to_third.into()).length() * luminance(record.radiance.into())
}

fn record(scene: &Scene, instance: usize, start: u32) -> EmitterRecord {
    let geometry = scene.geometry();
    let transform = &scene.instances().transforms()[instance];
    let [a, b, c] = [0, 1, 2].map(|k| {
        let position = geometry.positions[geometry.indices[start as usize + k] as usize];
        RenderSpace::of(scene).point(transform.transform_point3(position.as_dvec3())).as_vec3()
    });
    let paint = |cell: usize| {
        let pair = (Vec2::new((cell % GRID) as f32, (cell / GRID) as f32) + 1.0 / 3.0) / GRID as f32;
        Paint::new(scene, instance as u32, start, in_triangle(pair))
    };
    let sum: Vec3 = (0..GRID * GRID).map(paint).map(|paint| paint.emission() * paint.cover()).sum();
    EmitterRecord {
        corner: a.into(),
        to_second: (b - a).into(),
        to_third: (c - a).into(),
        strength: luminance(paint(0).material.emissive),
        radiance: (sum / (GRID * GRID) as f32).into(),
        ..EmitterRecord::default()
    }
}

/// Folds a point of the unit square into the weights of a triangle's second and third corner.
pub fn in_triangle(pair: Vec2) -> Vec2 {
    if pair.element_sum() > 1.0 { 1.0 - pair } else { pair }
}
