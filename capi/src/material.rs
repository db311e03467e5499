//! Materials and lights.

use belvedere::glam::{Affine2, DVec3, Vec3, Vec4};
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
/// The older model. The base colour is the diffuse colour, specular_color is the reflectance, even if it is zero, and
/// metallic_roughness_texture has that in sRGB, with smoothness in alpha.
pub const BV_MATERIAL_SPECULAR_GLOSSINESS: u32 = 4;

pub const BV_SLOT_BASE_COLOR: usize = 0;
pub const BV_SLOT_METALLIC_ROUGHNESS: usize = 1;
pub const BV_SLOT_NORMAL: usize = 2;
pub const BV_SLOT_OCCLUSION: usize = 3;
pub const BV_SLOT_EMISSIVE: usize = 4;
pub const BV_SLOT_SPECULAR: usize = 5;
pub const BV_SLOT_SPECULAR_COLOR: usize = 6;
pub const BV_SLOT_CLEARCOAT: usize = 7;
pub const BV_SLOT_CLEARCOAT_ROUGHNESS: usize = 8;
pub const BV_SLOT_CLEARCOAT_NORMAL: usize = 9;
pub const BV_SLOT_SHEEN_COLOR: usize = 10;
pub const BV_SLOT_SHEEN_ROUGHNESS: usize = 11;
pub const BV_SLOT_TRANSMISSION: usize = 12;
pub const BV_SLOT_THICKNESS: usize = 13;
pub const BV_SLOT_IRIDESCENCE: usize = 14;
pub const BV_SLOT_IRIDESCENCE_THICKNESS: usize = 15;
pub const BV_SLOT_ANISOTROPY: usize = 16;
pub const BV_SLOT_COUNT: usize = 17;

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
    /// One minus the strength of a non-metal's reflection.
    pub specular_loss: f32,
    /// By default, white.
    pub specular_color: [f32; 3],
    /// One minus the strength of occlusion_texture.
    pub occlusion_loss: f32,
    /// By default 1.
    pub clearcoat_normal_scale: f32,
    /// Over a distance in the scene, light within keeps exp(-absorption * distance).
    pub absorption: [f32; 3],
    pub iridescence: f32,
    /// By default 1.3.
    pub iridescence_ior: f32,
    /// The minimum and the maximum, in nanometres. By default 100 and 400.
    pub iridescence_thickness: [f32; 2],
    pub anisotropy: f32,
    /// In radians.
    pub anisotropy_rotation: f32,
    /// Linear, in alpha.
    pub specular_texture: BvTextureUse,
    /// sRGB.
    pub specular_color_texture: BvTextureUse,
    /// Linear, in red.
    pub clearcoat_texture: BvTextureUse,
    /// Linear, in green.
    pub clearcoat_roughness_texture: BvTextureUse,
    /// As normal_texture.
    pub clearcoat_normal_texture: BvTextureUse,
    /// sRGB.
    pub sheen_color_texture: BvTextureUse,
    /// Linear, in alpha.
    pub sheen_roughness_texture: BvTextureUse,
    /// Linear, in red.
    pub transmission_texture: BvTextureUse,
    /// Linear, in green.
    pub thickness_texture: BvTextureUse,
    /// Linear, in red.
    pub iridescence_texture: BvTextureUse,
    /// Linear, in green.
    pub iridescence_thickness_texture: BvTextureUse,
    /// Linear: its direction in red and green, and its strength in blue.
    pub anisotropy_texture: BvTextureUse,
    /// For each BV_SLOT_, the three columns of an affine transform of its coordinates. By default, none.
    pub texture_transforms: [[f32; 6]; BV_SLOT_COUNT],
    /// Zero.
    pub reserved: u32,
}

impl BvMaterialDesc {
    /// Where it ended in the first release.
    pub(crate) const FIRST_SIZE: usize = std::mem::offset_of!(Self, specular_loss);

    /// `texture` gives the scene's index for an id, read with an encoding and a filter.
    pub(crate) fn resolve(&self, mut texture: impl FnMut(u32, Encoding, bool) -> Result<u32>) -> Result<Material> {
        self.check_numbers()?;
        let mut material = self.factors()?;
        let uses = self.texture_uses(&material).into_iter().zip(self.texture_transforms);
        for (slot, ((used, encoding), transform)) in material.textures.iter_mut().zip(uses) {
            if used.texture == 0 {
                continue;
            }
            let [u, v] = used.wrap.map(|wrap| one_of(wrap, &[Wrap::Repeat, Wrap::Clamp, Wrap::Mirror], "a wrap"));
            let sampler = Sampler { wrap: [u?, v?], nearest: used.nearest != 0 };
            *slot = Some(TextureRef {
                uv_set: one_of(used.uv_set, &[0, 1], "a uv_set")?,
                texture: texture(used.texture, encoding, sampler.nearest)?,
                transform: set(transform).as_ref().map_or(Affine2::IDENTITY, Affine2::from_cols_array),
                sampler,
            });
        }
        Ok(material)
    }

