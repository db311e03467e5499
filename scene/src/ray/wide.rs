//! A scene's ray queries through its wide BVH.

use std::ops::ControlFlow;
use std::sync::Arc;

use fearless_simd::{Level, Simd, dispatch};
use glam::DVec3;

use super::query::MAX_RAY_LENGTH;
use super::surface::{passes_alpha_test, solid_material};
use crate::bvh::triangle::Faces;
use crate::bvh::wide::{FaceFlags, Intersection, Ray, Stack, WideBvh};
use crate::heuristics::subject;
use crate::heuristics::surface::Landmarks;
use crate::tables::Tables;
use crate::{AlphaMode, Bounds, Camera, FlatBvh, Hit, PlacedTriangle, RayQuery};

/// Gives the two-level BVH's answers, but for rounding, several times as fast.
#[derive(Debug)]
pub struct WideRayCaster {
    tables: Tables,
    subject: Bounds,
    landmarks: Landmarks,
    flat: Arc<FlatBvh>,
    wide: WideBvh,
    /// With `unit`, the flat BVH's space.
    origin: DVec3,
    unit: f64,
    simd_level: Level,
}

impl WideRayCaster {
    pub fn new(tables: Tables, flat: Arc<FlatBvh>, subject: Bounds, landmarks: Landmarks, origin: DVec3) -> Self {
        let face = |triangle: &PlacedTriangle| {
            let material = solid_material(&tables, triangle.instance as usize)?;
            Some(FaceFlags { double_sided: material.double_sided, alpha_tested: material.alpha != AlphaMode::Opaque })
        };
        let wide = WideBvh::new(&flat, face);
        Self { tables, subject, landmarks, flat, wide, origin, unit: subject.radius(), simd_level: Level::new() }
    }

    #[inline(always)]
    fn ray(&self, origin: DVec3, direction: DVec3, max_distance: f64) -> Ray {
        Ray {
            origin: ((origin - self.origin) / self.unit).as_vec3(),
            direction: direction.as_vec3(),
            max_distance: (max_distance / self.unit).min(MAX_RAY_LENGTH) as f32,
        }
    }

    #[inline(always)]
    fn is_opaque_at(&self, intersection: &Intersection) -> bool {
        if !intersection.is_alpha_tested {
            return true;
        }
        let barycentrics = intersection.barycentrics;
        let PlacedTriangle { instance, start, .. } = self.flat.triangles[intersection.triangle as usize];
        let tables = &self.tables;
        solid_material(tables, instance as usize)
            .is_some_and(|material| passes_alpha_test(tables, material, tables.geometry.triangle(start), barycentrics))
    }

    #[inline(always)]
    fn nearest<S: Simd>(
        &self,
        simd: S,
        stack: &mut Stack,
        origin: DVec3,
        direction: DVec3,
        max_distance: f64,
    ) -> Option<Hit> {
        let mut nearest = None;
        self.wide.traverse(
            simd,
            stack,
            self.ray(origin, direction, max_distance),
            Faces::Visible,
            #[inline(always)]
            |intersection, max_distance| {
                let is_opaque = self.is_opaque_at(&intersection);
                ControlFlow::Continue(if is_opaque { nearest.insert(intersection).distance } else { max_distance })
            },
        );
        let Intersection { distance, normal, .. } = nearest?;
        Some(Hit::facing(f64::from(distance) * self.unit, normal.as_dvec3(), direction))
    }

    #[inline(always)]
    fn hits_back_face<S: Simd>(
        &self,
        simd: S,
        stack: &mut Stack,
        origin: DVec3,
        direction: DVec3,
        max_distance: f64,
    ) -> bool {
        let mut is_hit = false;
        self.wide.traverse(
            simd,
            stack,
            self.ray(origin, direction, max_distance),
            Faces::Culled,
            #[inline(always)]
            |intersection, max_distance| {
                is_hit = self.is_opaque_at(&intersection);
                if is_hit { ControlFlow::Break(()) } else { ControlFlow::Continue(max_distance) }
            },
        );
        is_hit
    }
}

// The loops are plain, since an iterator's adapters would be compiled without the vector instructions.
impl RayQuery for WideRayCaster {
    fn subject(&self) -> Bounds {
        self.subject
    }

    fn playable(&self) -> Bounds {
        subject::playable(self.subject, self.tables.authored.colliders)
    }

    fn detail_points(&self) -> &[DVec3] {
        &self.landmarks.detail_points
    }

    fn summits(&self) -> &[DVec3] {
        &self.landmarks.summits
    }

    fn cameras(&self) -> &[Camera] {
        &self.tables.authored.cameras
    }

    fn cast(&self, origin: DVec3, direction: DVec3, max_distance: f64) -> Option<Hit> {
        dispatch!(self.simd_level, simd => self.nearest(simd, &mut Stack::default(), origin, direction, max_distance))
    }

    fn leaves_solid(&self, origin: DVec3, direction: DVec3, max_distance: f64) -> bool {
        self.count_leaving(origin, &[(direction, max_distance)]) > 0
    }

    fn cast_fan(&self, origin: DVec3, directions: &[DVec3]) -> Vec<Option<Hit>> {
        let mut stack = Stack::default();
        let mut hits = Vec::with_capacity(directions.len());
        dispatch!(self.simd_level, simd => for &direction in directions {
            hits.push(self.nearest(simd, &mut stack, origin, direction, f64::INFINITY));
        });
        hits
    }

    fn count_leaving(&self, origin: DVec3, rays: &[(DVec3, f64)]) -> usize {
        let mut stack = Stack::default();
        let mut count = 0;
        dispatch!(self.simd_level, simd => for &(direction, max_distance) in rays {
            count += usize::from(self.hits_back_face(simd, &mut stack, origin, direction, max_distance));
        });
        count
    }
}
