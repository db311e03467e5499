//! The weights of a scene's shape features. training/fit.py writes this file.
#![allow(clippy::approx_constant, reason = "any likeness is by chance")]

use crate::search::linear::Term;

/// The log-odds of a world, by its shape.
pub const WORLD: &[Term] = &[
    ("constant", -14.9809),
    ("rays' verdict", 0.9111),
    ("rooms", 1.5183),
    ("closed room", 6.8004),
    ("ground", 2.0953),
    ("silhouette edges", 1.6811),
    ("height", -1.5399),
    ("squareness", 3.2920),
    ("has units", 2.7187),
    ("metres", 0.5849),
    ("STL", -0.5969),
    ("instances", 0.5546),
    ("materials", 0.7429),
    ("lamps or cameras", -1.8908),
];

/// The log-odds that an axis is up, by the stance on it.
pub const UP: &[Term] = &[
    ("usual axis", 1.0199),
    ("Y or Z", 2.2743),
    ("X", -0.8657),
    ("grounded", 3.4763),
    ("centred", -0.7407),
    ("base span", 2.5218),
    ("flat base", 1.0712),
    ("balanced", 0.2310),
    ("centroid height", -0.8380),
    ("facing up", 5.2388),
    ("level", 1.3168),
    ("mirror symmetry", -2.7147),
    ("turn symmetry", 2.4972),
    ("tallness", -0.3764),
    ("tallness squared", -0.1644),
];

/// What the first count beside views from outside.
pub const WORLD_SHAPE_WEIGHT: f64 = 0.9250;
/// What the second do.
pub const UP_SHAPE_WEIGHT: f64 = 0.5829;
/// The log-odds that each side is the front, before it is seen.
pub const FRONT: [f64; 4] = [1.4285, -0.2889, -0.5311, -0.6084];
