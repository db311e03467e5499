//! Leaves a loaded scene's collision proxies and trigger volumes out.

use std::collections::{HashMap, HashSet};

use globset::GlobSet;

use super::proxies::{is_coincident, is_proxy_name, is_unpainted};
use crate::tables::Tables;
use crate::{LeftOut, Node, Scene};

/// A proxy with a solid colour reaches no further than this beyond all that is drawn, in radii of that.
const MAX_OVERHANG: f64 = 0.05;

/// What the import knew of the materials.
#[derive(Default)]
pub struct MaterialClues {
    /// The indices of those whose names are a proxy's.
    pub proxies: HashSet<u32>,
    /// That of the triangles for which the file names none.
    pub unnamed: Option<u32>,
    /// Those that later ones are copies of.
    pub originals: HashMap<u32, u32>,
}

impl MaterialClues {
    /// The material that the import gave an `instance`.
    fn of(&self, tables: &Tables, instance: usize) -> u32 {
        let material = tables.mesh_of(instance).material;
        self.originals.get(&material).copied().unwrap_or(material)
    }
}

/// An instance that may be a proxy.
#[derive(Clone, Copy)]
struct Suspect {
    instance: usize,
    reason: LeftOut,
}

/// `scene` without its proxies, but for the nodes whose names, or whose parents' names, match `shown`.
pub fn proxies(scene: Scene, materials: &MaterialClues, shown: &GlobSet) -> Scene {
    let mut suspects = suspects(scene.tables(), &scene.contents().nodes, materials, shown);
    confirm_by_place(&scene, materials, &mut suspects);
    if suspects.is_empty() || is_most_of(scene.tables(), &suspects) {
        return scene;
    }
    let without = scene.clone().without(&suspects.iter().map(|suspect| (suspect.instance, suspect.reason)).collect());
    if without.subject().radius().is_normal() { without } else { scene }
}

/// A file that is mostly collision geometry was uploaded to show that.
fn is_most_of<'a>(tables: &Tables, suspects: impl IntoIterator<Item = &'a Suspect>) -> bool {
    2 * suspects.into_iter().map(|suspect| u64::from(tables.mesh_of(suspect.instance).primitive_count())).sum::<u64>()
        > tables.primitive_count()
}

/// Keeps the `suspects` that lie where proxies do.
fn confirm_by_place(scene: &Scene, materials: &MaterialClues, suspects: &mut Vec<Suspect>) {
    let tables = scene.tables();
    let is_bare = |suspect: &Suspect| suspect.reason == LeftOut::Coincident;
    // To have no material says nothing where little has one.
    if is_most_of(tables, suspects.iter().filter(|suspect| is_bare(suspect))) {
        suspects.retain(|suspect| !is_bare(suspect));
    }
    if suspects.is_empty() {
        return;
    }

    let mut others = scene.clone();
    others.edit_instances(|rows| suspects.iter().for_each(|suspect| rows.masks_mut()[suspect.instance] = 0));
    let surroundings = others.bounds().grown(others.bounds().radius() * MAX_OVERHANG);
    suspects.retain(|&Suspect { instance, reason }| {
        let bounds = scene.instance_bounds()[instance];
        let material = materials.of(tables, instance);
        let looks_solid = materials.unnamed != Some(material) && !tables.materials[material as usize].is_see_through();
        match reason {
            LeftOut::Coincident => is_coincident(tables, instance, bounds, &others),
            // The walls of a room may be named for their collider, and have a colour of their own.
            LeftOut::ProxyName if looks_solid => surroundings.intersection(bounds) == bounds,
            _ => true,
        }
    });
}

fn suspects(tables: &Tables, nodes: &[Node], materials: &MaterialClues, shown: &GlobSet) -> Vec<Suspect> {
    let mut is_shown = Vec::with_capacity(nodes.len());
    let mut is_named = Vec::with_capacity(nodes.len());
    for node in nodes {
        let inherits = |flags: &[bool]| node.parent.is_some_and(|parent| flags[parent]);
        // A group called "trigger" has no triangles of its own, and says nothing of its children.
        let own =
            node.instances.clone().map(|instance| tables.mesh_of(instance).primitive_count()).max().unwrap_or(u32::MAX);
        is_shown.push(inherits(&is_shown) || shown.is_match(&node.name));
        is_named.push(inherits(&is_named) || is_proxy_name(&node.name, own));
    }

    // A wall that is drawn may be named for its collider too. Its material is then that of other things.
    let material = |instance: usize| materials.of(tables, instance);
    let ordinary = nodes.iter().zip(&is_named).filter(|(_, is_named)| !**is_named);
    let drawn_materials: HashSet<u32> = ordinary.flat_map(|(node, _)| node.instances.clone()).map(material).collect();
    let is_undressed = |instance: usize| {
        let material = material(instance);
        materials.unnamed == Some(material) || is_unpainted(tables, instance) && !drawn_materials.contains(&material)
    };

    let mut suspects = Vec::new();
    for (index, node) in nodes.iter().enumerate().filter(|&(index, _)| !is_shown[index]) {
        for instance in node.instances.clone() {
            let reason = if is_named[index] && is_undressed(instance) {
                LeftOut::ProxyName
            } else if materials.proxies.contains(&material(instance)) && is_unpainted(tables, instance) {
                LeftOut::ProxyMaterial
            } else if materials.unnamed == Some(material(instance)) {
                LeftOut::Coincident
            } else {
                continue;
            };
            suspects.push(Suspect { instance, reason });
        }
    }
    suspects
}
