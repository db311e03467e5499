//! Ray queries: all that the search needs to know about geometry.

use glam::{DVec3, Vec3};

use crate::{Bounds, Scene, visibility};

/// Where a ray met a surface.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// From the ray's origin.
    pub distance: f64,
    /// The face's unit normal, on the side that the ray came from.
    pub normal: DVec3,
    /// The ray met the back of the face.
    pub back: bool,
    /// The face is drawn from behind as well.
    pub double_sided: bool,
}

/// Geometry as the search sees it. [`Scene`] implements it, and so can an engine with its own physics.
pub trait RayQuery: Sync {
    /// The box round what is worth looking at.
    fn subject(&self) -> Bounds;

    /// The nearest surface, from either side, within `reach` along the unit `direction`. Glass does not count.
    fn cast(&self, origin: DVec3, direction: DVec3, reach: f64) -> Option<Hit>;
}

impl RayQuery for Scene {
    fn subject(&self) -> Bounds {
        Scene::subject(self)
    }

    fn cast(&self, origin: DVec3, direction: DVec3, reach: f64) -> Option<Hit> {
        let (geometry, instances, top) = (self.geometry(), self.instances(), self.top_level());
        if top.nodes.is_empty() {
            return None;
        }
        let triangle =
            |start: u32| [0, 1, 2].map(|k| geometry.positions[geometry.indices[start as usize + k] as usize]);
        let mesh = |instance: usize| &geometry.meshes[instances.meshes()[instance] as usize];
        let material = |instance: usize| &self.materials()[mesh(instance).material as usize];

        let mut nearest = None;
        let from = (origin - self.origin()).as_vec3();
        let distance = top.traverse(0, from, direction.as_vec3(), reach.min(1e30) as f32, |instance, reach| {
            let instance = instance as usize;
            let solid = instances.masks()[instance] & visibility::CAMERA != 0 && !material(instance).is_see_through();
            let Some(root) = mesh(instance).root_node.filter(|_| solid) else { return reach };
            // The direction keeps the transform's scale, so distances mean the same in both spaces.
            let inverse = &self.inverse_transforms()[instance];
            let (from, along) = (inverse.transform_point3(origin).as_vec3(), (inverse.matrix3 * direction).as_vec3());
            geometry.bvh.traverse(root, from, along, reach, |start, reach| {
                let distance = intersect(triangle(start), from, along).filter(|&distance| distance < reach);
                distance.inspect(|_| nearest = Some((instance, start))).unwrap_or(reach)
            })
        });

        let (instance, start) = nearest?;
        let [a, b, c] = triangle(start).map(|corner| corner.as_dvec3());
        // The inverse transpose carries normals, and keeps the front of a mirrored mesh at the front.
        let front =
            (self.inverse_transforms()[instance].matrix3.transpose() * (b - a).cross(c - a)).normalize_or_zero();
        let back = front.dot(direction) > 0.0;
        let normal = if back { -front } else { front };
        Some(Hit { distance: distance.into(), normal, back, double_sided: material(instance).double_sided })
    }
}

/// Möller and Trumbore, "Fast, minimum storage ray-triangle intersection" (1997), with no absolute epsilon, so that it
/// holds at any scale.
fn intersect([a, b, c]: [Vec3; 3], origin: Vec3, direction: Vec3) -> Option<f32> {
    // Triangles overlap their neighbours by this share, so that no ray slips between them.
    const OVERLAP: f32 = 1e-5;
    let (ab, ac, offset) = (b - a, c - a, origin - a);
    let (p, q) = (direction.cross(ac), offset.cross(ab));
    let scale = ab.dot(p).recip();
    let (u, v, distance) = (offset.dot(p) * scale, direction.dot(q) * scale, ac.dot(q) * scale);
    (u >= -OVERLAP && v >= -OVERLAP && u + v <= 1.0 + OVERLAP && distance > 0.0).then_some(distance)
}
