//! The material table's rows.

use glam::{Affine2, Vec3, Vec4};

/// How a surface answers light.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shading {
    /// glTF's core model.
    MetallicRoughness,
    /// The older model: the base colour is the diffuse colour, and roughness is one minus glossiness.
    SpecularGlossiness {
        /// Reflectance at normal incidence.
        specular: Vec3,
    },
    /// The base colour is shown as it is.
    Unlit,
}

/// What the base colour's alpha means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AlphaMode {
    /// Nothing.
    Opaque,
    /// The surface is absent where alpha is under this cutoff.
    Mask(f32),
    /// Coverage.
    Blend,
}

/// What a material uses a texture for; an index into [`Material::textures`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextureSlot {
    /// Colour and alpha.
    BaseColor,
    /// Roughness in green and metalness in blue; or specular colour, with glossiness in alpha.
    Finish,
    /// A tangent-space normal.
    Normal,
    /// Ambient occlusion in red.
    Occlusion,
    /// Emitted colour.
    Emissive,
}

impl TextureSlot {
    /// The number of slots.
    pub const COUNT: usize = 5;
}

/// What lies outside the unit square of a texture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the usual meanings")]
pub enum Wrap {
    #[default]
    Repeat,
    Clamp,
    Mirror,
}

/// How a texture is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sampler {
    /// Along u and v.
    pub wrap: [Wrap; 2],
    /// Magnified texels stay square.
    pub nearest: bool,
}

/// One use of a texture by a material.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TextureRef {
    /// An index into the scene's textures.
    pub texture: u32,
    /// Which of a mesh's two coordinate sets to use.
    pub uv_set: u8,
    /// Applied to the coordinates.
    pub transform: Affine2,
    /// Wrapping and filtering.
    pub sampler: Sampler,
}

/// A surface's appearance. Colours are linear, and each factor multiplies its texture.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields are glTF's")]
pub struct Material {
    pub shading: Shading,
    pub base_color: Vec4,
    pub metallic: f32,
    pub roughness: f32,
    pub emissive: Vec3,
    pub normal_scale: f32,
    pub occlusion_strength: f32,
    pub alpha: AlphaMode,
    pub double_sided: bool,
    pub textures: [Option<TextureRef>; TextureSlot::COUNT],
}

impl Default for Material {
    /// Neutral clay, lit on both sides: the look of a mesh that names no material. glTF's own default, rough white
    /// metal, hides the shape.
    fn default() -> Self {
        Self {
            shading: Shading::MetallicRoughness,
            base_color: Vec4::new(0.6, 0.6, 0.6, 1.0),
            metallic: 0.0,
            roughness: 0.6,
            emissive: Vec3::ZERO,
            normal_scale: 1.0,
            occlusion_strength: 1.0,
            alpha: AlphaMode::Opaque,
            double_sided: true,
            textures: [None; TextureSlot::COUNT],
        }
    }
}

impl Material {
    /// The texture in `slot`, if there is one.
    pub fn texture(&self, slot: TextureSlot) -> Option<&TextureRef> {
        self.textures[slot as usize].as_ref()
    }

    /// Whether every part of the surface lets some light through, as glass does. Foliage and decals are blended too,
    /// but are solid where their texture is.
    pub fn is_see_through(&self) -> bool {
        self.alpha == AlphaMode::Blend && self.base_color.w < 0.99
    }
}
