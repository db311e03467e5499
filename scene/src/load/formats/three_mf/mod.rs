//! 3MF, with the production and materials extensions, and with what slicers add: plates, filaments and painted faces.

mod mesh;
mod paint;
mod properties;
mod slicer;

use std::collections::{BTreeSet, HashMap};

use glam::{DAffine3, DVec3};
use rayon::prelude::*;

use self::properties::Properties;
use self::slicer::{PartSettings, Project};
use super::assembly::{Assembly, AssemblyNode};
use super::xml::{Document, Element, numbers, unescaped, without_comments};
use crate::load::import::{ImportContext, choose};
use crate::load::text::strip_bom;
use crate::warning::code;
use crate::{Error, Warning};

/// The path by which the root model is known here.
const ROOT: &str = "";

/// One XML part of the package.
struct Model<'a> {
    objects: HashMap<usize, Element<'a>>,
    properties: Properties<'a>,
}

impl<'a> Model<'a> {
    fn new(root: Element<'a>) -> Self {
        let resources = || root.child("resources").into_iter().flat_map(Element::children);
        let objects = resources().filter(|resource| resource.name() == "object");
        Self {
            objects: objects.filter_map(|object| Some((object.integer("id")?, object))).collect(),
            properties: Properties::new(resources()),
        }
    }
}

/// An object as a build item or a component uses it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Use<'a> {
    path: &'a str,
    object: usize,
    /// The object of the build item that it belongs to, if the slicer has settings for that.
    owner: Option<usize>,
}

pub fn import(file: &[u8], context: &mut ImportContext) -> Result<(), Error> {
    let text = without_comments(file);
    let document = Document::parse(&text)?;
    let root = document.root();
    if root.descendants().find(|element| element.name() == "beam").is_some() && root.descendant("triangle").is_none() {
        return Err(Error::Unsupported("3MF's beam lattice extension".into()));
    }
    let project = Project::read(context.resolver);
    let items = plate_items(root, &project, context)?;

    // Only the root may refer to other parts.
    let references = root.descendants().filter(|element| matches!(element.name(), "item" | "component"));
    let paths: BTreeSet<&str> = references.filter_map(|reference| reference.attribute("path")).collect();
    let files: Vec<Vec<u8>> =
        paths.iter().map(|path| context.resolver.read(&unescaped(path))).collect::<Result<_, _>>()?;
    let files: Vec<_> = files.iter().map(|file| strip_bom(file)).collect();
    let texts: Vec<_> = files.iter().map(|file| without_comments(file)).collect();
    let documents: Vec<Document> = texts.par_iter().map(|text| Document::parse(text)).collect::<Result<_, _>>()?;
    let parts = paths.into_iter().zip(&documents).chain([(ROOT, &document)]);
    let models = parts.map(|(path, document)| (path, Model::new(document.root()))).collect();

    let mut importer = Importer {
        models: &models,
        project: &project,
        assembly: Assembly::new(),
        nodes: HashMap::new(),
        pending: Vec::new(),
    };
    let mut placed = Vec::new();
    for item in items {
        let owner = item.integer("objectid").filter(|id| project.objects.contains_key(id));
        placed.push(importer.reference(item, ROOT, owner)?);
    }
    while let Some((node, used)) = importer.pending.pop() {
        importer.assembly.nodes[node] = importer.object(used)?;
    }

    let mut assembly = importer.assembly;
    let scale = DAffine3::from_scale(DVec3::splat(metres_per_unit(root.attribute("unit"))));
    let root = assembly.add_node(AssemblyNode::group("", scale, placed))?;
    assembly.place(root, context)
}

fn metres_per_unit(unit: Option<&str>) -> f64 {
    match unit {
        Some("micron") => 1e-6,
        Some("centimeter") => 0.01,
        Some("inch") => 0.0254,
        Some("foot") => 0.3048,
        Some("meter") => 1.0,
        _ => 0.001,
    }
}

