//! Walks a composed stage, and makes a node of each prim that can be seen or holds one that can.

use std::collections::{HashMap, HashSet};

use glam::{DAffine3, Vec4};
use openusd::schemas::shade::MaterialBindingAPI;
use openusd::sdf::Path;
use openusd::usd::{Stage, TimeCode};

use super::materials::Materials;
use super::values::{Sample, compose};
use super::{gprims, mesh, variants};
use crate::load::formats::assembly::{Assembly, AssemblyNode};
use crate::{Error, limits};

/// Prims of these types hold nothing to draw.
const NEVER_DRAWN: [&str; 6] = ["Material", "Shader", "NodeGraph", "GeomSubset", "SkelAnimation", "BlendShape"];

pub struct Walked {
    pub assembly: Assembly,
    pub tops: Vec<usize>,
    /// The prims that have variants.
    pub varied: Vec<Path>,
    /// See [`Materials::unreadable`].
    pub unreadable_material: Option<String>,
}

/// At `seconds` into the stage's animation, or at its start.
pub fn walk(stage: &Stage, seconds: Option<f64>) -> Result<Walked, Error> {
    let time = stage.start_time_code() + seconds.unwrap_or(0.0) * stage.time_codes_per_second();
    let root = Sample { prim: stage.prim(Path::abs_root()), time: TimeCode::new(time) };
    let mut walker = Walker {
        assembly: Assembly::new(),
        materials: Materials::default(),
        instanced: HashMap::new(),
        open_instancers: HashSet::new(),
        varied: Vec::new(),
        proxies: Vec::new(),
        part_count: 0,
        prim_count: 0,
    };
    let tops = walker.children(&root, &Inherited::default())?;
    // Proxies stand in for what is rendered, so they are drawn only where there is nothing else.
    if walker.part_count == 0 {
        walker.proxies.iter().for_each(|&node| walker.assembly.nodes[node].is_invisible = false);
    }
    Ok(Walked {
        assembly: walker.assembly,
        tops,
        varied: walker.varied,
        unreadable_material: walker.materials.unreadable,
    })
}

type ColorBits = [u32; 4];

/// What a prim takes from those above it.
#[derive(Clone, Default)]
struct Inherited {
    material: Option<Path>,
    display_color: Option<ColorBits>,
    /// Whether one of them binds materials by collection or over its descendants', which only the library resolves.
    has_strong_bindings: bool,
    is_proxy: bool,
    depth: u64,
}

struct Walker {
    assembly: Assembly,
    materials: Materials,
    /// The children that instances share, by their prototype and the material and the colour that they inherit.
    instanced: HashMap<(Path, Option<Path>, Option<ColorBits>), Vec<usize>>,
    /// The point instancers whose prototypes are being walked.
    open_instancers: HashSet<Path>,
    varied: Vec<Path>,
    proxies: Vec<usize>,
    /// Of those that are not proxies.
    part_count: usize,
    prim_count: u64,
}

pub fn direct_binding(prim: &Sample) -> Option<Path> {
    let relationships = ["material:binding:preview", "material:binding", "material:binding:full"];
    relationships.into_iter().find_map(|name| prim.targets(name).into_iter().next())
}

impl Walker {
    fn children(&mut self, parent: &Sample, inherited: &Inherited) -> Result<Vec<usize>, Error> {
        let is_defined = |child: &Sample| {
            child.prim.specifier().is_ok_and(|specifier| specifier == Some(openusd::sdf::Specifier::Def))
        };
        parent.children().filter(is_defined).filter_map(|child| self.node(&child, inherited).transpose()).collect()
    }

