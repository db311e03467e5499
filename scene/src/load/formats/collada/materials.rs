//! COLLADA's effects, in its common profile, to rows of the material table.

use glam::{Affine2, DVec4, Vec2, Vec3, Vec4};

use super::library::Library;
use crate::load::formats::assembly::Assembly;
use crate::load::formats::colors::{MIN_PHONG_ROUGHNESS, from_srgb, visible_opacity};
use crate::load::formats::xml::{Element, numbers, unescaped};
use crate::load::images::{Overlay, TextureRequest, with_v_down};
use crate::{AlphaMode, Encoding, Material, Sampler, Shading, TextureRef, TextureSlot, Wrap};

/// A sampler names a surface, which names an image.
const MAX_INDIRECTIONS: usize = 3;
/// A highlight that is fainter than this is none.
const MIN_SPECULAR: f32 = 0.01;
const LUMA: Vec3 = Vec3::new(0.2127, 0.7152, 0.0722);

struct Effect<'a, 'b> {
    library: &'b Library<'a>,
    effect: Element<'a>,
    /// Its `phong`, `blinn`, `lambert` or `constant`.
    shader: Element<'a>,
    has_linear_colors: bool,
}

/// A texture as an effect uses it.
#[derive(Clone, Copy)]
struct Map {
    image: usize,
    sampler: Sampler,
    transform: Affine2,
}

/// `None` for a `material` whose effect has no common profile.
pub fn convert<'a>(library: &Library<'a>, material: Element<'a>, assembly: &mut Assembly) -> Option<Material> {
    let effect = library.follow(material.child("instance_effect")?, "url", "effect")?;
    let is_shader = |element: &Element| matches!(element.name(), "phong" | "blinn" | "lambert" | "constant");
    let shader = effect.child("profile_COMMON")?.descendants().find(is_shader)?;
    // The format does not say. Blender writes its linear values, and others what their colour pickers show.
    let tool = library.root.child("asset").and_then(|asset| asset.descendant("authoring_tool"));
    let has_linear_colors = tool.is_some_and(|tool| tool.text().contains("Blender"));
    Some(Effect { library, effect, shader, has_linear_colors }.material(assembly))
}

