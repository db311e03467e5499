//! A camera that flies from shot to shot, and passes through no surface.

use belvedere_scene::{Camera, RayQuery};
use rayon::prelude::*;

use super::leg::{Leg, Station};
use super::tour::{Legs, best_tour, legs_of, seconds_of};
use crate::parameters::fly_through::*;

/// The ways between a world's best shots.
pub struct FlyThrough<'a> {
    rays: &'a dyn RayQuery,
    aspect: f64,
    stations: Vec<Station>,
    legs: Legs,
}

impl<'a> FlyThrough<'a> {
    /// Looks for a way from each of the first few `shots` to each other. There must be at least one.
    pub fn new(rays: &'a dyn RayQuery, shots: &[Camera], aspect: f64) -> Self {
        assert!(!shots.is_empty(), "a fly-through needs a shot");
        let stations = Vec::from_iter(shots.iter().take(MAX_SHOTS).map(|&shot| Station::new(rays, shot, aspect)));
        // No way leads back to the first shot.
        let leg = |from: usize, to: usize| {
            (to != from && to != 0).then(|| Leg::between(rays, stations[from], stations[to], aspect)).flatten()
        };
        let all = || (0..stations.len()).into_par_iter();
        let legs = all().map(|from| all().map(|to| leg(from, to)).collect()).collect();
        Self { rays, aspect, stations, legs }
    }

    /// How long it takes at an easy pace, within limits.
    pub fn usual_seconds(&self) -> f64 {
        let tour = best_tour(&self.legs, USUAL_SECONDS.end * MAX_HURRY);
        let seconds: f64 = tour.iter().map(|take| seconds_of(&self.legs, take)).sum();
        seconds.clamp(USUAL_SECONDS.start, USUAL_SECONDS.end)
    }

    /// The cameras of this many `frames`, `fps` to the second, in takes with a cut between them. It starts on the first
    /// shot, slows to a halt at each other, and leaves out those that it has no time for.
    pub fn takes(&self, frames: usize, fps: f64) -> Vec<Vec<Camera>> {
        let seconds = frames as f64 / fps;
        let tour = best_tour(&self.legs, seconds * MAX_HURRY);
        let total: f64 = tour.iter().map(|take| seconds_of(&self.legs, take)).sum();

        let mut elapsed = 0.0;
        let mut takes = Vec::new();
        for take in &tour {
            let frame_at = |time: f64| (time / total * frames as f64).round() as usize;
            let first = frame_at(elapsed);
            elapsed += seconds_of(&self.legs, take);
            let mut cameras = self.sample(take, frame_at(elapsed) - first, fps);
            cameras.iter_mut().take(1).for_each(|start| *start = self.stations[take[0]].camera);
            // At a low frame rate, a step may cut a corner that the way goes round.
            takes.extend(cameras.chunk_by(|a, b| self.rays.is_clear(a.position, b.position)).map(Vec::from));
        }
        takes
    }

    fn sample(&self, take: &[usize], frames: usize, fps: f64) -> Vec<Camera> {
        let shares = (0..frames).map(|frame| frame as f64 / (frames - 1).max(1) as f64);
        if let [alone] = *take {
            let drift = Leg::drift(self.rays, self.stations[alone], frames as f64 / fps, self.aspect);
            return shares.map(|share| drift.at(share)).collect();
        }
        let camera = |share: f64| {
            let mut left = share * seconds_of(&self.legs, take);
            for leg in legs_of(&self.legs, take) {
                if left < leg.seconds() {
                    return leg.at(eased(left / leg.seconds()));
                }
                left -= leg.seconds();
            }
            self.stations[take[take.len() - 1]].camera
        };
        shares.map(camera).collect()
    }
}

/// The share of a leg that is done after this share of its `time`. It starts and ends at rest.
fn eased(time: f64) -> f64 {
    time * time * (3.0 - 2.0 * time)
}
