//! Materials and lights.

use belvedere::glam::{DVec3, Vec3, Vec4};
use belvedere::scene::{AlphaMode, Encoding, Light, Material, Sampler, Shading, TextureRef, TextureSlot, Wrap};

use crate::input::{flags, one_of, set};
use crate::status::{Result, usage};

pub const BV_WRAP_REPEAT: u32 = 0;
pub const BV_WRAP_CLAMP: u32 = 1;
pub const BV_WRAP_MIRROR: u32 = 2;

/// One use of a texture.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct BvTextureUse {
    pub texture: u32,
    /// 0 or 1.
    pub uv_set: u32,
    /// BV_WRAP_ values, along u and v.
    pub wrap: [u32; 2],
    /// If not zero, magnified texels stay square.
    pub nearest: u32,
}

pub const BV_ALPHA_OPAQUE: u32 = 0;
pub const BV_ALPHA_MASK: u32 = 1;
pub const BV_ALPHA_BLEND: u32 = 2;
pub const BV_MATERIAL_DOUBLE_SIDED: u32 = 1;
/// The base colour is shown as it is, as baked light should be.
pub const BV_MATERIAL_UNLIT: u32 = 2;

/// glTF's material model. Each factor multiplies its texture.
#[repr(C)]
pub struct BvMaterialDesc {
    pub size: usize,
    /// One minus the roughness, so that the default is matte.
    pub smoothness: f64,
    /// With alpha. If all four are zero, opaque white.
    pub base_color: [f32; 4],
    pub metallic: f32,
    pub emissive: [f32; 3],
    /// sRGB.
    pub base_color_texture: BvTextureUse,
    /// Linear: roughness in green and metalness in blue.
    pub metallic_roughness_texture: BvTextureUse,
    /// Linear, in tangent space, with green up.
    pub normal_texture: BvTextureUse,
    /// Linear, in red.
    pub occlusion_texture: BvTextureUse,
    /// sRGB.
    pub emissive_texture: BvTextureUse,
    /// A BV_ALPHA_ value.
    pub alpha_mode: u32,
    /// By default 0.5.
    pub alpha_cutoff: f32,
    /// BV_MATERIAL_ bits.
    pub flags: u32,
    /// By default 1.
    pub normal_scale: f32,
    /// By default 1.5.
    pub ior: f32,
    pub clearcoat: f32,
    pub clearcoat_roughness: f32,
    pub sheen_color: [f32; 3],
    pub sheen_roughness: f32,
    pub transmission: f32,
    /// In the mesh's units. By default, a thin wall.
    pub thickness: f32,
}

