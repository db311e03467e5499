//! A shape with the domain of its parameters: where it ends, wraps round or shrinks to a pole. It finds a point's
//! parameters.

use std::cell::OnceCell;
use std::f64::consts::TAU;

use glam::{DMat2, DVec2, DVec3};

use super::curve::{Curve, circle_samples, even_steps};
use super::shape::Shape;
use crate::Bounds;

/// Points within this share of a face's size are one.
const SAME_POINT: f64 = 1e-4;
/// A point is taken to have been found on a surface within this share of the face's size.
const FOUND: f64 = 2e-3;
/// The step of a difference quotient, as a share of a parameter's range.
const STEP: f64 = 1e-6;
const NEWTON_STEPS: usize = 20;
/// The most points that a search may start from, and how many of the nearest are tried.
const MAX_SEEDS: usize = 16_384;
const TRIED_SEEDS: usize = 6;
const STRAIGHT_SAMPLES: usize = 8;

/// One of the two parameters.
pub struct Parameter {
    /// Ascending values, from end to end, that show the shape.
    pub samples: Vec<f64>,
    pub is_periodic: bool,
    /// The point that the surface shrinks to at each end, if it does.
    pub poles: [Option<DVec3>; 2],
}

impl Parameter {
    pub fn range(&self) -> [f64; 2] {
        [self.samples[0], self.samples[self.samples.len() - 1]]
    }

    pub fn length(&self) -> f64 {
        self.range()[1] - self.range()[0]
    }

    /// `value` wrapped or clamped into its range.
    fn confined(&self, value: f64) -> f64 {
        let [first, last] = self.range();
        if self.is_periodic { first + (value - first).rem_euclid(last - first) } else { value.clamp(first, last) }
    }
}

pub struct Surface {
    pub shape: Shape,
    pub parameters: [Parameter; 2],
    /// Of the face.
    size: f64,
    seeds: OnceCell<Vec<(DVec2, DVec3)>>,
}

impl Surface {
    /// An endless `shape` is cut off beyond the face's `boundary`.
    pub fn new(shape: Shape, boundary: &[DVec3]) -> Option<Self> {
        let samples = samples(&shape, boundary);
        samples
            .iter()
            .all(|samples| {
                samples.len() > 1 && (samples[samples.len() - 1] - samples[0]).is_normal() && samples.is_sorted()
            })
            .then_some(())?;
        let side = |axis: usize, end: usize| {
            let across = &samples[1 - axis];
            let along = samples[axis][end * (samples[axis].len() - 1)];
            [0, 1, 2, 3].map(|step| shape.point(on_axis(axis, along, across[step * (across.len() - 1) / 3])))
        };
        let sides = [0, 1].map(|axis| [0, 1].map(|end| side(axis, end)));
        let outline = if boundary.len() > 2 { boundary } else { sides.as_flattened().as_flattened() };
        let size = 2.0 * Bounds::of(outline.iter().copied()).radius();

        let is_same = |a: DVec3, b: DVec3| a.distance(b) <= SAME_POINT * size;
        let [u, v] = samples;
        let parameters = [(u, sides[0]), (v, sides[1])].map(|(samples, [first, last])| {
            let poles = [first, last].map(|side| side.iter().all(|&point| is_same(point, side[0])).then_some(side[0]));
            let is_periodic = first.iter().zip(last).all(|(&a, b)| is_same(a, b));
            Parameter { samples, is_periodic, poles: if is_periodic { [None; 2] } else { poles } }
        });
        Some(Self { shape, parameters, size, seeds: OnceCell::new() })
    }

    pub fn point(&self, uv: DVec2) -> DVec3 {
        self.shape.point(self.confined(uv))
    }

    fn confined(&self, uv: DVec2) -> DVec2 {
        DVec2::new(self.parameters[0].confined(uv.x), self.parameters[1].confined(uv.y))
    }

    /// The axis and the value of the end at whose pole `point` lies, if it does.
    pub fn pole_at(&self, point: DVec3) -> Option<(usize, f64)> {
        let ends = (0..2).flat_map(|axis| (0..2).map(move |end| (axis, end)));
        let is_at = |&(axis, end): &(usize, usize)| {
            self.parameters[axis].poles[end].is_some_and(|pole| pole.distance(point) <= SAME_POINT * self.size)
        };
        ends.into_iter().find(is_at).map(|(axis, end)| (axis, self.parameters[axis].range()[end]))
    }

