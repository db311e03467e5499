//! FBX and MTL materials, which ufbx gives in one physically based form, to rows of the material table.

use std::borrow::Cow;

use glam::{Affine2, Vec2, Vec3};
use ufbx::MaterialMap;

use super::color;
use crate::formats::Import;
use crate::images::{Image, Images, Request};
use crate::{AlphaMode, Encoding, Error, Material, Sampler, TextureRef, TextureSlot, Wrap};

/// The row of each material, or `None` for one that says nothing.
pub fn import(scene: &ufbx::Scene, import: &mut Import) -> Result<Vec<Option<u32>>, Error> {
    let mut images = Images::default();
    let materials = scene.materials.iter().map(|source| convert(source, &mut images)).collect();
    let open = |index: usize| {
        let texture = &scene.textures[index];
        let name = if texture.relative_filename.is_empty() { &texture.filename } else { &texture.relative_filename };
        let name = texture
            .element
            .props
            .find_prop("obj|args")
            .map_or(&**name, |line| crate::formats::obj::without_options(&line.value_str));
        match texture.content.is_empty() {
            true => {
                let beside = |folder: &String| Image::side_file(&format!("{folder}/{name}"), import.resolver);
                let found = import.library_folders.iter().map(beside).find(|image| image.bytes.is_ok());
                found.unwrap_or_else(|| Image::side_file(name, import.resolver))
            }
            false => Image { name: format!("{name:?}"), bytes: Ok(Cow::Borrowed(&texture.content)) },
        }
    };
    let rows = images.finish(materials, open, import.builder)?;
    let says_something = |source: &ufbx::Material| source.pbr.base_color.has_value || !source.textures.is_empty();
    Ok(rows.into_iter().zip(&scene.materials).map(|(row, source)| says_something(source).then_some(row)).collect())
}

fn file(map: &MaterialMap) -> Option<&ufbx::Texture> {
    map.texture.as_ref()?.file_textures.first().map(|texture| &**texture)
}

fn number(map: &MaterialMap) -> Option<f32> {
    map.has_value.then_some(map.value_vec4.x as f32)
}

fn convert(source: &ufbx::Material, images: &mut Images) -> Material {
    let pbr = &source.pbr;
    let plain = Material::default();
    let tint = |map: &MaterialMap| map.has_value.then(|| color(map.value_vec4).truncate());
    // Programs disagree about TransparencyFactor, and agree about Opacity.
    let opacity =
        number(&pbr.opacity).or(source.element.props.find_prop("Opacity").map(|prop| prop.value_vec4.x as f32));
    // Nobody means a material to be invisible: some exporters write the value the wrong way round.
    let opacity = opacity.filter(|opacity| (0.01..1.0).contains(opacity)).unwrap_or(1.0);
    let cutout = file(&pbr.opacity).or(file(&source.fbx.transparency_color)).or(file(&source.fbx.transparency_factor));
    let base = file(&pbr.base_color);
    let rough = file(&pbr.roughness);
    let metal = file(&pbr.metalness);
    // A Phong exponent says little without its highlight's strength, so it never gives a mirror.
    let smoothest = if source.features.pbr.enabled { 0.0 } else { 0.35 };
    let mut material = Material {
        base_color: base
            .map_or(tint(&pbr.base_color), |_| Some(Vec3::ONE))
            .unwrap_or(plain.base_color.truncate())
            .extend(opacity),
        metallic: if metal.is_some() { 1.0 } else { number(&pbr.metalness).unwrap_or(0.0) },
        roughness: if rough.is_some() { 1.0 } else { number(&pbr.roughness).unwrap_or(plain.roughness).max(smoothest) },
        emissive: file(&pbr.emission_color).map_or(tint(&pbr.emission_color), |_| Some(Vec3::ONE)).unwrap_or_default()
            * number(&pbr.emission_factor).unwrap_or(1.0),
        alpha: if cutout.is_some() || opacity < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque },
        ..plain
    };

    let id = |texture: &ufbx::Texture| texture.element.typed_id as usize;
    let slots = [
        (
            TextureSlot::BaseColor,
            base.or(cutout),
            if cutout.is_some() { Encoding::SrgbCoverage } else { Encoding::Srgb },
            cutout.map(|t| (id(t), 3)),
        ),
        (TextureSlot::Finish, rough.or(metal), Encoding::Linear, metal.map(|t| (id(t), 2))),
        (TextureSlot::Normal, file(&pbr.normal_map), Encoding::Linear, None),
        (TextureSlot::Emissive, file(&pbr.emission_color), Encoding::Srgb, None),
    ];
    for (slot, texture, encoding, overlay) in slots {
        material.textures[slot as usize] = texture.map(|texture| {
            let is_white =
                slot == TextureSlot::BaseColor && base.is_none() || slot == TextureSlot::Finish && rough.is_none();
            let request = Request {
                overlay,
                is_white,
                may_be_heights: slot == TextureSlot::Normal,
                ..Request::new(id(texture), encoding)
            };
            let wrap = [texture.wrap_u, texture.wrap_v]
                .map(|mode| if mode == ufbx::WrapMode::Clamp { Wrap::Clamp } else { Wrap::Repeat });
            // Our v runs down.
            let flip = Affine2::from_scale_angle_translation(Vec2::new(1.0, -1.0), 0.0, Vec2::Y);
            let m = &texture.uv_to_texture;
            let own = Affine2::from_cols_array(&[m.m00, m.m10, m.m01, m.m11, m.m03, m.m13].map(|value| value as f32));
            let transform = if texture.has_uv_transform { flip * own * flip } else { Affine2::IDENTITY };
            TextureRef {
                texture: images.request(request),
                uv_set: 0,
                transform,
                sampler: Sampler { wrap, nearest: false },
            }
        });
    }
    material
}
