//! The default strategy for objects: sweep round the object, then refine the best views.

use belvedere_scene::{Camera, RayQuery};
use fastrand::Rng;
use glam::DVec3;
use rayon::prelude::*;

use crate::context::SearchContext;
use crate::parameters::orbit::*;
use crate::parameters::outline;
use crate::priors::{object_prior, three_quarter_yaw};
use crate::sampling::{clamp, heading, triangular, yaw_and_pitch};
use crate::{Answer, Framing, Goal, Proposal, Strategy, frame};

/// Where a camera stands, as seen from an object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ViewAngle {
    /// Degrees round from its front, anticlockwise as seen from above: towards the viewer's right.
    pub azimuth: f64,
    /// Degrees above the horizon, from -90 to 90.
    pub elevation: f64,
}

impl ViewAngle {
    /// The camera that stands there, for the object whose vertices are `points`. The `goal` says which way it faces.
    pub fn camera(self, points: &[DVec3], goal: Goal, framing: Framing) -> Camera {
        // Just short of the pole, the azimuth still says which way up the picture is.
        let elevation = self.elevation.clamp(-MAX_GIVEN_ELEVATION, MAX_GIVEN_ELEVATION);
        framing.camera(points, -heading(goal.likeliest_front() + self.azimuth, elevation), FOV, goal.aspect)
    }
}

/// A view that has been proposed. Its angles are the camera's, seen from the object.
struct Trial {
    yaw: f64,
    elevation: f64,
    prior: f64,
    answer: Option<Answer>,
}

impl Trial {
    fn utility(&self) -> Option<f64> {
        Some(f64::from(self.answer?.score()?) * self.prior)
    }
}

/// The default strategy for objects. Every camera shows the whole object, upright and filling the frame.
pub struct Orbit<'a> {
    context: SearchContext<'a>,
    points: Vec<DVec3>,
    rng: Rng,
    /// By id.
    trials: Vec<Trial>,
}

impl<'a> Orbit<'a> {
    /// A search round the object whose vertices, or enough of them to outline it, are `points`.
    pub fn new(rays: &'a dyn RayQuery, points: Vec<DVec3>, goal: Goal) -> Self {
        Self { context: SearchContext::new(rays, goal), points, rng: Rng::with_seed(goal.seed), trials: Vec::new() }
    }

    /// Points that outline an object whose vertices are not at hand.
    pub fn outline(rays: &dyn RayQuery, goal: Goal) -> Vec<DVec3> {
        let points = SearchContext::new(rays, goal).outline(&mut Rng::with_seed(0));
        if points.len() < outline::MIN_POINTS { goal.bounds(rays).corners().into() } else { points }
    }

    /// `camera`'s view of the object `points`, framed for another aspect.
    pub fn reframe(points: &[DVec3], camera: &Camera, aspect: f64) -> Camera {
        frame(points, camera.forward(), camera.fov, aspect, FILL)
    }

    /// Whether views that cannot win are left unscored. Only a lone shot of a known front has many such.
    fn is_selective(&self) -> bool {
        self.context.goal.count == 1 && self.context.goal.faces_forward
    }

    /// The yaw and elevation of the trial with this `id`.
    fn next_angles(&mut self, id: usize) -> (f64, f64) {
        let SearchContext { rays, goal, .. } = self.context;

        // The file's own cameras follow the first two views.
        if (2..2 + goal.budget / AUTHORED_ONE_IN).contains(&id)
            && let Some(authored) = rays.cameras().get(id - 2)
        {
            let (yaw, elevation) = yaw_and_pitch(-authored.forward());
            return (yaw, clamp(elevation, AUTHORED_ELEVATION));
        }

        let sweep_share = if self.is_selective() { SELECTIVE_SWEEP_SHARE } else { SWEEP_SHARE };
        let sweep_views = (goal.budget as f64 * sweep_share).ceil() as usize;
        let mut scored: Vec<_> = self.trials.iter().filter_map(|trial| Some((trial.utility()?, trial))).collect();
        if id < sweep_views || scored.is_empty() {
            let jitter = if id > 0 { triangular(&mut self.rng, SWEEP_YAW_JITTER) } else { 0.0 };
            // The first two are the three-quarter views.
            let front = goal.likeliest_front();
            let three_quarters = three_quarter_yaw(&self.context, front);
            let yaw = if id == 1 { three_quarters } else { YAW_STEP * id as f64 + jitter - three_quarters };
            return (front + yaw, SWEEP_ELEVATIONS[id % SWEEP_ELEVATIONS.len()]);
        }

        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let rank = (self.rng.f64().powi(RANK_EXPONENT) * scored.len().min(REFINED_VIEWS) as f64) as usize;
        let (_, start) = scored[rank];
        let yaw = start.yaw + triangular(&mut self.rng, YAW_JITTER);
        let elevation = start.elevation + triangular(&mut self.rng, ELEVATION_JITTER);
        (yaw, clamp(elevation, ELEVATION))
    }

    /// Frames the object from these angles.
    fn trial(&self, yaw: f64, elevation: f64) -> (Trial, Camera) {
        let aspect = self.context.goal.aspect;
        let probe_along = |forward: DVec3| self.context.probe(frame(&self.points, forward, FOV, aspect, FILL));
        let mut probe = probe_along(-heading(yaw, elevation));

        // From behind, a one-sided sheet shows nothing, and it may face down.
        if probe.coverage == 0.0 {
            let opposite = probe_along(heading(yaw, elevation));
            if opposite.coverage > 0.0 {
                probe = opposite;
            }
        }

        let (yaw, elevation) = yaw_and_pitch(-probe.camera.forward());
        (Trial { yaw, elevation, prior: object_prior(&self.context, &probe), answer: None }, probe.camera)
    }
}

impl Strategy for Orbit<'_> {
    fn ask(&mut self, max_count: usize) -> Vec<Proposal> {
        let mut proposals = Vec::new();
        for round in 1..=SELECTION_ROUNDS {
            let ids = self.trials.len()..self.trials.len() + max_count - proposals.len();
            let angles: Vec<(f64, f64)> = ids.clone().map(|id| self.next_angles(id)).collect();
            let (trials, cameras): (Vec<Trial>, Vec<Camera>) =
                angles.into_par_iter().map(|(yaw, elevation)| self.trial(yaw, elevation)).unzip();
            self.trials.extend(trials);

            let best = self.trials.iter().map(|trial| trial.prior).fold(0.0, f64::max);
            let least = if self.is_selective() && round < SELECTION_ROUNDS { HOPELESS_PRIOR * best } else { 0.0 };
            let is_hopeless = |&(id, _): &(usize, Camera)| self.trials[id].prior < least;
            let kept = ids.zip(cameras).filter(|trial| !is_hopeless(trial));
            proposals.extend(kept.map(|(id, camera)| Proposal { id: id as u64, camera }));
        }
        proposals
    }

    fn tell(&mut self, id: u64, answer: Answer) {
        if let Some(trial) = self.trials.get_mut(id as usize) {
            trial.answer.get_or_insert(answer);
        }
    }
}
