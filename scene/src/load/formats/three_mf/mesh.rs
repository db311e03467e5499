//! One 3MF mesh to parts of an assembly: one for each texture, filament or opacity.

use std::collections::BTreeMap;

use glam::{DVec3, Vec2, Vec4};
use rayon::prelude::*;

use super::paint;
use super::properties::{Properties, Property};
use super::slicer::Volume;
use crate::error::indexed;
use crate::load::formats::assembly::{Assembly, Part};
use crate::load::formats::colors::from_hex;
use crate::load::formats::xml::{Element, unescaped};
use crate::load::images::TextureRequest;
use crate::load::text::number;
use crate::{Encoding, Error, Material, MeshData, Sampler, TextureSlot, Wrap, limits, linear_to_srgb};

/// Tell further filaments from the first where the file has no colours for them.
const SPARE_COLORS: [&str; 5] = ["#e8833a", "#3a7fd0", "#4ba85a", "#d04545", "#e6c53c"];

/// What the slicer says about a mesh.
pub struct Printing<'a> {
    pub colors: &'a [Option<Vec4>],
    pub filament: Option<usize>,
    pub volumes: &'a [Volume],
}

#[derive(Default)]
struct Triangle<'a> {
    vertices: [Option<u32>; 3],
    group: Option<u32>,
    properties: [Option<u32>; 3],
    paint: &'a str,
}

/// What the triangles of one part share.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Finish {
    Filament(usize),
    /// Colours at its corners, and an opacity of 255.
    Colors(u8),
    /// With the sRGB colour that shows where it is transparent.
    Texture(usize, [u8; 3]),
}

/// Three corners for each triangle.
#[derive(Default)]
struct Corners {
    positions: Vec<DVec3>,
    colors: Vec<Vec4>,
    uvs: Vec<Vec2>,
}

/// Returns the parts of an `object`'s mesh.
pub fn add(
    object: Element,
    properties: &Properties,
    printing: &Printing,
    assembly: &mut Assembly,
) -> Result<Vec<usize>, Error> {
    let list = |name: &str| {
        Vec::from_iter(object.child("mesh").and_then(|mesh| mesh.child(name)).into_iter().flat_map(Element::children))
    };
    let vertices: Vec<DVec3> = list("vertices").into_par_iter().map(vertex).collect();
    let triangles: Vec<Triangle> = list("triangles").into_par_iter().map(triangle).collect();
    let default_group = object.integer("pid");
    let default_index = object.integer("pindex");

    let mut parts: BTreeMap<Finish, Corners> = BTreeMap::new();
    let mut corner_count = 0;
    for (index, triangle) in triangles.iter().enumerate() {
        let volume = printing.volumes.get(printing.volumes.partition_point(|volume| *volume.triangles.end() < index));
        let volume = volume.filter(|volume| volume.triangles.contains(&index)).map(|volume| &volume.settings);
        if volume.is_some_and(|volume| volume.is_modifier) {
            continue;
        }
        let [a, b, c] =
            triangle.vertices.map(|vertex| indexed(&vertices, vertex.unwrap_or(u32::MAX) as usize, "vertex").copied());
        let positions = [a?, b?, c?];

        let group = triangle.group.map(|group| group as usize).or(default_group).filter(|_| triangle.paint.is_empty());
        let corners = triangle.properties.map(|own| {
            let index = own.or(triangle.properties[0]).map(|index| index as usize).or(default_index);
            group.map_or(Property::default(), |group| properties.get(group, index.unwrap_or(0)))
        });
        if let Some((texture, _)) = corners[0].texel {
            let ground = corners[0].color.unwrap_or(Vec4::ONE).truncate().map(linear_to_srgb);
            let part = parts.entry(Finish::Texture(texture, (ground * 255.0).round().as_u8vec3().into())).or_default();
            part.positions.extend(positions);
            part.uvs.extend(corners.map(|corner| corner.texel.unwrap_or_default().1));
        } else if let Some(first) = corners[0].color {
            let part = parts.entry(Finish::Colors((first.w * 255.0).round() as u8)).or_default();
            part.positions.extend(positions);
            part.colors.extend(corners.map(|corner| corner.color.unwrap_or(first).with_w(1.0)));
        } else {
            let unpainted = volume.and_then(|volume| volume.filament).or(printing.filament).unwrap_or(1);
            paint::split(positions, triangle.paint, &mut |piece, painted| {
                let filament = if painted == 0 { unpainted } else { painted };
                parts.entry(Finish::Filament(filament)).or_default().positions.extend(piece);
            });
        }
        // A painted face has at most one piece for each digit.
        corner_count += 3 * triangle.paint.len().max(1) as u64;
        limits::VERTICES.check(corner_count)?;
    }

    let add = |(finish, Corners { positions, colors, uvs }): (Finish, Corners)| {
        let material = material(finish, properties, printing, assembly)?;
        let mesh = MeshData {
            indices: (0..positions.len() as u32).collect(),
            colors,
            uvs: [uvs, Vec::new()],
            ..MeshData::default()
        };
        assembly.add_part(Part::new(mesh, positions, material))
    };
    parts.into_iter().map(add).collect()
}

