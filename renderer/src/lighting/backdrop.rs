//! Chooses the studio's backdrop, so that the object stands out from it.

use belvedere_scene::{Scene, Shading, TextureSlot, srgb_to_linear};
use glam::{Vec3, Vec4};

pub const PALE: Vec3 = Vec3::new(0.76, 0.77, 0.79);
const SLATE: Vec3 = Vec3::new(0.16, 0.19, 0.24);
/// Instances that are looked at, and vertices of each.
const SAMPLED_INSTANCES: usize = 2000;
const SAMPLED_VERTICES: usize = 64;
/// A colour is pale if every linear channel is over this.
const PALE_LEVEL: f32 = 0.45;
/// An object is pale if more than this share of it is.
const PALE_SHARE: f64 = 0.6;

/// Pale grey, unless the object is mostly white or pale grey itself.
pub fn color(scene: &Scene) -> Vec3 {
    let geometry = scene.geometry();
    let instances = scene.instances();
    let mut pale_area = 0.0;
    let mut total_area = 0.0;
    for instance in (0..instances.len()).step_by(instances.len().div_ceil(SAMPLED_INSTANCES).max(1)) {
        let mesh = &geometry.meshes[instances.meshes()[instance] as usize];
        let area = scene.instance_bounds()[instance].radius().powi(2);
        let material = &scene.materials()[mesh.material as usize];
        let indices = geometry.mesh_indices(mesh);
        let is_pale = |&&vertex: &&u32| {
            let texel = |slot| {
                let used = material.texture(slot)?;
                let uv = used.transform.transform_point2(geometry.uvs[vertex as usize][usize::from(used.uv_set)]);
                Some(Vec4::from(scene.textures()[used.texture as usize].texel(uv, used.sampler).map(f32::from)) / 255.0)
            };
            let painted = Vec4::from(geometry.colors[vertex as usize].map(f32::from)) / 65535.0;
            let color = material.base_color
                * painted
                * texel(TextureSlot::BaseColor).map_or(Vec4::ONE, |texel| texel.map(srgb_to_linear));
            // Polished metal shows the dim room, and glass the backdrop.
            let metal = if material.shading == Shading::MetallicRoughness { material.metallic } else { 0.0 };
            let mirror =
                metal * texel(TextureSlot::MetallicRoughness).map_or(1.0 - material.roughness, |texel| texel.z);
            color.truncate().min_element() > PALE_LEVEL && mirror < 0.5 && !material.is_see_through()
        };
        let sampled = || indices.iter().step_by(indices.len().div_ceil(SAMPLED_VERTICES).max(1));
        if area.is_finite() && !indices.is_empty() {
            pale_area += area * sampled().filter(is_pale).count() as f64 / sampled().count() as f64;
            total_area += area;
        }
    }
    if pale_area > PALE_SHARE * total_area { SLATE } else { PALE }
}
