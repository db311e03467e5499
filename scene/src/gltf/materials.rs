//! glTF materials to rows of the material table.

use std::collections::HashMap;

use glam::{Affine2, Vec2, Vec3, Vec4};

use super::accessor::Accessors;
use super::images::{self, Request};
use super::schema::{self, Document, TextureInfo};
use crate::error::indexed;
use crate::resolver::Resolver;
use crate::{AlphaMode, Encoding, Error, Material, Sampler, SceneBuilder, Shading, TextureRef, TextureSlot, Wrap};

/// A material, and the attributes that its meshes must bring.
#[derive(Clone, Copy)]
pub struct Imported {
    pub index: u32,
    /// The TEXCOORD sets that become the mesh's two.
    pub uv_sets: [Option<u32>; 2],
    pub needs_tangents: bool,
}

pub struct Materials {
    named: Vec<Imported>,
    default: Imported,
}

impl Materials {
    pub fn get(&self, material: Option<usize>) -> Result<Imported, Error> {
        material.map_or(Ok(self.default), |index| indexed(&self.named, index, "material").copied())
    }
}

pub fn import(accessors: &Accessors, resolver: &Resolver, builder: &mut SceneBuilder) -> Result<Materials, Error> {
    let document = accessors.document;
    // Until the images are decoded, a texture reference holds the index of its request.
    let (mut requests, mut known) = (Vec::new(), HashMap::new());
    let mut request = |request: Request| {
        *known.entry(request).or_insert_with(|| {
            requests.push(request);
            requests.len() as u32 - 1
        })
    };
    let converted: Vec<_> = document.materials.iter().map(|source| convert(document, source, &mut request)).collect();
    let textures = images::import(&requests, accessors, resolver, builder)?;

    let mut add = |(mut material, uv_sets): (Material, [Option<u32>; 2])| {
        // These factors are meant to be cut down by their textures, and alone would give a white lamp or a mirror.
        let lost = |slot| material.texture(slot).is_some_and(|used| textures[used.texture as usize].is_none());
        let (lost_emissive, lost_finish) = (lost(TextureSlot::Emissive), lost(TextureSlot::Finish));
        if lost_emissive {
            material.emissive = Vec3::ZERO;
        }
        if lost_finish {
            material.metallic = 0.0;
        }
        for slot in &mut material.textures {
            *slot = slot.and_then(|used| Some(TextureRef { texture: textures[used.texture as usize]?, ..used }));
        }
        let needs_tangents = material.texture(TextureSlot::Normal).is_some();
        Ok(Imported { index: builder.add_material(material)?, uv_sets, needs_tangents })
    };
    let named = converted.into_iter().map(&mut add).collect::<Result<_, Error>>()?;
    Ok(Materials { named, default: add((Material::default(), [None; 2]))? })
}

fn convert(
    document: &Document,
    source: &schema::Material,
    request: &mut impl FnMut(Request) -> u32,
) -> (Material, [Option<u32>; 2]) {
    let (core, extensions) = (&source.pbr_metallic_roughness, &source.extensions);
    let scale = |texture: &Option<TextureInfo>| texture.as_ref().and_then(|info| info.scale).unwrap_or(1.0);
    let strength = extensions.emissive_strength.as_ref().and_then(|emissive| emissive.emissive_strength);
    let mut material = Material {
        base_color: core.base_color_factor.map_or(Vec4::ONE, Vec4::from),
        metallic: core.metallic_factor.unwrap_or(1.0),
        roughness: core.roughness_factor.unwrap_or(1.0),
        emissive: Vec3::from(source.emissive_factor) * strength.unwrap_or(1.0),
        normal_scale: scale(&source.normal_texture),
        occlusion_strength: scale(&source.occlusion_texture),
        alpha: match source.alpha_mode.as_deref() {
            Some("MASK") => AlphaMode::Mask(source.alpha_cutoff.unwrap_or(0.5)),
            Some("BLEND") => AlphaMode::Blend,
            _ => AlphaMode::Opaque,
        },
        double_sided: source.double_sided,
        ..Material::default()
    };
    let color = if material.alpha == AlphaMode::Opaque { Encoding::Srgb } else { Encoding::SrgbCoverage };
    let mut slots = [
        (&core.base_color_texture, color),
        (&core.metallic_roughness_texture, Encoding::Linear),
        (&source.normal_texture, Encoding::Linear),
        (&source.occlusion_texture, Encoding::Linear),
        (&source.emissive_texture, Encoding::Srgb),
    ];
    if extensions.unlit.is_some() {
        material.shading = Shading::Unlit;
        slots[1..].fill((&None, Encoding::Linear));
    } else if let Some(older) = &extensions.specular_glossiness {
        material.shading =
            Shading::SpecularGlossiness { specular: older.specular_factor.map_or(Vec3::ONE, Vec3::from) };
        material.base_color = older.diffuse_factor.map_or(Vec4::ONE, Vec4::from);
        material.roughness = 1.0 - older.glossiness_factor.unwrap_or(1.0);
        slots[TextureSlot::BaseColor as usize].0 = &older.diffuse_texture;
        slots[TextureSlot::Finish as usize] = (&older.specular_glossiness_texture, Encoding::Srgb);
    }

    let mut uv_sets = [None; 2];
    material.textures = slots.map(|(info, encoding)| {
        let info = info.as_ref()?;
        let texture = document.textures.get(usize::try_from(info.index).ok()?)?;
        let image = texture.extensions.webp.as_ref().and_then(|webp| webp.source).or(texture.source)?;
        let sampler = texture.sampler.and_then(|index| document.samplers.get(index)).map(sampler).unwrap_or_default();
        let transform = info.extensions.transform.as_ref();
        let set = transform.and_then(|transform| transform.tex_coord).unwrap_or(info.tex_coord);
        Some(TextureRef {
            // A texture on a third set of coordinates is left out.
            uv_set: uv_sets.iter_mut().position(|known| *known.get_or_insert(set) == set)? as u8,
            texture: request(Request { image, encoding, nearest: sampler.nearest }),
            transform: transform.map_or(Affine2::IDENTITY, |transform| {
                let scale = transform.scale.map_or(Vec2::ONE, Vec2::from);
                Affine2::from_scale_angle_translation(scale, -transform.rotation, transform.offset.into())
            }),
            sampler,
        })
    });
    (material, uv_sets)
}

fn sampler(source: &schema::Sampler) -> Sampler {
    let wrap = [source.wrap_s, source.wrap_t].map(|mode| match mode {
        Some(33071) => Wrap::Clamp,
        Some(33648) => Wrap::Mirror,
        _ => Wrap::Repeat,
    });
    Sampler { wrap, nearest: source.mag_filter == Some(9728) }
}