fn vertex(element: Element) -> DVec3 {
    let mut position = DVec3::NAN;
    for (name, value) in element.attributes() {
        if let &[axis @ b'x'..=b'z'] = name.as_bytes() {
            position[usize::from(axis - b'x')] = number(value.trim_ascii().as_bytes()).unwrap_or(f64::NAN);
        }
    }
    position
}

fn triangle(element: Element) -> Triangle {
    let mut triangle = Triangle::default();
    for (name, value) in element.attributes() {
        let index = || value.trim_ascii().parse().ok();
        match name.as_bytes() {
            &[b'v', corner @ b'1'..=b'3'] => triangle.vertices[usize::from(corner - b'1')] = index(),
            &[b'p', corner @ b'1'..=b'3'] => triangle.properties[usize::from(corner - b'1')] = index(),
            b"pid" => triangle.group = index(),
            b"paint_color" | b"mmu_segmentation" => triangle.paint = value,
            _ => {}
        }
    }
    triangle
}

fn material(
    finish: Finish,
    properties: &Properties,
    printing: &Printing,
    assembly: &mut Assembly,
) -> Result<Option<usize>, Error> {
    let color = match finish {
        Finish::Filament(number) => {
            let spare = || from_hex(SPARE_COLORS[number.checked_sub(2)? % SPARE_COLORS.len()]);
            // A slicer prints with its first filament where it lacks the one that is asked for.
            let own = printing.colors.get(number - 1).or(printing.colors.first()).copied().flatten();
            own.or_else(spare).map(|color| color.with_w(1.0))
        }
        Finish::Colors(opacity) => Some(Vec4::ONE.with_w(f32::from(opacity) / 255.0)),
        Finish::Texture(id, ground) => {
            return properties.textures.get(&id).map(|&texture| textured(texture, ground, assembly)).transpose();
        }
    };
    color.map(|color| assembly.plain_material(color)).transpose()
}

fn textured(texture: Element, ground: [u8; 3], assembly: &mut Assembly) -> Result<usize, Error> {
    let wrap = ["tilestyleu", "tilestylev"].map(|axis| match texture.attribute(axis) {
        Some("clamp" | "none") => Wrap::Clamp,
        Some("mirror") => Wrap::Mirror,
        _ => Wrap::Repeat,
    });
    let image = assembly.image(&unescaped(texture.attribute("path").unwrap_or_default()));
    let mut material = Material { base_color: Vec4::ONE, ..Material::default() };
    let used = assembly.texture(
        TextureRequest { ground: Some(ground), ..TextureRequest::new(image, Encoding::Srgb) },
        Sampler { wrap, nearest: false },
    );
    material.textures[TextureSlot::BaseColor as usize] = Some(used);
    assembly.add_material("", material)
}
