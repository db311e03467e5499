//! STEP's points, directions and frames.

use glam::{DAffine3, DMat3, DVec3};

use super::exchange::{Exchange, Value};

impl Exchange<'_> {
    /// A point, the point of a vertex, or a direction as it is stored.
    pub fn point(&self, reference: &Value) -> Option<DVec3> {
        let mut entity = self.get(reference)?;
        if entity.kind() == "VERTEX_POINT" {
            entity = self.get(entity.field(1))?;
        }
        let mut numbers = entity.field(1).numbers();
        Some(DVec3::new(numbers.next()?, numbers.next()?, numbers.next().unwrap_or(0.0)))
            .filter(|point| point.is_finite())
    }

    pub fn direction(&self, reference: &Value) -> Option<DVec3> {
        self.point(reference)?.try_normalize()
    }

    /// An axis placement: from its own space, in which the axis is Z, to the one that it stands in.
    pub fn frame(&self, reference: &Value) -> Option<DAffine3> {
        let placement = self.get(reference)?;
        let z = self.direction(placement.field(2)).unwrap_or(DVec3::Z);
        let across = |x: DVec3| Some(x.reject_from_normalized(z)).filter(|x| x.length() > 1e-9).map(DVec3::normalize);
        let x = self.direction(placement.field(3)).and_then(across).or(across(DVec3::X)).unwrap_or(DVec3::Y);
        Some(DAffine3::from_mat3_translation(DMat3::from_cols(x, z.cross(x), z), self.point(placement.field(1))?))
    }
}

/// A `point` in the space of a `frame`.
pub fn in_frame(frame: &DAffine3, point: DVec3) -> DVec3 {
    frame.matrix3.transpose() * (point - frame.translation)
}
