//! A scene's ray queries through its wide BVH.

use std::ops::ControlFlow;
use std::sync::Arc;

use fearless_simd::{Level, Simd, dispatch};
use glam::{DVec3, Vec3};

use crate::ray::{MAX_REACH, corners};
use crate::wide_bvh::{Crossing, Face, Stack, WideBvh};
use crate::{AlphaMode, Bounds, Camera, FlatBvh, Hit, PlacedTriangle, RayQuery, Scene};

/// Gives the scene's own answers, but for rounding, several times as fast.
#[derive(Debug)]
pub struct WideRays {
    scene: Scene,
    flat: Arc<FlatBvh>,
    wide: WideBvh,
    /// The flat BVH's space.
    origin: DVec3,
    unit: f64,
    level: Level,
}

impl WideRays {
    pub fn new(scene: Scene, flat: Arc<FlatBvh>) -> Self {
        let face = |triangle: &PlacedTriangle| {
            let material = scene.solid_material(triangle.instance as usize)?;
            Some(Face { double_sided: material.double_sided, has_holes: material.alpha != AlphaMode::Opaque })
        };
        let wide = WideBvh::new(&flat, face);
        Self { origin: scene.origin(), unit: scene.subject().radius(), scene, flat, wide, level: Level::new() }
    }

    #[inline(always)]
    fn ray(&self, origin: DVec3, direction: DVec3, reach: f64) -> (Vec3, Vec3, f32) {
        (((origin - self.origin) / self.unit).as_vec3(), direction.as_vec3(), (reach / self.unit).min(MAX_REACH) as f32)
    }

    #[inline(always)]
    fn is_present(&self, crossing: &Crossing) -> bool {
        let Some(weights) = crossing.weights else { return true };
        let PlacedTriangle { instance, start, .. } = self.flat.triangles[crossing.triangle as usize];
        let material = self.scene.solid_material(instance as usize);
        material.is_some_and(|material| self.scene.is_present(material, corners(self.scene.geometry(), start), weights))
    }

    #[inline(always)]
    fn nearest<S: Simd>(&self, simd: S, stack: &mut Stack, origin: DVec3, direction: DVec3, reach: f64) -> Option<Hit> {
        let mut nearest = None;
        self.wide.walk(
            simd,
            stack,
            self.ray(origin, direction, reach),
            true,
            #[inline(always)]
            |crossing, reach| {
                let is_present = self.is_present(&crossing);
                ControlFlow::Continue(if is_present { nearest.insert(crossing).distance } else { reach })
            },
        );
        let Crossing { distance, normal, .. } = nearest?;
        Some(Hit::facing(f64::from(distance) * self.unit, normal.as_dvec3(), direction))
    }

    #[inline(always)]
    fn leaves<S: Simd>(&self, simd: S, stack: &mut Stack, origin: DVec3, direction: DVec3, reach: f64) -> bool {
        let mut leaves = false;
        self.wide.walk(
            simd,
            stack,
            self.ray(origin, direction, reach),
            false,
            #[inline(always)]
            |crossing, reach| {
                leaves = self.is_present(&crossing);
                if leaves { ControlFlow::Break(()) } else { ControlFlow::Continue(reach) }
            },
        );
        leaves
    }
}

// The loops are plain, since an iterator's adapters would be compiled without the vector instructions.
impl RayQuery for WideRays {
    fn subject(&self) -> Bounds {
        self.scene.subject()
    }

    fn playable(&self) -> Bounds {
        self.scene.playable()
    }

    fn cameras(&self) -> &[Camera] {
        self.scene.cameras()
    }

    fn cast(&self, origin: DVec3, direction: DVec3, reach: f64) -> Option<Hit> {
        dispatch!(self.level, simd => self.nearest(simd, &mut Stack::default(), origin, direction, reach))
    }

    fn leaves_solid(&self, origin: DVec3, direction: DVec3, reach: f64) -> bool {
        self.count_leaving(origin, &[(direction, reach)]) > 0
    }

    fn cast_fan(&self, origin: DVec3, directions: &[DVec3]) -> Vec<Option<Hit>> {
        let mut stack = Stack::default();
        let mut hits = Vec::with_capacity(directions.len());
        dispatch!(self.level, simd => for &direction in directions {
            hits.push(self.nearest(simd, &mut stack, origin, direction, f64::INFINITY));
        });
        hits
    }

    fn count_leaving(&self, origin: DVec3, rays: &[(DVec3, f64)]) -> usize {
        let mut stack = Stack::default();
        let mut count = 0;
        dispatch!(self.level, simd => for &(direction, reach) in rays {
            count += usize::from(self.leaves(simd, &mut stack, origin, direction, reach));
        });
        count
    }
}
