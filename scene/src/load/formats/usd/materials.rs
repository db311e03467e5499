//! UsdPreviewSurface to rows of the material table. Of a MaterialX or MDL surface, the inputs that mean the same are read.

use std::collections::HashMap;

use glam::{Affine2, Vec2, Vec3, Vec4, Vec4Swizzles};
use openusd::sdf::{Path, Value};

use super::layers::path_of;
use super::values::{Rows, Sample};
use crate::load::formats::assembly::Assembly;
use crate::load::images::{Overlay, TextureRequest, with_v_down};
use crate::{AlphaMode, Encoding, Error, Material, Sampler, TextureRef, TextureSlot, Wrap};

/// Connections that are followed from one input.
const MAX_HOPS: usize = 16;
/// UsdPreviewSurface's.
const DEFAULT_DIFFUSE: f32 = 0.18;
const DEFAULT_ROUGHNESS: f32 = 0.5;
/// A surface of no opacity still reflects, as glass does.
const MIN_OPACITY: f32 = 0.08;

const BASE_COLOR: &[&str] = &["diffuseColor", "base_color", "baseColor", "diffuse_texture", "diffuse_color_constant"];
const METALLIC: &[&str] = &["metallic", "metalness", "base_metalness", "metallic_constant"];
const ROUGHNESS: &[&str] = &["roughness", "specular_roughness", "reflection_roughness_constant"];
const NORMAL: &[&str] = &["normal", "normalmap_texture"];

/// A material, and what it reads from a mesh.
#[derive(Clone, Default)]
pub struct Binding {
    pub material: Option<usize>,
    /// The primvars that become the mesh's two sets of texture coordinates.
    pub uv_sets: Vec<String>,
    pub color_primvar: Option<String>,
}

#[derive(Default)]
pub struct Materials {
    bindings: HashMap<Path, Binding>,
    /// The name of one whose colour lies only in an MDL program.
    pub unreadable: Option<String>,
}

impl Materials {
    /// A `prim` whose `material` has no surface shows its display colour.
    pub fn bind(&mut self, prim: &Sample, material: Option<&Path>, assembly: &mut Assembly) -> Result<Binding, Error> {
        let unbound = || Binding { color_primvar: Some("displayColor".into()), ..Binding::default() };
        let Some(path) = material else { return Ok(unbound()) };
        if !self.bindings.contains_key(path) {
            let name = path.name().unwrap_or_default();
            let surface = surface(&prim.at(path));
            if surface.as_ref().is_some_and(is_only_a_program) {
                self.unreadable.get_or_insert(name.into());
            }
            let binding = surface.map(|shader| convert(&shader, name, assembly)).transpose()?;
            self.bindings.insert(path.clone(), binding.unwrap_or_else(unbound));
        }
        Ok(self.bindings[path].clone())
    }
}

fn is_only_a_program(surface: &Sample) -> bool {
    surface.value("info:mdl:sourceAsset").is_some()
        && BASE_COLOR.iter().all(|name| source(surface, &format!("inputs:{name}")).is_none())
}

/// Where an attribute's value comes from.
enum Source {
    Value(Value),
    /// A shader, and the name of its output.
    Shader(Sample, String),
}

/// Follows connections through materials and node graphs. The last value on the way counts.
fn source(prim: &Sample, attribute: &str) -> Option<Source> {
    let mut prim = prim.clone();
    let mut attribute = attribute.to_owned();
    let mut value = None;
    for _ in 0..MAX_HOPS {
        value = prim.value(&attribute).or(value);
        let connections = prim.prim.attribute(&*attribute).connections().unwrap_or_default();
        let Some((target, name)) = connections.first().and_then(Path::split_property) else { break };
        prim = prim.at(&target);
        attribute = name.into();
        if let Some(output) = name.strip_prefix("outputs:").filter(|_| prim.type_name() == "Shader") {
            return Some(Source::Shader(prim, output.into()));
        }
    }
    value.map(Source::Value)
}

fn value(shader: &Sample, input: &str) -> Option<Value> {
    match source(shader, &format!("inputs:{input}"))? {
        Source::Value(value) => Some(value),
        Source::Shader(..) => None,
    }
}

fn vector(shader: &Sample, input: &str) -> Option<Vec4> {
    Some(Rows::of(value(shader, input)?).vector(0)?.as_vec4()).filter(|vector| vector.is_finite())
}

