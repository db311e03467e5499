//! The weights of a scene's clues. training/fit.py writes this file.
#![allow(clippy::approx_constant, reason = "any likeness is by chance")]

use crate::search::linear::Term;

/// The log-odds of a world, by its shape.
pub const WORLD: &[Term] = &[
    ("constant", -13.8140),
    ("rays' verdict", 0.5004),
    ("rooms", 5.3246),
    ("indoors", -0.8319),
    ("hidden details", -1.6830),
    ("hidden details indoors", 2.1222),
    ("ground", 1.4583),
    ("silhouette edges", 1.6334),
    ("height", -1.3409),
    ("squareness", 3.3999),
    ("has units", 2.0244),
    ("metres", 0.4969),
    ("STL", -1.1180),
    ("instances", 0.6131),
    ("materials", 0.5895),
    ("lamps or cameras", -0.9475),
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
pub const WORLD_SHAPE_WEIGHT: f64 = 0.6723;
/// What the second do.
pub const UP_SHAPE_WEIGHT: f64 = 0.5955;
/// The log-odds that each side is the front, before it is seen.
pub const FRONT: [f64; 4] = [1.3323, -0.2216, -0.2799, -0.8308];
