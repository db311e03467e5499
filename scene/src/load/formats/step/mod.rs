//! STEP (AP203, AP214 and AP242): solids and shells, tessellated, with their assemblies and colours.
//!
//! | Module | Job |
//! |---|---|
//! | `exchange`, `placement` | The file's entities |
//! | `products`, `styles` | Assemblies, units and colours |
//! | `spline`, `curve`, `shape`, `surface` | Exact geometry |
//! | `faces`, `trim`, `tessellate` | One face to triangles |

mod curve;
mod exchange;
mod faces;
mod placement;
mod products;
mod shape;
mod spline;
mod styles;
mod surface;
mod tessellate;
mod trim;

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};

use glam::{DAffine3, DVec3, Vec4};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::exchange::{Entity, Exchange, Value};
use self::faces::FaceReader;
use self::products::{Products, Representation};
use self::tessellate::Patch;
use super::assembly::{Assembly, AssemblyNode, Part};
use crate::load::import::ImportContext;
use crate::warning::code;
use crate::{Bounds, Error, MeshData, Up, Warning, limits};

/// How far a polyline may lie from its curve, as a share of its body's size. That is under a pixel of a large picture.
const TOLERANCE: f64 = 4e-4;
/// Faces whose first corner tells a body's size.
const SIZE_SAMPLES: usize = 64;
/// Programs whose models stand on Y by default, as a file's header names them.
const Y_UP_EXPORTERS: [&str; 6] = ["solidworks", "swstep", "inventor", "creo", "pro/engineer", "spaceclaim"];

/// Returns the axis that is usually up in its exporter's files. The format has none.
pub fn import(file: &[u8], context: &mut ImportContext) -> Result<Up, Error> {
    let exchange = Exchange::index(file)?;
    let (products, colors) = rayon::join(|| Products::read(&exchange), || styles::colors(&exchange));
    let mesher = Mesher {
        exchange: &exchange,
        colors,
        coordinates: faces::coordinate_lists(&exchange),
        corner_count: AtomicU64::new(0),
        lost_faces: AtomicU64::new(0),
    };
    let patches: Vec<_> =
        products.representations.par_iter().map(|(&id, representation)| mesher.patches(id, representation)).collect();
    exchange.check_readings()?;
    limits::VERTICES.check(mesher.corner_count.into_inner())?;

    let mut assembly = Assembly::new();
    // The first nodes are the representations, in their order.
    let nodes: HashMap<u64, usize> = products.representations.keys().copied().zip(0..).collect();
    for (representation, patches) in products.representations.values().zip(patches) {
        let mut node = AssemblyNode::group(&representation.name, DAffine3::IDENTITY, Vec::new());
        for (color, Patch { positions, normals, indices }) in patches {
            let material = color.map(|bits| assembly.plain_material(bits.map(f32::from_bits).into())).transpose()?;
            let part = Part::new(MeshData { normals, indices, ..MeshData::default() }, positions, material);
            node.parts.push(assembly.add_part(Part { offset: representation.scale() * part.offset, ..part })?);
        }
        assembly.add_node(node)?;
    }
    for (id, representation) in &products.representations {
        for (child, transform) in &representation.children {
            let placed = assembly.add_node(AssemblyNode::group("", *transform, vec![nodes[child]]))?;
            assembly.nodes[nodes[id]].children.push(placed);
        }
    }

    let is_empty = assembly.nodes.iter().all(|node| node.parts.is_empty());
    report_missing(&exchange, mesher.lost_faces.into_inner(), is_empty, context)?;
    let tops = products.tops.iter().map(|id| nodes[id]).collect();
    let root = assembly.add_node(AssemblyNode::group("", DAffine3::IDENTITY, tops))?;
    assembly.place(root, context)?;
    let header = String::from_utf8_lossy(exchange.header).to_lowercase();
    Ok(if Y_UP_EXPORTERS.iter().any(|name| header.contains(name)) { Up::Y } else { Up::Z })
}

fn report_missing(
    exchange: &Exchange,
    lost_faces: u64,
    is_empty: bool,
    context: &mut ImportContext,
) -> Result<(), Error> {
    let external = exchange.all("DOCUMENT_FILE").next().map(|file| String::from_utf8_lossy(file.field(0).text()));
    let external = external.filter(|name| crate::FileKind::of_name(&**name).is_some());
    let missing = match (external, lost_faces) {
        (Some(name), _) => format!("the parts in other files, such as \"{name:.200}\""),
        (None, 0) => return Ok(()),
        (None, count) => format!("{count} faces that are malformed, or lie on surfaces of an unknown kind"),
    };
    if is_empty {
        return Err(Error::Unsupported(missing));
    }
    context.builder.warn(Warning::new(code::MISSING_PART, format!("drawn without {missing}")));
    Ok(())
}