fn text(shader: &Sample, input: &str) -> Option<String> {
    value(shader, input)?.cast().ok()
}

fn upstream(shader: &Sample, inputs: &[&str]) -> Option<(Sample, String)> {
    inputs.iter().find_map(|input| match source(shader, &format!("inputs:{input}"))? {
        Source::Shader(shader, output) => Some((shader, output)),
        Source::Value(_) => None,
    })
}

fn surface(material: &Sample) -> Option<Sample> {
    let outputs = ["outputs:surface", "outputs:mtlx:surface", "outputs:mdl:surface"];
    let connected = outputs.into_iter().find_map(|output| match source(material, output)? {
        Source::Shader(shader, _) => Some(shader),
        Source::Value(_) => None,
    });
    connected
        .or_else(|| material.children().find(|child| child.text("info:id").is_some_and(|id| id == "UsdPreviewSurface")))
}

/// What feeds one input of a surface.
#[derive(Default)]
struct Input {
    /// With a texture, what multiplies it.
    factor: Option<Vec4>,
    map: Option<Map>,
    primvar: Option<String>,
}

#[derive(Clone)]
struct Map {
    /// With the channel that is read, if it is one.
    overlay: Overlay,
    sampler: Sampler,
    transform: Affine2,
    uv_set: String,
}

impl Input {
    /// The first of these `names` that the `surface` has.
    fn read(surface: &Sample, names: &[&str], assembly: &mut Assembly) -> Self {
        let input = names.iter().find_map(|name| match source(surface, &format!("inputs:{name}"))? {
            Source::Value(file @ Value::AssetPath(_)) => Self::texture(surface, file, "", assembly),
            Source::Value(value) => {
                Some(Self { factor: Some(Rows::of(value).vector(0)?.as_vec4()), ..Self::default() })
            }
            Source::Shader(shader, output) => Self::connected(shader, output, assembly),
        });
        input.unwrap_or_default()
    }

    /// Looks through nodes that only adjust a texture.
    fn connected(mut shader: Sample, mut output: String, assembly: &mut Assembly) -> Option<Self> {
        for _ in 0..MAX_HOPS {
            let fallback =
                || Self { factor: vector(&shader, "fallback").or(vector(&shader, "value")), ..Self::default() };
            if let Some(file) = value(&shader, "file") {
                return Some(Self::texture(&shader, file, &output, assembly).unwrap_or_else(fallback));
            } else if let Some(name) = text(&shader, "varname").or(text(&shader, "geomprop")) {
                return Some(Self { factor: Some(Vec4::ONE), map: None, primvar: Some(name) });
            }
            let Some(next) = upstream(&shader, &["in", "in1", "in2"]) else { return Some(fallback()) };
            (shader, output) = next;
        }
        None
    }

    fn texture(shader: &Sample, file: Value, output: &str, assembly: &mut Assembly) -> Option<Self> {
        let Value::AssetPath(file) = file else { return None };
        let path = Some(path_of(file.resolved_path().unwrap_or(file.asset_path()))).filter(|path| !path.is_empty())?;
        let channel = ["r", "g", "b", "a"].iter().position(|name| *name == output);
        let scale = vector(shader, "scale").unwrap_or(Vec4::ONE);
        let scale = channel.map_or(scale, |channel| Vec4::splat(scale[channel]));
        let wrap = ["wrapS", "wrapT"].map(|axis| match text(shader, axis).as_deref() {
            Some("clamp" | "black") => Wrap::Clamp,
            Some("mirror") => Wrap::Mirror,
            _ => Wrap::Repeat,
        });

        let mut transform = Affine2::IDENTITY;
        let mut uv_set = String::new();
        let coordinates =
            std::iter::successors(upstream(shader, &["st", "texcoord"]), |(node, _)| upstream(node, &["in"]));
        for (node, _) in coordinates.take(MAX_HOPS) {
            let pair = |input: &str, default: Vec2| vector(&node, input).map_or(default, Vec4::xy);
            let angle = pair("rotation", Vec2::ZERO).x.to_radians();
            transform *=
                Affine2::from_scale_angle_translation(pair("scale", Vec2::ONE), angle, pair("translation", Vec2::ZERO));
            uv_set = text(&node, "varname").or(text(&node, "geomprop")).unwrap_or_default();
        }
        // A glossiness map is turned into roughness by a scale of -1 and a bias of 1.
        let overlay = Overlay { image: assembly.image(path), source: channel, is_inverted: scale.x < 0.0 };
        let map = Map { overlay, sampler: Sampler { wrap, nearest: false }, transform: with_v_down(transform), uv_set };
        Some(Self { factor: Some(scale.abs()), map: Some(map), primvar: None })
    }

