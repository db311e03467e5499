//! A face's boundary in the plane of its surface's parameters, and which side of that boundary a place is on.
//!
//! Loops are not cut open and joined at seams. Each segment is laid into one period of the plane, and cut where it leaves
//! that. A place's side then follows from the segments between it and a fixed place, however the loops wind.

use glam::{DVec2, DVec3};

use super::surface::Surface;

/// One bound of a face, which has the face on its left.
#[derive(Default)]
pub struct Loop {
    pub points: Vec<DVec3>,
    /// How each point is joined to the next, and the last to the first.
    pub links: Vec<Link>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Edge,
    /// The face lies on both sides of it.
    Seam,
    /// The file lists the loop's edges out of order, and these two points are not joined.
    Gap,
}

#[derive(Clone, Copy)]
pub struct Vertex {
    pub uv: DVec2,
    pub position: DVec3,
}

pub type Segment = [Vertex; 2];

/// The segments of the `loops`, and the range of each parameter that the face can lie in.
pub fn lay_out(surface: &Surface, loops: &[Loop]) -> (Vec<Segment>, [[f64; 2]; 2]) {
    let mut segments: Vec<Segment> = loops.iter().flat_map(|bound| segments_of(surface, bound)).collect();
    let ranges = [0, 1].map(|axis| {
        let parameter = &surface.parameters[axis];
        let mut values: Vec<f64> = segments.as_flattened().iter().map(|vertex| vertex.uv[axis]).collect();
        values.sort_by(f64::total_cmp);
        let (Some(&min), Some(&max)) = (values.first(), values.last()) else { return parameter.range() };
        if !parameter.is_periodic {
            return [0, 1].map(|end| parameter.poles[end].map_or([min, max][end], |_| parameter.range()[end]));
        }
        // The period starts in the widest gap, where it cuts the fewest segments and meets no vertex.
        let gaps = values.windows(2).map(|pair| [pair[0], pair[1]]).chain([[max, min + parameter.length()]]);
        let [before, after] = gaps.max_by(|a, b| (a[1] - a[0]).total_cmp(&(b[1] - b[0]))).unwrap_or_default();
        let range = [0.0, parameter.length()].map(|offset| before.midpoint(after) + offset);
        segments = segments.iter().flat_map(|&segment| within_period(segment, axis, range)).flatten().collect();
        range
    });
    (segments, ranges)
}

fn segments_of(surface: &Surface, bound: &Loop) -> Vec<Segment> {
    let mut hint = None;
    let vertex = |&position: &DVec3| {
        let pole = surface.pole_at(position);
        let uv = if pole.is_some() { DVec2::ZERO } else { *hint.insert(surface.parameters_of(position, hint)) };
        (Vertex { uv, position }, pole)
    };
    let vertices: Vec<_> = bound.points.iter().map(vertex).collect();
    let wraps = surface.parameters.iter().any(|parameter| parameter.is_periodic);

    let segment = |(index, &link): (usize, &Link)| {
        let ends = [vertices[index], vertices[(index + 1) % vertices.len()]];
        // A pole is a whole side of the plane, which a segment meets head on.
        let placed = |end: usize| match (ends[end].1, ends[1 - end]) {
            (None, _) => Some(ends[end].0),
            (Some((axis, value)), (mut other, None)) => {
                other.uv[axis] = value;
                Some(Vertex { uv: other.uv, ..ends[end].0 })
            }
            (Some(_), _) => None,
        };
        let is_boundary = link == Link::Edge || link == Link::Seam && !wraps;
        Some([placed(0)?, placed(1)?]).filter(|[from, to]| is_boundary && from.uv != to.uv)
    };
    bound.links.iter().enumerate().filter_map(segment).collect()
}

/// A `segment` moved into the `range` of a periodic `axis`, in two pieces if the short way round leaves that.
fn within_period(segment: Segment, axis: usize, [first, last]: [f64; 2]) -> [Option<Segment>; 2] {
    let period = last - first;
    let [from, to] = segment.map(|mut vertex| {
        vertex.uv[axis] = first + (vertex.uv[axis] - first).rem_euclid(period);
        vertex
    });
    let change = to.uv[axis] - from.uv[axis];
    if change.abs() <= period / 2.0 {
        return [Some([from, to]), None];
    }
    let [exit, entry] = if change > 0.0 { [first, last] } else { [last, first] };
    let share = (exit - from.uv[axis]) / (change - period.copysign(change));
    let cut = |side: f64| {
        let mut uv = from.uv.lerp(to.uv, share);
        uv[axis] = side;
        Vertex { uv, position: from.position.lerp(to.position, share) }
    };
    [Some([from, cut(exit)]), Some([cut(entry), to])]
}

/// Tells the two sides of some segments apart. They may end on the border of the rectangle from zero to `size`.
pub struct Sides {
    /// The segments that reach into each of some columns of one width.
    columns: Vec<Vec<[DVec2; 2]>>,
    column_width: f64,
    /// A height within the rectangle, and in ascending order where segments cross it.
    level: f64,
    crossings: Vec<f64>,
}

/// Where a segment crosses the line on which the coordinate of this `axis` has this `value`.
fn crossing([from, to]: [DVec2; 2], axis: usize, value: f64) -> Option<f64> {
    ((from[axis] <= value) != (to[axis] <= value))
        .then(|| from.lerp(to, (value - from[axis]) / (to[axis] - from[axis]))[1 - axis])
}

impl Sides {
    pub fn new(segments: &[[DVec2; 2]], size: DVec2) -> Self {
        // No vertex is likely to lie at this height.
        let level = size.y * std::f64::consts::LOG10_E;
        let mut crossings: Vec<f64> = segments.iter().filter_map(|&segment| crossing(segment, 1, level)).collect();
        crossings.sort_by(f64::total_cmp);
        let count = segments.len().isqrt() + 1;
        let mut sides =
            Self { columns: vec![Vec::new(); count], column_width: size.x / count as f64, level, crossings };
        for &[from, to] in segments {
            (sides.column(from.x.min(to.x))..=sides.column(from.x.max(to.x)))
                .for_each(|column| sides.columns[column].push([from, to]));
        }
        sides
    }

    fn column(&self, x: f64) -> usize {
        ((x / self.column_width) as usize).min(self.columns.len() - 1)
    }

    /// Whether an odd number of segments lies on the way from the left border, along the level and then up or down.
    pub fn is_odd(&self, place: DVec2) -> bool {
        let is_between = |&height: &f64| (height < place.y) != (height < self.level);
        let upward = self.columns[self.column(place.x)]
            .iter()
            .filter_map(|&segment| crossing(segment, 0, place.x))
            .filter(is_between);
        (self.crossings.partition_point(|&x| x <= place.x) + upward.count()) % 2 == 1
    }

    /// The same for the places beyond one `end` of an `axis`.
    pub fn is_odd_beyond(&self, axis: usize, end: usize) -> bool {
        let far = [f64::NEG_INFINITY, f64::INFINITY][end];
        let middle = self.column_width * self.columns.len() as f64 * std::f64::consts::LOG10_E;
        self.is_odd(if axis == 0 { DVec2::new(far, self.level) } else { DVec2::new(middle, far) })
    }
}
