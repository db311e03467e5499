//! The search's side of an engine's ray casts.

use std::sync::mpsc::{self, SyncSender};

use glam::DVec3;

use super::messages::ToEngine;
use super::physics::{RayBatch, RayReply};
use crate::Stage;
use crate::job::task::Outbox;
use crate::scene::{Bounds, Hit, RayQuery};
use crate::search::CastLandmarks;

/// Sends each query to the thread that steps, and waits for its answer.
pub struct RayProxy<'a> {
    pub stage: &'a Stage,
    pub landmarks: CastLandmarks,
    pub outbox: &'a Outbox<ToEngine>,
    pub stop: &'a crate::Stop,
}

impl RayProxy<'_> {
    fn ask<T>(
        &self,
        origin: DVec3,
        rays: impl Iterator<Item = (DVec3, f64)>,
        wanted: fn(SyncSender<T>) -> RayReply,
    ) -> Option<T> {
        if self.has_bounds_only() || self.stop.check().is_err() {
            return None;
        }
        // Physics engines want a finite segment.
        let far = origin.distance(self.stage.bounds.center()) + self.stage.bounds.radius() * 20.0;
        let (reply, answer) = mpsc::sync_channel(1);
        let rays = rays.map(|(direction, reach)| (direction, reach.min(far)));
        self.outbox.send(ToEngine::Rays(RayBatch { origin, rays: rays.collect(), reply: wanted(reply) }));
        answer.recv().ok()
    }
}

impl RayQuery for RayProxy<'_> {
    fn subject(&self) -> Bounds {
        self.stage.bounds
    }

    fn detail_points(&self) -> &[DVec3] {
        &self.landmarks.detail_points
    }

    fn summits(&self) -> &[DVec3] {
        &self.landmarks.summits
    }

    fn spawn_points(&self) -> &[DVec3] {
        &self.stage.spawn_points
    }

    fn has_bounds_only(&self) -> bool {
        !self.stage.has_physics
    }

    fn cast(&self, origin: DVec3, direction: DVec3, reach: f64) -> Option<Hit> {
        self.ask(origin, [(direction, reach)].into_iter(), RayReply::Hits)?[0]
    }

    fn leaves_solid(&self, origin: DVec3, direction: DVec3, reach: f64) -> bool {
        self.count_leaving(origin, &[(direction, reach)]) > 0
    }

    fn cast_fan(&self, origin: DVec3, directions: &[DVec3]) -> Vec<Option<Hit>> {
        let hits = self.ask(origin, directions.iter().map(|&direction| (direction, f64::INFINITY)), RayReply::Hits);
        hits.unwrap_or_else(|| vec![None; directions.len()])
    }

    fn count_leaving(&self, origin: DVec3, rays: &[(DVec3, f64)]) -> usize {
        self.ask(origin, rays.iter().copied(), RayReply::Leaving).unwrap_or(0)
    }
}
