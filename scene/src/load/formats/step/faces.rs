//! Reads one face: its loops of edges and its surface, or the triangles that AP242 stores in their place.

use glam::{DAffine3, DMat3, DVec3, Vec3};
use rustc_hash::FxHashMap;

use super::curve::Curve;
use super::exchange::{Entity, Exchange, Value};
use super::shape::Shape;
use super::surface::Surface;
use super::tessellate::{Patch, tessellate};
use super::trim::{Link, Loop};
use crate::Bounds;
use crate::load::formats::polygon;

/// Two edges are joined across a gap of up to this many tolerances.
const MAX_GAP: f64 = 2.0;
/// A face that gives no triangles is missed if it is this many tolerances wide.
const MIN_VISIBLE_WIDTH: f64 = 20.0;

pub struct FaceReader<'a> {
    pub exchange: &'a Exchange<'a>,
    /// See [`coordinate_lists`].
    pub coordinates: &'a FxHashMap<u64, Vec<DVec3>>,
    /// In one unit of the file's angles.
    pub radians: f64,
    /// How far a polyline may lie from its curve.
    pub tolerance: f64,
}

impl FaceReader<'_> {
    /// `None` if it is lost, and would have shown.
    pub fn read(&self, face: &Entity) -> Option<Patch> {
        if face.kind().contains("TRIANGULATED") {
            return self.stored_triangles(face);
        }
        let bounds: Vec<Entity> =
            face.field(1).list().iter().map(|bound| self.exchange.get(bound)).collect::<Option<_>>()?;
        let mut loops = self.loops(&bounds)?;
        let boundary: Vec<DVec3> = loops.iter().flat_map(|bound| &bound.points).copied().collect();
        let (shape, is_reversed) = match face.field(2) {
            Value::Unset => (plane_through(&loops.first()?.points)?, false),
            surface => Shape::read(self.exchange, surface, &boundary, self.radians)?,
        };
        let is_reversed = is_reversed != face.field(3).is_false();
        loops.iter_mut().filter(|_| is_reversed).for_each(reverse);

        let patch = Surface::new(shape, &boundary).and_then(|surface| tessellate(&surface, &loops, self.tolerance));
        let mut patch = patch.unwrap_or_default();
        if is_reversed {
            patch.reverse();
        }
        let length = 2.0 * Bounds::of(boundary).radius();
        let area: f64 = loops.iter().map(|bound| area(&bound.points).length()).sum();
        Some(patch).filter(|patch| !patch.indices.is_empty() || area < MIN_VISIBLE_WIDTH * self.tolerance * length)
    }

    fn loops(&self, bounds: &[Entity]) -> Option<Vec<Loop>> {
        let exchange = self.exchange;
        let entities: Vec<Entity> = bounds.iter().map(|bound| exchange.get(bound.field(1))).collect::<Option<_>>()?;
        let oriented_edges = |entity: &Entity| -> Option<Vec<Entity>> {
            entity
                .field(1)
                .list()
                .iter()
                .filter(|_| entity.kind() == "EDGE_LOOP")
                .map(|edge| exchange.get(edge))
                .collect()
        };
        let edges: Vec<Vec<Entity>> = entities.iter().map(oriented_edges).collect::<Option<_>>()?;
        let mut used: Vec<Option<u64>> = edges.iter().flatten().map(|oriented| oriented.field(3).id()).collect();
        used.sort_unstable();
        let is_seam = |edge: Option<u64>| used.get(used.partition_point(|other| *other < edge) + 1) == Some(&edge);

        let read = |((bound, entity), edges): ((&Entity, &Entity), &Vec<Entity>)| {
            let mut read = Loop::default();
            for oriented in edges {
                let mut points = self.polyline(&exchange.get(oriented.field(3))?)?;
                if oriented.field(4).is_false() {
                    points.reverse();
                }
                self.extend(&mut read, points, if is_seam(oriented.field(3).id()) { Link::Seam } else { Link::Edge });
            }
            match entity.kind() {
                "POLY_LOOP" => {
                    read.points =
                        entity.field(1).list().iter().map(|point| exchange.point(point)).collect::<Option<_>>()?;
                    read.links = vec![Link::Edge; read.points.len()];
                }
                "VERTEX_LOOP" => read = Loop { points: vec![exchange.point(entity.field(1))?], links: vec![Link::Gap] },
                _ => {
                    let start = *read.points.first()?;
                    self.extend(&mut read, vec![start], Link::Gap);
                    read.points.pop();
                }
            }
            if bound.field(2).is_false() {
                reverse(&mut read);
            }
            Some(read)
        };
        bounds.iter().zip(&entities).zip(&edges).map(read).collect()
    }

    /// Appends an edge's `points` to a loop that has one link fewer than points.
    fn extend(&self, bound: &mut Loop, points: Vec<DVec3>, link: Link) {
        match bound.points.last().map(|last| last.distance(points[0])) {
            Some(gap) if gap <= MAX_GAP * self.tolerance => drop(bound.points.pop()),
            Some(_) => bound.links.push(Link::Gap),
            None => {}
        }
        bound.links.extend(std::iter::repeat_n(link, points.len() - 1));
        bound.points.extend(points);
    }

    /// From an `edge`'s first vertex to its second. One whose curve is not known is straight.
    fn polyline(&self, edge: &Entity) -> Option<Vec<DVec3>> {
        let start = self.exchange.point(edge.field(1))?;
        let end = self.exchange.point(edge.field(2))?;
        let points = match Curve::read(self.exchange, edge.field(3)) {
            None => vec![start, end],
            Some((curve, is_reversed)) if is_reversed == edge.field(4).is_false() => {
                curve.polyline(start, end, self.tolerance)
            }
            Some((curve, _)) => curve.polyline(end, start, self.tolerance).into_iter().rev().collect(),
        };
        Some(points).filter(|points| points.iter().all(|point| point.is_finite()))
    }

    fn stored_triangles(&self, face: &Entity) -> Option<Patch> {
        let all = self.coordinates.get(&face.field(1).id()?)?;
        // A face has a link to its exact geometry before these, which a surface set has not.
        let fields = face.all_fields().get(if face.kind().ends_with("FACE") { 5 } else { 4 }..)?;
        let (used, lists) = fields.split_first()?;
        let used = Vec::from_iter(used.numbers());
        let point = |corner: u32| {
            let number = if used.is_empty() { f64::from(corner) } else { *used.get(corner.checked_sub(1)? as usize)? };
            all.get((number as usize).checked_sub(1)?).copied()
        };

        let mut indices = Vec::new();
        // Triangles are strips of three. Fans follow the strips.
        for (lists, are_fans) in lists.iter().zip([false, true]) {
            for list in lists.list() {
                let corners: Vec<u32> = list.numbers().map(|number| number as u32).collect();
                let triangles = polygon::strip(corners.len())
                    .enumerate()
                    .map(|(i, strip)| if are_fans { [0, i + 1, i + 2] } else { strip });
                indices.extend(triangles.flatten().map(|place| corners[place]));
            }
        }
        let positions: Vec<DVec3> = indices.into_iter().map(point).collect::<Option<_>>()?;
        Some(Patch {
            normals: vec![Vec3::ZERO; positions.len()],
            indices: (0..positions.len() as u32).collect(),
            positions,
        })
    }
}

/// The points of stored triangles, by the id of their list. They are read once, since all faces may share one.
pub fn coordinate_lists(exchange: &Exchange) -> FxHashMap<u64, Vec<DVec3>> {
    let point = |value: &Value| Some(DVec3::from(*Vec::from_iter(value.numbers()).first_chunk()?));
    let points = |list: Entity| Some((list.id, list.field(2).list().iter().map(point).collect::<Option<_>>()?));
    exchange.all("COORDINATES_LIST").filter_map(points).collect()
}

fn reverse(bound: &mut Loop) {
    bound.points.reverse();
    bound.links.reverse();
    bound.links.rotate_left(usize::from(!bound.points.is_empty()));
}

/// The vector area of a polygon.
fn area(points: &[DVec3]) -> DVec3 {
    points.windows(2).map(|pair| (pair[0] - points[0]).cross(pair[1] - points[0]) / 2.0).sum()
}

fn plane_through(points: &[DVec3]) -> Option<Shape> {
    let normal = area(points).try_normalize()?;
    let (x, y) = normal.any_orthonormal_pair();
    Some(Shape::Plane(DAffine3::from_mat3_translation(DMat3::from_cols(x, y, normal), points[0])))
}
