//! Axis-aligned boxes in f64.

use glam::{BVec3, DAffine3, DVec3};

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The lowest corner.
    pub min: DVec3,
    /// The highest corner.
    pub max: DVec3,
}

impl Bounds {
    /// The origin itself, if it is empty.
    pub(crate) fn nearest_to_origin(&self) -> DVec3 {
        if self.is_empty() { DVec3::ZERO } else { DVec3::ZERO.clamp(self.min, self.max) }
    }

    /// The box that holds nothing, and leaves any box unchanged under [`Bounds::union`].
    pub const EMPTY: Self = Self { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY };

    /// The smallest box that holds `points`.
    pub fn of(points: impl IntoIterator<Item = DVec3>) -> Self {
        points.into_iter().fold(Self::EMPTY, |bounds, point| bounds.union(Self { min: point, max: point }))
    }

    /// The smallest box that holds both.
    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// The box that both hold. It may be empty.
    pub fn intersection(self, other: Self) -> Self {
        Self { min: self.min.max(other.min), max: self.max.min(other.max) }
    }

    /// Whether the box holds no point.
    #[inline]
    pub fn is_empty(self) -> bool {
        !self.min.cmple(self.max).all()
    }

    /// The middle.
    #[inline]
    pub fn center(self) -> DVec3 {
        (self.min + self.max) * 0.5
    }

    /// The edge lengths.
    #[inline]
    pub fn size(self) -> DVec3 {
        self.max - self.min
    }

    /// Half the diagonal.
    #[inline]
    pub fn radius(self) -> f64 {
        self.size().length() * 0.5
    }

    /// Whether `point` is inside or on the surface.
    #[inline]
    pub fn contains(self, point: DVec3) -> bool {
        self.min.cmple(point).all() && point.cmple(self.max).all()
    }

    /// The cube that reaches `half` from `center` along each axis.
    pub fn around(center: DVec3, half: f64) -> Self {
        Self { min: center - half, max: center + half }
    }

    /// The box with `margin` added on every side.
    #[inline]
    pub fn grown(self, margin: f64) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    /// The eight corners.
    pub fn corners(self) -> [DVec3; 8] {
        std::array::from_fn(|i| DVec3::select(BVec3::new(i & 1 != 0, i & 2 != 0, i & 4 != 0), self.max, self.min))
    }

    /// The smallest box that holds this one after `transform`.
    pub fn transformed(self, transform: &DAffine3) -> Self {
        let center = transform.transform_point3(self.center());
        let half = transform.matrix3.abs() * (self.size() * 0.5);
        Self { min: center - half, max: center + half }
    }
}
