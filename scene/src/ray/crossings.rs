//! Every triangle that a ray crosses, for callers that decide for themselves what stops it.

use std::ops::ControlFlow;

use fearless_simd::{Level, dispatch};
use glam::{Vec2, Vec3};

use super::two_level::TopLevel;
use crate::bvh::triangle::Faces;
use crate::bvh::wide::{FaceFlags, Ray, Stack, WideBvh};
use crate::tables::Tables;
use crate::{FlatBvh, visibility};

/// Where a ray crosses a triangle, from either side.
#[derive(Clone, Copy, Debug)]
pub struct Crossing {
    /// Along the ray.
    pub distance: f32,
    /// The triangle's instance.
    pub instance: u32,
    /// Where the triangle starts in the geometry's indices.
    pub start: u32,
    /// The weights of its second and third corner.
    pub barycentrics: Vec2,
    /// The normal out of its front, of any length.
    pub front: Vec3,
}

/// Casts rays on one thread. They meet every instance that casts a shadow or is solid, which a sky is not.
pub struct RayWalker<'a> {
    tables: &'a Tables,
    top_level: &'a TopLevel,
    unit: f64,
    wide: Option<(&'a FlatBvh, &'a WideBvh)>,
    simd_level: Level,
    stack: Stack,
}

fn is_met(tables: &Tables, instance: usize) -> bool {
    tables.instances.masks()[instance] & (visibility::SHADOW | visibility::SOLID) != 0
}

/// The tree that a [`RayWalker`] walks.
pub fn collapse(tables: &Tables, flat: &FlatBvh) -> WideBvh {
    let flags = FaceFlags { double_sided: true, alpha_tested: false };
    WideBvh::new(flat, |triangle| is_met(tables, triangle.instance as usize).then_some(flags))
}

impl<'a> RayWalker<'a> {
    pub(crate) fn new(
        tables: &'a Tables,
        top_level: &'a TopLevel,
        unit: f64,
        wide: Option<(&'a FlatBvh, &'a WideBvh)>,
    ) -> Self {
        Self { tables, top_level, unit, wide, simd_level: Level::new(), stack: Stack::default() }
    }

    /// Calls `visit` for the crossings, roughly from near to far. It may answer with a shorter distance for the ray,
    /// and with zero to end the walk.
    #[inline]
    pub fn walk(&mut self, ray: Ray, mut visit: impl FnMut(Crossing) -> Option<f32>) {
        let Some((flat, wide)) = self.wide else { return self.walk_two_levels(ray, &mut visit) };
        dispatch!(self.simd_level, simd => wide.traverse(
            simd,
            &mut self.stack,
            ray,
            Faces::All,
            #[inline(always)]
            |hit, max_distance| {
                let triangle = &flat.triangles[hit.triangle as usize];
                let crossing = Crossing {
                    distance: hit.distance,
                    instance: triangle.instance,
                    start: triangle.start,
                    barycentrics: hit.barycentrics,
                    front: hit.normal,
                };
                match visit(crossing).unwrap_or(max_distance) {
                    0.0 => ControlFlow::Break(()),
                    shorter => ControlFlow::Continue(shorter),
                }
            },
        ))
    }

    fn walk_two_levels(&self, ray: Ray, visit: &mut dyn FnMut(Crossing) -> Option<f32>) {
        let Self { tables, top_level, unit, .. } = *self;
        // With its direction scaled too, the ray measures its distances as before.
        let origin = top_level.origin + ray.origin.as_dvec3() * unit;
        let in_scene = (origin, ray.direction.as_dvec3() * unit, ray.max_distance.into());
        let enter = |instance| is_met(tables, instance).then_some(());
        top_level.traverse(tables, in_scene, enter, |(), instance, start, hit| {
            let front = top_level.front(tables, instance, start).normalize_or_zero().as_vec3();
            let barycentrics = hit.barycentrics;
            visit(Crossing { distance: hit.distance, instance: instance as u32, start, barycentrics, front })
        });
    }
}
