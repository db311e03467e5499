//! glTF materials to rows of the material table.

use std::borrow::Cow;

use glam::{Affine2, Vec2, Vec3};
use serde_json::Value;

use super::accessor::Accessors;
use super::schema::{self, Document, Primitive};
use super::toon::Toon;
use crate::error::indexed;
use crate::load::images::{ImageFile, TextureLoader, TextureRequest};
use crate::load::import::{ImportContext, choose};
use crate::load::source::Resolver;
use crate::{AlphaMode, Encoding, Error, Material, Sampler, Shading, TextureRef, TextureSlot, Wrap};

// A sampler's values, which are OpenGL's.
const NEAREST: u32 = 9728;
const CLAMP_TO_EDGE: u32 = 33071;
const MIRRORED_REPEAT: u32 = 33648;

/// A material, and the attributes that its meshes must bring.
#[derive(Clone, Copy)]
pub struct ImportedMaterial {
    pub index: u32,
    /// The TEXCOORD sets that become the mesh's two.
    pub uv_sets: [Option<u64>; 2],
    pub needs_tangents: bool,
}

pub struct Materials {
    imported: Vec<ImportedMaterial>,
    variant: Option<usize>,
}

impl Materials {
    pub fn of(&self, primitive: &Primitive) -> Result<Option<ImportedMaterial>, Error> {
        let mut mappings = primitive.extensions.variants.iter().flat_map(|variants| &variants.mappings);
        let mapped = mappings.find(|mapping| self.variant.is_some_and(|variant| mapping.variants.contains(&variant)));
        let index = mapped.map(|mapping| mapping.material).or(primitive.material);
        index.map(|index| indexed(&self.imported, index, "material").copied()).transpose()
    }
}

pub fn import(accessors: &Accessors, context: &mut ImportContext) -> Result<Materials, Error> {
    let document = accessors.document;
    let mut images = TextureLoader::default();
    let variants = document.extensions["KHR_materials_variants"]["variants"].as_array().into_iter().flatten();
    let names: Vec<&str> = variants.map(|variant| variant["name"].as_str().unwrap_or_default()).collect();
    let variant = context.options.variant.as_deref().map(|wanted| choose("variant", wanted, &names)).transpose()?;

    let convert = |(index, source): (usize, &Value)| {
        let toon = Toon::of(source, &document.extensions["VRM"]["materialProperties"][index]);
        let mut material = factors(source, toon.is_some());
        let mut uv_sets = [None; 2];
        material.textures = slots(source, &material)
            .map(|(info, encoding)| texture(document, info, encoding, &mut uv_sets, &mut images));
        if material.anisotropy != 0.0 {
            // Its direction follows the coordinates even without a texture.
            uv_sets[0].get_or_insert(0);
        }
        let Some(toon) = toon else { return (material, uv_sets) };
        let shade_texture = texture(document, &toon.shade_texture, Encoding::Srgb, &mut uv_sets, &mut images);
        (toon.apply(material, shade_texture), uv_sets)
    };
    let (materials, uv_sets): (Vec<_>, Vec<_>) = document.materials.iter().enumerate().map(convert).unzip();
    let needs_tangents: Vec<bool> = materials.iter().map(|material| material.tangent_uv_set().is_some()).collect();

    let open = |index: usize| open_image(accessors, index, context.resolver);
    let indices = images.finish(materials, open, context.builder)?;
    for (&index, source) in indices.iter().zip(&document.materials) {
        context.name_material(index, source["name"].as_str().unwrap_or_default());
    }
    context.builder.contents.variants = names.iter().map(|&name| name.into()).collect();
    let rows = indices.into_iter().zip(uv_sets).zip(needs_tangents);
    Ok(Materials {
        imported: rows
            .map(|((index, uv_sets), needs_tangents)| ImportedMaterial { index, uv_sets, needs_tangents })
            .collect(),
        variant,
    })
}

