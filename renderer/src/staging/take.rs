//! The light of a moving camera. Each frame's own plan would jump with the noise of its survey, so plans are made a few
//! frames apart, and every frame takes a mean of those round it.

use belvedere_scene::Scene;
use belvedere_shaders::LightRecord;
use glam::Vec3;
use rayon::prelude::*;

use super::fill::AMBIENT_REACH;
use super::plan::{LightPlan, PlannedView};
use crate::Renderer;
use crate::transport::light_map::Lift;
use crate::transport::sources::{Ambient, Bounce};

/// The time between two plans, and the standard deviation of the mean, in seconds.
const KEY_SECONDS: f32 = 0.25;
const SMOOTHING_SECONDS: f32 = 0.6;
/// A plan that is this many deviations away no longer counts.
const REACH: f32 = 4.0;

impl Renderer {
    /// A plan for each of the `views`, which are frames with no cut between them, `fps` to the second.
    pub fn plan_take(&self, scene: &Scene, views: &[PlannedView], fps: f32) -> Vec<LightPlan> {
        let Some(first) = views.first() else { return Vec::new() };
        let plan = |view: &PlannedView| self.plan_light(scene, &PlannedView { is_in_motion: true, ..*view });
        let step = ((KEY_SECONDS * fps) as usize).max(1);
        // The first builds the tree that the rest use.
        let mut keys = vec![plan(first)];
        keys.par_extend(views.par_iter().step_by(step).skip(1).map(plan));

        let sees_ground = keys.iter().any(|key| key.sees_ground);
        let frames_in_deviation = (SMOOTHING_SECONDS * fps).max(1.0);
        let smoothed = |frame: usize| {
            let deviations = |key: usize| (key * step).abs_diff(frame) as f32 / frames_in_deviation;
            let near = keys.iter().enumerate().filter(|&(key, _)| deviations(key) < REACH);
            let weighted = Vec::from_iter(near.map(|(key, plan)| (plan, (-0.5 * deviations(key).powi(2)).exp())));
            LightPlan { sees_ground, ..mean(&keys[0], &weighted) }
        };
        (0..views.len()).map(smoothed).collect()
    }

    /// The `plan` that was made for another pose of the same file, for this renderer's `scene`.
    pub fn plan_for_pose(&self, scene: &Scene, plan: &LightPlan) -> LightPlan {
        let scene_light = self.scene_light(scene);
        let radius = plan.lamps.first().map_or(0.0, |lamp| lamp.radius);
        let lamps = scene_light.lamps.iter().map(|lamp| LightRecord { radius, ..*lamp }).collect();
        LightPlan { scene_light, lamps, ..plan.clone() }
    }
}

/// The `first` plan of a take, with the means of these `weighted` ones. Its lamps stay the key lamps throughout.
fn mean(first: &LightPlan, weighted: &[(&LightPlan, f32)]) -> LightPlan {
    let total: f32 = weighted.iter().map(|(_, weight)| weight).sum();
    let linear = |value: &dyn Fn(&LightPlan) -> f32| {
        weighted.iter().map(|(plan, weight)| value(plan) * weight / total).sum::<f32>()
    };
    let geometric = |value: fn(&LightPlan) -> f32| linear(&|plan| value(plan).max(f32::MIN_POSITIVE).log2()).exp2();

    let depth = geometric(|plan| plan.depth);
    // The fill is as bright on the picture as it was in each plan, whatever the exposure has come to.
    let exposure = first.exposure.map(|_| linear(&|plan| plan.exposure.unwrap_or(0.0)));
    let gain = |plan: &LightPlan| (plan.exposure.unwrap_or(0.0) - exposure.unwrap_or(0.0)).exp2();
    let radiance = Vec3::from([0, 1, 2].map(|channel| linear(&|plan| plan.ambient.radiance[channel] * gain(plan))));
    LightPlan {
        exposure,
        ambient: Ambient { radiance, reach: AMBIENT_REACH * depth },
        bounce: Bounce { contact_reach: geometric(|plan| plan.bounce.contact_reach), ..first.bounce },
        lift: Lift { gain: geometric(|plan| plan.lift.gain), limit: geometric(|plan| plan.lift.limit) },
        level: geometric(|plan| plan.level),
        depth,
        haze_start: geometric(|plan| plan.haze_start),
        haze_density: linear(&|plan| plan.haze_density),
        ..first.clone()
    }
}
