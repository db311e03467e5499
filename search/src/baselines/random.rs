//! The baseline: cameras anywhere in the bounds, looking anywhere.

use belvedere_scene::{Bounds, Camera};
use fastrand::Rng;

use crate::sampling::{any_yaw, heading, point_in, uniform};
use crate::{Answer, Proposal, Strategy};

/// Vertical, in degrees: the same as PanoTree's.
const FOV: f64 = 60.0;

/// Uniform random search with a 60° lens.
pub struct Random {
    bounds: Bounds,
    rng: Rng,
    asked: u64,
}

impl Random {
    /// A search inside `bounds`.
    pub fn new(bounds: Bounds, seed: u64) -> Self {
        Self { bounds, rng: Rng::with_seed(seed), asked: 0 }
    }
}

impl Strategy for Random {
    fn ask(&mut self, max_count: usize) -> Vec<Proposal> {
        let first = self.asked;
        self.asked += max_count as u64;
        let propose = |id| {
            let position = point_in(&mut self.rng, self.bounds);
            let yaw = any_yaw(&mut self.rng);
            let height = uniform(&mut self.rng, -1.0..1.0);
            let ahead = heading(yaw, height.asin().to_degrees()) * self.bounds.radius();
            Proposal { id, camera: Camera::looking_at(position, position + ahead, FOV) }
        };
        (first..self.asked).map(propose).collect()
    }

    fn tell(&mut self, _: u64, _: Answer) {}
}
