//! Random numbers and directions.

use std::ops::Range;

use belvedere_scene::Bounds;
use fastrand::Rng;
use glam::DVec3;

use crate::parameters::outline::{HEIGHT_EXPONENT, MIN_HEIGHT};

pub fn uniform(rng: &mut Rng, range: Range<f64>) -> f64 {
    range.start + (range.end - range.start) * rng.f64()
}

/// Even over orders of magnitude, for lengths whose scale is unknown.
pub fn log_uniform(rng: &mut Rng, range: Range<f64>) -> f64 {
    uniform(rng, range.start.ln()..range.end.ln()).exp()
}

/// A triangular distribution within ±`max`.
pub fn triangular(rng: &mut Rng, max: f64) -> f64 {
    (rng.f64() - rng.f64()) * max
}

/// In degrees.
pub fn any_yaw(rng: &mut Rng) -> f64 {
    uniform(rng, 0.0..360.0)
}

pub fn clamp(value: f64, limits: Range<f64>) -> f64 {
    value.clamp(limits.start, limits.end)
}

pub fn point_in(rng: &mut Rng, bounds: Bounds) -> DVec3 {
    bounds.min + bounds.size() * DVec3::new(rng.f64(), rng.f64(), rng.f64())
}

/// Mostly near the bottom, where a world's ground is likely to be.
pub fn low_point_in(rng: &mut Rng, bounds: Bounds) -> DVec3 {
    let point = point_in(rng, bounds);
    let height = MIN_HEIGHT + (1.0 - MIN_HEIGHT) * rng.f64().powi(HEIGHT_EXPONENT);
    point.with_y(bounds.min.y + bounds.size().y * height)
}

/// The unit vector `yaw` degrees round from +Z towards +X, and `pitch` degrees above the horizon.
pub fn heading(yaw: f64, pitch: f64) -> DVec3 {
    let (yaw, pitch) = (yaw.to_radians(), pitch.to_radians());
    DVec3::new(yaw.sin() * pitch.cos(), pitch.sin(), yaw.cos() * pitch.cos())
}

/// The inverse of [`heading`].
pub fn yaw_and_pitch(direction: DVec3) -> (f64, f64) {
    (direction.x.atan2(direction.z).to_degrees(), direction.y.clamp(-1.0, 1.0).asin().to_degrees())
}

/// Direction `index` of `count` on a Fibonacci sphere, from straight up to straight down.
pub fn fibonacci(index: usize, count: usize) -> DVec3 {
    let y = 1.0 - 2.0 * index as f64 / (count.max(2) - 1) as f64;
    let (sin, cos) = (std::f64::consts::TAU * std::f64::consts::GOLDEN_RATIO * index as f64).sin_cos();
    let ring = (1.0 - y * y).max(0.0).sqrt();
    DVec3::new(ring * cos, y, ring * sin)
}