    /// The point at confined parameters, and its derivatives.
    fn tangents(&self, uv: DVec2) -> (DVec3, [DVec3; 2]) {
        let point = self.shape.point(uv);
        let tangent = |axis: usize| {
            let parameter = &self.parameters[axis];
            let step = (STEP * parameter.length()).copysign(parameter.range()[0] + parameter.length() / 2.0 - uv[axis]);
            (self.shape.point(uv + DVec2::AXES[axis] * step) - point) / step
        };
        (point, [0, 1].map(tangent))
    }

    pub fn normal(&self, uv: DVec2) -> DVec3 {
        /// A pole has no normal of its own, so it takes that of a point this share of the range away.
        const POLE_DISTANCE: f64 = 1e-3;
        if let Shape::Plane(frame) = &self.shape {
            return frame.z_axis;
        }
        let mut uv = self.confined(uv);
        for (axis, parameter) in self.parameters.iter().enumerate() {
            let [first, last] = parameter.range();
            let margins = parameter.poles.map(|pole| pole.map_or(0.0, |_| POLE_DISTANCE * parameter.length()));
            uv[axis] = uv[axis].clamp(first + margins[0], last - margins[1]);
        }
        let [along_u, along_v] = self.tangents(uv).1;
        along_u.cross(along_v).normalize_or_zero()
    }

    /// Those of the nearest point. A `hint` is those of a neighbour.
    pub fn parameters_of(&self, point: DVec3, hint: Option<DVec2>) -> DVec2 {
        if let Some(uv) = self.shape.exact_parameters(point) {
            return self.confined(uv);
        }
        let is_found = |distance: f64| distance <= FOUND * self.size;
        let mut best = hint.map_or((DVec2::ZERO, f64::INFINITY), |hint| self.descend(point, hint));
        if best.1 <= SAME_POINT * self.size {
            return best.0;
        }
        let mut seeds: Vec<(f64, DVec2)> =
            self.seeds().iter().map(|&(uv, seed)| (seed.distance_squared(point), uv)).collect();
        let tried = TRIED_SEEDS.min(seeds.len());
        seeds.select_nth_unstable_by(tried - 1, |a, b| a.0.total_cmp(&b.0));
        seeds[..tried].sort_by(|a, b| a.0.total_cmp(&b.0));
        for &(_, seed) in &seeds[..tried] {
            let found = self.descend(point, seed);
            // Of two that are about as near, the neighbour's is on the right side of a seam.
            best = if found.1 < best.1 / 2.0 { found } else { best };
            if is_found(best.1) {
                break;
            }
        }
        best.0
    }

    fn seeds(&self) -> &[(DVec2, DVec3)] {
        self.seeds.get_or_init(|| {
            let [u, v] = self.parameters.each_ref().map(|parameter| &parameter.samples);
            let stride = ((u.len() * v.len()) as f64 / MAX_SEEDS as f64).sqrt().ceil() as usize;
            let places =
                u.iter().step_by(stride).flat_map(|&u| v.iter().step_by(stride).map(move |&v| DVec2::new(u, v)));
            places.map(|uv| (uv, self.shape.point(uv))).collect()
        })
    }

    /// Gauss-Newton steps from `start`, each halved until it helps. Returns where they end, and how far that is from
    /// `target`.
    fn descend(&self, target: DVec3, start: DVec2) -> (DVec2, f64) {
        let mut uv = start;
        let mut distance = self.shape.point(uv).distance(target);
        for _ in 0..NEWTON_STEPS {
            let (point, [along_u, along_v]) = self.tangents(uv);
            let metric = DVec2::new(along_u.length_squared(), along_v.length_squared()) + f64::MIN_POSITIVE;
            let gradient = DVec2::new(along_u.dot(target - point), along_v.dot(target - point));
            let skew = along_u.dot(along_v);
            let matrix = DMat2::from_cols_array(&[metric.x, skew, skew, metric.y]);
            let step = if matrix.determinant() > 1e-12 * metric.x * metric.y {
                matrix.inverse() * gradient
            } else {
                gradient / metric
            };
            // At the domain's edge, only a step along it may help.
            let steps = [1.0, 0.5, 0.25, 0.05]
                .map(|share| step * share)
                .into_iter()
                .chain(DVec2::AXES.map(|axis| axis * gradient / metric));
            let mut tries = steps
                .filter(|step| step.is_finite())
                .map(|step| self.confined(uv + step))
                .map(|next| (next, self.shape.point(next).distance(target)));
            let Some((next, nearer)) = tries.find(|&(_, nearer)| nearer < distance) else { break };
            let has_settled = distance - nearer < 1e-7 * self.size || nearer < 1e-7 * self.size;
            (uv, distance) = (next, nearer);
            if has_settled {
                break;
            }
        }
        (uv, distance)
    }
}

