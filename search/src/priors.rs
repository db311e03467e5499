//! How good a view is likely to be, from 0 to 1, by rays alone. These are the rules of composition that the scorer
//! lacks.

use belvedere_scene::RayQuery;
use glam::DVec3;

use crate::context::SearchContext;
use crate::linear::{Term, logistic, logit, weigh};
use crate::parameters::{BOUNDS_TOLERANCE, Ramp};
use crate::sampling::{heading, yaw_and_pitch};
use crate::{ViewProbe, composition, fitted};

/// What the search of a world maximises, from 0 to 1: the score, tempered by the prior.
pub fn world_utility(context: &SearchContext, score: f32, prior: f64) -> f64 {
    if context.is_ranking_fitted() {
        logistic(
            fitted::SCORE_WEIGHT * logit(score.into())
                + fitted::COMPOSITION_WEIGHT * logit(prior)
                + fitted::RATING_BIAS,
        )
    } else {
        f64::from(score) * prior.powf(crate::parameters::world_prior::EXPONENT)
    }
}

/// What the fitted ranking sees of a view's composition, in the world behind `rays`.
pub fn composition_measures(rays: &dyn RayQuery, probe: &ViewProbe) -> Vec<Term> {
    let radius = rays.subject().radius();
    composition::measures(probe, radius, rules(probe, radius * crate::parameters::world_prior::WIDE_DISTANCE))
}

/// The prior of a view in a world, or `None` if it cannot be a shot.
pub fn world_prior(context: &SearchContext, probe: &ViewProbe) -> Option<f64> {
    use crate::parameters::world_prior::*;

    let SearchContext { rays, goal, bounds } = context;
    if goal.region.is_some_and(|region| !region.contains(probe.camera.position)) {
        return None;
    }
    if rays.has_bounds_only() {
        return Some(1.0);
    }
    if !probe.is_valid() {
        return None;
    }

    if context.is_ranking_fitted() {
        return Some(logistic(weigh(&composition_measures(*rays, probe), composition::weights(probe))));
    }

    let wide_distance = bounds.radius() * if goal.close_ups { CLOSE_UP_DISTANCE } else { WIDE_DISTANCE };
    let tolerance = bounds.radius() * BOUNDS_TOLERANCE;
    let in_region = goal.region.map_or(1.0, |region| probe.share_within(region.grown(tolerance)));
    Some(rules(probe, wide_distance) * (in_region / IN_REGION_SHARE).clamp(MIN_FACTOR, 1.0))
}

/// The scorer is fond of close-ups and forgiving of half-empty frames; this is not.
fn rules(probe: &ViewProbe, wide_distance: f64) -> f64 {
    use crate::parameters::world_prior::*;

    let factor = |ramp: Ramp, value: f64| ramp.at(value).clamp(MIN_FACTOR, 1.0);
    let filled = if probe.is_overview() {
        factor(OVERVIEW_SUBJECT, probe.subject) * factor(OVERVIEW_EDGE_DENSITY, probe.edge_density / probe.subject)
    } else {
        factor(COVERAGE, probe.coverage) * factor(VOID, probe.void) * factor(EDGE_DENSITY, probe.edge_density)
    };
    let centred = if probe.border <= MAX_FREE_STANDING_BORDER { factor(OFF_CENTER, probe.off_center) } else { 1.0 };
    let (_, pitch) = yaw_and_pitch(probe.camera.forward());
    let level = probe.indoor_height.map_or(1.0, |height| factor(INDOOR_PITCH, pitch) * factor(INDOOR_HEIGHT, height));
    let log_distance = Ramp { zero_at: TOO_CLOSE.ln(), one_at: 0.0 };

    filled
        * centred
        * level
        * factor(INSIDE, probe.inside)
        * factor(BACK_FACES, probe.back_faces)
        * factor(BLOCKED, probe.blocked)
        * factor(LARGEST_PLANE, probe.largest_plane)
        * factor(log_distance, (probe.distance / wide_distance).ln())
}

/// How far from its `front` an object is best seen. A car or a cat is long, and needs more of its side shown.
pub fn three_quarter_yaw(context: &SearchContext, front: f64) -> f64 {
    use crate::parameters::object_prior::*;

    let size = context.bounds.size();
    let length = size.dot(heading(front, 0.0).abs());
    let width = size.dot(heading(front + 90.0, 0.0).abs());
    FREE_YAW + LONG_EXTRA_YAW * ELONGATION.at(length / width.max(f64::MIN_POSITIVE)).clamp(0.0, 1.0)
}

/// The prior of a view of an object, by the habits of product photography.
pub fn object_prior(context: &SearchContext, probe: &ViewProbe) -> f64 {
    use crate::parameters::object_prior::*;

    let camera = &probe.camera;
    let (yaw, elevation) = yaw_and_pitch(-camera.forward());
    let size = context.bounds.size();

    // The scorer likes to look down on everything, but only flat things are photographed that way.
    let flatness = (1.0 - size.y / size.x.min(size.z).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    let too_high = elevation - FREE_ELEVATION - FLAT_EXTRA_ELEVATION * flatness;
    let height = 1.0 - ELEVATION_PENALTY * too_high.max(-elevation).clamp(0.0, MAX_PENALISED_ELEVATION);

    // Where either of two sides may be the front, this favours the corner between them.
    let (penalty, falloff) = match context.goal.faces_forward {
        true => (KNOWN_REAR_PENALTY, KNOWN_YAW_FALLOFF),
        false => (REAR_PENALTY, YAW_FALLOFF),
    };
    let turned = |front: f64| {
        let from_front = (yaw - front + 180.0).rem_euclid(360.0) - 180.0;
        ((from_front.abs() - three_quarter_yaw(context, front)) / falloff).clamp(0.0, 1.0)
    };
    let front = 1.0 - penalty * context.goal.fronts().map(|(front, chance)| chance * turned(front)).sum::<f64>();

    // A view that is nearly all one face hides the shape.
    let plane_share = probe.largest_plane / probe.coverage.max(MIN_COVERAGE);
    let depth = 1.0 - PLANE_PENALTY * (plane_share - FREE_PLANE_SHARE).max(0.0);

    // One from the edge hides everything.
    let half_frame = camera.half_extent(context.goal.aspect) * camera.position.distance(camera.target);
    let area = (probe.coverage + COVERAGE_BIAS) * half_frame.element_product() / context.bounds.radius().powi(2);
    let silhouette = (area / FULL_SILHOUETTE).min(1.0).powf(SILHOUETTE_EXPONENT);

    // Rays miss the glass of a window or a picture, so its box must say when it is seen from the edge.
    let faces = DVec3::new(size.y * size.z, size.x * size.z, size.x * size.y);
    let facing =
        (faces.dot(camera.forward().abs()) / (FULL_BOX_AREA * faces.length())).min(1.0).powf(BOX_AREA_EXPONENT);

    height * front * depth * facing * silhouette
}
