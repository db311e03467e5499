//! Ray casts through the two-level BVH: a tree over the instances (TLAS), and under it each mesh's own (BLAS).

use glam::{DAffine3, DVec3};

use super::query::{Hit, MAX_RAY_LENGTH};
use super::surface::{passes_alpha_test, solid_material};
use crate::bvh::binary::Aabb;
use crate::bvh::triangle::{Faces, TriangleHit, intersect};
use crate::tables::Tables;
use crate::{Bounds, Bvh};

/// Instances further from the origin are left out, since the tree is in f32 and its traversal takes differences.
const MAX_COORDINATE: f64 = 1e37;

/// The top level of the BVH.
#[derive(Debug)]
pub struct TopLevel {
    /// Its items are instances, and its boxes are relative to `origin`.
    pub bvh: Bvh,
    pub origin: DVec3,
    /// For each instance, from the scene's space to its mesh's.
    pub inverse_transforms: Vec<DAffine3>,
}

/// The nearest triangle along a ray.
struct Nearest {
    distance: f32,
    instance: usize,
    /// Where the triangle starts in the geometry's indices.
    start: u32,
}

impl TopLevel {
    pub fn new(tables: &Tables, instance_bounds: &[Bounds], inverse_transforms: Vec<DAffine3>, origin: DVec3) -> Self {
        let fits_f32 = |corner: DVec3| (corner - origin).abs().cmplt(DVec3::splat(MAX_COORDINATE)).all();
        let is_traced = |&instance: &usize| {
            let bounds = instance_bounds[instance];
            !bounds.is_empty()
                && tables.mesh_of(instance).root_node.is_some()
                && inverse_transforms[instance].is_finite()
                && fits_f32(bounds.min)
                && fits_f32(bounds.max)
        };
        let traced: Vec<usize> = (0..instance_bounds.len()).filter(is_traced).collect();

        let relative_box = |&instance: &usize| {
            let Bounds { min, max } = instance_bounds[instance];
            // Rounding to f32 must not shrink the box.
            let slack = (min - origin).abs().max((max - origin).abs()).max_element() * 1e-6;
            Aabb { min: (min - origin - slack).as_vec3(), max: (max - origin + slack).as_vec3() }
        };
        let boxes: Vec<Aabb> = traced.iter().map(relative_box).collect();
        Self { bvh: Bvh::build(&boxes, 1, |i| traced[i as usize] as u32), origin, inverse_transforms }
    }

    /// See [`crate::RayQuery::cast`].
    pub fn cast(&self, tables: &Tables, origin: DVec3, direction: DVec3, max_distance: f64) -> Option<Hit> {
        let Nearest { distance, instance, start } =
            self.nearest(tables, origin, direction, max_distance, Faces::Visible)?;
        Some(Hit::facing(distance.into(), self.front(tables, instance, start), direction))
    }

    /// See [`crate::RayQuery::leaves_solid`].
    pub fn leaves_solid(&self, tables: &Tables, origin: DVec3, direction: DVec3, max_distance: f64) -> bool {
        self.nearest(tables, origin, direction, max_distance, Faces::Culled).is_some()
    }

    /// See [`crate::RayQuery::is_clear`].
    pub fn is_clear(&self, tables: &Tables, from: DVec3, to: DVec3) -> bool {
        let Some(direction) = (to - from).try_normalize() else { return true };
        let is_drawn = |instance: usize| tables.instances.masks()[instance] & crate::visibility::CAMERA != 0;
        let mut is_clear = true;
        let ray = (from, direction, from.distance(to));
        self.traverse(
            tables,
            ray,
            |instance| is_drawn(instance).then_some(()),
            |(), _, _, _| {
                is_clear = false;
                Some(0.0)
            },
        );
        is_clear
    }

    fn nearest(
        &self,
        tables: &Tables,
        origin: DVec3,
        direction: DVec3,
        max_distance: f64,
        faces: Faces,
    ) -> Option<Nearest> {
        let wants_visible = faces == Faces::Visible;
        let mut nearest = None;
        let material_of =
            |instance| solid_material(tables, instance).filter(|material| wants_visible || !material.double_sided);
        self.traverse(tables, (origin, direction, max_distance), material_of, |material, instance, start, hit| {
            let stops = (hit.is_front || material.double_sided) == wants_visible
                && passes_alpha_test(tables, material, tables.geometry.triangle(start), hit.barycentrics);
            stops.then(|| nearest.insert(Nearest { distance: hit.distance, instance, start }).distance)
        });
        nearest
    }

    /// Calls `visit` for each triangle that a ray hits, in the instances for which `enter` gives something, and with
    /// that. It may answer with a shorter distance for the ray.
    #[inline]
    pub fn traverse<T: Copy>(
        &self,
        tables: &Tables,
        (origin, direction, max_distance): (DVec3, DVec3, f64),
        enter: impl Fn(usize) -> Option<T>,
        mut visit: impl FnMut(T, usize, u32, TriangleHit) -> Option<f32>,
    ) {
        if self.bvh.nodes.is_empty() {
            return;
        }
        let geometry = &*tables.geometry;
        let visit_instance = |instance: u32, max_distance: f32| {
            let instance = instance as usize;
            let Some((root, entered)) = tables.mesh_of(instance).root_node.zip(enter(instance)) else {
                return max_distance;
            };

            // The direction keeps the transform's scale, so distances mean the same in both spaces.
            let inverse = &self.inverse_transforms[instance];
            let local_origin = inverse.transform_point3(origin).as_vec3();
            let local_direction = (inverse.matrix3 * direction).as_vec3();
            geometry.bvh.traverse(root, local_origin, local_direction, max_distance, |start, max_distance| {
                intersect(geometry.triangle(start).map(|i| geometry.positions[i]), local_origin, local_direction)
                    .filter(|hit| hit.distance < max_distance)
                    .and_then(|hit| visit(entered, instance, start, hit))
                    .unwrap_or(max_distance)
            })
        };
        let max_distance = max_distance.min(MAX_RAY_LENGTH) as f32;
        self.bvh.traverse(0, (origin - self.origin).as_vec3(), direction.as_vec3(), max_distance, visit_instance);
    }

    /// The normal out of a triangle's front, of any length.
    pub fn front(&self, tables: &Tables, instance: usize, start: u32) -> DVec3 {
        let [a, b, c] = tables.geometry.triangle(start).map(|i| tables.geometry.positions[i].as_dvec3());
        // The inverse transpose carries normals, and keeps the front of a mirrored mesh at the front.
        self.inverse_transforms[instance].matrix3.transpose() * (b - a).cross(c - a)
    }
}

/// The inverse, also of a transform that flattens one axis, which is given a negligible thickness.
pub fn invert(transform: &DAffine3) -> DAffine3 {
    let mut thick = *transform;
    for axis in 0..3 {
        let a = transform.matrix3.col((axis + 1) % 3);
        let b = transform.matrix3.col((axis + 2) % 3);
        if transform.matrix3.col(axis) == DVec3::ZERO {
            *thick.matrix3.col_mut(axis) = a.cross(b).normalize_or_zero() * a.length() * 1e-6;
        }
    }
    if thick.matrix3.determinant().is_normal() { thick.inverse() } else { DAffine3::NAN }
}
