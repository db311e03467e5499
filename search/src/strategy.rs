//! The ask/tell interface that every search strategy has, and what it is given.

use belvedere_scene::{Bounds, Camera, RayQuery};

/// A camera that a strategy wants scored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Proposal {
    /// Names it in [`Strategy::tell`].
    pub id: u64,
    /// The view to score.
    pub camera: Camera,
}

/// What became of a proposal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    /// Its score, from 0 to 1.
    Scored(f32),
    /// It was not worth scoring: a hopeless view.
    Rejected,
}

impl Answer {
    /// The score, if there is one and it is a number.
    pub fn score(self) -> Option<f32> {
        match self {
            Self::Scored(score) if score.is_finite() => Some(score),
            _ => None,
        }
    }
}

/// What a search is for.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// The pictures' width over their height.
    pub aspect: f64,
    /// How many different views are wanted.
    pub count: usize,
    /// How many views will be scored. Strategies plan by it; stopping is the caller's job.
    pub budget: usize,
    /// The same seed, asks and tells give the same proposals.
    pub seed: u64,
    /// In a world, cameras stand in this box and mostly look at what is in it.
    pub region: Option<Bounds>,
    /// The scores are about one thing in the world, so views may go close to it.
    pub close_ups: bool,
    /// The probabilities that an object faces +Z, +X, -Z and -X.
    pub front_chances: [f64; 4],
    /// Views keep to its front, whatever the scores say.
    pub faces_forward: bool,
    /// A world's views are ranked by weights that were fitted to the default scores and to measures of composition.
    /// Otherwise the scores lead, and rules of composition only temper them.
    pub fitted_ranking: bool,
}

impl Goal {
    /// Six wide views anywhere, on the budget of a CPU.
    pub const DEFAULT: Self = Self {
        aspect: 16.0 / 9.0,
        count: 6,
        budget: 210,
        seed: 0,
        region: None,
        close_ups: false,
        front_chances: [1.0, 0.0, 0.0, 0.0],
        faces_forward: false,
        fitted_ranking: false,
    };

    /// Whether the fitted weights rank the views of the world behind `rays`. They know only views of all of a scene's
    /// details.
    pub fn is_ranking_fitted(&self, rays: &dyn RayQuery) -> bool {
        self.fitted_ranking && self.region.is_none() && !rays.detail_points().is_empty()
    }

    /// The yaw of each side, in degrees from +Z towards +X, with the probability that it is the front.
    pub(crate) fn fronts(&self) -> impl Iterator<Item = (f64, f64)> {
        [0.0, 90.0, 180.0, 270.0].into_iter().zip(self.front_chances)
    }

    /// The yaw of the side with the greatest.
    pub(crate) fn likeliest_front(&self) -> f64 {
        self.fronts().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default().0
    }

    /// The part of the subject that is searched.
    pub fn bounds(&self, rays: &dyn RayQuery) -> Bounds {
        let Some(region) = self.region else { return rays.subject() };
        let shared = region.intersection(rays.subject());
        if shared.is_empty() { region } else { shared }
    }
}

/// A search over cameras. Answers may come late, in any order, twice or never.
pub trait Strategy: Send {
    /// Up to `max_count` new cameras. None means that the strategy needs answers first or, if none is due, that it has
    /// nothing more to try.
    fn ask(&mut self, max_count: usize) -> Vec<Proposal>;

    /// Reports on a proposal. An unknown or already answered `id` is ignored.
    fn tell(&mut self, id: u64, answer: Answer);

    /// Stops waiting for the answers that are due. Only a strategy that ever waits needs this.
    fn abandon(&mut self) {}
}
