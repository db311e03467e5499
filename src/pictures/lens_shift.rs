//! Level verticals: a pitched camera's view, taken by a level camera whose lens is shifted.

use glam::DVec3;

use crate::scene::Camera;
use crate::search::ViewProbe;
use crate::{Mode, Viewfinder};

/// No edge of the picture lies further than this many degrees from the horizon, where it would be stretched too much.
const MAX_EDGE_ANGLE: f64 = 60.0;

impl Viewfinder<'_> {
    /// Whether `camera` shows architecture whose verticals would lean.
    pub(crate) fn wants_lens_shift(&self, camera: &Camera, aspect: f64) -> bool {
        self.mode == Mode::World
            && level(camera).is_some()
            && ViewProbe::new(self.scene, *camera, aspect).wants_lens_shift()
    }
}

/// The level camera that shows the target of `camera` in the same place and as wide, and the shift of its lens in
/// halves of the picture's height. There is none for a camera that is rolled, or that looks steeply up or down.
pub fn level(camera: &Camera) -> Option<(Camera, f64)> {
    let pitch = camera.forward().y.asin();
    let half_fov = camera.fov.to_radians() / 2.0;
    if camera.up != DVec3::Y || pitch.abs() + half_fov > MAX_EDGE_ANGLE.to_radians() {
        return None;
    }

    let half_height = half_fov.tan() / pitch.cos();
    // One edge gains a little, and the other loses. Floor can be spared, but headroom cannot.
    let middle = pitch.tan().max((pitch + half_fov).tan() - half_height);
    let target = camera.target.with_y(camera.position.y);
    let level = Camera::looking_at(camera.position, target, 2.0 * half_height.atan().to_degrees());
    Some((level, middle / half_height))
}

#[cfg(test)]
mod tests {
    use glam::DVec2;

    use super::*;

    #[test]
    fn the_shifted_picture_keeps_its_middle_row_or_else_its_top() {
        let cases = [(0.5, vec![DVec2::ZERO, DVec2::X]), (3.5, vec![DVec2::Y])];
        for (height, kept) in cases {
            let pitched = Camera::looking_at(DVec3::new(1.0, 2.0, 3.0), DVec3::new(-4.0, height, 0.0), 55.0);
            let (camera, shift) = level(&pitched).unwrap();
            assert_eq!(camera.forward().y, 0.0);
            for place in kept {
                assert!(camera.ray(place + DVec2::Y * shift, 1.5).abs_diff_eq(pitched.ray(place, 1.5), 1e-12));
            }
        }
        assert!(level(&Camera::looking_at(DVec3::Y, DVec3::X * 0.5, 55.0)).is_none());
    }
}
