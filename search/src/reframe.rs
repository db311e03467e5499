//! Composes a world's view again for a picture of another shape.

use belvedere_scene::{Camera, RayQuery};
use fastrand::Rng;

use crate::context::SearchContext;
use crate::parameters::WORLD_FILL;
use crate::parameters::framing::*;
use crate::priors::world_prior;
use crate::sampling::{heading, yaw_and_pitch};
use crate::{Goal, frame};

/// The camera that best shows, at `aspect`, what `camera` showed at the goal's aspect.
///
/// A view of the whole world stays whole. For any other, rays choose the lens and which side to give up, and the eye
/// moves only if no view from it is valid.
pub fn reframe(rays: &dyn RayQuery, goal: Goal, camera: Camera, aspect: f64) -> Camera {
    let before = SearchContext::new(rays, goal).probe(camera);
    let context = SearchContext::new(rays, Goal { aspect, ..goal });
    if before.is_overview() {
        let outline = context.outline(&mut Rng::with_seed(0));
        let whole = frame(&outline, camera.forward(), camera.fov, aspect, WORLD_FILL);
        if whole.validation_error().is_none() && goal.region.is_none_or(|region| region.contains(whole.position)) {
            return whole;
        }
    }

    let (yaw, pitch) = yaw_and_pitch(camera.forward());
    let old_extent = camera.half_extent(goal.aspect);
    let recomposed = |zoom: f64, pan: f64| {
        let fov = (old_extent.y * (goal.aspect / aspect).powf(zoom)).atan().to_degrees() * 2.0;
        let zoomed = Camera { fov: fov.min(MAX_FOV.max(camera.fov)), ..camera };
        let slack =
            |axis: usize| (old_extent[axis].atan() - zoomed.half_extent(aspect)[axis].atan()).max(0.0).to_degrees();
        let ahead = heading(yaw + pan * slack(0), pitch + pan * slack(1));
        Camera { target: camera.position + ahead * camera.position.distance(camera.target), ..zoomed }
    };

    let best_after = |dolly: f64| {
        let offset = camera.forward() * before.distance * dolly;
        let is_blocked = |direction| !context.is_way_free(camera.position, direction, offset.length());
        if offset.try_normalize().is_some_and(is_blocked) {
            return None;
        }
        let rate = |(zoom, pan): (f64, f64)| {
            let camera = Camera { position: camera.position + offset, ..recomposed(zoom, pan) };
            let fidelity = 1.0 - PAN_PENALTY * pan.abs() - ZOOM_PENALTY * (zoom - NEUTRAL_ZOOM).abs();
            Some((world_prior(&context, &context.probe(camera))? * fidelity, camera))
        };
        let tries = ZOOMS.into_iter().flat_map(|zoom| PANS.map(|pan| (zoom, pan)));
        tries.filter_map(rate).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, camera)| camera)
    };
    DOLLIES.into_iter().find_map(best_after).unwrap_or_else(|| recomposed(NEUTRAL_ZOOM, 0.0))
}