impl<'a> Effect<'a, '_> {
    fn material(&self, assembly: &mut Assembly) -> Material {
        let default = Material::default();
        let is_constant = self.shader.name() == "constant";
        let base = if is_constant && self.shader.child("diffuse").is_none() { "emission" } else { "diffuse" };
        let mut map = |parent: Option<Element<'a>>| self.map(parent?.child("texture")?, assembly);
        let base_map = map(self.shader.child(base));
        let cutout = map(self.shader.child("transparent"));
        let emission_map = map(self.shader.child("emission")).filter(|_| !is_constant);
        let normal_map = map(self.effect.descendant("bump"));

        let opacity = if cutout.is_some() { 1.0 } else { visible_opacity(self.opacity()) };
        let color = |name: &str, map: Option<Map>| if map.is_some() { Some(Vec3::ONE) } else { self.color(name) };
        let shines = self.color("specular").is_some_and(|specular| specular.max_element() > MIN_SPECULAR);
        let exponent = self.value("shininess").filter(|_| shines).map(|exponent| exponent.x.max(0.0));
        let mut material = Material {
            shading: if is_constant && base_map.is_some() { Shading::Unlit } else { Shading::MetallicRoughness },
            base_color: color(base, base_map).unwrap_or(default.base_color.truncate()).extend(opacity),
            emissive: color("emission", emission_map).filter(|_| !is_constant).unwrap_or_default(),
            roughness: exponent
                .map_or(default.roughness, |exponent| (2.0 / (exponent + 2.0)).powf(0.25).max(MIN_PHONG_ROUGHNESS)),
            alpha: if cutout.is_some() || opacity < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque },
            ..default
        };

        let is_inverted =
            self.opaque_mode().ends_with("ZERO") && cutout.map(|map| map.image) != base_map.map(|map| map.image);
        let opacity_map = cutout.map(|map| Overlay { is_inverted, ..Overlay::of(map.image) });
        let normal =
            |map: Map| TextureRequest { may_be_height_map: true, ..TextureRequest::new(map.image, Encoding::Linear) };
        let uses = [
            (
                TextureSlot::BaseColor,
                base_map.or(cutout).zip(TextureRequest::base_color(base_map.map(|map| map.image), opacity_map)),
            ),
            (TextureSlot::Emissive, emission_map.map(|map| (map, TextureRequest::new(map.image, Encoding::Srgb)))),
            (TextureSlot::Normal, normal_map.map(|map| (map, normal(map)))),
        ];
        for (slot, used) in uses {
            material.textures[slot as usize] = used.map(|(map, request)| TextureRef {
                transform: map.transform,
                ..assembly.texture(request, map.sampler)
            });
        }
        material
    }

    fn parameter(&self, sid: &str) -> Option<Element<'a>> {
        self.effect.descendants().find(|element| element.name() == "newparam" && element.attribute("sid") == Some(sid))
    }

    /// Up to four numbers, and 1 for any that are absent.
    fn value(&self, name: &str) -> Option<Vec4> {
        let mut holder = self.shader.child(name)?;
        if let Some(reference) = holder.child("param") {
            holder = self.parameter(reference.attribute("ref")?)?;
        }
        let mut values = numbers(
            holder.children().find(|child| child.name() == "color" || child.name().starts_with("float"))?.text(),
        );
        Some(DVec4::from([(); 4].map(|()| values.next().unwrap_or(1.0))).as_vec4()).filter(|value| value.is_finite())
    }

    fn color(&self, name: &str) -> Option<Vec3> {
        let color = self.value(name)?.saturate();
        Some(if self.has_linear_colors { color } else { from_srgb(color) }.truncate())
    }

    fn opaque_mode(&self) -> &str {
        self.shader.child("transparent").and_then(|transparent| transparent.attribute("opaque")).unwrap_or("A_ONE")
    }

    fn opacity(&self) -> f32 {
        let filter = self.value("transparent").unwrap_or(Vec4::ONE);
        let mode = self.opaque_mode();
        let share = if mode.starts_with("RGB") { filter.truncate().dot(LUMA).min(1.0) } else { filter.w };
        let share = share * self.value("transparency").map_or(1.0, |factor| factor.x);
        if mode.ends_with("ZERO") { 1.0 - share } else { share }
    }

    fn map(&self, texture: Element<'a>, assembly: &mut Assembly) -> Option<Map> {
        let mut name = texture.attribute("texture")?;
        let sampler = self.parameter(name);
        for _ in 0..MAX_INDIRECTIONS {
            let Some(parameter) = self.parameter(name) else { break };
            let image = parameter.descendant("instance_image").and_then(|image| image.attribute("url"));
            name = image.or(parameter.descendant("source").or(parameter.descendant("init_from")).map(Element::text))?;
        }
        let source = self.library.get("image", name)?.child("init_from")?;
        let path = unescaped(source.child("ref").unwrap_or(source).text());

        let wrap = ["wrap_s", "wrap_t"].map(|axis| {
            match sampler.and_then(|sampler| sampler.descendant(axis)).map(Element::text) {
                Some("CLAMP" | "BORDER") => Wrap::Clamp,
                Some("MIRROR") => Wrap::Mirror,
                _ => Wrap::Repeat,
            }
        });
        // Maya's additions, which other exporters write too.
        let pair = |names: [&str; 2], default: f64| {
            Vec2::from(names.map(|name| {
                texture.descendant(name).and_then(|value| numbers(value.text()).next()).unwrap_or(default) as f32
            }))
        };
        let transform = Affine2::from_scale_angle_translation(
            pair(["repeatU", "repeatV"], 1.0),
            0.0,
            pair(["offsetU", "offsetV"], 0.0),
        );
        Some(Map {
            image: assembly.image(path.strip_prefix("file://").unwrap_or(&path)),
            sampler: Sampler { wrap, nearest: false },
            transform: with_v_down(transform),
        })
    }
}
