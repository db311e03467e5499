//! FBX and MTL materials, which ufbx gives in one physically based form, to rows of the material table.

use std::borrow::Cow;

use glam::{Affine2, Vec3};
use ufbx::MaterialMap;

use super::map_statement::MapStatement;
use crate::load::formats::colors::{MIN_PHONG_ROUGHNESS, visible_opacity};
use crate::load::images::{ImageFile, Overlay, TextureLoader, TextureRequest, with_v_down};
use crate::load::import::ImportContext;
use crate::load::source::decode_name;
use crate::{AlphaMode, Encoding, Error, Material, Sampler, TextureRef, TextureSlot, Wrap};

pub struct ImportedMaterial<'a> {
    /// `None` for one that says nothing.
    pub index: Option<u32>,
    /// The names of the sets of texture coordinates that become a mesh's two.
    pub uv_sets: Vec<&'a str>,
}

pub fn import<'a>(scene: &'a ufbx::Scene, context: &mut ImportContext) -> Result<Vec<ImportedMaterial<'a>>, Error> {
    let mut images = TextureLoader::without_samplers();
    let (materials, uv_sets): (_, Vec<_>) = scene.materials.iter().map(|source| convert(source, &mut images)).unzip();
    let open = |index: usize| {
        let texture = &scene.textures[index];
        let name =
            if texture.relative_filename.is_empty() { &texture.raw_filename } else { &texture.raw_relative_filename };
        let name = &MapStatement::of(texture).map_or_else(|| decode_name(name), |map| map.file_name);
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
    let imported =
        |((index, source), uv_sets)| ImportedMaterial { index: says_something(source).then_some(index), uv_sets };
    Ok(indices.into_iter().zip(&scene.materials).zip(uv_sets).map(imported).collect())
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

/// The material, and its [`ImportedMaterial::uv_sets`].
fn convert<'a>(source: &'a ufbx::Material, images: &mut TextureLoader) -> (Material, Vec<&'a str>) {
    let pbr = &source.pbr;
    let base = file(&pbr.base_color);
    let cutout = file(&pbr.opacity).or(file(&source.fbx.transparency_color)).or(file(&source.fbx.transparency_factor));
    let rough = file(&pbr.roughness).or(file(&pbr.glossiness));
    // A Phong material's map is of its shininess. Blender writes roughness there, and is told apart by ufbx.
    let is_glossiness = file(&pbr.roughness).is_none() || source.shader_type == ufbx::ShaderType::FbxPhong;
    let metal = file(&pbr.metalness);

    // Programs disagree about TransparencyFactor, and agree about Opacity.
    let property = |name| source.element.props.find_prop(name).map(|prop| prop.value_vec4.x as f32);
    let opacity =
        number(&pbr.opacity).or(property("Opacity")).or(property("Tr").map(|transparency| 1.0 - transparency));
    let opacity = opacity.map_or(1.0, visible_opacity);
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
    let mut uv_sets = Vec::new();
    let mut set = |slot: TextureSlot, texture: &'a ufbx::Texture, request: TextureRequest| {
        if !uv_sets.contains(&&*texture.uv_set) && uv_sets.len() < 2 {
            uv_sets.push(&*texture.uv_set);
        }
        // A texture on a third set of coordinates is left out.
        let uv_set = uv_sets.iter().position(|name| texture.uv_set == *name);
        material.textures[slot as usize] =
            uv_set.map(|uv_set| texture_ref(texture, images.request(request), uv_set as u8));
    };
    let overlay = |texture| Overlay::of(id(texture));
    if let Some((texture, request)) = base.or(cutout).zip(TextureRequest::base_color(base.map(id), cutout.map(overlay)))
    {
        set(TextureSlot::BaseColor, texture, request);
    }
    let roughness = rough.map(|texture| Overlay { is_inverted: is_glossiness, ..overlay(texture) });
    if let Some((texture, request)) =
        rough.or(metal).zip(TextureRequest::metallic_roughness(roughness, metal.map(overlay)))
    {
        set(TextureSlot::MetallicRoughness, texture, request);
    }
    if let Some(texture) = file(&pbr.normal_map) {
        let request = TextureRequest { may_be_height_map: true, ..TextureRequest::new(id(texture), Encoding::Linear) };
        set(TextureSlot::Normal, texture, request);
    }
    if let Some(texture) = file(&pbr.emission_color) {
        set(TextureSlot::Emissive, texture, TextureRequest::new(id(texture), Encoding::Srgb));
    }
    (material, uv_sets)
}

/// With the wrapping and the transform of `source`.
fn texture_ref(source: &ufbx::Texture, texture: u32, uv_set: u8) -> TextureRef {
    let map = MapStatement::of(source);
    let is_clamped = map.as_ref().is_some_and(|map| map.is_clamped);
    let wrap = [source.wrap_u, source.wrap_v]
        .map(|mode| if is_clamped || mode == ufbx::WrapMode::Clamp { Wrap::Clamp } else { Wrap::Repeat });
    let m = &source.uv_to_texture;
    let transform = match map {
        Some(map) => Affine2::from_scale_angle_translation(map.scale, 0.0, map.offset),
        None if source.has_uv_transform => {
            Affine2::from_cols_array(&[m.m00, m.m10, m.m01, m.m11, m.m03, m.m13].map(|value| value as f32))
        }
        None => Affine2::IDENTITY,
    };
    TextureRef { texture, uv_set, transform: with_v_down(transform), sampler: Sampler { wrap, nearest: false } }
}