    fn check_numbers(&self) -> Result {
        let shares = [
            &[self.metallic, self.smoothness as f32, self.alpha_cutoff, self.specular_loss, self.occlusion_loss][..],
            &[self.clearcoat, self.clearcoat_roughness, self.sheen_roughness, self.transmission],
            &[self.iridescence, self.anisotropy],
            &self.base_color,
            &self.sheen_color,
        ];
        let amounts = [
            &[self.thickness, self.ior, self.iridescence_ior][..],
            &self.emissive,
            &self.specular_color,
            &self.absorption,
            &self.iridescence_thickness,
        ];
        let signed = [
            &[self.normal_scale, self.clearcoat_normal_scale, self.anisotropy_rotation],
            self.texture_transforms.as_flattened(),
        ];
        let is_sound = shares.concat().iter().all(|share| (0.0..=1.0).contains(share))
            && amounts.concat().iter().all(|amount| (0.0..=1e9).contains(amount))
            && signed.concat().iter().all(|number| number.abs() <= 1e9);
        let [] = flags(self.reserved)?;
        let rule = "a material's colours and shares must be from 0 to 1, and its other numbers finite and not negative";
        if is_sound { Ok(()) } else { Err(usage(rule)) }
    }

    /// Everything but the textures.
    fn factors(&self) -> Result<Material> {
        let default = Material::default();
        let [double_sided, is_unlit, is_glossy] = flags(self.flags)?;
        let cutoff = set(self.alpha_cutoff).unwrap_or(0.5);
        Ok(Material {
            shading: match (is_unlit, is_glossy) {
                (true, _) => Shading::Unlit,
                (false, true) => Shading::SpecularGlossiness,
                (false, false) => Shading::MetallicRoughness,
            },
            base_color: set(self.base_color).map_or(Vec4::ONE, Vec4::from),
            metallic: self.metallic,
            roughness: (1.0 - self.smoothness) as f32,
            emissive: self.emissive.into(),
            normal_scale: set(self.normal_scale).unwrap_or(default.normal_scale),
            occlusion_strength: 1.0 - self.occlusion_loss,
            alpha: one_of(
                self.alpha_mode,
                &[AlphaMode::Opaque, AlphaMode::Mask(cutoff), AlphaMode::Blend],
                "the alpha mode",
            )?,
            double_sided,
            ior: set(self.ior).unwrap_or(default.ior),
            specular: 1.0 - self.specular_loss,
            specular_color: set(self.specular_color).map_or(Vec3::splat(f32::from(!is_glossy)), Vec3::from),
            clearcoat: self.clearcoat,
            clearcoat_roughness: self.clearcoat_roughness,
            clearcoat_normal_scale: set(self.clearcoat_normal_scale).unwrap_or(default.clearcoat_normal_scale),
            sheen_color: self.sheen_color.into(),
            sheen_roughness: self.sheen_roughness,
            transmission: self.transmission,
            thickness: self.thickness,
            absorption: self.absorption.into(),
            iridescence: self.iridescence,
            iridescence_ior: set(self.iridescence_ior).unwrap_or(default.iridescence_ior),
            iridescence_thickness: set(self.iridescence_thickness).unwrap_or(default.iridescence_thickness),
            anisotropy: self.anisotropy,
            anisotropy_rotation: self.anisotropy_rotation,
            textures: default.textures,
        })
    }

    /// In the order of the slots.
    fn texture_uses(&self, material: &Material) -> [(BvTextureUse, Encoding); TextureSlot::COUNT] {
        use Encoding::{Linear, Srgb};
        [
            (self.base_color_texture, if material.alpha == AlphaMode::Opaque { Srgb } else { Encoding::SrgbCoverage }),
            (
                self.metallic_roughness_texture,
                if material.shading == Shading::SpecularGlossiness { Srgb } else { Linear },
            ),
            (self.normal_texture, Linear),
            (self.occlusion_texture, Linear),
            (self.emissive_texture, Srgb),
            (self.specular_texture, Linear),
            (self.specular_color_texture, Srgb),
            (self.clearcoat_texture, Linear),
            (self.clearcoat_roughness_texture, Linear),
            (self.clearcoat_normal_texture, Linear),
            (self.sheen_color_texture, Srgb),
            (self.sheen_roughness_texture, Linear),
            (self.transmission_texture, Linear),
            (self.thickness_texture, Linear),
            (self.iridescence_texture, Linear),
            (self.iridescence_thickness_texture, Linear),
            (self.anisotropy_texture, Linear),
        ]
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