impl BvMaterialDesc {
    /// `texture` gives the scene's index for an id, read with an encoding and a filter.
    pub(crate) fn resolve(&self, mut texture: impl FnMut(u32, Encoding, bool) -> Result<u32>) -> Result<Material> {
        let Self { metallic, clearcoat, clearcoat_roughness, sheen_roughness, transmission, thickness, .. } = *self;
        let roughness = (1.0 - self.smoothness) as f32;
        let [double_sided, is_unlit] = flags(self.flags)?;
        let shares =
            [metallic, roughness, clearcoat, clearcoat_roughness, sheen_roughness, transmission, self.alpha_cutoff];
        let shares = [&shares[..], &self.base_color, &self.sheen_color].concat();
        let amounts = [self.emissive, [thickness, self.ior, self.normal_scale.abs()]].concat();
        if !(shares.iter().all(|share| (0.0..=1.0).contains(share))
            && amounts.iter().all(|amount| (0.0..=1e9).contains(amount)))
        {
            return Err(usage(
                "a material's colours and shares must be from 0 to 1, and its other numbers finite and not negative",
            ));
        }
        let cutoff = set(self.alpha_cutoff).unwrap_or(0.5);
        let mut material = Material {
            shading: if is_unlit { Shading::Unlit } else { Shading::MetallicRoughness },
            base_color: set(self.base_color).map_or(Vec4::ONE, Vec4::from),
            emissive: self.emissive.into(),
            normal_scale: set(self.normal_scale).unwrap_or(1.0),
            alpha: one_of(
                self.alpha_mode,
                &[AlphaMode::Opaque, AlphaMode::Mask(cutoff), AlphaMode::Blend],
                "the alpha mode",
            )?,
            ior: set(self.ior).unwrap_or(1.5),
            sheen_color: self.sheen_color.into(),
            metallic,
            roughness,
            double_sided,
            clearcoat,
            clearcoat_roughness,
            sheen_roughness,
            transmission,
            thickness,
            ..Material::default()
        };
        let color = if material.alpha == AlphaMode::Opaque { Encoding::Srgb } else { Encoding::SrgbCoverage };
        let uses = [
            (TextureSlot::BaseColor, self.base_color_texture, color),
            (TextureSlot::MetallicRoughness, self.metallic_roughness_texture, Encoding::Linear),
            (TextureSlot::Normal, self.normal_texture, Encoding::Linear),
            (TextureSlot::Occlusion, self.occlusion_texture, Encoding::Linear),
            (TextureSlot::Emissive, self.emissive_texture, Encoding::Srgb),
        ];
        for (slot, used, encoding) in uses.into_iter().filter(|used| used.1.texture != 0) {
            let [u, v] = used.wrap.map(|wrap| one_of(wrap, &[Wrap::Repeat, Wrap::Clamp, Wrap::Mirror], "a wrap"));
            let sampler = Sampler { wrap: [u?, v?], nearest: used.nearest != 0 };
            let uv_set = one_of(used.uv_set, &[0, 1], "a uv_set")?;
            let texture = texture(used.texture, encoding, sampler.nearest)?;
            material.textures[slot as usize] = Some(TextureRef { texture, uv_set, sampler, ..TextureRef::default() });
        }
        Ok(material)
    }
}

pub const BV_LIGHT_POINT: u32 = 0;
pub const BV_LIGHT_SPOT: u32 = 1;
pub const BV_LIGHT_DIRECTIONAL: u32 = 2;

/// As in KHR_lights_punctual.
#[repr(C)]
pub struct BvLightDesc {
    pub size: usize,
    pub position: [f64; 3],
    /// In which it shines. By default, straight down.
    pub direction: [f64; 3],
    /// By default, infinite.
    pub range: f64,
    /// Times the intensity: candela, or lux for a directional light. By default, 1.
    pub color: [f32; 3],
    /// The angles from a spot's direction at which it starts to fade and is gone, in radians. By default 0 and pi / 4.
    pub cone: [f32; 2],
    /// A BV_LIGHT_ value.
    pub kind: u32,
}

impl BvLightDesc {
    pub(crate) fn resolve(&self) -> Result<Light> {
        let position = DVec3::from(self.position);
        let color = set(self.color).map_or(Vec3::ONE, Vec3::from);
        let cone = [self.cone[0], set(self.cone[1]).unwrap_or(std::f32::consts::FRAC_PI_4)];
        let range = set(self.range).unwrap_or(f64::INFINITY);
        let direction = set(self.direction).map_or(DVec3::NEG_Y, DVec3::from).normalize();
        let is_sound = position.is_finite() && direction.is_finite() && color.is_finite() && color.min_element() >= 0.0;
        if !(is_sound && range > 0.0 && (0.0..=cone[1]).contains(&cone[0]) && cone[1] <= std::f32::consts::FRAC_PI_2) {
            return Err(usage(
                "a light's numbers must be finite and not negative, and its cone must widen to at most pi / 2",
            ));
        }
        let (position, cone) = one_of(
            self.kind,
            &[(Some(position), None), (Some(position), Some(cone)), (None, None)],
            "the kind of light",
        )?;
        Ok(Light { position, direction, color, range, cone })
    }
}