    fn number(&self, default: f32) -> f32 {
        self.factor.map_or(default, |factor| factor.x).clamp(0.0, 1.0)
    }

    fn overlay(&self) -> Option<Overlay> {
        self.map.as_ref().map(|map| map.overlay)
    }

    fn image(&self) -> Option<usize> {
        self.overlay().map(|overlay| overlay.image)
    }
}

fn convert(surface: &Sample, name: &str, assembly: &mut Assembly) -> Result<Binding, Error> {
    let inputs = [BASE_COLOR, &["opacity"], METALLIC, ROUGHNESS, NORMAL, &["emissiveColor"], &["occlusion"]];
    let [base, opacity, metallic, roughness, normal, emissive, occlusion] =
        inputs.map(|names| Input::read(surface, names, assembly));
    let number = |input: &str, default: f32| vector(surface, input).map_or(default, |value| value.x);
    let is_preview = surface.text("info:id").is_some_and(|id| id.contains("UsdPreviewSurface"));
    let default_color = if is_preview { Vec4::splat(DEFAULT_DIFFUSE) } else { Material::default().base_color };
    let tint = vector(surface, "diffuse_tint").unwrap_or(Vec4::ONE);

    let mut material = Material {
        base_color: (base.factor.unwrap_or(default_color) * tint)
            .saturate()
            .with_w(opacity.number(1.0).max(MIN_OPACITY)),
        metallic: metallic.number(0.0),
        roughness: roughness.number(DEFAULT_ROUGHNESS),
        emissive: emissive.factor.map_or(Vec3::ZERO, |color| color.truncate().max(Vec3::ZERO)),
        alpha: match number("opacityThreshold", 0.0) {
            _ if opacity.map.is_none() && opacity.number(1.0) == 1.0 => AlphaMode::Opaque,
            cutoff if cutoff > 0.0 => AlphaMode::Mask(cutoff),
            _ => AlphaMode::Blend,
        },
        ior: number("ior", 1.5).max(1.0),
        clearcoat: number("clearcoat", 0.0).clamp(0.0, 1.0),
        clearcoat_roughness: number("clearcoatRoughness", 0.01).clamp(0.0, 1.0),
        ..Material::default()
    };

    let in_red = |overlay: Overlay| TextureRequest {
        overlays: [Some(overlay), None, None, None],
        ..TextureRequest::new(overlay.image, Encoding::Linear)
    };
    let uses = [
        (TextureSlot::BaseColor, [&base, &opacity], TextureRequest::base_color(base.image(), opacity.overlay())),
        (
            TextureSlot::MetallicRoughness,
            [&roughness, &metallic],
            TextureRequest::metallic_roughness(roughness.overlay(), metallic.overlay()),
        ),
        (
            TextureSlot::Normal,
            [&normal; 2],
            normal.image().map(|image| TextureRequest {
                may_be_height_map: true,
                ..TextureRequest::new(image, Encoding::Linear)
            }),
        ),
        (
            TextureSlot::Emissive,
            [&emissive; 2],
            emissive.image().map(|image| TextureRequest::new(image, Encoding::Srgb)),
        ),
        (TextureSlot::Occlusion, [&occlusion; 2], occlusion.overlay().map(in_red)),
    ];
    let mut uv_sets: Vec<String> = Vec::new();
    for (slot, inputs, request) in uses {
        let Some((map, request)) = inputs.iter().find_map(|input| input.map.as_ref()).zip(request) else { continue };
        if !uv_sets.contains(&map.uv_set) && uv_sets.len() < 2 {
            uv_sets.push(map.uv_set.clone());
        }
        // A texture on a third set of coordinates is left out.
        let Some(uv_set) = uv_sets.iter().position(|name| *name == map.uv_set) else { continue };
        let used = assembly.texture(request, map.sampler);
        material.textures[slot as usize] = Some(TextureRef { uv_set: uv_set as u8, transform: map.transform, ..used });
    }
    Ok(Binding { material: Some(assembly.add_material(name, material)?), uv_sets, color_primvar: base.primvar })
}
