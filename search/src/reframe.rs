//! Composes a world's view again for a picture of another shape.

use belvedere_scene::{Camera, RayQuery};
use fastrand::Rng;

use crate::sampling::{heading, yaw_and_pitch};
use crate::scout::Scout;
use crate::{Goal, frame};

/// The widest that a lens becomes, in degrees.
const MAX_FOV: f64 = 85.0;

/// The camera that best shows, at `aspect`, what `camera` showed at the goal's aspect.
///
/// A view of the whole world stays whole. For any other, rays choose the lens and which side to give up, and the eye
/// moves only if no view from it is valid.
pub fn reframe(rays: &dyn RayQuery, goal: Goal, camera: Camera, aspect: f64) -> Camera {
    let before = Scout::new(rays, goal).look(camera);
    let scout = Scout::new(rays, Goal { aspect, ..goal });
    if before.is_overview() {
        let whole = frame(&scout.outline(&mut Rng::with_seed(0)), camera.forward(), camera.fov, aspect, 0.92);
        if whole.fault().is_none() && goal.region.is_none_or(|region| region.contains(whole.position)) {
            return whole;
        }
    }

    let (yaw, pitch) = yaw_and_pitch(camera.forward());
    let old = camera.half_extent(goal.aspect);
    // `keep` runs from keeping the picture's height to keeping its width. `shift` slides it within the old one.
    let variant = |keep: f64, shift: f64| {
        let fov = (old.y * (goal.aspect / aspect).powf(keep)).atan().to_degrees() * 2.0;
        let lens = Camera { fov: fov.min(MAX_FOV.max(camera.fov)), ..camera };
        let [across, up] = [0, 1].map(|axis| (old[axis].atan() - lens.half_extent(aspect)[axis].atan()).max(0.0));
        let ahead = heading(yaw + shift * across.to_degrees(), pitch + shift * up.to_degrees());
        Camera { target: camera.position + ahead * camera.position.distance(camera.target), ..lens }
    };
    let worth = |(keep, shift, dolly): (f64, f64, f64)| {
        let (camera, step) = (variant(keep, shift), camera.forward() * before.distance * dolly);
        if step.try_normalize().is_some_and(|way| rays.cast(camera.position, way, step.length() * 1.3).is_some()) {
            return None;
        }
        let camera = Camera { position: camera.position + step, ..camera };
        // The scorer chose the middle of the picture, so leaving it has to pay.
        Some((scout.promise(&scout.look(camera))? * (1.0 - 0.3 * shift.abs() - 0.1 * (keep - 0.5).abs()), camera))
    };
    let best = |dolly: f64| {
        let tries = [0.0, 0.25, 0.5, 0.75]
            .into_iter()
            .flat_map(|keep| [-0.8, -0.4, 0.0, 0.4, 0.8].map(|shift| (keep, shift, dolly)));
        tries.filter_map(worth).max_by(|a, b| a.0.total_cmp(&b.0))
    };
    [0.0, 0.15, -0.15, 0.3].into_iter().find_map(best).map_or_else(|| variant(0.5, 0.0), |best| best.1)
}
