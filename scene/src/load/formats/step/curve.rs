//! STEP's curves, and the polylines that stand for them.

use std::f64::consts::TAU;

use glam::{DAffine3, DVec2, DVec3};

use super::exchange::{Exchange, Value};
use super::placement::in_frame;
use super::spline::SplineCurve;

/// A polyline turns by no more than the first at a corner, and need turn by no less than the second. In radians.
const MAX_TURN: f64 = 0.42;
const MIN_TURN: f64 = 0.11;
/// A bend of under this share of the tolerance is noise.
const NOISE: f64 = 0.02;
/// Samples of a whole circle.
const CIRCLE_SAMPLES: usize = 64;
/// Even samples of any stretch, besides the curve's own. As a power of two, they halve into even parts.
const STRETCH_SAMPLES: usize = 16;
/// Curves that only refer to another.
const MAX_WRAPPERS: usize = 8;
/// A spline's ends meet if they are within this share of its size.
const CLOSED_GAP: f64 = 1e-4;

pub enum Curve {
    Line { origin: DVec3, direction: DVec3 },
    Ellipse { frame: DAffine3, radii: DVec2 },
    Hyperbola { frame: DAffine3, radii: DVec2 },
    Parabola { frame: DAffine3, focus: f64 },
    Spline(SplineCurve),
}

impl Curve {
    /// The curve, and whether the one that `reference` names runs against it.
    pub fn read(exchange: &Exchange, reference: &Value) -> Option<(Self, bool)> {
        let mut entity = exchange.get(reference)?;
        let mut is_reversed = false;
        for _ in 0..MAX_WRAPPERS {
            if !["SURFACE_CURVE", "SEAM_CURVE", "INTERSECTION_CURVE", "BOUNDED_SURFACE_CURVE", "TRIMMED_CURVE"]
                .iter()
                .any(|kind| entity.is(kind))
            {
                break;
            }
            is_reversed ^= entity.kind() == "TRIMMED_CURVE" && entity.field(4).is_false();
            entity = exchange.get(entity.fields("SURFACE_CURVE", 1).first()?)?;
        }
        let frame = || exchange.frame(entity.field(1));
        let number = |index: usize| entity.field(index).number();
        let curve = match entity.kind() {
            "LINE" => Self::Line {
                origin: exchange.point(entity.field(1))?,
                direction: exchange.direction(exchange.get(entity.field(2))?.field(1))?,
            },
            "CIRCLE" => Self::Ellipse { frame: frame()?, radii: DVec2::splat(number(2)?) },
            "ELLIPSE" => Self::Ellipse { frame: frame()?, radii: DVec2::new(number(2)?, number(3)?) },
            "HYPERBOLA" => Self::Hyperbola { frame: frame()?, radii: DVec2::new(number(2)?, number(3)?) },
            "PARABOLA" => Self::Parabola { frame: frame()?, focus: number(2)? },
            "POLYLINE" => Self::Spline(SplineCurve::polyline(
                entity.field(1).list().iter().filter_map(|point| exchange.point(point)).collect(),
            )?),
            _ => Self::Spline(SplineCurve::read(exchange, &entity)?),
        };
        Some((curve, is_reversed))
    }

    pub fn point(&self, t: f64) -> DVec3 {
        match self {
            Self::Line { origin, direction } => origin + direction * t,
            Self::Ellipse { frame, radii } => frame.transform_point3((DVec2::from_angle(t) * radii).extend(0.0)),
            Self::Hyperbola { frame, radii } => {
                frame.transform_point3((DVec2::new(t.cosh(), t.sinh()) * radii).extend(0.0))
            }
            Self::Parabola { frame, focus } => frame.transform_point3(DVec3::new(t * t, 2.0 * t, 0.0) * focus),
            Self::Spline(spline) => spline.point(t),
        }
    }

    /// Ascending parameters from end to end that show its shape. An endless curve has none.
    pub fn samples(&self) -> Vec<f64> {
        match self {
            Self::Ellipse { .. } => circle_samples(),
            Self::Spline(spline) => spline.knots.samples(),
            _ => Vec::new(),
        }
    }

    /// The parameter of the nearest point.
    pub fn parameter(&self, point: DVec3) -> f64 {
        match self {
            Self::Line { origin, direction } => (point - origin).dot(*direction),
            Self::Ellipse { frame, radii } => (in_frame(frame, point).truncate() / radii).to_angle(),
            Self::Hyperbola { frame, radii } => (in_frame(frame, point).y / radii.y).asinh(),
            Self::Parabola { frame, focus } => in_frame(frame, point).y / (2.0 * focus),
            Self::Spline(spline) => nearest_parameter(spline, point),
        }
    }

