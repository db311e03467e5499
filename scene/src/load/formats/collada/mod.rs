//! COLLADA 1.4 and 1.5.

mod geometry;
mod library;
mod materials;
mod skin;
mod transforms;

use std::cell::OnceCell;
use std::collections::HashMap;

use glam::{DAffine3, DVec3};

use self::geometry::Primitives;
use self::library::Library;
use self::skin::{Skeletons, Skin};
use self::transforms::Pose;
use super::assembly::{Assembly, AssemblyNode, Part};
use super::xml::{Document, Element, numbers, unescaped, without_comments};
use crate::load::import::ImportContext;
use crate::warning::code;
use crate::{Error, Topology, Up, Warning};

/// The shape of a picture, for a camera that gives only its horizontal angle.
const DEFAULT_ASPECT: f64 = 16.0 / 9.0;

/// Returns the file's up axis.
pub fn import(file: &[u8], context: &mut ImportContext) -> Result<Up, Error> {
    let text = without_comments(file);
    let document = Document::parse(&text)?;
    let root = document.root();
    let library = Library::new(root);
    let chosen = root.child("scene").and_then(|scene| scene.child("instance_visual_scene"));
    let scene = chosen
        .and_then(|chosen| library.follow(chosen, "url", "visual_scene"))
        .or_else(|| root.descendant("visual_scene"));

    let is_face = |element: Element| geometry::topology(element) == Some(Topology::Triangles);
    let mut importer = Importer {
        pose: pose(&library, context)?,
        library: &library,
        scene: scene.unwrap_or(root),
        skeletons: OnceCell::new(),
        has_faces: root.descendants().any(is_face),
        assembly: Assembly::new(),
        nodes: HashMap::new(),
        pending: Vec::new(),
        parts: HashMap::new(),
        materials: HashMap::new(),
        skinned: Vec::new(),
        unresolved: None,
    };
    let mut placed = importer.scene(scene)?;
    placed.append(&mut importer.skinned);

    let Importer { mut assembly, unresolved, .. } = importer;
    if let Some(url) = unresolved {
        let place = if url.starts_with('#') { "that is not in the file" } else { "in another file" };
        let what = format!("a part {place}, \"{url:.200}\"");
        if assembly.nodes.iter().all(|node| node.parts.is_empty()) {
            return Err(Error::Unsupported(what));
        }
        context.builder.warn(Warning::new(code::MISSING_PART, format!("drawn without {what}")));
    }
    let asset = |name: &str| root.child("asset")?.child(name);
    let unit = asset("unit").and_then(|unit| numbers(unit.attribute("meter")?).next()).filter(|unit| unit.is_normal());
    let root =
        assembly.add_node(AssemblyNode::group("", DAffine3::from_scale(DVec3::splat(unit.unwrap_or(1.0))), placed))?;
    assembly.place(root, context)?;
    Ok(match asset("up_axis").map(|axis| axis.text().to_ascii_uppercase()).as_deref() {
        Some("Z_UP") => Up::Z,
        Some("X_UP") => Up::X,
        _ => Up::Y,
    })
}

/// All of a file's channels are one animation.
fn pose<'a>(library: &Library<'a>, context: &mut ImportContext) -> Result<Pose<'a>, Error> {
    let channels = || {
        library
            .root
            .children_named("library_animations")
            .flat_map(Element::descendants)
            .filter(|element| element.name() == "channel")
    };
    let Some(wanted) = context.pose(channels().take(1).map(|_| ""))? else { return Ok(Pose::default()) };
    context.time_animation(channels().filter_map(|channel| transforms::last_key(library, channel)).fold(0.0, f64::max));
    Ok(Pose::at(library, channels(), wanted.time))
}

struct Importer<'a> {
    library: &'a Library<'a>,
    scene: Element<'a>,
    pose: Pose<'a>,
    skeletons: OnceCell<Skeletons<'a>>,
    /// Lines beside faces are a modeller's edges and guides, and are left out.
    has_faces: bool,
    assembly: Assembly,
    /// These three by the place of an element: a node, a list of primitives with a material, and a material.
    nodes: HashMap<usize, usize>,
    parts: HashMap<(usize, Option<usize>), usize>,
    materials: HashMap<usize, Option<usize>>,
    /// Nodes that have been referred to, and are yet to be filled.
    pending: Vec<(usize, Element<'a>)>,
    /// The nodes of skinned meshes, which joints alone place.
    skinned: Vec<usize>,
    /// A reference to another file or to nothing, if there is one.
    unresolved: Option<&'a str>,
}

impl<'a> Importer<'a> {
    /// Returns its top nodes. A file with no `scene` shows each geometry as it is.
    fn scene(&mut self, scene: Option<Element<'a>>) -> Result<Vec<usize>, Error> {
        let Some(scene) = scene else {
            let mut parts = Vec::new();
            for geometry in self.library.root.descendants().filter(|element| element.name() == "geometry") {
                parts.extend(self.geometry(geometry, geometry, None)?);
            }
            return Ok(vec![self.assembly.add_node(AssemblyNode { parts, ..AssemblyNode::default() })?]);
        };
        let tops = scene.children_named("node").map(|node| self.refer_to(node)).collect();
        while let Some((index, node)) = self.pending.pop() {
            self.assembly.nodes[index] = self.node(node)?;
        }
        tops
    }

