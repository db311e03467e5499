//! The weights of a scene's clues. training/fit.py writes this file.
#![allow(clippy::approx_constant, reason = "any likeness is by chance")]

use crate::search::linear::Term;

/// The log-odds of a world, by its shape.
pub const WORLD: &[Term] = &[
    ("constant", -13.9079),
    ("rays' verdict", 0.4983),
    ("rooms", 2.2747),
    ("closed room", 6.5202),
    ("ground", 1.2893),
    ("silhouette edges", 2.0536),
    ("height", -1.3758),
    ("squareness", 3.0370),
    ("has units", 1.9361),
    ("metres", 0.4887),
    ("STL", -0.7057),
    ("instances", 0.5288),
    ("materials", 0.6518),
    ("lamps or cameras", -1.3069),
];

/// The log-odds that an axis is up, by the stance on it.
pub const UP: &[Term] = &[
    ("usual axis", 0.7975),
    ("Y or Z", 2.1009),
    ("X", -0.8382),
    ("grounded", 3.2567),
    ("centred", -0.6899),
    ("base span", 1.9201),
    ("flat base", 1.5688),
    ("balanced", 0.2646),
    ("centroid height", -0.6573),
    ("facing up", 6.2527),
    ("level", 2.4565),
    ("mirror symmetry", -2.5510),
    ("turn symmetry", 2.0557),
    ("tallness", -0.3895),
    ("tallness squared", -0.1252),
];

/// What the first count beside views from outside.
pub const WORLD_SHAPE_WEIGHT: f64 = 0.8696;
/// What the second do.
pub const UP_SHAPE_WEIGHT: f64 = 0.5955;
/// The log-odds that each side is the front, before it is seen.
pub const FRONT: [f64; 4] = [1.3323, -0.2216, -0.2799, -0.8308];