fn open_image<'a>(accessors: &'a Accessors, index: usize, resolver: &mut Resolver) -> ImageFile<'a> {
    let image = accessors.document.images.get(index);
    let name =
        image.and_then(|image| image.name.as_ref()).map_or(format!("number {index}"), |name| format!("{name:?}"));
    match image.map(|image| (image.buffer_view, &image.uri)) {
        Some((Some(view), _)) => ImageFile { name, bytes: accessors.view(view).map(Cow::Borrowed) },
        Some((None, Some(uri))) if uri.starts_with("data:") => {
            ImageFile { name, bytes: resolver.read(uri).map(Cow::Owned) }
        }
        Some((None, Some(uri))) => ImageFile::side_file(uri, resolver),
        _ => ImageFile { name, bytes: Err(Error::Damaged("an image has no data".into())) },
    }
}

fn number(value: &Value, default: f32) -> f32 {
    value.as_f64().map_or(default, |number| number.clamp(-1e30, 1e30) as f32)
}

pub fn numbers<const N: usize>(value: &Value, default: f32) -> [f32; N] {
    std::array::from_fn(|index| number(&value[index], default))
}

fn extension<'a>(source: &'a Value, name: &str) -> &'a Value {
    &source["extensions"][format!("KHR_materials_{name}")]
}

/// Everything but the textures.
fn factors(source: &Value, is_toon: bool) -> Material {
    let core = &source["pbrMetallicRoughness"];
    let of = |name| extension(source, name);
    let volume = of("volume");
    let film = of("iridescence");
    let attenuation = Vec3::from(numbers(&volume["attenuationColor"], 1.0)).clamp(Vec3::splat(1e-6), Vec3::ONE);
    let mut material = Material {
        base_color: numbers(&core["baseColorFactor"], 1.0).into(),
        metallic: number(&core["metallicFactor"], 1.0),
        roughness: number(&core["roughnessFactor"], 1.0),
        emissive: Vec3::from(numbers(&source["emissiveFactor"], 0.0))
            * number(&of("emissive_strength")["emissiveStrength"], 1.0),
        normal_scale: number(&source["normalTexture"]["scale"], 1.0),
        occlusion_strength: number(&source["occlusionTexture"]["strength"], 1.0),
        alpha: match source["alphaMode"].as_str() {
            Some("MASK") => AlphaMode::Mask(number(&source["alphaCutoff"], 0.5)),
            Some("BLEND") => AlphaMode::Blend,
            _ => AlphaMode::Opaque,
        },
        double_sided: source["doubleSided"] == true,
        ior: number(&of("ior")["ior"], 1.5),
        specular: number(&of("specular")["specularFactor"], 1.0),
        specular_color: numbers(&of("specular")["specularColorFactor"], 1.0).into(),
        clearcoat: number(&of("clearcoat")["clearcoatFactor"], 0.0),
        clearcoat_roughness: number(&of("clearcoat")["clearcoatRoughnessFactor"], 0.0),
        clearcoat_normal_scale: number(&of("clearcoat")["clearcoatNormalTexture"]["scale"], 1.0),
        sheen_color: numbers(&of("sheen")["sheenColorFactor"], 0.0).into(),
        sheen_roughness: number(&of("sheen")["sheenRoughnessFactor"], 0.0),
        transmission: number(&of("transmission")["transmissionFactor"], 0.0),
        thickness: number(&volume["thicknessFactor"], 0.0),
        absorption: -attenuation.map(f32::ln) / number(&volume["attenuationDistance"], f32::INFINITY).max(1e-20),
        iridescence: number(&film["iridescenceFactor"], 0.0),
        iridescence_ior: number(&film["iridescenceIor"], 1.3),
        iridescence_thickness: [
            number(&film["iridescenceThicknessMinimum"], 100.0),
            number(&film["iridescenceThicknessMaximum"], 400.0),
        ],
        anisotropy: number(&of("anisotropy")["anisotropyStrength"], 0.0),
        anisotropy_rotation: number(&of("anisotropy")["anisotropyRotation"], 0.0),
        ..Material::default()
    };
    if of("unlit").is_object() && !is_toon {
        material.shading = Shading::Unlit;
    } else if let older @ Value::Object(_) = of("pbrSpecularGlossiness") {
        material.shading = Shading::SpecularGlossiness;
        material.base_color = numbers(&older["diffuseFactor"], 1.0).into();
        material.specular_color = numbers(&older["specularFactor"], 1.0).into();
        material.roughness = 1.0 - number(&older["glossinessFactor"], 1.0);
    }
    material
}

