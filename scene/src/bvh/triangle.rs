//! Ray-triangle intersection.

use glam::{Vec2, Vec3};

/// Triangles overlap their neighbours by this fraction, so that no ray slips between them.
pub const TRIANGLE_OVERLAP: f32 = 1e-5;

/// Which faces stop a ray.
#[derive(Clone, Copy, PartialEq)]
pub enum Faces {
    /// Those that a camera would see: fronts, and the backs of double-sided faces.
    Visible,
    /// Those that back-face culling removes: the backs of one-sided faces.
    Culled,
    /// Both sides of every face.
    All,
}

pub struct TriangleHit {
    pub distance: f32,
    /// The weights of the second and third corner.
    pub barycentrics: Vec2,
    pub is_front: bool,
}

/// Möller and Trumbore, "Fast, minimum storage ray-triangle intersection" (1997), with no absolute epsilon, so that it
/// holds at any scale.
#[inline]
pub fn intersect([a, b, c]: [Vec3; 3], origin: Vec3, direction: Vec3) -> Option<TriangleHit> {
    let ab = b - a;
    let ac = c - a;
    let offset = origin - a;
    let p = direction.cross(ac);
    let q = offset.cross(ab);

    let scale = ab.dot(p).recip();
    let u = offset.dot(p) * scale;
    let v = direction.dot(q) * scale;
    let distance = ac.dot(q) * scale;

    let inside = u >= -TRIANGLE_OVERLAP && v >= -TRIANGLE_OVERLAP && u + v <= 1.0 + TRIANGLE_OVERLAP;
    (inside && distance > 0.0).then_some(TriangleHit { distance, barycentrics: Vec2::new(u, v), is_front: scale > 0.0 })
}