/// The bits of a linear colour.
type ColorKey = Option<[u32; 4]>;

struct Mesher<'a> {
    exchange: &'a Exchange<'a>,
    colors: FxHashMap<u64, Vec4>,
    coordinates: FxHashMap<u64, Vec<DVec3>>,
    corner_count: AtomicU64,
    lost_faces: AtomicU64,
}

impl<'a> Mesher<'a> {
    /// The faces of a representation's bodies, joined by their colour.
    fn patches(&self, id: u64, representation: &Representation<'a>) -> BTreeMap<ColorKey, Patch> {
        let of_body = |body: &Entity<'a>| {
            let mut faces = Vec::new();
            self.gather_faces(body, self.colors.get(&id).copied(), 0, &mut faces);
            let reader = FaceReader {
                exchange: self.exchange,
                coordinates: &self.coordinates,
                radians: representation.radians,
                tolerance: TOLERANCE * self.size(&faces),
            };
            faces.into_par_iter().filter_map(move |(face, color)| Some((color, self.patch(&reader, face)?)))
        };
        let mut joined: BTreeMap<ColorKey, Patch> = BTreeMap::new();
        for (color, patch) in representation.items.par_iter().flat_map(of_body).collect::<Vec<_>>() {
            joined.entry(color.map(|color| color.to_array().map(f32::to_bits))).or_default().append(patch);
        }
        joined
    }

    fn patch(&self, reader: &FaceReader, face: u64) -> Option<Patch> {
        limits::VERTICES.check(self.corner_count.load(Ordering::Relaxed)).ok()?;
        let patch = self.exchange.entity(face).and_then(|face| reader.read(&face));
        self.lost_faces.fetch_add(patch.is_none().into(), Ordering::Relaxed);
        let patch = patch.filter(|patch| !patch.indices.is_empty())?;
        self.corner_count.fetch_add(patch.indices.len().max(patch.positions.len()) as u64, Ordering::Relaxed);
        Some(patch)
    }

    /// The ids of the faces at or below an `item`, each with the nearest colour above it.
    fn gather_faces(&self, item: &Entity, inherited: Option<Vec4>, depth: usize, faces: &mut Vec<(u64, Option<Vec4>)>) {
        /// A body, an oriented shell, a shell, an oriented face and a face.
        const MAX_DEPTH: usize = 5;
        let color = self.colors.get(&item.id).copied().or(inherited);
        let below = match item.kind() {
            "ADVANCED_FACE" | "FACE_SURFACE" | "FACE" => return faces.push((item.id, color)),
            kind if kind.contains("TRIANGULATED") => return faces.push((item.id, color)),
            "ORIENTED_CLOSED_SHELL" | "ORIENTED_OPEN_SHELL" | "ORIENTED_FACE" => item.field(2),
            // A solid's voids cannot be seen.
            _ if item.kinds().any(|kind| {
                ["BREP", "SHELL", "FACE_SET", "FACE_BASED", "TESSELLATED_SOLID"].iter().any(|word| kind.contains(word))
            }) =>
            {
                item.fields("MANIFOLD_SOLID_BREP", 1).first().unwrap_or(&Value::Unset)
            }
            _ => return,
        };
        let children = below
            .list()
            .iter()
            .chain([below])
            .take_while(|_| depth < MAX_DEPTH)
            .filter_map(|child| self.exchange.get(child));
        children.for_each(|child| self.gather_faces(&child, color, depth + 1, faces));
    }

    /// The diagonal of the box round some vertices of a body's `faces`.
    fn size(&self, faces: &[(u64, Option<Vec4>)]) -> f64 {
        let exchange = self.exchange;
        let corners = |&(face, _): &(u64, Option<Vec4>)| -> Option<Vec<DVec3>> {
            let bound = exchange.get(exchange.entity(face)?.field(1).list().first()?)?;
            let edges = exchange.get(bound.field(1))?;
            let edges = edges
                .field(1)
                .list()
                .iter()
                .take(4)
                .filter_map(|oriented| exchange.get(exchange.get(oriented)?.field(3)));
            // The middle of a circle shows the size of a disc, whose vertices lie in one line.
            let centre = |edge: &Entity| {
                Some(
                    exchange
                        .frame(
                            exchange
                                .get(edge.field(3))
                                .filter(|curve| curve.kind() == "CIRCLE" && edge.field(1).id() == edge.field(2).id())?
                                .field(1),
                        )?
                        .translation,
                )
            };
            Some(
                edges
                    .flat_map(|edge| [exchange.point(edge.field(1)), exchange.point(edge.field(2)), centre(&edge)])
                    .flatten()
                    .collect(),
            )
        };
        let sampled = faces.iter().step_by(faces.len().div_ceil(SIZE_SAMPLES).max(1));
        (2.0 * Bounds::of(sampled.filter_map(corners).flatten()).radius()).max(0.0)
    }
}
