//! Ray queries: all that the search needs to know about geometry.

use glam::{DVec3, Vec2, Vec3};

use crate::{AlphaMode, Bounds, Camera, Geometry, Material, Scene, TextureSlot, visibility};

/// Triangles overlap their neighbours by this share, so that no ray slips between them.
pub(crate) const TRIANGLE_OVERLAP: f32 = 1e-5;
/// The longest ray that f32 can follow.
pub(crate) const MAX_REACH: f64 = 1e30;
/// Building the wide BVH costs about as much for each triangle as it saves on this many rays.
const RAYS_PER_TRIANGLE: u64 = 2;

/// Where a ray met a surface.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// From the ray's origin.
    pub distance: f64,
    /// The face's unit normal, on the side that the ray came from.
    pub normal: DVec3,
    /// The ray met the back of a two-sided face.
    pub back: bool,
}

impl Hit {
    /// On a face whose `front`, of any length, points as given.
    #[inline]
    pub(crate) fn facing(distance: f64, front: DVec3, direction: DVec3) -> Self {
        let (front, back) = (front.normalize_or_zero(), front.dot(direction) > 0.0);
        Self { distance, normal: if back { -front } else { front }, back }
    }
}

/// Geometry as the search sees it. [`Scene`] implements it, and so can an engine with its own physics.
pub trait RayQuery: Sync {
    /// The box round what is worth looking at.
    fn subject(&self) -> Bounds;

    /// The part of the subject where visitors can go.
    fn playable(&self) -> Bounds {
        self.subject()
    }

    /// Views that the scene's author chose, which the search tries first.
    fn cameras(&self) -> &[Camera] {
        &[]
    }

    /// Places where a visitor's eye can be.
    fn spawn_points(&self) -> &[DVec3] {
        &[]
    }

    /// Whether only the bounds are known. Every ray then misses, and that says nothing against a view.
    fn is_blind(&self) -> bool {
        false
    }

    /// The nearest surface that a camera would see, within `reach` along the unit `direction`. Glass, the holes of a
    /// cutout and the backs of one-sided faces do not count.
    fn cast(&self, origin: DVec3, direction: DVec3, reach: f64) -> Option<Hit>;

    /// Whether the ray passes through the back of a one-sided face within `reach`, as it does from inside a solid.
    fn leaves_solid(&self, origin: DVec3, direction: DVec3, reach: f64) -> bool;

    /// [`RayQuery::cast`] in many directions with no limit, for geometry that is costly to reach.
    fn cast_fan(&self, origin: DVec3, directions: &[DVec3]) -> Vec<Option<Hit>> {
        directions.iter().map(|&direction| self.cast(origin, direction, f64::INFINITY)).collect()
    }

    /// For how many of these directions and reaches [`RayQuery::leaves_solid`] holds.
    fn count_leaving(&self, origin: DVec3, rays: &[(DVec3, f64)]) -> usize {
        rays.iter().filter(|&&(direction, reach)| self.leaves_solid(origin, direction, reach)).count()
    }

    /// The same geometry in a form that answers faster, if preparing one pays off over about this many `rays`.
    fn accelerated(&self, rays: usize) -> Option<&dyn RayQuery> {
        let _ = rays;
        None
    }
}

impl RayQuery for Scene {
    fn subject(&self) -> Bounds {
        Scene::subject(self)
    }

    fn playable(&self) -> Bounds {
        let subject = Scene::subject(self);
        let colliders = self.authored().colliders.unwrap_or(subject);
        // Floors are often all that has a collider, so height is not narrowed.
        let min = colliders.min.max(subject.min).with_y(subject.min.y);
        let shared = Bounds { min, max: colliders.max.min(subject.max).with_y(subject.max.y) };
        // A collider on a prop or two says nothing about the rest.
        if !shared.is_empty() && shared.size().with_y(0.0).length() > 0.1 * subject.size().length() {
            shared
        } else {
            subject
        }
    }

    fn cameras(&self) -> &[Camera] {
        &self.authored().cameras
    }

    fn cast(&self, origin: DVec3, direction: DVec3, reach: f64) -> Option<Hit> {
        let (distance, instance, start) = self.nearest(origin, direction, reach, true)?;
        let [a, b, c] = corners(self.geometry(), start).map(|i| self.geometry().positions[i].as_dvec3());
        // The inverse transpose carries normals, and keeps the front of a mirrored mesh at the front.
        let front = self.inverse_transforms()[instance].matrix3.transpose() * (b - a).cross(c - a);
        Some(Hit::facing(distance.into(), front, direction))
    }

