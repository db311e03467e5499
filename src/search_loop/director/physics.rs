//! The search's rays, cast by an engine on its own thread.

use std::sync::mpsc::SyncSender;

use glam::DVec3;

use crate::scene::{Hit, RayQuery, Scene};

/// An engine's ray casts. They are made only within [`super::Director::step`], on its thread.
pub trait Physics {
    /// The nearest surface that a camera would see, within `reach` along the unit `direction`. A normal that points
    /// along the ray marks the back of a face.
    fn cast(&mut self, origin: DVec3, direction: DVec3, reach: f64) -> Option<Hit>;

    /// Whether the ray passes through the back of a one-sided face within `reach`, as it does from inside a solid.
    fn leaves_solid(&mut self, _origin: DVec3, _direction: DVec3, _reach: f64) -> bool {
        false
    }
}

impl Physics for &Scene {
    fn cast(&mut self, origin: DVec3, direction: DVec3, reach: f64) -> Option<Hit> {
        RayQuery::cast(*self, origin, direction, reach)
    }

    fn leaves_solid(&mut self, origin: DVec3, direction: DVec3, reach: f64) -> bool {
        RayQuery::leaves_solid(*self, origin, direction, reach)
    }
}

/// Rays from one point, with their directions and reaches.
pub struct RayBatch {
    pub origin: DVec3,
    pub rays: Vec<(DVec3, f64)>,
    pub reply: RayReply,
}

/// Where the answer goes: each hit, or the number of rays that leave a solid.
pub enum RayReply {
    Hits(SyncSender<Vec<Option<Hit>>>),
    Leaving(SyncSender<usize>),
}

impl RayBatch {
    /// Without physics, every ray misses.
    pub fn answer(self, physics: Option<&mut (dyn Physics + '_)>) {
        let Some(physics) = physics else { return };
        let Self { origin, rays, reply } = self;
        match reply {
            RayReply::Hits(reply) => {
                let cast = |(direction, reach)| sanitize(physics.cast(origin, direction, reach)?, direction, reach);
                let _ = reply.send(rays.into_iter().map(cast).collect());
            }
            RayReply::Leaving(reply) => {
                let _ = reply.send(rays.iter().filter(|ray| physics.leaves_solid(origin, ray.0, ray.1)).count());
            }
        }
    }
}

/// A hit as the search expects one, or none for nonsense.
fn sanitize(hit: Hit, direction: DVec3, reach: f64) -> Option<Hit> {
    let normal = hit.normal.normalize_or(-direction);
    let is_back = normal.dot(direction) > 0.0;
    let sanitized =
        Hit { distance: hit.distance, normal: if is_back { -normal } else { normal }, back: hit.back || is_back };
    (0.0..=reach).contains(&hit.distance).then_some(sanitized)
}