/// Parameters with the value `along` on this `axis`, and `across` on the other.
pub fn on_axis(axis: usize, along: f64, across: f64) -> DVec2 {
    if axis == 0 { DVec2::new(along, across) } else { DVec2::new(across, along) }
}

/// Even samples over the range of `values`, and a little more.
fn spanning(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let (min, max) =
        values.fold((f64::INFINITY, f64::NEG_INFINITY), |(min, max), value| (min.min(value), max.max(value)));
    let margin = (max - min) / 8.0;
    even_steps([min - margin, max + margin], STRAIGHT_SAMPLES)
}

/// Those along u and v.
fn samples(shape: &Shape, boundary: &[DVec3]) -> [Vec<f64>; 2] {
    let exact = |axis: usize| boundary.iter().filter_map(move |&point| Some(shape.exact_parameters(point)?[axis]));
    match shape {
        Shape::Plane(_) => [0, 1].map(|axis| spanning(exact(axis))),
        Shape::Cone { radius, direction, .. } => [circle_samples(), up_to_apex(exact(1), -radius / direction.x)],
        &Shape::Torus { major, minor, .. } if major.abs() < minor => {
            let end = (-major / minor).acos();
            [circle_samples(), even_steps([-end, end], 32)]
        }
        Shape::Torus { .. } => [circle_samples(), circle_samples()],
        Shape::Revolution { profile, origin, axis } => {
            let on_profile = |point: &DVec3| {
                // The point is turned into the plane of the profile.
                let outward = [0.0, 1.0]
                    .map(|t| (profile.point(t) - origin).reject_from_normalized(*axis))
                    .into_iter()
                    .find_map(DVec3::try_normalize);
                let radius = (point - origin).reject_from_normalized(*axis).length();
                profile.parameter(
                    origin + (point - origin).project_onto_normalized(*axis) + outward.unwrap_or_default() * radius,
                )
            };
            let apex = match profile {
                Curve::Line { origin: start, direction } => {
                    let sideways = direction.reject_from_normalized(*axis);
                    (origin - start).dot(sideways) / sideways.length_squared()
                }
                _ => f64::NAN,
            };
            let own = Some(profile.samples()).filter(|samples| !samples.is_empty());
            [even_steps([0.0, TAU], 32), own.unwrap_or_else(|| up_to_apex(boundary.iter().map(on_profile), apex))]
        }
        Shape::Extrusion { profile, direction } => {
            let mut along = profile.samples();
            if along.is_empty() {
                let reach = boundary
                    .iter()
                    .map(|&point| profile.parameter(point).abs() + point.distance(profile.point(0.0)))
                    .fold(0.0, f64::max);
                along = even_steps([-reach, reach], 64);
            }
            let profile_heights = spanning(along.iter().map(|&t| profile.point(t).dot(*direction)));
            let heights = |point: &DVec3| [0, STRAIGHT_SAMPLES].map(|end| point.dot(*direction) - profile_heights[end]);
            [along, spanning(boundary.iter().flat_map(heights))]
        }
        Shape::Spline(spline) => spline.knots.each_ref().map(|knots| knots.samples()),
        Shape::Offset { base, .. } => samples(base, boundary),
    }
}

/// Samples of a cone's line that reach from its `apex` past the boundary's `values`. A cylinder's apex is no number.
fn up_to_apex(values: impl Iterator<Item = f64>, apex: f64) -> Vec<f64> {
    /// An apex that is this many times further off than the face is long cannot belong to it.
    const FAR: f64 = 1e4;
    let samples = spanning(values);
    let [first, last] = [samples[0], samples[STRAIGHT_SAMPLES]];
    let distance = first.midpoint(last) - apex;
    // A face that one flat circle bounds has no length of its own.
    let is_one_circle = last - first < distance.abs() / FAR / FAR;
    match (distance.is_finite() && (distance.abs() < FAR * (last - first) || is_one_circle), distance > 0.0) {
        (false, _) => samples,
        (true, true) => even_steps([apex, last + distance / FAR], STRAIGHT_SAMPLES),
        (true, false) => even_steps([first + distance / FAR, apex], STRAIGHT_SAMPLES),
    }
}
