//! Headroom: the space above a tower or a peak.

use belvedere_scene::Camera;
use glam::DVec3;

use crate::context::SearchContext;
use crate::parameters::headroom::*;
use crate::probe::skyline::Skyline;
use crate::sampling::{heading, yaw_and_pitch};

/// `camera`, with the top of its picture raised if that just cuts through a landmark. The bottom stays where it is.
pub fn with_headroom(context: &SearchContext, camera: Camera) -> Camera {
    if !context.is_ranking_fitted() {
        return camera;
    }
    let Skyline { top, crowded } = Skyline::new(context.rays, &camera, context.goal.aspect);
    let is_indoors = || context.rays.cast(camera.position, DVec3::Y, f64::INFINITY).is_some();
    if !(HIGHEST_SUMMIT..MAX_CUT).contains(&top) || crowded > MAX_CROWDED || is_indoors() {
        return camera;
    }

    let (yaw, pitch) = yaw_and_pitch(camera.forward());
    let summit_angle = (camera.half_extent(1.0).y * top).atan().to_degrees();
    // From the bottom of the picture to its top, with the summit at its highest place.
    let fov = (summit_angle + camera.fov / 2.0) * 2.0 / (1.0 + HIGHEST_SUMMIT);
    let ahead = heading(yaw, pitch + (fov - camera.fov) / 2.0) * camera.position.distance(camera.target);
    if fov > MAX_FOV { camera } else { Camera { target: camera.position + ahead, fov, ..camera } }
}

#[cfg(test)]
mod tests {
    use belvedere_samples::{Gltf, MeshBuilder};

    use super::*;
    use crate::Goal;

    #[test]
    fn a_tower_whose_tip_is_cut_off_gets_headroom() {
        let mut town = MeshBuilder::default();
        town.block([0.0; 3], [1.0, 9.0, 1.0], 0xffffff);
        for house in 0..25 {
            town.block([(house % 5 * 4 - 8) as f32, 0.0, (house / 5 * 4 - 8) as f32], [2.0; 3], 0xffffff);
        }
        let mut file = Gltf::default();
        let mesh = file.mesh(&town.0, None);
        file.root(serde_json::json!({"mesh": mesh}));
        let scene = file.scene();

        let context = SearchContext::new(&scene, Goal { fitted_ranking: true, ..Goal::DEFAULT });
        let camera = Camera::looking_at(DVec3::new(0.0, 6.0, 20.0), DVec3::ZERO, 45.0);
        let tip = DVec3::new(0.0, 9.0, 0.5);
        let raised = with_headroom(&context, camera);
        assert!(!camera.frames(tip, 1.0) && raised.frames(tip + DVec3::Y * 0.5, 1.0));
        let bottom = |camera: Camera| camera.ray(-glam::DVec2::Y, 1.0);
        assert!(bottom(raised).abs_diff_eq(bottom(camera), 1e-9));
    }
}
