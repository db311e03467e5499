//! Ask/tell search strategies over camera poses. They know no GPU and no model, and see geometry only through
//! [`belvedere_scene::RayQuery`].
//!
//! Ask a [`Strategy`] for cameras, score them in any way, and tell it the answers in any order. Then [`select`] picks
//! good views that differ from one another.

mod bandit;
mod explore;
mod framing;
mod layout;
mod orbit;
mod panotree;
mod pool;
mod random;
mod sampling;
mod select;
mod sight;

use belvedere_scene::Camera;

pub use explore::Explore;
pub use framing::frame;
pub use layout::Layout;
pub use orbit::Orbit;
pub use panotree::{PanoTree, PanoTreeSettings};
pub use random::Random;
pub use select::{Candidate, select};
pub use sight::Sight;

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
}

/// A search over cameras. Answers may come late, in any order, twice or never.
pub trait Strategy: Send {
    /// Up to `most` new cameras. None means that the strategy needs answers first or, if none is due, that it has
    /// nothing more to try.
    fn ask(&mut self, most: usize) -> Vec<Proposal>;

    /// Reports on a proposal. An unknown or already answered `id` is ignored.
    fn tell(&mut self, id: u64, answer: Answer);

    /// Stops waiting for the answers that are due. Only a strategy that ever waits needs this.
    fn abandon(&mut self) {}
}
