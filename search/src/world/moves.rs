//! Random local moves of a camera in a world. Each gives `None` if a wall is in the way.

use belvedere_scene::Camera;
use fastrand::Rng;
use glam::{DVec2, DVec3};

use super::sample::CameraSample;
use crate::context::SearchContext;

use crate::parameters::refinement::*;
use crate::sampling::{clamp, heading, triangular, uniform, yaw_and_pitch};

/// A change of position, then of direction and lens. Angles are in degrees.
#[derive(Default)]
struct Move {
    offset: DVec3,
    /// What the moved camera aims at, before it turns by `yaw` and `pitch`.
    target: DVec3,
    yaw: f64,
    pitch: f64,
    fov: f64,
}

/// A camera near `from` in position, direction and lens.
pub fn jitter(context: &SearchContext, from: &CameraSample, scale: f64, rng: &mut Rng) -> Option<Camera> {
    let offset = [JITTER_HORIZONTAL, JITTER_VERTICAL, JITTER_HORIZONTAL].map(|max| triangular(rng, max));
    let change = Move {
        offset: DVec3::from(offset) * from.distance * scale,
        target: from.camera.target,
        yaw: triangular(rng, JITTER_YAW * scale),
        pitch: triangular(rng, JITTER_PITCH),
        fov: triangular(rng, JITTER_FOV),
    };
    change.apply(context, from)
}

/// A camera that centres something in `from`'s picture, and goes part of the way to it.
pub fn approach(context: &SearchContext, from: &CameraSample, rng: &mut Rng) -> Option<Camera> {
    let camera = &from.camera;
    let aim = DVec2::new(uniform(rng, APPROACH_X), uniform(rng, APPROACH_Y));
    let direction = camera.ray(aim, context.goal.aspect);
    let to_surface = direction * context.rays.cast(camera.position, direction, f64::INFINITY)?.distance;

    let change = Move {
        offset: to_surface * uniform(rng, APPROACH_SHARE),
        target: camera.position + to_surface,
        fov: triangular(rng, APPROACH_FOV),
        ..Move::default()
    };
    change.apply(context, from)
}

/// A camera that backs away from what `from` looks at, and rises a little.
pub fn retreat(context: &SearchContext, from: &CameraSample, rng: &mut Rng) -> Option<Camera> {
    let direction = DVec3::Y * uniform(rng, RETREAT_RISE) - from.camera.forward();
    let offset = direction * from.distance * uniform(rng, RETREAT_DISTANCE);
    Move { offset, target: from.camera.target, ..Move::default() }.apply(context, from)
}

impl Move {
    fn apply(self, context: &SearchContext, from: &CameraSample) -> Option<Camera> {
        if !context.is_way_free(from.camera.position, self.offset.try_normalize()?, self.offset.length()) {
            return None;
        }

        let position = from.camera.position + self.offset;
        let (yaw, pitch) = yaw_and_pitch((self.target - position).try_normalize()?);
        let ahead = heading(yaw + self.yaw, clamp(pitch + self.pitch, PITCH)) * from.distance;
        Some(Camera::looking_at(position, position + ahead, clamp(from.camera.fov + self.fov, FOV)))
    }
}
