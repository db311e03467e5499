//! Decides each frame of a clip: its camera, and its moment of any animation.

use super::poses::Poses;
use crate::output::clip::record::{ClipFrame, ClipPath};
use crate::scene::{Camera, Warning};
use crate::search::{FlyThrough, turntable};
use crate::{ClipOptions, Error, Mode, SearchOptions, Shot, Viewfinder, warning_code};

const TURNTABLE_SECONDS: f64 = 4.0;
/// A clip lasts as long as whole loops of its animation do, unless that is longer than this. It then plays faster.
const MAX_LOOP_SECONDS: f64 = 30.0;
const MIN_FRAMES: usize = 2;

impl Viewfinder<'_> {
    /// The clip of these `shots`, of which there is at least one. With `poses`, it plays their animation.
    pub(crate) fn plan_clip(
        &self,
        shots: &[Shot],
        options: &ClipOptions,
        search: &SearchOptions,
        mut poses: Option<&mut Poses>,
    ) -> Result<(ClipPath, Option<Warning>), Error> {
        let _span = tracing::info_span!("plan clip").entered();
        let size = options.size(self.mode, shots[0].pictures[0].size.aspect());
        let fps = options.fps();
        let pictures = Vec::from_iter(shots.iter().filter_map(|shot| shot.nearest(size)));
        let cameras = Vec::from_iter(pictures.iter().map(|picture| picture.camera));

        let animation = poses.as_mut().map(|poses| poses.animation()).transpose()?.flatten();
        let warning = (poses.is_some() && animation.is_none())
            .then(|| Warning::new(warning_code::UNUSED_OPTION, "the file has no animation for the clip to play"));
        let outline = poses.zip(animation.as_ref()).map(|(poses, animation)| poses.outline(animation, &search.stop));
        let (posed_points, subject) = outline.transpose()?.unzip();
        let frame_count = |usual: f64| {
            let in_loops = animation.as_ref().map(|animation| animation.loops_in(usual) * animation.seconds);
            let seconds = options.seconds.or(in_loops.map(|seconds| seconds.min(MAX_LOOP_SECONDS))).unwrap_or(usual);
            ((seconds * f64::from(fps)).round() as usize).max(MIN_FRAMES)
        };

        let takes: Vec<Vec<Camera>> = match self.mode {
            Mode::Object => {
                let points = posed_points.map_or_else(|| self.framing_points(search.region), Ok)?;
                vec![turntable(&points, cameras[0], size.aspect(), search.framing(), frame_count(TURNTABLE_SECONDS))]
            }
            Mode::World => {
                let flight = FlyThrough::new(self.scene, &cameras, size.aspect());
                flight.takes(frame_count(flight.usual_seconds()), fps.into())
            }
        };

        let mut frames = Vec::new();
        for take in takes {
            let first = frames.len();
            frames.extend(take.into_iter().map(|camera| ClipFrame { camera, cut: false, time: None }));
            frames[first].cut = first > 0;
        }
        if let Some(animation) = animation {
            let count = frames.len() as f64;
            for (index, frame) in frames.iter_mut().enumerate() {
                frame.time = Some(animation.time_at(index as f64 / count, count / f64::from(fps)));
            }
        }
        let exposure = (self.mode == Mode::Object).then_some(pictures[0].exposure);
        let subject = subject.filter(|bounds| bounds.radius().is_normal()).map(|bounds| [bounds.min, bounds.max]);
        Ok((ClipPath { size, fps, sun: pictures[0].sun, exposure, subject, frames }, warning))
    }
}
