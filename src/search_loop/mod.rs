//! Runs a search strategy against a renderer and a scorer: propose, draw, score, tell.

pub mod checks;
pub mod director;
pub mod evaluator;
pub mod find;
mod given_views;
pub mod local_evaluator;
pub mod options;
pub mod ray_cameras;
pub mod result;
pub mod search;
