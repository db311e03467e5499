//! Level verticals: a pitched camera's view, taken by a level camera whose lens is shifted.

use glam::DVec3;

use crate::scene::Camera;
use crate::search::ViewProbe;
use crate::{Mode, Viewfinder};

/// No edge of the picture lies further than this many degrees from the horizon, where it would be stretched too much.
const MAX_EDGE_ANGLE: f64 = 60.0;

impl Viewfinder<'_> {
    /// Whether `camera` shows architecture whose verticals would lean.
    pub(crate) fn wants_level_verticals(&self, camera: &Camera, aspect: f64) -> bool {
        self.mode == Mode::World
            && level(camera).is_some()
            && ViewProbe::new(self.scene, *camera, aspect).wants_level_verticals()
    }
}

/// The level camera whose picture has the same top and bottom as that of `camera`, and the shift of its lens in halves
/// of the picture's height. There is none for a camera that is rolled, or that looks steeply up or down.
pub fn level(camera: &Camera) -> Option<(Camera, f64)> {
    let pitch = camera.forward().y.asin();
    let half_fov = camera.fov.to_radians() / 2.0;
    if camera.up != DVec3::Y || pitch.abs() + half_fov > MAX_EDGE_ANGLE.to_radians() {
        return None;
    }

    let top = (pitch + half_fov).tan();
    let bottom = (pitch - half_fov).tan();
    let half_height = (top - bottom) / 2.0;
    let target = camera.target.with_y(camera.position.y);
    let level = Camera::looking_at(camera.position, target, 2.0 * half_height.atan().to_degrees());
    Some((level, (top + bottom) / 2.0 / half_height))
}

#[cfg(test)]
mod tests {
    use glam::DVec2;

    use super::*;

    #[test]
    fn the_shifted_picture_has_the_same_top_and_bottom() {
        let pitched = Camera::looking_at(DVec3::new(1.0, 2.0, 3.0), DVec3::new(-4.0, 0.5, 0.0), 55.0);
        let (camera, shift) = level(&pitched).unwrap();
        assert_eq!(camera.forward().y, 0.0);
        for edge in [-1.0, 1.0] {
            let shifted = camera.ray(DVec2::new(0.0, edge + shift), 1.5);
            assert!(shifted.abs_diff_eq(pitched.ray(DVec2::new(0.0, edge), 1.5), 1e-12));
        }
        assert!(level(&Camera::looking_at(DVec3::Y, DVec3::X * 0.5, 55.0)).is_none());
    }
}