    fn leaves_solid(&self, origin: DVec3, direction: DVec3, reach: f64) -> bool {
        self.nearest(origin, direction, reach, false).is_some()
    }

    fn accelerated(&self, rays: usize) -> Option<&dyn RayQuery> {
        let pays_off = self.primitive_count() * RAYS_PER_TRIANGLE <= rays as u64;
        Some(pays_off.then(|| self.wide_rays())??)
    }
}

impl Scene {
    /// The distance, instance and triangle of the nearest face that is `drawn` from this side, or that is not.
    fn nearest(&self, origin: DVec3, direction: DVec3, reach: f64, drawn: bool) -> Option<(f32, usize, u32)> {
        let geometry = self.geometry();
        let instances = self.instances();
        let top = self.top_level();
        if top.nodes.is_empty() {
            return None;
        }
        let mut nearest = None;
        let from = (origin - self.origin()).as_vec3();
        top.traverse(0, from, direction.as_vec3(), reach.min(MAX_REACH) as f32, |instance, reach| {
            let instance = instance as usize;
            let mesh = &geometry.meshes[instances.meshes()[instance] as usize];
            let material = self.solid_material(instance).filter(|material| drawn || !material.double_sided);
            let Some((root, material)) = mesh.root_node.zip(material) else { return reach };
            // The direction keeps the transform's scale, so distances mean the same in both spaces.
            let inverse = &self.inverse_transforms()[instance];
            let from = inverse.transform_point3(origin).as_vec3();
            let along = (inverse.matrix3 * direction).as_vec3();
            geometry.bvh.traverse(root, from, along, reach, |start, reach| {
                let corners = corners(geometry, start);
                match intersect(corners.map(|i| geometry.positions[i]), from, along) {
                    Some((distance, weights, front))
                        if distance < reach
                            && (front || material.double_sided) == drawn
                            && self.is_present(material, corners, weights) =>
                    {
                        nearest = Some((distance, instance, start));
                        distance
                    }
                    _ => reach,
                }
            })
        });
        nearest
    }

    /// The material of an instance that stops rays.
    pub(crate) fn solid_material(&self, instance: usize) -> Option<&Material> {
        let mesh = &self.geometry().meshes[self.instances().meshes()[instance] as usize];
        let material = &self.materials()[mesh.material as usize];
        (self.instances().masks()[instance] & visibility::SOLID != 0 && !material.is_see_through()).then_some(material)
    }

    /// Whether a triangle is at least half opaque at a point.
    pub(crate) fn is_present(&self, material: &Material, corners: [usize; 3], weights: Vec2) -> bool {
        let cutoff = match material.alpha {
            AlphaMode::Opaque => return true,
            AlphaMode::Mask(cutoff) => cutoff,
            AlphaMode::Blend => 0.5,
        };
        let alpha = material.texture(TextureSlot::BaseColor).map_or(1.0, |used| {
            let [a, b, c] = corners.map(|i| self.geometry().uvs[i][usize::from(used.uv_set)]);
            let uv = used.transform.transform_point2(a + (b - a) * weights.x + (c - a) * weights.y);
            f32::from(self.textures()[used.texture as usize].texel(uv, used.sampler)[3]) / 255.0
        });
        alpha * material.base_color.w >= cutoff
    }
}

pub(crate) fn corners(geometry: &Geometry, start: u32) -> [usize; 3] {
    [0, 1, 2].map(|k| geometry.indices[start as usize + k] as usize)
}

/// Möller and Trumbore, "Fast, minimum storage ray-triangle intersection" (1997), with no absolute epsilon, so that it
/// holds at any scale. Gives the distance, the weights of `b` and `c`, and whether the ray met the front.
fn intersect([a, b, c]: [Vec3; 3], origin: Vec3, direction: Vec3) -> Option<(f32, Vec2, bool)> {
    let ab = b - a;
    let ac = c - a;
    let offset = origin - a;
    let (p, q) = (direction.cross(ac), offset.cross(ab));
    let scale = ab.dot(p).recip();
    let u = offset.dot(p) * scale;
    let v = direction.dot(q) * scale;
    let distance = ac.dot(q) * scale;
    let inside = u >= -TRIANGLE_OVERLAP && v >= -TRIANGLE_OVERLAP && u + v <= 1.0 + TRIANGLE_OVERLAP;
    (inside && distance > 0.0).then_some((distance, Vec2::new(u, v), scale > 0.0))
}
