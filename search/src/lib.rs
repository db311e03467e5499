//! Ask/tell search strategies over camera poses. They know no GPU and no model, and see geometry only through
//! [`belvedere_scene::RayQuery`].
//!
//! Ask a [`Strategy`] for cameras, score them in any way, and tell it the answers in any order. Then [`select`] picks
//! good views that differ from one another.

mod baselines;
mod clips;
mod composition;
mod context;
mod fitted;
mod framing;
mod landmarks;
#[doc(hidden)]
pub mod linear;
mod orbit;
mod parameters;
mod priors;
mod probe;
mod reframe;
mod sampling;
mod scene_shape;
mod select;
mod strategy;
mod walk;
mod world;

pub use baselines::{PanoTree, PanoTreeSettings, Random};
pub use clips::{FlyThrough, turntable};
pub use framing::{Framing, frame};
pub use landmarks::CastLandmarks;
pub use orbit::{Orbit, ViewAngle};
#[doc(hidden)]
pub use priors::composition_measures;
pub use probe::ViewProbe;
pub use reframe::reframe;
pub use scene_shape::SceneShape;
pub use select::{Candidate, Pick, pick_shots, select, select_with_runners_up};
pub use strategy::{Answer, Goal, Proposal, Strategy};
pub use walk::Walk;
pub use world::{CameraPool, Explore};
