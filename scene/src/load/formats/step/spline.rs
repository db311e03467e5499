//! Rational B-splines. Piegl and Tiller, "The NURBS Book", chapters 2 to 4.

use glam::{DVec3, DVec4};

use super::exchange::{Entity, Exchange, Value};

const MAX_DEGREE: usize = 25;
/// Samples that show a spline's shape along one parameter: at least so many in all, and at most about so many.
const MIN_SAMPLES: usize = 8;
const MAX_SAMPLES: usize = 4096;
/// In one span of degree 2, which is how a quarter or a third of a circle is written.
const ARC_SAMPLES: usize = 12;

/// The basis along one parameter.
pub struct Knots {
    degree: usize,
    values: Vec<f64>,
    /// Control points.
    count: usize,
}

impl Knots {
    /// `listed` is the multiplicities and the values, unless the `entity`'s type implies them.
    fn read(entity: &Entity, degree: &Value, count: usize, listed: Option<(&Value, &Value)>) -> Option<Self> {
        let degree = degree.number()? as usize;
        ((1..=MAX_DEGREE).contains(&degree) && count > degree).then_some(())?;
        let length = count + degree + 1;
        let has_type = |start: &str| entity.kinds().any(|kind| kind.starts_with(start));
        let implied = |index: usize| {
            let clamped = index.clamp(degree, count) - degree;
            (if has_type("UNIFORM") {
                index
            } else if has_type("BEZIER") {
                clamped.div_ceil(degree)
            } else {
                clamped
            }) as f64
        };
        let values: Vec<f64> = match listed {
            Some((multiplicities, values)) => {
                let repeated = values
                    .numbers()
                    .zip(multiplicities.numbers())
                    .flat_map(|(value, times)| std::iter::repeat_n(value, times as usize));
                repeated.take(length).collect()
            }
            None => (0..length).map(implied).collect(),
        };
        let is_sound = values.len() == length && values.is_sorted() && (values[count] - values[degree]).is_normal();
        is_sound.then_some(Self { degree, values, count })
    }

    pub fn range(&self) -> [f64; 2] {
        [self.values[self.degree], self.values[self.count]]
    }

    /// Ascending parameters that include every knot.
    pub fn samples(&self) -> Vec<f64> {
        let spans: Vec<&[f64]> =
            self.values[self.degree..=self.count].windows(2).filter(|span| span[0] < span[1]).collect();
        let steps = if self.degree == 2 { ARC_SAMPLES } else { self.degree };
        let steps = steps.max(MIN_SAMPLES.div_ceil(spans.len())).min(MAX_SAMPLES.div_ceil(spans.len()));
        let within = |span: &&[f64]| {
            let [from, to] = [span[0], span[1]];
            (0..steps).map(move |step| from + (to - from) * step as f64 / steps as f64)
        };
        spans.iter().flat_map(within).chain([self.range()[1]]).collect()
    }

    /// The control points that count at `t`. Their `weights` are written from the first on.
    #[inline]
    fn blend(&self, t: f64, weights: &mut [f64; MAX_DEGREE + 1]) -> std::ops::RangeInclusive<usize> {
        let Self { degree, ref values, count } = *self;
        let t = t.clamp(values[degree], values[count]);
        let span = degree + values[degree + 1..count].partition_point(|&knot| knot <= t && knot < values[count]);
        weights[0] = 1.0;
        for level in 1..=degree {
            let mut carried = 0.0;
            for index in 0..level {
                let [left, right] = [t - values[span + index + 1 - level], values[span + index + 1] - t];
                let share = weights[index] / (left + right);
                weights[index] = carried + right * share;
                carried = left * share;
            }
            weights[level] = carried;
        }
        span - degree..=span
    }
}

/// Each point times its weight, and that weight.
fn control_points(exchange: &Exchange, points: &Value, weights: Option<&Value>) -> Option<Vec<DVec4>> {
    let weights = weights.into_iter().flat_map(Value::numbers).chain(std::iter::repeat(1.0));
    points.list().iter().zip(weights).map(|(point, weight)| Some(exchange.point(point)?.extend(1.0) * weight)).collect()
}

fn weighted_sum(points: &[DVec4], weights: &[f64]) -> DVec4 {
    points.iter().zip(weights).map(|(point, weight)| point * weight).sum()
}

pub struct SplineCurve {
    pub knots: Knots,
    points: Vec<DVec4>,
}

impl SplineCurve {
    pub fn read(exchange: &Exchange, entity: &Entity) -> Option<Self> {
        let [degree, points, ..] = entity.fields("B_SPLINE_CURVE", 1) else { return None };
        let weights = entity.fields("RATIONAL_B_SPLINE_CURVE", usize::MAX).first();
        let listed = entity.fields("B_SPLINE_CURVE_WITH_KNOTS", 6);
        let points = control_points(exchange, points, weights)?;
        Some(Self { knots: Knots::read(entity, degree, points.len(), listed.first().zip(listed.get(1)))?, points })
    }

    /// Straight from each of two or more `points` to the next.
    pub fn polyline(points: Vec<DVec3>) -> Option<Self> {
        let count = Some(points.len()).filter(|&count| count > 1)?;
        let values = (0..count + 2).map(|index| index.clamp(1, count) as f64).collect();
        Some(Self {
            knots: Knots { degree: 1, values, count },
            points: points.into_iter().map(|point| point.extend(1.0)).collect(),
        })
    }

    pub fn point(&self, t: f64) -> DVec3 {
        let mut weights = [0.0; MAX_DEGREE + 1];
        weighted_sum(&self.points[self.knots.blend(t, &mut weights)], &weights).project()
    }
}

pub struct SplineSurface {
    /// Along u and v.
    pub knots: [Knots; 2],
    /// A row along v for each index along u.
    rows: Vec<Vec<DVec4>>,
}

impl SplineSurface {
    pub fn read(exchange: &Exchange, entity: &Entity) -> Option<Self> {
        let [u_degree, v_degree, points, ..] = entity.fields("B_SPLINE_SURFACE", 1) else { return None };
        let weights = entity.fields("RATIONAL_B_SPLINE_SURFACE", usize::MAX).first().map_or(&[][..], Value::list);
        let rows =
            points.list().iter().enumerate().map(|(index, row)| control_points(exchange, row, weights.get(index)));
        let rows: Vec<Vec<DVec4>> = rows.collect::<Option<_>>()?;
        let fields = entity.fields("B_SPLINE_SURFACE_WITH_KNOTS", 8);
        let listed = |axis: usize| fields.get(axis).zip(fields.get(axis + 2));
        let u = Knots::read(entity, u_degree, rows.len(), listed(0))?;
        let v = Knots::read(entity, v_degree, rows.iter().map(Vec::len).min()?, listed(1))?;
        Some(Self { knots: [u, v], rows })
    }

    pub fn point(&self, [u, v]: [f64; 2]) -> DVec3 {
        let [mut along_u, mut along_v] = [[0.0; MAX_DEGREE + 1]; 2];
        let columns = self.knots[1].blend(v, &mut along_v);
        let rows = self.rows[self.knots[0].blend(u, &mut along_u)].iter().zip(along_u);
        rows.map(|(row, weight)| weighted_sum(&row[columns.clone()], &along_v) * weight).sum::<DVec4>().project()
    }
}
