//! The groups of colours and texture coordinates that a 3MF triangle's corners index.

use std::collections::HashMap;

use glam::{Vec2, Vec4};

use crate::load::formats::colors::from_hex;
use crate::load::formats::xml::{Element, numbers};

/// What a corner looks like.
#[derive(Clone, Copy, Default)]
pub struct Property {
    pub color: Option<Vec4>,
    /// A texture's id, and a place in it.
    pub texel: Option<(usize, Vec2)>,
}

/// What all the entries of a group refer to.
struct GroupHeader {
    /// A texture, or a group of base materials.
    source: Option<usize>,
    /// The base materials that are mixed, or the groups that are laid over one another.
    layers: Vec<f64>,
}

impl GroupHeader {
    const MAX_LAYERS: usize = 64;

    fn of(group: Element) -> Self {
        let layers = group.attribute("matindices").or(group.attribute("pids")).unwrap_or_default();
        Self {
            source: group.integer("texid").or(group.integer("matid")),
            layers: numbers(layers).take(Self::MAX_LAYERS).collect(),
        }
    }
}

fn list(element: Element, name: &str) -> Vec<f64> {
    numbers(element.attribute(name).unwrap_or_default()).collect()
}

pub struct Properties<'a> {
    groups: HashMap<usize, Vec<Property>>,
    pub textures: HashMap<usize, Element<'a>>,
}

impl<'a> Properties<'a> {
    /// A group may refer only to the `resources` before it.
    pub fn new(resources: impl Iterator<Item = Element<'a>>) -> Self {
        let mut properties = Self { groups: HashMap::new(), textures: HashMap::new() };
        for resource in resources {
            let Some(id) = resource.integer("id") else { continue };
            if resource.name() == "texture2d" {
                properties.textures.insert(id, resource);
            } else if resource.name() != "object" {
                let header = GroupHeader::of(resource);
                let group = resource.children().map(|entry| properties.read(&header, entry)).collect();
                properties.groups.insert(id, group);
            }
        }
        properties
    }

    pub fn get(&self, group: usize, index: usize) -> Property {
        self.groups.get(&group).and_then(|group| group.get(index)).copied().unwrap_or_default()
    }

    fn read(&self, group: &GroupHeader, entry: Element) -> Property {
        let number = |name: &str| list(entry, name).first().copied().unwrap_or(0.0) as f32;
        match entry.name() {
            "tex2coord" => {
                let uv = Vec2::new(number("u"), 1.0 - number("v"));
                Property { color: None, texel: group.source.map(|texture| (texture, uv)) }
            }
            // A mixture of base materials.
            "composite" => {
                let bases = group.source.unwrap_or_default();
                let shares = group.layers.iter().copied().zip(list(entry, "values"));
                let weighted = |(index, share): (f64, f64)| {
                    Some(self.get(bases, index as usize).color?.with_w(1.0) * share as f32)
                };
                let sum: Vec4 = shares.filter_map(weighted).sum();
                Property { color: (sum.w > 0.0).then(|| sum / sum.w), texel: None }
            }
            // Layers, the lowest first. The topmost texture is drawn, or else the colours over one another.
            "multi" => {
                let indices = list(entry, "pindices").into_iter().chain(std::iter::repeat(0.0));
                let layers = group
                    .layers
                    .iter()
                    .copied()
                    .zip(indices)
                    .map(|(group, index)| self.get(group as usize, index as usize));
                layers.fold(Property::default(), |below, layer| Property {
                    color: match (below.color, layer.color) {
                        (Some(below), Some(color)) => Some(below.lerp(color.with_w(1.0), color.w)),
                        (below, color) => color.or(below),
                    },
                    texel: layer.texel.or(below.texel),
                })
            }
            _ => Property {
                color: entry.attribute("color").or(entry.attribute("displaycolor")).and_then(from_hex),
                texel: None,
            },
        }
    }
}