/// The description of each slot's texture, in the order of [`TextureSlot`].
fn slots<'a>(source: &'a Value, material: &Material) -> [(&'a Value, Encoding); TextureSlot::COUNT] {
    use Encoding::{Linear, Srgb};
    let core = &source["pbrMetallicRoughness"];
    let of = |name| extension(source, name);
    let color = if material.alpha == AlphaMode::Opaque { Srgb } else { Encoding::SrgbCoverage };
    let mut slots = [
        (&core["baseColorTexture"], color),
        (&core["metallicRoughnessTexture"], Linear),
        (&source["normalTexture"], Linear),
        (&source["occlusionTexture"], Linear),
        (&source["emissiveTexture"], Srgb),
        (&of("specular")["specularTexture"], Linear),
        (&of("specular")["specularColorTexture"], Srgb),
        (&of("clearcoat")["clearcoatTexture"], Linear),
        (&of("clearcoat")["clearcoatRoughnessTexture"], Linear),
        (&of("clearcoat")["clearcoatNormalTexture"], Linear),
        (&of("sheen")["sheenColorTexture"], Srgb),
        (&of("sheen")["sheenRoughnessTexture"], Linear),
        (&of("transmission")["transmissionTexture"], Linear),
        (&of("volume")["thicknessTexture"], Linear),
        (&of("iridescence")["iridescenceTexture"], Linear),
        (&of("iridescence")["iridescenceThicknessTexture"], Linear),
        (&of("anisotropy")["anisotropyTexture"], Linear),
    ];
    match material.shading {
        Shading::Unlit => slots[1..].fill((&Value::Null, Linear)),
        Shading::SpecularGlossiness => {
            slots[TextureSlot::BaseColor as usize].0 = &of("pbrSpecularGlossiness")["diffuseTexture"];
            slots[TextureSlot::MetallicRoughness as usize] =
                (&of("pbrSpecularGlossiness")["specularGlossinessTexture"], Srgb);
        }
        Shading::MetallicRoughness => {}
    }
    slots
}

fn texture(
    document: &Document,
    info: &Value,
    encoding: Encoding,
    uv_sets: &mut [Option<u64>; 2],
    images: &mut TextureLoader,
) -> Option<TextureRef> {
    let texture = document.textures.get(info["index"].as_u64()? as usize)?;
    let alternatives =
        ["EXT_texture_webp", "KHR_texture_basisu"].iter().find_map(|name| texture.extensions[name]["source"].as_u64());
    // Where there is a choice, the plain image is the one that has lost least.
    let image = texture.source.or(alternatives.map(|image| image as usize))?;
    let sampler = texture.sampler.and_then(|index| document.samplers.get(index)).map(sampler).unwrap_or_default();
    let transform = &info["extensions"]["KHR_texture_transform"];
    let set = transform["texCoord"].as_u64().or(info["texCoord"].as_u64()).unwrap_or(0);
    let scale = Vec2::from(numbers(&transform["scale"], 1.0));
    let offset = Vec2::from(numbers(&transform["offset"], 0.0));
    Some(TextureRef {
        // A texture on a third set of coordinates is left out.
        uv_set: uv_sets.iter_mut().position(|known| *known.get_or_insert(set) == set)? as u8,
        texture: images.request(TextureRequest { nearest: sampler.nearest, ..TextureRequest::new(image, encoding) }),
        transform: Affine2::from_scale_angle_translation(scale, -number(&transform["rotation"], 0.0), offset),
        sampler,
    })
}

fn sampler(source: &schema::Sampler) -> Sampler {
    let wrap = [source.wrap_s, source.wrap_t].map(|mode| match mode {
        Some(CLAMP_TO_EDGE) => Wrap::Clamp,
        Some(MIRRORED_REPEAT) => Wrap::Mirror,
        _ => Wrap::Repeat,
    });
    Sampler { wrap, nearest: source.mag_filter == Some(NEAREST) }
}
