//! What to search for, and how hard.

use crate::inference::Prompts;
use crate::scene::Bounds;
use crate::scoring::backend::{ScorerKind, ScorerTraits};
use crate::search::{Framing, Goal, ViewAngle};
use crate::{Error, FrontChances, Mode, Stop};

// The views that are scored by default.
const CPU_WORLD_BUDGET: usize = 210;
const CUDA_WORLD_BUDGET: usize = 4200;
const GEOMETRY_WORLD_BUDGET: usize = 48;
const GEOMETRY_BUDGET_PER_SHOT: usize = 16;
const OBJECT_BUDGET: usize = 32;
/// Once the front is known, fewer views are needed.
const FACING_OBJECT_BUDGET: usize = 24;
/// For one shot of it, only views of the front are scored.
const LONE_SHOT_BUDGET: usize = 10;
const CUDA_OBJECT_BUDGET: usize = 256;

/// How cameras are proposed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StrategyKind {
    /// Rays, small tiles and a batched tree search for a world, and an orbit for an object.
    #[default]
    Default,
    /// PanoTree's search, exactly.
    PanoTree,
    /// Uniform random cameras.
    Random,
}

/// What to search for, and how hard.
#[derive(Clone, Debug)]
pub struct SearchOptions {
    /// How many different views to find, at most.
    pub count: usize,
    /// What a good view looks like. The scene's mode decides their `subject`.
    pub prompts: Prompts,
    /// In a world, cameras stand in this box. Of an object, the part in it is shown.
    pub region: Option<Bounds>,
    /// How many views the scorer sees. By default 210 for a world and 32 for an object, or 24 if its front is
    /// known, and 10 for one shot of that; on CUDA, 4,200 and 256.
    pub budget: Option<usize>,
    /// The same seed on the same machine finds the same views.
    pub seed: u64,
    /// How cameras are proposed.
    pub strategy: StrategyKind,
    /// The most tiles in one submit, for a queue that also draws frames. By default, what suits the scorer.
    pub most_tiles: Option<usize>,
    /// Angles to show an object from, counted from its front. They are the first shots, and the search finds any more
    /// that `count` asks for. With any, the object stands on the bottom margin of every shot.
    pub views: Vec<ViewAngle>,
    /// The share of the picture that is left free on each side of an object. By default 0.07.
    pub margin: Option<f64>,
    /// Ends the job early.
    pub stop: Stop,
}

impl SearchOptions {
    /// The largest `count`.
    pub const MAX_SHOTS: usize = 99;
    /// The largest `budget`. Each scored view keeps its embedding, about 3 KB.
    pub const MAX_BUDGET: usize = 200_000;

    /// The largest `margin`.
    pub const MAX_MARGIN: f64 = 0.45;

    pub(crate) fn goal(&self, mode: Mode, scorer: ScorerTraits, aspect: f64, front: Option<FrontChances>) -> Goal {
        let is_geometry = scorer.kind == ScorerKind::Geometry;
        let faces_forward =
            is_geometry || front.is_some() && self.prompts.wanted.is_empty() && self.prompts.head.is_none();
        let usual = match (mode, scorer.kind) {
            (Mode::World, ScorerKind::Cpu) => CPU_WORLD_BUDGET,
            (Mode::World, ScorerKind::Cuda) => CUDA_WORLD_BUDGET,
            (Mode::World, ScorerKind::Geometry) => GEOMETRY_WORLD_BUDGET + GEOMETRY_BUDGET_PER_SHOT * self.count,
            (Mode::Object, ScorerKind::Cuda) => CUDA_OBJECT_BUDGET,
            (Mode::Object, _) if faces_forward && self.count == 1 => LONE_SHOT_BUDGET,
            (Mode::Object, _) if front.is_some() => FACING_OBJECT_BUDGET,
            (Mode::Object, _) => OBJECT_BUDGET,
        };
        Goal {
            aspect,
            count: self.count,
            budget: self.budget.unwrap_or(usual).max(self.views.len()),
            seed: self.seed,
            region: self.region,
            close_ups: !self.prompts.wanted.is_empty(),
            front_chances: front.map_or(Goal::DEFAULT.front_chances, |chances| chances.0),
            faces_forward,
            fitted_ranking: (is_geometry || scorer.is_default_model) && mode.prompts(&self.prompts).is_ranked(),
        }
    }

    /// How an object is framed, unless that is as usual.
    pub(crate) fn framing(&self) -> Option<Framing> {
        let fill = self.margin.map_or(Framing::USUAL.fill, |margin| 1.0 - 2.0 * margin);
        Some(Framing { fill, is_on_ground: !self.views.is_empty() }).filter(|framing| *framing != Framing::USUAL)
    }

    /// Refuses what is out of range. Every search does this first.
    pub fn check(&self) -> Result<(), Error> {
        if self.region.is_some_and(|region| region.is_empty() || !region.radius().is_normal()) {
            return Err(Error::Usage(
                "the region must be a finite box that is more than a point, with no min above its max".into(),
            ));
        }
        if self.views.iter().any(|view| !view.azimuth.is_finite() || !(-90.0..=90.0).contains(&view.elevation)) {
            return Err(Error::Usage("a view needs an azimuth, and an elevation from -90 to 90 degrees".into()));
        }
        if self.margin.is_some_and(|margin| !(0.0..=Self::MAX_MARGIN).contains(&margin)) {
            return Err(Error::Usage(format!("the margin must be from 0 to {}, such as 0.1", Self::MAX_MARGIN)));
        }
        let limits = [
            ("count", self.count, Self::MAX_SHOTS),
            ("budget", self.budget.unwrap_or(1), Self::MAX_BUDGET),
            ("most tiles in a submit", self.most_tiles.unwrap_or(1), Self::MAX_BUDGET),
        ];
        match limits.into_iter().find(|&(_, value, max)| !(1..=max).contains(&value)) {
            Some((name, _, max)) => Err(Error::Usage(format!("the {name} must be from 1 to {max}"))),
            None => Ok(()),
        }
    }
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self {
            count: 6,
            prompts: Prompts::default(),
            region: None,
            budget: None,
            seed: 0,
            strategy: StrategyKind::Default,
            most_tiles: None,
            views: Vec::new(),
            margin: None,
            stop: Stop::default(),
        }
    }
}
