//! The halo round what glows.

use glam::{Vec3, Vec4};

use crate::lighting::blur::blur;
use crate::lighting::color::smoothstep;
use crate::transport::receivers::Receivers;

/// Emission starts to bloom at the first of these exposed levels, and does so fully from the second.
const THRESHOLDS: [f32; 2] = [0.45, 1.3];
/// It counts as no brighter than this.
const MAX_LEVEL: f32 = 5.0;
/// The radius of each halo as a share of the picture's height, and its strength.
const HALOS: [(f32, f32); 2] = [(0.008, 0.10), (0.04, 0.14)];
/// Bloom is halved where this share of the picture glows. A scene whose light is baked into its emission glows all over.
const CROWDED: f32 = 0.06;
/// The most that it adds.
const MAX_BLOOM: f32 = 0.6;

/// For each texel, the display colour to add. `None` if nothing glows at this `exposure`.
pub fn bloom(receivers: &Receivers, exposure: f32) -> Option<Vec<Vec4>> {
    let glow = |emission: Vec3| {
        let level = emission.max_element() * exposure.exp2();
        let share = smoothstep(THRESHOLDS[0], THRESHOLDS[1], level);
        if share > 0.0 {
            (emission / emission.max_element() * level.min(MAX_LEVEL)).extend(1.0) * share
        } else {
            Vec4::ZERO
        }
    };
    let sources =
        Vec::from_iter(receivers.texels.iter().map(|texel| texel.map_or(Vec4::ZERO, |texel| glow(texel.emission))));
    let glowing =
        Some(sources.iter().map(|source| source.w).sum::<f32>() / sources.len() as f32).filter(|&share| share > 0.0)?;

    let [width, height] = receivers.grid.size;
    let [near, far] = HALOS.map(|(radius, _)| blur(&sources, width, (radius * height as f32).round() as usize));
    let restraint = 1.0 / (1.0 + (glowing / CROWDED).powi(2));
    let sum = |(near, far): (Vec4, Vec4)| {
        ((near * HALOS[0].1 + far * HALOS[1].1) * restraint).clamp(Vec4::ZERO, Vec4::splat(MAX_BLOOM))
    };
    Some(near.into_iter().zip(far).map(sum).collect())
}