    fn refer_to(&mut self, node: Element<'a>) -> Result<usize, Error> {
        if let Some(&known) = self.nodes.get(&node.index) {
            return Ok(known);
        }
        let index = self.assembly.add_node(AssemblyNode::default())?;
        self.nodes.insert(node.index, index);
        self.pending.push((index, node));
        Ok(index)
    }

    /// The element with this `name` that an `instance` places.
    fn target(&mut self, instance: Element<'a>, name: &'a str) -> Option<Element<'a>> {
        let target = self.library.follow(instance, "url", name);
        self.unresolved = self.unresolved.or(instance.attribute("url").filter(|_| target.is_none()));
        target
    }

    fn node(&mut self, element: Element<'a>) -> Result<AssemblyNode, Error> {
        let name = unescaped(element.attribute("name").or(element.attribute("id")).unwrap_or_default());
        let mut node = AssemblyNode::group(&name, self.pose.transform(element), Vec::new());
        for child in element.children() {
            match child.name() {
                "node" => node.children.push(self.refer_to(child)?),
                "instance_node" if let Some(target) = self.target(child, "node") => {
                    node.children.push(self.refer_to(target)?)
                }
                "instance_geometry" if let Some(target) = self.target(child, "geometry") => {
                    node.parts.extend(self.geometry(target, child, None)?);
                }
                "instance_controller" if let Some(target) = self.target(child, "controller") => {
                    let skin = self.skin(element, child, target);
                    let Some(geometry) = self.controlled_geometry(target) else { continue };
                    let parts = self.geometry(geometry, child, skin.as_ref())?;
                    match skin {
                        Some(_) => self.skinned.push(self.assembly.add_node(AssemblyNode {
                            name: node.name.clone(),
                            parts,
                            ..AssemblyNode::default()
                        })?),
                        None => node.parts.extend(parts),
                    }
                }
                "instance_camera" => {
                    node.camera_fov = self.library.follow(child, "url", "camera").and_then(vertical_fov)
                }
                _ => {}
            }
        }
        Ok(node)
    }

    fn skin(&self, node: Element<'a>, instance: Element<'a>, controller: Element<'a>) -> Option<Skin> {
        let skin = controller.child("skin")?;
        let skeletons = self.skeletons.get_or_init(|| Skeletons::new(self.scene, &self.pose));
        Skin::read(self.library, skeletons, (instance, skin), skeletons.transform(node))
    }

    /// A skin may control a morph, which is drawn in its base shape.
    fn controlled_geometry(&self, controller: Element<'a>) -> Option<Element<'a>> {
        let source = |controller: Element<'a>, name| {
            self.library.follow(controller.child("skin").or(controller.child("morph"))?, "source", name)
        };
        source(controller, "geometry").or_else(|| source(source(controller, "controller")?, "geometry"))
    }

    /// The parts of a `geometry`, with the materials that its `instance` binds.
    fn geometry(
        &mut self,
        geometry: Element<'a>,
        instance: Element<'a>,
        skin: Option<&Skin>,
    ) -> Result<Vec<usize>, Error> {
        let bindings = instance.child("bind_material").into_iter().flat_map(Element::descendants);
        let bindings: HashMap<&str, Element> =
            bindings.filter_map(|binding| Some((binding.attribute("symbol")?, binding))).collect();
        let drawn = Some(if self.has_faces { Topology::Triangles } else { Topology::Lines });
        let lists = geometry.child("mesh").into_iter().flat_map(Element::children);

        let mut parts = Vec::new();
        for list in lists.filter(|&list| geometry::topology(list) == drawn) {
            let symbol = list.attribute("material").unwrap_or_default();
            let binding = bindings.get(symbol).copied();
            let target = binding.and_then(|binding| binding.attribute("target")).unwrap_or(symbol);
            let material = self.library.get("material", target).map_or(Ok(None), |material| self.material(material))?;
            if let Some(&known) = self.parts.get(&(list.index, material)).filter(|_| skin.is_none()) {
                parts.push(known);
                continue;
            }

            let uv_set = binding.and_then(|binding| binding.child("bind_vertex_input")?.integer("input_set"));
            let Some(Primitives { mesh, positions, rows }) = geometry::read(self.library, list, uv_set)? else {
                continue;
            };
            let mut part = Part::new(mesh, positions, material);
            if let Some(skin) = skin {
                part.pose(&skin.joints, |corner| skin.influences(rows[corner]))?;
            }
            let part = self.assembly.add_part(part)?;
            self.parts.extend(skin.is_none().then_some(((list.index, material), part)));
            parts.push(part);
        }
        Ok(parts)
    }

    fn material(&mut self, element: Element<'a>) -> Result<Option<usize>, Error> {
        if let Some(&known) = self.materials.get(&element.index) {
            return Ok(known);
        }
        let name = element.attribute("name").unwrap_or_default();
        let material = materials::convert(self.library, element, &mut self.assembly);
        let index = material.map(|material| self.assembly.add_material(name, material)).transpose()?;
        self.materials.insert(element.index, index);
        Ok(index)
    }
}

fn vertical_fov(camera: Element) -> Option<f64> {
    let value = |name: &str| numbers(camera.descendant("perspective")?.child(name)?.text()).next();
    let aspect = value("aspect_ratio").unwrap_or(DEFAULT_ASPECT);
    value("yfov").or_else(|| Some(2.0 * ((value("xfov")? / 2.0).to_radians().tan() / aspect).atan().to_degrees()))
}
