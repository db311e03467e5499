//! Removes the noise from a grid of estimates with an à-trous filter that stops at edges, and at differences which
//! noise does not explain (after Schied and others, "Spatiotemporal variance-guided filtering", 2017).

use glam::Vec4;
use rayon::prelude::*;

use super::receivers::Receivers;
use super::surface::Point;

/// A neighbour counts a quarter when it lies off a point's plane by this share of their distance,
const PLANE_SLOPE: f32 = 0.2;
/// and by this share of the depth as well;
const PLANE_SLACK: f32 = 0.002;
/// or when their normals are this far apart;
const NORMAL_GAP: f32 = 0.35;
/// or when the square of their difference is this many variances.
const VARIANCES: f32 = 10.0;

/// The mean of some samples.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
    pub value: Vec4,
    /// One number for how bright the value is.
    pub level: f32,
    /// Of the level.
    pub variance: f32,
}

impl Estimate {
    /// One whose filter stops only at edges.
    pub fn within_edges(value: Vec4) -> Self {
        Self { value, level: 0.0, variance: 1.0 }
    }

    pub fn scaled(self, factor: f32) -> Self {
        Self { value: self.value * factor, level: self.level * factor, variance: self.variance * factor * factor }
    }
}

/// From 0 to 1: how far the light at `other` can stand for that at `point`.
#[inline]
pub fn likeness(point: &Point, other: &Point) -> f32 {
    falloff(unlikeness(point, other))
}

#[inline]
fn unlikeness(point: &Point, other: &Point) -> f32 {
    let offset = other.position - point.position;
    let allowed = PLANE_SLOPE.powi(2) * offset.length_squared() + (PLANE_SLACK * point.distance).powi(2);
    offset.dot(point.normal).powi(2) / allowed + point.normal.distance_squared(other.normal) / NORMAL_GAP.powi(2)
}

#[inline]
fn falloff(unlikeness: f32) -> f32 {
    (1.0 + unlikeness).powi(-2)
}

/// Each texel takes as many `steps` as that gives for its index, and each step doubles the filter's width.
pub fn filter(receivers: &Receivers, estimates: Vec<Estimate>, steps: impl Fn(usize) -> u32 + Sync) -> Vec<Vec4> {
    let most_steps = (0..estimates.len()).filter(|&index| receivers.texels[index].is_some()).map(&steps).max();
    // A few samples may all miss a light that their neighbours find.
    let mut estimates = pass(receivers, &estimates, |index, own| {
        let mut pooled = glam::Vec2::ZERO;
        for_neighbours(receivers, index, 1, |other, _, kernel| {
            pooled += glam::Vec2::new(estimates[other].variance, 1.0) * kernel
        });
        Estimate { variance: own.variance.max(pooled.x / pooled.y), ..own }
    });
    for step in 0..most_steps.unwrap_or(0) {
        estimates = pass(receivers, &estimates, |index, own| match &receivers.texels[index] {
            Some(receiver) if step < steps(index) => blur(receivers, &estimates, index, &receiver.point, 1 << step),
            _ => own,
        });
    }
    estimates.into_iter().map(|estimate| estimate.value).collect()
}

fn pass(
    receivers: &Receivers,
    estimates: &[Estimate],
    new: impl Fn(usize, Estimate) -> Estimate + Sync,
) -> Vec<Estimate> {
    let texel =
        |(index, &own): (usize, &Estimate)| if receivers.texels[index].is_some() { new(index, own) } else { own };
    estimates.par_iter().enumerate().map(texel).collect()
}

/// Visits the receivers among nine texels that lie `stride` apart, with their weights in a tent.
#[inline]
fn for_neighbours(receivers: &Receivers, index: usize, stride: usize, mut visit: impl FnMut(usize, &Point, f32)) {
    let [width, height] = receivers.grid.size;
    let [x, y] = receivers.grid.texel(index);
    let taps = |middle: usize| [(middle.wrapping_sub(stride), 0.5), (middle, 1.0), (middle + stride, 0.5)];
    for (row, down) in taps(y) {
        for (column, across) in taps(x) {
            if row < height
                && column < width
                && let Some(other) = &receivers.texels[row * width + column]
            {
                visit(row * width + column, &other.point, across * down);
            }
        }
    }
}

fn blur(receivers: &Receivers, estimates: &[Estimate], index: usize, point: &Point, stride: usize) -> Estimate {
    let own = estimates[index];
    let mut sum = Estimate::default();
    let mut total = 0.0;
    for_neighbours(receivers, index, stride, |other, other_point, kernel| {
        let other = estimates[other];
        // Both variances count, so that a rare bright sample is spread out, and not thrown away.
        let surprise = (other.level - own.level).powi(2) / (VARIANCES * (other.variance + own.variance) + 1e-20);
        let weight = kernel * falloff(unlikeness(point, other_point) + surprise);
        sum.value += other.value * weight;
        sum.level += other.level * weight;
        sum.variance += other.variance * weight * weight;
        total += weight;
    });
    Estimate { value: sum.value / total, level: sum.level / total, variance: sum.variance / (total * total) }
}

/// Collects the levels of a texel's samples.
#[derive(Default)]
pub struct Moments {
    count: f32,
    sum: f32,
    sum_of_squares: f32,
}

impl Moments {
    pub fn add(&mut self, level: f32) {
        self.count += 1.0;
        self.sum += level;
        self.sum_of_squares += level * level;
    }

    /// For the `value` that those samples came to.
    pub fn estimate(&self, value: Vec4) -> Estimate {
        let level = self.sum / self.count;
        let variance = (self.sum_of_squares / self.count - level * level).max(0.0) / (self.count - 1.0).max(1.0);
        Estimate { value, level, variance }
    }
}
