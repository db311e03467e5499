//! A coarse look at a view: the surfaces in it, and how much each matters.

use belvedere_scene::Scene;

use crate::RenderSpace;
use crate::transport::rays::{Obstacles, Seen};
use crate::transport::receivers::{RayGrid, Receiver, Receivers};

/// A texel's weight falls to 1/e at this distance from the middle, where the edges are at 1.
const WEIGHT_RADIUS: f32 = 0.95;
/// The weight of what lies outside the subject, such as ground that runs to the horizon.
const BACKDROP_WEIGHT: f32 = 0.2;
pub struct Survey {
    pub receivers: Receivers,
    /// One for each receiver. They sum to one.
    pub weights: Vec<f32>,
    seen: Vec<Seen>,
}

impl Survey {
    pub fn new(obstacles: Obstacles, grid: RayGrid) -> Self {
        let seen = grid.look(obstacles);
        let receivers = Receivers::new(obstacles, grid, &seen, |seen| seen.solid);
        let weight = |(index, receiver): (usize, &Option<Receiver>)| {
            let share = if is_subject(obstacles.scene, receiver.as_ref()?) { 1.0 } else { BACKDROP_WEIGHT };
            Some(share * (-(grid.place(index) / WEIGHT_RADIUS).length_squared()).exp())
        };
        let mut weights = Vec::from_iter(receivers.texels.iter().enumerate().filter_map(weight));
        let total: f32 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
        Self { receivers, weights, seen }
    }

    /// Each receiver with its weight.
    pub fn iter(&self) -> impl Iterator<Item = (&Receiver, f32)> + Clone {
        self.receivers.iter().zip(self.weights.iter().copied())
    }

    /// About this many of those, whose weights also sum to one.
    pub fn subset(&self, count: usize) -> Vec<(&Receiver, f32)> {
        // An odd step does not fall into step with the grid's columns so easily.
        let taken = || self.iter().step_by(self.weights.len().div_ceil(count) | 1);
        let total: f32 = taken().map(|taken| taken.1).sum();
        taken().map(|(receiver, weight)| (receiver, weight / total)).collect()
    }

    /// Of `values`, one for each receiver, the one that this `share` of the weight lies under. Zero if there is none.
    pub fn percentile(&self, values: impl Iterator<Item = f32>, share: f32) -> f32 {
        percentile(values.zip(self.weights.iter().copied()).collect(), share).unwrap_or(0.0)
    }

    /// The depth that this `share` of the surfaces are nearer than, lit or not.
    pub fn depth(&self, share: f32) -> f32 {
        percentile(self.seen.iter().filter_map(|seen| Some((seen.solid?.distance, 1.0))).collect(), share)
            .unwrap_or(1.0)
    }

    /// Whether the camera sees most of the scene through the backs of its walls.
    pub fn is_cutaway(&self) -> bool {
        let count = |test: fn(&&Seen) -> bool| self.seen.iter().filter(test).count();
        2 * count(|seen| seen.is_cut_away) > count(|seen| seen.solid.is_some())
    }

    /// Whether any of the background shows under the horizon.
    pub fn sees_ground(&self) -> bool {
        let grid = &self.receivers.grid;
        self.seen
            .iter()
            .enumerate()
            .any(|(index, seen)| seen.solid.is_none() && grid.ray(grid.texel(index)).direction.y < 0.0)
    }
}

fn is_subject(scene: &Scene, receiver: &Receiver) -> bool {
    const MARGIN: f64 = 0.02;
    let space = RenderSpace::of(scene);
    scene.subject().grown(MARGIN * space.unit).contains(space.origin + receiver.point.position.as_dvec3() * space.unit)
}

/// Of values with their weights.
fn percentile(mut weighted: Vec<(f32, f32)>, share: f32) -> Option<f32> {
    weighted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = share * weighted.iter().map(|item| item.1).sum::<f32>();
    let reaches = |item: &&(f32, f32)| {
        left -= item.1;
        left <= 0.0
    };
    weighted.iter().find(reaches).or(weighted.last()).map(|item| item.0)
}