    fn node(&mut self, prim: &Sample, above: &Inherited) -> Result<Option<usize>, Error> {
        let kind = prim.type_name();
        if NEVER_DRAWN.contains(&&*kind) || !prim.prim.is_active().unwrap_or(true) {
            return Ok(None);
        }
        let path = prim.prim.path();
        limits::USD_DEPTH.check(above.depth)?;
        limits::USD_PRIMS.count(&mut self.prim_count)?;
        if variants::has_sets(&prim.prim) {
            self.varied.push(path.clone());
        }
        let purpose = prim.text("purpose").unwrap_or_default();
        let mut node = AssemblyNode::group(path.name().unwrap_or_default(), prim.transform(), Vec::new());
        node.camera_fov = (kind == "Camera").then(|| vertical_fov(prim)).flatten();
        if purpose == "guide" || prim.text("visibility").is_some_and(|visibility| visibility == "invisible") {
            return self.assembly.add_node(AssemblyNode { is_invisible: true, ..node }).map(Some);
        }

        let inherited = inherit(prim, above, purpose == "proxy");
        let material = inherited.material.as_ref();
        node.parts = match &*kind {
            "Mesh" => mesh::add(prim, material, &mut self.materials, &mut self.assembly)?,
            _ => Vec::from_iter(gprims::add(prim, &kind, material, &mut self.materials, &mut self.assembly)?),
        };
        if let Some(color) = inherited.display_color {
            self.assembly.paint_bare(&node.parts, Vec4::from(color.map(f32::from_bits)))?;
        }
        self.part_count += if inherited.is_proxy { 0 } else { node.parts.len() };
        node.children = match prim.prim.prototype().ok().flatten() {
            _ if kind == "PointInstancer" => self.copies(prim, &inherited)?,
            Some(prototype) => {
                let key = (prototype, inherited.material.clone(), inherited.display_color);
                if !self.instanced.contains_key(&key) {
                    let children = self.children(prim, &inherited)?;
                    self.instanced.insert(key.clone(), children);
                }
                self.instanced[&key].clone()
            }
            None => self.children(prim, &inherited)?,
        };
        let index = self.assembly.add_node(AssemblyNode { is_invisible: purpose == "proxy", ..node })?;
        self.proxies.extend((purpose == "proxy").then_some(index));
        Ok(Some(index))
    }

    /// A node for each point of an `instancer`. Its children are drawn only as those.
    fn copies(&mut self, instancer: &Sample, inherited: &Inherited) -> Result<Vec<usize>, Error> {
        if !self.open_instancers.insert(instancer.prim.path().clone()) {
            return Err(Error::Damaged("a point instancer is its own prototype, which is a cycle".into()));
        }
        let prototypes =
            instancer.targets("prototypes").into_iter().map(|path| self.node(&instancer.at(&path), inherited));
        let prototypes: Vec<Option<usize>> = prototypes.collect::<Result<_, _>>()?;
        self.open_instancers.remove(instancer.prim.path());

        let orientations = if instancer.value("orientationsf").is_some() { "orientationsf" } else { "orientations" };
        let columns = ["scales", orientations, "positions"].map(|name| instancer.rows(name));
        let ids: Vec<usize> = instancer.rows("ids").indices().collect();
        let invisible: HashSet<usize> = instancer.rows("invisibleIds").indices().collect();
        let mut copies = Vec::new();
        for (index, prototype) in instancer.rows("protoIndices").indices().enumerate() {
            let is_shown = !invisible.contains(ids.get(index).unwrap_or(&index));
            if let Some(prototype) = prototypes.get(prototype).copied().flatten().filter(|_| is_shown) {
                let transform: DAffine3 = compose(&columns, index);
                copies.push(self.assembly.add_node(AssemblyNode::group("", transform, vec![prototype]))?);
            }
        }
        Ok(copies)
    }
}

fn inherit(prim: &Sample, above: &Inherited, is_proxy: bool) -> Inherited {
    let own = direct_binding(prim);
    // Many exporters bind materials without applying the schema, and the library then sees no binding.
    let schema = MaterialBindingAPI::get(prim.prim.stage(), prim.prim.path().clone()).ok().flatten();
    let is_strong = |schema: &MaterialBindingAPI| {
        let names = prim.prim.property_names().unwrap_or_default();
        schema.binding_strength("").is_ok_and(|strength| strength != Default::default())
            || names.iter().any(|name| name.as_str().starts_with("material:binding:collection"))
    };
    let resolved =
        above.has_strong_bindings.then(|| schema.as_ref()?.compute_bound_material("preview").ok()?).flatten();
    let colors = Some(prim.rows("primvars:displayColor")).filter(|colors| colors.len() == 1);
    let color = colors.and_then(|colors| colors.vector(0)).map(|color| color.as_vec4().saturate().with_w(1.0));
    Inherited {
        display_color: color.map(|color| color.to_array().map(f32::to_bits)).or(above.display_color),
        material: resolved.or(own).or_else(|| above.material.clone()),
        has_strong_bindings: above.has_strong_bindings || schema.as_ref().is_some_and(is_strong),
        is_proxy: above.is_proxy || is_proxy,
        depth: above.depth + 1,
    }
}

fn vertical_fov(camera: &Sample) -> Option<f64> {
    const DEFAULT_APERTURE: f64 = 15.2908;
    const DEFAULT_FOCAL_LENGTH: f64 = 50.0;
    let aperture = camera.number("verticalAperture").unwrap_or(DEFAULT_APERTURE);
    let half_angle = (aperture / 2.0).atan2(camera.number("focalLength").unwrap_or(DEFAULT_FOCAL_LENGTH));
    camera
        .text("projection")
        .is_none_or(|projection| projection == "perspective")
        .then_some(2.0 * half_angle.to_degrees())
}
