//! What Bambu Studio, OrcaSlicer and PrusaSlicer keep beside the model. A file that does not parse is passed over, since
//! the model is whole without it.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use glam::Vec4;
use serde_json::Value;

use crate::load::formats::colors::from_hex;
use crate::load::formats::xml::{Document, Element, unescaped};
use crate::load::source::Resolver;

#[derive(Default)]
pub struct Project {
    /// Linear. The first is that of filament 1.
    pub filament_colors: Vec<Option<Vec4>>,
    /// By the id of a build item's object.
    pub objects: HashMap<usize, ObjectSettings>,
    pub plates: Vec<Plate>,
}

pub struct ObjectSettings {
    pub whole: PartSettings,
    /// By the id of a component's object.
    pub parts: HashMap<usize, PartSettings>,
    /// PrusaSlicer keeps an object's parts in one mesh. They are in the order of their triangles.
    pub volumes: Vec<Volume>,
}

pub struct Volume {
    pub triangles: RangeInclusive<usize>,
    pub settings: PartSettings,
}

pub struct PartSettings {
    pub name: String,
    /// From 1.
    pub filament: Option<usize>,
    /// It cuts, or changes settings or supports, and is not printed.
    pub is_modifier: bool,
}

pub struct Plate {
    pub name: String,
    /// An object's id, and which of its build items.
    pub instances: HashSet<(usize, usize)>,
}

impl Project {
    pub fn read(resolver: &mut Resolver) -> Self {
        let mut read = |name: &str| {
            let bytes = resolver.read(&format!("/Metadata/{name}.config")).ok()?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        };
        let colors = read("project_settings").and_then(|text| json_colors(&text));
        let mut project = Self {
            filament_colors: colors.or_else(|| Some(ini_colors(&read("Slic3r_PE")?))).unwrap_or_default(),
            ..Self::default()
        };
        let text = read("model_settings").or_else(|| read("Slic3r_PE_model")).unwrap_or_default();
        if let Ok(document) = Document::parse(&text) {
            let root = document.root();
            project.objects = root
                .children_named("object")
                .filter_map(|object| Some((object.integer("id")?, object_settings(object))))
                .collect();
            project.plates =
                (1..).zip(root.children_named("plate")).map(|(number, element)| plate(element, number)).collect();
        }
        project
    }
}

fn json_colors(text: &str) -> Option<Vec<Option<Vec4>>> {
    let settings: Value = serde_json::from_str(text).ok()?;
    Some(settings["filament_colour"].as_array()?.iter().map(|color| from_hex(color.as_str()?)).collect())
}

/// An extruder's colour, if it has one, stands before its filament's.
fn ini_colors(text: &str) -> Vec<Option<Vec4>> {
    let colors = |key: &str| -> Vec<Option<Vec4>> {
        let values = text.lines().find_map(|line| line.strip_prefix("; ")?.strip_prefix(key)?.strip_prefix(" = "));
        values.unwrap_or_default().split(';').map(|color| from_hex(color.trim_matches('"'))).collect()
    };
    let extruders = colors("extruder_colour");
    let filaments = colors("filament_colour");
    let color = |index: usize| [&extruders, &filaments].into_iter().find_map(|colors| *colors.get(index)?);
    (0..extruders.len().max(filaments.len())).map(color).collect()
}

fn metadata<'a>(element: Element<'a>, key: &str) -> Option<&'a str> {
    element.children_named("metadata").find(|entry| entry.attribute("key") == Some(key))?.attribute("value")
}

fn object_settings(object: Element) -> ObjectSettings {
    let volume = |volume: Element| {
        Some(Volume {
            triangles: volume.integer("firstid")?..=volume.integer("lastid")?,
            settings: part_settings(volume),
        })
    };
    ObjectSettings {
        whole: part_settings(object),
        parts: object
            .children_named("part")
            .filter_map(|part| Some((part.integer("id")?, part_settings(part))))
            .collect(),
        volumes: object.children_named("volume").filter_map(volume).collect(),
    }
}

fn part_settings(part: Element) -> PartSettings {
    let kind = part.attribute("subtype").or(metadata(part, "volume_type"));
    PartSettings {
        name: unescaped(metadata(part, "name").unwrap_or_default()).into(),
        filament: metadata(part, "extruder").and_then(|number| number.parse().ok()).filter(|&number| number > 0),
        is_modifier: kind.is_some_and(|kind| !matches!(kind, "normal_part" | "ModelPart"))
            || metadata(part, "modifier") == Some("1"),
    }
}

fn plate(plate: Element, number: usize) -> Plate {
    let id = |instance: Element, key: &str| metadata(instance, key)?.parse().ok();
    let instances = plate.children_named("model_instance");
    let name = metadata(plate, "plater_name").filter(|name| !name.is_empty());
    Plate {
        name: name.map_or_else(|| format!("Plate {number}"), |name| unescaped(name).into()),
        instances: instances
            .filter_map(|instance| id(instance, "object_id").zip(id(instance, "instance_id")))
            .collect(),
    }
}
