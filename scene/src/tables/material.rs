//! Materials: their parameters, defaults and texture slots. `load/formats/*/materials.rs` fill them in.

use glam::{Affine2, Vec3, Vec4};

/// The shading model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shading {
    /// glTF's core model.
    MetallicRoughness,
    /// The older model: the base colour is the diffuse colour, the specular colour is the reflectance at normal
    /// incidence, and roughness is one minus glossiness.
    SpecularGlossiness,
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
    MetallicRoughness,
    /// A tangent-space normal.
    Normal,
    /// Ambient occlusion in red.
    Occlusion,
    /// Emitted colour.
    Emissive,
    /// The strength of a non-metal's reflection, in alpha.
    Specular,
    /// Its colour.
    SpecularColor,
    /// The clear coat's strength, in red.
    Clearcoat,
    /// Its roughness, in green.
    ClearcoatRoughness,
    /// Its tangent-space normal.
    ClearcoatNormal,
    /// The sheen's colour.
    SheenColor,
    /// Its roughness, in alpha.
    SheenRoughness,
    /// The fraction of light that passes through, in red.
    Transmission,
    /// The volume's thickness, in green.
    Thickness,
    /// The thin film's strength, in red.
    Iridescence,
    /// Its thickness, in green.
    IridescenceThickness,
    /// The direction of anisotropy in red and green, and its strength in blue.
    Anisotropy,
}

impl TextureSlot {
    /// The number of slots.
    pub const COUNT: usize = 17;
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

/// How a texture is sampled.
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
    pub ior: f32,
    pub specular: f32,
    pub specular_color: Vec3,
    pub clearcoat: f32,
    pub clearcoat_roughness: f32,
    pub clearcoat_normal_scale: f32,
    pub sheen_color: Vec3,
    pub sheen_roughness: f32,
    pub transmission: f32,
    /// In the mesh's units. Zero is a thin wall.
    pub thickness: f32,
    /// The Beer-Lambert coefficient: over a distance in the scene, light keeps `exp(-absorption * distance)`.
    pub absorption: Vec3,
    pub iridescence: f32,
    pub iridescence_ior: f32,
    /// The minimum and the maximum, in nanometres.
    pub iridescence_thickness: [f32; 2],
    pub anisotropy: f32,
    pub anisotropy_rotation: f32,
    pub textures: [Option<TextureRef>; TextureSlot::COUNT],
}

impl Default for Material {
    /// Neutral clay, lit on both sides: the look of a mesh that names no material. glTF's own default, rough white
    /// metal, hides the shape.
    fn default() -> Self {
        Self {
            shading: Shading::MetallicRoughness,
            base_color: Vec4::new(0.8, 0.8, 0.8, 1.0),
            metallic: 0.0,
            roughness: 0.6,
            emissive: Vec3::ZERO,
            normal_scale: 1.0,
            occlusion_strength: 1.0,
            alpha: AlphaMode::Opaque,
            double_sided: true,
            ior: 1.5,
            specular: 1.0,
            specular_color: Vec3::ONE,
            clearcoat: 0.0,
            clearcoat_roughness: 0.0,
            clearcoat_normal_scale: 1.0,
            sheen_color: Vec3::ZERO,
            sheen_roughness: 0.0,
            transmission: 0.0,
            thickness: 0.0,
            absorption: Vec3::ZERO,
            iridescence: 0.0,
            iridescence_ior: 1.3,
            iridescence_thickness: [100.0, 400.0],
            anisotropy: 0.0,
            anisotropy_rotation: 0.0,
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
        self.is_faded() || self.transmits()
    }

    /// Whether it is blended, and nowhere solid.
    pub fn is_faded(&self) -> bool {
        self.alpha == AlphaMode::Blend && self.base_color.w < 0.99
    }

    /// Whether light passes through its body. It does not through plain metal.
    pub fn transmits(&self) -> bool {
        let is_metal = self.metallic >= 1.0 && self.texture(TextureSlot::MetallicRoughness).is_none();
        self.transmission > 0.0 && self.shading == Shading::MetallicRoughness && !is_metal
    }

    /// The set of texture coordinates that its tangents follow, if it needs any.
    pub fn tangent_uv_set(&self) -> Option<usize> {
        let slots = [TextureSlot::Normal, TextureSlot::ClearcoatNormal, TextureSlot::Anisotropy];
        let mapped = slots.into_iter().find_map(|slot| self.texture(slot)).map(|used| used.uv_set.into());
        mapped.or((self.anisotropy != 0.0).then_some(0))
    }
}
