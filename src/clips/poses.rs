//! The poses of an animation. A scene's geometry never changes, so the file is loaded once for each.

use glam::DVec3;

use crate::scene::{Bounds, LoadError, LoadOptions, Scene};
use crate::{Error, Stop};

/// The poses that an animation is framed by.
const FRAMED_POSES: usize = 24;
const POINTS_OF_POSE: usize = 4000;

/// Loads the job's file with other options.
pub type Loader<'a> = &'a mut dyn FnMut(&LoadOptions) -> Result<Scene, LoadError>;

pub struct Poses<'a> {
    pub load: Loader<'a>,
    /// All but the time.
    pub options: LoadOptions,
}

/// An animation that is played over and over.
pub struct Animation {
    pub seconds: f64,
    /// Where it starts.
    pub start: f64,
}

impl Poses<'_> {
    /// The scene at `time`.
    pub fn at(&mut self, time: f64) -> Result<Scene, Error> {
        Ok((self.load)(&LoadOptions { time: Some(time), ..self.options.clone() })?)
    }

    /// The file's animation, if it has one that lasts any time.
    pub fn animation(&mut self) -> Result<Option<Animation>, Error> {
        let start = self.options.time.unwrap_or(0.0);
        let seconds = self.at(start)?.contents().animation_seconds;
        Ok(seconds.map(|seconds| Animation { seconds, start: start.min(seconds) }))
    }

    /// Vertices of poses throughout the `animation`, and the box round them.
    pub fn outline(&mut self, animation: &Animation, stop: &Stop) -> Result<(Vec<DVec3>, Bounds), Error> {
        let (mut points, mut bounds) = (Vec::new(), Bounds::EMPTY);
        for pose in 0..=FRAMED_POSES {
            stop.check()?;
            let scene = self.at(animation.seconds * pose as f64 / FRAMED_POSES as f64)?;
            points.extend(scene.subject_points(POINTS_OF_POSE));
            bounds = bounds.union(scene.subject());
        }
        Ok((points, bounds))
    }
}

impl Animation {
    /// The whole number of loops that is nearest to this many `seconds`.
    pub fn loops_in(&self, seconds: f64) -> f64 {
        (seconds / self.seconds).round().max(1.0)
    }

    /// The moment that this `share` of a clip of this many `seconds` shows. It is sped up or slowed to end as it began.
    pub fn time_at(&self, share: f64, seconds: f64) -> f64 {
        (self.start + share * self.loops_in(seconds) * self.seconds) % self.seconds
    }
}
