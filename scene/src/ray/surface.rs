//! Which surfaces stop a ray: visibility masks, glass and the alpha test.

use glam::Vec2;

use crate::tables::Tables;
use crate::{AlphaMode, Material, TextureSlot, visibility};

/// A blended surface stops rays where it is at least this opaque.
const BLEND_CUTOFF: f32 = 0.5;

/// The material of an instance, if that instance stops rays.
#[inline]
pub fn solid_material(tables: &Tables, instance: usize) -> Option<&Material> {
    let material = &tables.materials[tables.mesh_of(instance).material as usize];
    (tables.instances.masks()[instance] & visibility::SOLID != 0 && !material.is_see_through()).then_some(material)
}

/// Whether the triangle with these `vertices` is opaque enough at a point to stop a ray.
pub fn passes_alpha_test(tables: &Tables, material: &Material, vertices: [usize; 3], barycentrics: Vec2) -> bool {
    let cutoff = match material.alpha {
        AlphaMode::Opaque => return true,
        AlphaMode::Mask(cutoff) => cutoff,
        AlphaMode::Blend => BLEND_CUTOFF,
    };
    let alpha = material.texture(TextureSlot::BaseColor).map_or(1.0, |used| {
        let [a, b, c] = vertices.map(|i| tables.geometry.uvs[i][usize::from(used.uv_set)]);
        let uv = used.transform.transform_point2(a + (b - a) * barycentrics.x + (c - a) * barycentrics.y);
        f32::from(tables.textures[used.texture as usize].texel(uv, used.sampler)[3]) / 255.0
    });
    alpha * material.base_color.w >= cutoff
}
