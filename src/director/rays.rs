//! The search's rays, cast by an engine on its own thread.

use std::sync::mpsc::{self, SyncSender};

use glam::DVec3;

use super::Stage;
use super::crew::Call;
use crate::scene::{Bounds, Hit, RayQuery, Scene};
use crate::task::Line;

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
pub struct Fan {
    origin: DVec3,
    rays: Vec<(DVec3, f64)>,
    reply: Wanted,
}

enum Wanted {
    Hits(SyncSender<Vec<Option<Hit>>>),
    Leaving(SyncSender<usize>),
}

impl Fan {
    /// Without physics, every ray misses.
    pub fn answer(self, physics: Option<&mut (dyn Physics + '_)>) {
        let (Self { origin, rays, reply }, Some(physics)) = (self, physics) else { return };
        match reply {
            Wanted::Hits(reply) => {
                let cast = |(direction, reach)| tidy(physics.cast(origin, direction, reach)?, direction, reach);
                let _ = reply.send(rays.into_iter().map(cast).collect());
            }
            Wanted::Leaving(reply) => {
                let _ = reply.send(rays.iter().filter(|ray| physics.leaves_solid(origin, ray.0, ray.1)).count());
            }
        }
    }
}

/// A hit as the search expects one, or none for nonsense.
fn tidy(hit: Hit, direction: DVec3, reach: f64) -> Option<Hit> {
    let normal = hit.normal.normalize_or(-direction);
    let is_back = normal.dot(direction) > 0.0;
    let tidied =
        Hit { distance: hit.distance, normal: if is_back { -normal } else { normal }, back: hit.back || is_back };
    (0.0..=reach).contains(&hit.distance).then_some(tidied)
}

/// A world of which only the bounds are known.
pub struct Blind(pub Bounds);

impl RayQuery for Blind {
    fn subject(&self) -> Bounds {
        self.0
    }

    fn is_blind(&self) -> bool {
        true
    }

    fn cast(&self, _: DVec3, _: DVec3, _: f64) -> Option<Hit> {
        None
    }

    fn leaves_solid(&self, _: DVec3, _: DVec3, _: f64) -> bool {
        false
    }
}

/// Sends each query to the thread that steps, and waits for its answer.
pub struct Relay<'a> {
    pub stage: &'a Stage,
    pub line: &'a Line<Call>,
    pub stop: &'a crate::Stop,
}

impl Relay<'_> {
    fn ask<T>(
        &self,
        origin: DVec3,
        rays: impl Iterator<Item = (DVec3, f64)>,
        wanted: fn(SyncSender<T>) -> Wanted,
    ) -> Option<T> {
        if self.is_blind() || self.stop.check().is_err() {
            return None;
        }
        // Physics engines want a finite segment.
        let far = origin.distance(self.stage.bounds.center()) + self.stage.bounds.radius() * 20.0;
        let (reply, answer) = mpsc::sync_channel(1);
        let rays = rays.map(|(direction, reach)| (direction, reach.min(far)));
        self.line.send(Call::Rays(Fan { origin, rays: rays.collect(), reply: wanted(reply) }));
        answer.recv().ok()
    }
}

impl RayQuery for Relay<'_> {
    fn subject(&self) -> Bounds {
        self.stage.bounds
    }

    fn spawn_points(&self) -> &[DVec3] {
        &self.stage.spawn_points
    }

    fn is_blind(&self) -> bool {
        !self.stage.has_physics
    }

    fn cast(&self, origin: DVec3, direction: DVec3, reach: f64) -> Option<Hit> {
        self.ask(origin, [(direction, reach)].into_iter(), Wanted::Hits)?[0]
    }

    fn leaves_solid(&self, origin: DVec3, direction: DVec3, reach: f64) -> bool {
        self.count_leaving(origin, &[(direction, reach)]) > 0
    }

    fn cast_fan(&self, origin: DVec3, directions: &[DVec3]) -> Vec<Option<Hit>> {
        let hits = self.ask(origin, directions.iter().map(|&direction| (direction, f64::INFINITY)), Wanted::Hits);
        hits.unwrap_or_else(|| vec![None; directions.len()])
    }

    fn count_leaving(&self, origin: DVec3, rays: &[(DVec3, f64)]) -> usize {
        self.ask(origin, rays.iter().copied(), Wanted::Leaving).unwrap_or(0)
    }
}