/// The build items on the plate that the user asks for, or else on the first that has any. Plates lie far apart, so a
/// picture of all of them would show none.
fn plate_items<'a>(
    root: Element<'a>,
    project: &Project,
    context: &mut ImportContext,
) -> Result<Vec<Element<'a>>, Error> {
    let items = root.child("build").into_iter().flat_map(|build| build.children_named("item"));
    let names: Vec<&str> = project.plates.iter().map(|plate| &*plate.name).collect();
    context.builder.contents.scenes = names.iter().map(|&name| name.into()).collect();
    let mut filled = (0..names.len()).filter(|&plate| !project.plates[plate].instances.is_empty());
    let plate = match (&context.options.scene, filled.next(), filled.count()) {
        (Some(wanted), ..) => choose("plate", wanted, &names)?,
        (None, Some(first), others @ 1..) => {
            let message = format!("{:?} was drawn, the first of {} plates; --scene chooses", names[first], others + 1);
            context.builder.warn(Warning::new(code::SEVERAL_MODELS, message));
            first
        }
        _ => return Ok(items.collect()),
    };

    let mut counts: HashMap<usize, usize> = HashMap::new();
    let is_on_plate = |item: &Element| {
        let object = item.integer("objectid").unwrap_or_default();
        let instance = *counts.entry(object).and_modify(|count| *count += 1).or_insert(0);
        project.plates[plate].instances.contains(&(object, instance))
    };
    Ok(items.filter(is_on_plate).collect())
}

struct Importer<'a> {
    models: &'a HashMap<&'a str, Model<'a>>,
    project: &'a Project,
    assembly: Assembly,
    nodes: HashMap<Use<'a>, usize>,
    /// Nodes that have been referred to, and are yet to be filled.
    pending: Vec<(usize, Use<'a>)>,
}

impl<'a> Importer<'a> {
    /// The node of a build item or a component in the part at `path`.
    fn reference(&mut self, element: Element<'a>, path: &'a str, owner: Option<usize>) -> Result<usize, Error> {
        let object = element.integer("objectid").ok_or_else(|| Error::Damaged("an item names no object".into()))?;
        let used = Use { path: element.attribute("path").unwrap_or(path), object, owner };
        let node = match self.nodes.get(&used) {
            Some(&node) => node,
            None => {
                let node = self.assembly.add_node(AssemblyNode::default())?;
                self.nodes.insert(used, node);
                self.pending.push((node, used));
                node
            }
        };
        let values: Vec<f64> = numbers(element.attribute("transform").unwrap_or_default()).collect();
        let transform = values.first_chunk().map_or(DAffine3::IDENTITY, DAffine3::from_cols_array);
        self.assembly.add_node(AssemblyNode::group("", transform, vec![node]))
    }

    fn object(&mut self, Use { path, object: id, owner }: Use<'a>) -> Result<AssemblyNode, Error> {
        let missing = || Error::Damaged(format!("object {id} is named, but is not in the file"));
        let model = self.models.get(path).ok_or_else(missing)?;
        let object = *model.objects.get(&id).ok_or_else(missing)?;
        let settings = owner.map(|owner| &self.project.objects[&owner]);
        let is_owner = path == ROOT && owner == Some(id);
        let own = settings
            .and_then(|settings| settings.parts.get(&id).filter(|_| !is_owner).or(is_owner.then_some(&settings.whole)));
        let own_name = own.map(|own| &*own.name).filter(|name| !name.is_empty());

        let mut node = AssemblyNode {
            name: own_name.map_or_else(|| unescaped(object.attribute("name").unwrap_or_default()).into(), String::from),
            is_invisible: own.is_some_and(|own| own.is_modifier) || object.attribute("type") == Some("support"),
            ..AssemblyNode::default()
        };
        for component in object.child("components").into_iter().flat_map(Element::children) {
            node.children.push(self.reference(component, path, owner)?);
        }
        if !node.is_invisible {
            let filament = |part: &PartSettings| part.filament;
            let filament = own.and_then(filament).or(settings.and_then(|settings| settings.whole.filament));
            let volumes = settings.map_or(&[][..], |settings| &settings.volumes);
            let printing = mesh::Printing { colors: &self.project.filament_colors, filament, volumes };
            node.parts = mesh::add(object, &model.properties, &printing, &mut self.assembly)?;
        }
        Ok(node)
    }
}
