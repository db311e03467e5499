//! A valid camera in a world, with what is known of it before it is scored.

use belvedere_scene::Camera;

use crate::ViewProbe;
use crate::context::SearchContext;
use crate::priors::world_prior;

#[derive(Clone, Copy)]
pub struct CameraSample {
    pub camera: Camera,
    /// From [`world_prior`].
    pub ray_prior: f64,
    /// From the statistics of a small tile, an estimate of that, or 1.
    pub tile_prior: f64,
    /// From [`ViewProbe::edge_density`].
    pub edge_density: f64,
    /// The median distance to what it sees.
    pub distance: f64,
}

impl CameraSample {
    /// `None` if the camera's view cannot be a shot.
    pub fn new(context: &SearchContext, camera: Camera) -> Option<Self> {
        let probe = match context.rays.has_bounds_only() {
            true => context.probe(camera),
            false => ViewProbe::if_valid(context.rays, camera, context.goal.aspect)?,
        };
        // The target goes onto what is seen, so that a viewer can orbit about it.
        let camera = Camera { target: camera.position + camera.forward() * probe.distance, ..camera };
        let ViewProbe { edge_density, distance, .. } = probe;
        Some(Self { camera, ray_prior: world_prior(context, &probe)?, tile_prior: 1.0, edge_density, distance })
    }

    pub fn prior(&self) -> f64 {
        self.ray_prior * self.tile_prior
    }
}
