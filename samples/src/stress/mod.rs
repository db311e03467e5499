//! Scenes that are large in one way each.

mod forest;
mod terrain;

use belvedere_scene::{Instance, Material, MeshData, Scene, SceneBuilder, shapes};
use fastrand::Rng;
use glam::{DAffine3, DVec3, Vec2, Vec4};

pub use self::forest::Leaves;
use self::terrain::height_field;

const WITHIN_LIMITS: &str = "a stress scene is within the limits";

/// Rolling hills 100 across, as one mesh of about `triangles` triangles. Their shape is the same at any count.
pub fn hills(triangles: u64) -> MeshData {
    let side = ((triangles / 2).isqrt() as u32).max(1);
    let height = |at: Vec2| 4.0 * (at.x * 0.13).sin() * (at.y * 0.11).cos() + 0.6 * (at.x * 0.9 + at.y * 0.7).sin();
    height_field(side, 100.0, 0.01, height)
}

/// The [`hills`] as a scene.
pub fn triangles(count: u64) -> Scene {
    let mut builder = SceneBuilder::default();
    builder.add_material(Material::default()).expect(WITHIN_LIMITS);
    builder.add_mesh(hills(count)).expect(WITHIN_LIMITS);
    builder.add_instance(Instance::new(0, DAffine3::IDENTITY)).expect(WITHIN_LIMITS);
    builder.finish().expect(WITHIN_LIMITS)
}

/// A city of `count` blocks on a square grid, which take turns among `materials` meshes, each of its own colour.
pub fn blocks(count: u32, materials: u32) -> Scene {
    let mut builder = SceneBuilder::default();
    let mut rng = Rng::with_seed(1);
    let side = count.isqrt();
    for _ in 0..materials {
        let base_color = Vec4::new(rng.f32(), rng.f32(), rng.f32(), 1.0);
        let material = Material { base_color, roughness: rng.f32(), double_sided: false, ..Material::default() };
        let material = builder.add_material(material).expect(WITHIN_LIMITS);
        builder.add_mesh(MeshData { material, ..shapes::cube() }).expect(WITHIN_LIMITS);
    }
    for index in 0..count {
        let height = 0.5 + 4.0 * rng.f64().powi(4);
        let translation =
            DAffine3::from_translation(DVec3::new(f64::from(index % side * 4), height, f64::from(index / side * 4)));
        let instance =
            Instance::new(rng.u32(..materials), translation * DAffine3::from_scale(DVec3::new(1.0, height, 1.0)));
        builder.add_instance(instance).expect(WITHIN_LIMITS);
    }
    builder.finish().expect(WITHIN_LIMITS)
}

/// `count` trees of 1,500 leaves each, on rolling ground.
pub fn forest(count: u32, leaves: Leaves) -> Scene {
    forest::build(count, leaves).expect(WITHIN_LIMITS)
}
