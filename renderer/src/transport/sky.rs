//! An environment in a form that the host's rays read quickly.

use glam::{Vec2, Vec2Swizzles, Vec3, Vec3Swizzles};

use crate::Panorama;

/// Texels along a side of the octahedral map. So few also blur small bright spots, which rays would seldom find.
const SIDE: usize = 24;

pub struct Sky {
    radiance: Vec<Vec3>,
    irradiance: [Vec3; 9],
}

impl Sky {
    pub fn new(panorama: &Panorama) -> Self {
        let blurred = panorama.reduced(2 * SIDE);
        let texel = |index: usize| {
            let place = (Vec2::new((index % SIDE) as f32, (index / SIDE) as f32) + 0.5) / SIDE as f32 * 2.0 - 1.0;
            let height = 1.0 - place.abs().element_sum();
            let level = if height < 0.0 { fold(place) } else { place };
            blurred.sample(Vec3::new(level.x, height, level.y).normalize())
        };
        Self { radiance: (0..SIDE * SIDE).map(texel).collect(), irradiance: panorama.irradiance() }
    }

    pub fn radiance(&self, direction: Vec3) -> Vec3 {
        let level = direction.xz() / direction.abs().element_sum();
        let place = if direction.y < 0.0 { fold(level) } else { level };
        let [x, y] = (place * 0.5 + 0.5).to_array().map(|share| ((share * SIDE as f32) as usize).min(SIDE - 1));
        self.radiance[y * SIDE + x]
    }

    /// On a surface that nothing shades.
    pub fn light(&self, normal: Vec3) -> Vec3 {
        let terms = self.irradiance.iter().zip(Panorama::basis(normal));
        terms.map(|(&coefficient, basis)| coefficient * basis).sum::<Vec3>().max(Vec3::ZERO)
    }
}

/// Mirrors the octahedron's lower half into the corners of the square, and back.
fn fold(place: Vec2) -> Vec2 {
    (1.0 - place.yx().abs()) * place.signum()
}
