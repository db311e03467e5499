//! FBX and MTL materials, which ufbx gives in one physically based form, to rows of the material table.

use std::borrow::Cow;

use glam::{Affine2, Vec2, Vec3};
use ufbx::MaterialMap;

use crate::load::images::{ImageFile, Overlay, TextureLoader, TextureRequest};
use crate::load::import::ImportContext;
use crate::{AlphaMode, Encoding, Error, Material, Sampler, TextureRef, TextureSlot, Wrap};

/// A Phong exponent says little without its highlight's strength, so it never gives a mirror.
const MIN_PHONG_ROUGHNESS: f32 = 0.35;
/// Nobody means a material to be invisible: some exporters write the value the wrong way round.
const MIN_OPACITY: f32 = 0.01;

/// The index of each material, or `None` for one that says nothing.
pub fn import(scene: &ufbx::Scene, context: &mut ImportContext) -> Result<Vec<Option<u32>>, Error> {
    let mut images = TextureLoader::default();
    let materials = scene.materials.iter().map(|source| convert(source, &mut images)).collect();
    let open = |index: usize| {
        let texture = &scene.textures[index];
        let name = if texture.relative_filename.is_empty() { &texture.filename } else { &texture.relative_filename };
        let name = texture.element.props.find_prop("obj|args").map_or(&**name, |line| without_options(&line.value_str));
        match texture.content.is_empty() {
            true => {
                let beside = |folder: &String| ImageFile::side_file(&format!("{folder}/{name}"), context.resolver);
                let found = context.library_folders.iter().map(beside).find(|image| image.bytes.is_ok());
                found.unwrap_or_else(|| ImageFile::side_file(name, context.resolver))
            }
            false => ImageFile { name: format!("{name:?}"), bytes: Ok(Cow::Borrowed(&texture.content)) },
        }
    };
    let indices = images.finish(materials, open, context.builder)?;
    for (&index, source) in indices.iter().zip(&scene.materials) {
        context.name_material(index, &source.element.name);
    }
    let says_something = |source: &ufbx::Material| source.pbr.base_color.has_value || !source.textures.is_empty();
    Ok(indices
        .into_iter()
        .zip(&scene.materials)
        .map(|(index, source)| says_something(source).then_some(index))
        .collect())
}

fn file(map: &MaterialMap) -> Option<&ufbx::Texture> {
    map.texture.as_ref()?.file_textures.first().map(|texture| &**texture)
}

fn number(map: &MaterialMap) -> Option<f32> {
    map.has_value.then_some(map.value_vec4.x as f32)
}

pub fn rgb(vector: ufbx::Vec4) -> Vec3 {
    Vec3::new(vector.x as f32, vector.y as f32, vector.z as f32)
}

/// White under a texture, which replaces the map's colour.
fn color_factor(map: &MaterialMap) -> Option<Vec3> {
    if file(map).is_some() { Some(Vec3::ONE) } else { map.has_value.then(|| rgb(map.value_vec4)) }
}

fn convert(source: &ufbx::Material, images: &mut TextureLoader) -> Material {
    let pbr = &source.pbr;
    let base = file(&pbr.base_color);
    let cutout = file(&pbr.opacity).or(file(&source.fbx.transparency_color)).or(file(&source.fbx.transparency_factor));
    let rough = file(&pbr.roughness);
    let metal = file(&pbr.metalness);

    // Programs disagree about TransparencyFactor, and agree about Opacity.
    let opacity =
        number(&pbr.opacity).or(source.element.props.find_prop("Opacity").map(|prop| prop.value_vec4.x as f32));
    let opacity = opacity.filter(|opacity| (MIN_OPACITY..1.0).contains(opacity)).unwrap_or(1.0);
    let min_roughness = if source.features.pbr.enabled { 0.0 } else { MIN_PHONG_ROUGHNESS };
    let default = Material::default();
    let mut material = Material {
        base_color: color_factor(&pbr.base_color).unwrap_or(default.base_color.truncate()).extend(opacity),
        metallic: if metal.is_some() { 1.0 } else { number(&pbr.metalness).unwrap_or(0.0) },
        roughness: if rough.is_some() {
            1.0
        } else {
            number(&pbr.roughness).unwrap_or(default.roughness).max(min_roughness)
        },
        emissive: color_factor(&pbr.emission_color).unwrap_or_default() * number(&pbr.emission_factor).unwrap_or(1.0),
        alpha: if cutout.is_some() || opacity < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque },
        ..default
    };

    let id = |texture: &ufbx::Texture| texture.element.typed_id as usize;
    let mut set = |slot: TextureSlot, texture: &ufbx::Texture, request: TextureRequest| {
        material.textures[slot as usize] = Some(texture_ref(texture, images.request(request)));
    };
    if let Some(texture) = base.or(cutout) {
        let encoding = if cutout.is_some() { Encoding::SrgbCoverage } else { Encoding::Srgb };
        let overlay = cutout.map(|cutout| Overlay { image: id(cutout), channel: 3 });
        let request =
            TextureRequest { overlay, is_white: base.is_none(), ..TextureRequest::new(id(texture), encoding) };
        set(TextureSlot::BaseColor, texture, request);
    }
    if let Some(texture) = rough.or(metal) {
        let overlay = metal.map(|metal| Overlay { image: id(metal), channel: 2 });
        let request =
            TextureRequest { overlay, is_white: rough.is_none(), ..TextureRequest::new(id(texture), Encoding::Linear) };
        set(TextureSlot::MetallicRoughness, texture, request);
    }
    if let Some(texture) = file(&pbr.normal_map) {
        let request = TextureRequest { may_be_height_map: true, ..TextureRequest::new(id(texture), Encoding::Linear) };
        set(TextureSlot::Normal, texture, request);
    }
    if let Some(texture) = file(&pbr.emission_color) {
        set(TextureSlot::Emissive, texture, TextureRequest::new(id(texture), Encoding::Srgb));
    }
    material
}

/// With the wrapping and the transform of `source`.
fn texture_ref(source: &ufbx::Texture, texture: u32) -> TextureRef {
    let wrap = [source.wrap_u, source.wrap_v]
        .map(|mode| if mode == ufbx::WrapMode::Clamp { Wrap::Clamp } else { Wrap::Repeat });
    // Our v runs down.
    let flip = Affine2::from_scale_angle_translation(Vec2::new(1.0, -1.0), 0.0, Vec2::Y);
    let m = &source.uv_to_texture;
    let own = Affine2::from_cols_array(&[m.m00, m.m10, m.m01, m.m11, m.m03, m.m13].map(|value| value as f32));
    let transform = if source.has_uv_transform { flip * own * flip } else { Affine2::IDENTITY };
    TextureRef { texture, uv_set: 0, transform, sampler: Sampler { wrap, nearest: false } }
}

/// The file name in the arguments of a `map_` statement. ufbx keeps only its last word if there are options before it.
fn without_options(arguments: &str) -> &str {
    let mut rest = arguments.trim();
    let mut in_option = false;
    while let Some((word, after)) = rest.split_once(char::is_whitespace) {
        let is_value = word.parse::<f64>().is_ok() || word.len() == 1 || ["on", "off"].contains(&word);
        in_option = word.starts_with('-') || in_option && is_value;
        if !in_option {
            break;
        }
        rest = after.trim_start();
    }
    rest
}