    /// The polyline from `start` to `end`, which on a closed curve runs forward, and all the way round if they are equal.
    pub fn polyline(&self, start: DVec3, end: DVec3, tolerance: f64) -> Vec<DVec3> {
        if matches!(self, Self::Line { .. }) {
            return vec![start, end];
        }
        let own = self.samples();
        let [first, last] = [own.first(), own.last()].map(|end| end.copied().unwrap_or(0.0));
        let size = self.point(first).distance(self.point(first.midpoint(last)));
        let is_loop = start.distance(end) <= size * CLOSED_GAP * CLOSED_GAP;
        let is_closed =
            !own.is_empty() && (is_loop || self.point(first).distance(self.point(last)) <= size * CLOSED_GAP);

        let period = last - first;
        let from = self.parameter(start);
        let to = match is_closed {
            true if is_loop => from + period,
            true => from + (self.parameter(end) - from).rem_euclid(period),
            false => self.parameter(end),
        };
        let at = |t: f64| self.point(if is_closed { first + (t - first).rem_euclid(period) } else { t });
        let mut parameters = match self {
            Self::Ellipse { .. } => even_steps(
                [from, to],
                (((to - from) / TAU * CIRCLE_SAMPLES as f64).round() as usize)
                    .clamp(2, CIRCLE_SAMPLES)
                    .next_power_of_two(),
            ),
            _ => samples_within(&own, [from.min(to), from.max(to)], is_closed),
        };
        if from > to {
            parameters.reverse();
        }
        let inner = parameters.get(1..parameters.len().saturating_sub(1)).unwrap_or_default();
        let points: Vec<DVec3> = [start].into_iter().chain(inner.iter().map(|&t| at(t))).chain([end]).collect();
        corners(&points, tolerance).into_iter().map(|index| points[index]).collect()
    }
}

fn nearest_parameter(spline: &SplineCurve, point: DVec3) -> f64 {
    const REFINEMENTS: usize = 5;
    const STEPS: usize = 6;
    let mut samples = spline.knots.samples();
    if let Some(end) = spline
        .knots
        .range()
        .into_iter()
        .find(|&end| spline.point(end).distance_squared(point) <= 1e-14 * point.length_squared())
    {
        return end;
    }
    let mut nearest = samples[0];
    for _ in 0..REFINEMENTS {
        let points: Vec<DVec3> = samples.iter().map(|&t| spline.point(t)).collect();
        let feet = points.windows(2).map(|ends| foot(point, ends[0], ends[1])).enumerate();
        let Some((index, (share, _))) = feet.min_by(|a, b| a.1.1.total_cmp(&b.1.1)) else { break };
        nearest = samples[index] + (samples[index + 1] - samples[index]) * share;
        samples =
            even_steps([samples[index.saturating_sub(1)], samples[(index + 2).min(samples.len() - 1)]], 2 * STEPS);
    }
    nearest
}

/// Where along a segment its nearest point to `point` lies, from 0 to 1, and how far off that is.
fn foot(point: DVec3, from: DVec3, to: DVec3) -> (f64, f64) {
    let share = ((point - from).dot(to - from) / from.distance_squared(to).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    (share, from.lerp(to, share).distance(point))
}

pub fn even_steps([from, to]: [f64; 2], steps: usize) -> Vec<f64> {
    (0..steps).map(|step| from + (to - from) * step as f64 / steps as f64).chain([to]).collect()
}

pub fn circle_samples() -> Vec<f64> {
    even_steps([0.0, TAU], CIRCLE_SAMPLES)
}

/// Ascending parameters over a `range`, with its ends: a curve's `own`, or even ones where those are few.
pub fn samples_within(own: &[f64], range @ [from, to]: [f64; 2], is_periodic: bool) -> Vec<f64> {
    let period = own.first().zip(own.last()).map_or(0.0, |(first, last)| last - first);
    let moved = |&t: &f64| if is_periodic { from + (t - from).rem_euclid(period) } else { t };
    let margin = (to - from) * 1e-6;
    let mut within: Vec<f64> = own.iter().map(moved).filter(|&t| from + margin < t && t < to - margin).collect();
    if within.len() < STRETCH_SAMPLES {
        within.extend(&even_steps(range, STRETCH_SAMPLES)[1..STRETCH_SAMPLES]);
    }
    within.extend(range);
    within.sort_by(f64::total_cmp);
    within.dedup_by(|later, earlier| *later - *earlier < margin / 2.0);
    within
}

/// The indices of the `points` that a polyline needs, to turn gently and stay within `tolerance` of them.
pub fn corners(points: &[DVec3], tolerance: f64) -> Vec<usize> {
    let mut kept = vec![0];
    let mut pending = vec![points.len() - 1];
    while let Some(&last) = pending.last() {
        let first = kept[kept.len() - 1];
        let sag =
            points[first..last].iter().map(|&point| foot(point, points[first], points[last]).1).fold(0.0, f64::max);
        // As for an arc of a circle.
        let turn = 8.0 * sag / points[first].distance(points[last]);
        if last > first + 1
            && (turn > MAX_TURN && sag > NOISE * tolerance
                || turn > MIN_TURN && sag > tolerance
                || sag > tolerance / NOISE)
        {
            pending.push(first.midpoint(last));
        } else {
            kept.extend(pending.pop());
        }
    }
    kept
}
