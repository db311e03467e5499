//! MToon, the toon material of VRM avatars, as a matte surface that glows in its shade colour. So its shadows are shallow,
//! and have the tint that its author chose.

use glam::Vec3;
use serde_json::{Value, json};

use super::materials::numbers;
use crate::{Material, TextureRef, TextureSlot, srgb_to_linear};

/// The share of the shade colour that does not depend on the light.
const GLOW: f32 = 0.5;

pub struct Toon {
    /// Linear.
    shade: Vec3,
    /// A glTF texture's description.
    pub shade_texture: Value,
}

impl Toon {
    /// From a `material` of VRM 1.0, or from the `properties` that VRM 0.x keeps beside it.
    pub fn of(material: &Value, properties: &Value) -> Option<Self> {
        let toon = &material["extensions"]["VRMC_materials_mtoon"];
        if toon.is_object() {
            let shade = numbers(&toon["shadeColorFactor"], 1.0).into();
            return Some(Self { shade, shade_texture: toon["shadeMultiplyTexture"].clone() });
        }
        (properties["shader"] == "VRM/MToon").then(|| Self {
            shade: Vec3::from(numbers(&properties["vectorProperties"]["_ShadeColor"], 1.0)).map(srgb_to_linear),
            shade_texture: json!({"index": properties["textureProperties"]["_ShadeTexture"]}),
        })
    }

    pub fn apply(&self, mut material: Material, shade_texture: Option<TextureRef>) -> Material {
        material = Material { metallic: 0.0, roughness: 1.0, specular: 0.0, ..material };
        // A surface has one glow, and its own emission comes first.
        if material.emissive != Vec3::ZERO && material.texture(TextureSlot::Emissive).is_some() {
            return material;
        }
        let lit = material.base_color.truncate();
        let base_texture = material.textures[TextureSlot::BaseColor as usize];
        // Both are mapped as the base colour is.
        let shade_texture =
            shade_texture.zip(base_texture).map(|(shade, base)| TextureRef { texture: shade.texture, ..base });
        material.textures[TextureSlot::Emissive as usize] = shade_texture.or(base_texture);

        let glow = self.shade.clamp(Vec3::ZERO, lit.max(Vec3::ZERO)) * GLOW;
        Material {
            emissive: material.emissive + glow,
            base_color: (lit - glow).extend(material.base_color.w),
            ..material
        }
    }
}
