//! Chooses where the sun stands, so that it models what a picture shows.

use glam::{Vec3, Vec3Swizzles};
use rayon::prelude::*;

use super::survey::Survey;
use crate::SunPosition;
use crate::lighting::color::smoothstep;
use crate::transport::rays::{Obstacles, Rays};
use crate::transport::receivers::Receiver;

/// The points on which each place is tried.
const POINTS: usize = 280;
/// A point counts as sunlit from a cosine of the first on, and fully from the second.
const LIT_COSINES: [f32; 2] = [0.05, 0.3];
/// The best picture has between these shares of it in the sun. More is flat, and less is dull.
const LIT_SHARES: [f32; 2] = [0.76, 0.86];
/// Sunlight on less of it than this comes through cracks, and looks like a fault.
const SLIVER: f32 = 0.04;
/// The best angle between the sun and the camera, seen from above the subject, and how far from it is nearly as good.
/// In degrees.
const SIDE_ANGLE: f32 = 65.0;
const SIDE_TOLERANCE: f32 = 50.0;
/// The weights of the score's parts, beside one for enough sunlight.
const FLAT_WEIGHT: f32 = 1.2;
const SIDE_WEIGHT: f32 = 0.35;
const CONTRAST_WEIGHT: f32 = 0.8;
const WALLS_WEIGHT: f32 = 0.4;

/// The best of `places` for a camera that looks along `forward`.
pub fn choose(obstacles: Obstacles, survey: &Survey, forward: Vec3, places: Vec<SunPosition>) -> Option<SunPosition> {
    let points = survey.subset(POINTS);
    let scored = |rays: &mut Rays, place: SunPosition| (score(rays, &points, forward, place.direction()), place);
    let scores: Vec<_> = places.into_par_iter().map_init(|| obstacles.rays(), scored).collect();
    scores.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

fn score(rays: &mut Rays, points: &[(&Receiver, f32)], forward: Vec3, toward: Vec3) -> f32 {
    let mut lit = 0.0;
    let mut mean = 0.0;
    let mut mean_square = 0.0;
    let mut lit_walls = 0.0;
    let mut walls = f32::MIN_POSITIVE;
    for &(Receiver { point, .. }, weight) in points {
        let cosine = point.normal.dot(toward);
        let light = if cosine > 0.0 { cosine * rays.shadow(point.shadow_ray(toward, f32::MAX)).0 } else { 0.0 };
        let is_lit = smoothstep(LIT_COSINES[0], LIT_COSINES[1], light);
        let upright = weight * (1.0 - point.normal.y.powi(2));
        lit += weight * is_lit;
        mean += weight * light;
        mean_square += weight * light * light;
        lit_walls += upright * is_lit;
        walls += upright;
    }

    if lit < SLIVER {
        return -lit;
    }
    // The root favours the sun that finds a window, however little of the room it lights.
    let enough = (lit / LIT_SHARES[0]).min(1.0).sqrt();
    let flat = (lit - LIT_SHARES[1]).max(0.0);
    let angle = (-forward.xz()).angle_to(toward.xz()).abs().to_degrees();
    let side = if angle.is_finite() { (-((angle - SIDE_ANGLE) / SIDE_TOLERANCE).powi(2)).exp() } else { 0.0 };
    let contrast = (mean_square - mean * mean).max(0.0).sqrt();
    let walls = (lit_walls / walls / LIT_SHARES[0]).min(1.0);
    enough - FLAT_WEIGHT * flat
        + SIDE_WEIGHT * side * enough.max(0.1)
        + CONTRAST_WEIGHT * contrast
        + WALLS_WEIGHT * walls
}
