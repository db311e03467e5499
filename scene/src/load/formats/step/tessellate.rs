//! Cuts one trimmed face into triangles.
//!
//! A grid is laid over its parameters, as fine as the surface is curved. The boundary and the grid's nodes within it are
//! joined by a constrained Delaunay triangulation, in a plane where each cell is a unit square.

use glam::{DVec2, DVec3, Vec3};
use spade::{ConstrainedDelaunayTriangulation, HasPosition, Point2, Triangulation};

use super::curve::{corners, even_steps, samples_within};
use super::shape::Shape;
use super::surface::{Surface, on_axis};
use super::trim::{self, Loop, Sides, Vertex};

/// A node that is nearer to the boundary than this many cells would make slivers.
const MIN_NODE_DISTANCE: f64 = 0.3;
/// How far from a line a place is taken, in cells, to say which side of it is meant.
const NUDGE: f64 = 1e-4;
/// A spline can be twisted although its lines are straight, so it has at least this many cells each way.
const MIN_SPLINE_CELLS: usize = 3;
const MAX_NODES: usize = 250_000;

#[derive(Default)]
pub struct Patch {
    pub positions: Vec<DVec3>,
    pub normals: Vec<Vec3>,
    pub indices: Vec<u32>,
}

impl Patch {
    pub fn append(&mut self, other: Self) {
        self.indices.extend(other.indices.iter().map(|index| index + self.positions.len() as u32));
        self.positions.extend(other.positions);
        self.normals.extend(other.normals);
    }

    pub fn reverse(&mut self) {
        self.normals.iter_mut().for_each(|normal| *normal = -*normal);
        self.indices.as_chunks_mut::<3>().0.iter_mut().for_each(|triangle| triangle.swap(1, 2));
    }
}

struct Node {
    place: DVec2,
    vertex: Vertex,
}

impl HasPosition for Node {
    type Scalar = f64;

    fn position(&self) -> Point2<f64> {
        spade::mitigate_underflow(Point2::new(self.place.x, self.place.y))
    }
}

/// The ascending values of each parameter at which it has lines.
struct Grid([Vec<f64>; 2]);

impl Grid {
    fn new(surface: &Surface, ranges: [[f64; 2]; 2], tolerance: f64) -> Self {
        let lines = |axis: usize| {
            let parameter = &surface.parameters[axis];
            if matches!(
                (&surface.shape, axis),
                (Shape::Plane(_), _) | (Shape::Cone { .. } | Shape::Extrusion { .. }, 1)
            ) {
                return ranges[axis].to_vec();
            }
            let samples = match surface.shape {
                Shape::Cone { .. } | Shape::Torus { .. } => even_steps(ranges[axis], parameter.samples.len() - 1),
                _ => samples_within(&parameter.samples, ranges[axis], parameter.is_periodic),
            };
            let needed = |across: f64| {
                let points: Vec<DVec3> =
                    samples.iter().map(|&along| surface.point(on_axis(axis, along, across))).collect();
                corners(&points, tolerance)
            };
            let finest =
                even_steps(ranges[1 - axis], 2).into_iter().map(needed).max_by_key(Vec::len).unwrap_or_default();
            match matches!(surface.shape, Shape::Spline(_)) && finest.len() <= MIN_SPLINE_CELLS {
                true => even_steps(ranges[axis], MIN_SPLINE_CELLS + 1),
                false => finest.into_iter().map(|index| samples[index]).collect(),
            }
        };
        let mut lines = [0, 1].map(lines);
        while lines[0].len() * lines[1].len() > MAX_NODES {
            let denser = &mut lines[usize::from(lines[1].len() > lines[0].len())];
            *denser = denser[..denser.len() - 1].iter().step_by(2).chain(denser.last()).copied().collect();
        }
        Self(lines)
    }

    /// In cells.
    fn size(&self) -> DVec2 {
        DVec2::from(self.0.each_ref().map(|lines| (lines.len() - 1) as f64))
    }

    fn place(&self, uv: DVec2) -> DVec2 {
        let along = |axis: usize| {
            let lines = &self.0[axis];
            let cell = lines[1..lines.len() - 1].partition_point(|&line| line <= uv[axis]);
            cell as f64 + (uv[axis] - lines[cell]) / (lines[cell + 1] - lines[cell])
        };
        DVec2::new(along(0), along(1))
    }
}

/// The part of a `surface` within `loops`, facing as the surface does. Curves keep within about `tolerance`.
pub fn tessellate(surface: &Surface, loops: &[Loop], tolerance: f64) -> Option<Patch> {
    let (segments, ranges) = trim::lay_out(surface, loops);
    ranges.iter().all(|[first, last]| (last - first).is_normal()).then_some(())?;
    let grid = Grid::new(surface, ranges, tolerance);
    let mut nodes: Vec<Node> =
        segments.as_flattened().iter().map(|&vertex| Node { place: grid.place(vertex.uv), vertex }).collect();
    nodes.iter().all(|node| node.place.is_finite()).then_some(())?;
    let boundary: Vec<[DVec2; 2]> = nodes.as_chunks().0.iter().map(|[from, to]| [from.place, to.place]).collect();

    let sides = Sides::new(&boundary, grid.size());
    let odd_is_inside = odd_is_inside(surface, &sides, &boundary);
    let is_inside = |place: DVec2| sides.is_odd(place) == odd_is_inside;
    nodes.extend(grid_nodes(surface, &grid, &boundary, is_inside));

    let constraints = (0..boundary.len()).map(|index| [2 * index, 2 * index + 1]).collect();
    // Edges that nearly touch can cross as polylines. One of them then bounds no triangles, which are still on a side.
    let triangulation = ConstrainedDelaunayTriangulation::<Node>::try_bulk_load_cdt(nodes, constraints, |_| {}).ok()?;
    let triangles = triangulation.inner_faces().map(|face| face.vertices());
    let kept =
        triangles.filter(|corners| is_inside(corners.map(|corner| corner.data().place).iter().sum::<DVec2>() / 3.0));
    let vertices = || triangulation.vertices().map(|node| node.data().vertex);
    Some(Patch {
        indices: kept.flatten().map(|corner| corner.index() as u32).collect(),
        positions: vertices().map(|vertex| vertex.position).collect(),
        normals: vertices().map(|vertex| surface.normal(vertex.uv).as_vec3()).collect(),
    })
}

/// A face ends before an open end of its surface. Only on a closed surface does the way that its loops run decide, since
/// exporters often have that wrong.
fn odd_is_inside(surface: &Surface, sides: &Sides, boundary: &[[DVec2; 2]]) -> bool {
    if boundary.is_empty() {
        return false;
    }
    let is_open = |&(axis, end): &(usize, usize)| {
        !surface.parameters[axis].is_periodic && surface.parameters[axis].poles[end].is_none()
    };
    if let Some((axis, end)) = [(1, 0), (1, 1), (0, 0), (0, 1)].into_iter().find(is_open) {
        return !sides.is_odd_beyond(axis, end);
    }
    let vote = |&[from, to]: &[DVec2; 2]| {
        let on_left = from.midpoint(to) + (to - from).perp().normalize_or_zero() * NUDGE;
        from.distance(to) * if sides.is_odd(on_left) { 1.0 } else { -1.0 }
    };
    boundary.iter().map(vote).sum::<f64>() > 0.0
}

/// The nodes within the face that are not too near its `boundary`. Those on a pole or at the end of a period are kept
/// however near, since nothing else bounds the face there.
fn grid_nodes(surface: &Surface, grid: &Grid, boundary: &[[DVec2; 2]], is_inside: impl Fn(DVec2) -> bool) -> Vec<Node> {
    if matches!(surface.shape, Shape::Plane(_)) {
        return Vec::new();
    }
    let [columns, rows] = grid.0.each_ref().map(Vec::len);
    let mut is_crowded = vec![false; columns * rows];
    for &[from, to] in boundary {
        let steps = (from.distance(to) / MIN_NODE_DISTANCE).ceil().max(1.0);
        for place in (0..=steps as usize).map(|step| from.lerp(to, step as f64 / steps)) {
            let node = place.round().clamp(DVec2::ZERO, grid.size());
            is_crowded[node.y as usize * columns + node.x as usize] |= node.distance(place) < MIN_NODE_DISTANCE;
        }
    }

    let node = |index: usize| {
        let cell = [index % columns, index / columns];
        let mut is_needed = false;
        for (axis, parameter) in surface.parameters.iter().enumerate() {
            let Some(end) = [0, grid.0[axis].len() - 1].iter().position(|&line| line == cell[axis]) else { continue };
            (parameter.is_periodic || parameter.poles[end].is_some() || boundary.is_empty()).then_some(())?;
            is_needed = true;
        }
        let place = DVec2::from(cell.map(|line| line as f64));
        let uv = DVec2::new(grid.0[0][cell[0]], grid.0[1][cell[1]]);
        let is_kept =
            (is_needed || !is_crowded[index]) && is_inside(place.clamp(DVec2::splat(NUDGE), grid.size() - NUDGE));
        is_kept.then(|| Node { place, vertex: Vertex { uv, position: surface.point(uv) } })
    };
    (0..columns * rows).filter_map(node).collect()
}
