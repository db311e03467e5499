//! The loop that draws a clip's frames, and encodes them meanwhile.

use rayon::prelude::*;

use super::poses::Poses;
use crate::output::clip::ClipSpec;
use crate::output::clip::record::ClipPath;
use crate::renderer::{Exposure, LightPlan, PictureRenderer, PictureSetup, PlannedView};
use crate::scene::{Bounds, Scene};
use crate::{ClipFormat, Compression, Error, LookOptions, Mode, Stop, Viewfinder};

/// The frames that are drawn at once, so that the host lights one while the device draws another.
const LANES: usize = 2;
/// A round of frames is drawn while the last is handed over. It has up to this many, and this many bytes.
const ROUND_FRAMES: usize = 12;
const ROUND_BYTES: usize = 64 << 20;

/// Rows of sRGB RGBA8 from the top.
type Pixels = Vec<u8>;

/// Draws any frames of one clip.
pub struct ClipRenderer<'a, 'b> {
    viewfinder: &'a Viewfinder<'a>,
    look: &'a LookOptions,
    path: &'a ClipPath,
    poses: &'a mut Poses<'b>,
    stop: &'a Stop,
    /// For each frame.
    light: Vec<LightPlan>,
    exposure: Option<f32>,
    /// Each is made when it is first needed.
    lanes: [Option<PictureRenderer>; LANES],
}

impl<'a, 'b> ClipRenderer<'a, 'b> {
    /// `look` is the one that `viewfinder` was given.
    pub fn new(
        viewfinder: &'a Viewfinder<'a>,
        look: &'a LookOptions,
        path: &'a ClipPath,
        poses: &'a mut Poses<'b>,
        stop: &'a Stop,
    ) -> Result<Self, Error> {
        let Viewfinder { renderer, scene, .. } = viewfinder;
        let aspect = path.size.aspect();
        let view = |camera| PlannedView { camera, aspect, sun: path.sun, is_in_motion: true };
        let first = view(path.frames[0].camera);
        let light = match viewfinder.mode {
            // One plan serves all, so that the last frame leads into the first.
            Mode::Object => vec![renderer.plan_light(scene, &first); path.frames.len()],
            Mode::World => Vec::from_iter(path.frames.chunk_by(|_, next| !next.cut).flat_map(|take| {
                renderer.plan_take(scene, &Vec::from_iter(take.iter().map(|frame| view(frame.camera))), path.fps as f32)
            })),
        };
        let exposure = match (look.exposure, path.exposure) {
            (Exposure::Fixed(stops), _) | (Exposure::Auto, Some(stops)) => Some(stops),
            (Exposure::Auto, None) if renderer.look().meters_by_plan() => None,
            (Exposure::Auto, None) => Some(viewfinder.exposures(&[first])?[0]),
        };
        Ok(Self { viewfinder, look, path, poses, stop, light, exposure, lanes: Default::default() })
    }

    /// The name and the content of the clip's file in each of the `formats`.
    pub fn encode(
        &mut self,
        formats: &[ClipFormat],
        compression: Compression,
        progress: &mut dyn FnMut(usize),
    ) -> Result<Vec<(String, Vec<u8>)>, Error> {
        let count = self.path.frames.len();
        formats.iter().try_for_each(|format| format.check_size(self.path.size, count))?;
        let spec = ClipSpec { size: self.path.size, fps: self.path.fps, compression, background: self.look.background };
        let mut encoders = Vec::new();
        for format in formats {
            let mut samples = Vec::new();
            self.draw(&format.sampled_frames(count), &mut |_| {}, |round| {
                samples.extend(round.into_iter().map(|(_, pixels)| pixels));
                Ok(())
            })?;
            encoders.push(format.encoder(spec, &samples));
        }
        self.draw(&Vec::from_iter(0..count), progress, |round| {
            let _span = tracing::info_span!("encode clip").entered();
            let frames = Vec::from_iter(round.iter().map(|(_, pixels)| &pixels[..]));
            encoders.par_iter_mut().for_each(|encoder| encoder.add(&frames));
            Ok(())
        })?;
        Ok(formats.iter().zip(encoders).map(|(format, encoder)| (format.file_name(), encoder.finish())).collect())
    }

    /// Draws these `frames`, and gives them to `take` in order, a round at a time, while it draws the next. `progress`
    /// is told how many are done.
    pub fn draw(
        &mut self,
        frames: &[usize],
        progress: &mut dyn FnMut(usize),
        mut take: impl FnMut(Vec<(usize, Pixels)>) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let [width, height] = self.path.size.pixels().map(|side| side as usize);
        let is_animated = self.path.frames.iter().any(|frame| frame.time.is_some());
        // Each pose is a whole scene.
        let round = if is_animated { LANES } else { (ROUND_BYTES / (4 * width * height)).clamp(LANES, ROUND_FRAMES) };

        let mut drawn = Vec::new();
        let mut done = 0;
        // The first frame builds the trees and compiles the shaders that the rest share.
        let (first, rest) = frames.split_at(frames.len().min(1));
        for round in first.chunks(1).chain(rest.chunks(round)) {
            progress(done);
            done += round.len();
            let poses = round.iter().map(|&frame| self.pose(frame)).collect::<Result<Vec<_>, _>>()?;
            let mut lanes = std::mem::take(&mut self.lanes);
            let frames = Frames::of(self);
            let (next, taken) = rayon::join(|| frames.draw_round(&mut lanes, round, &poses), || take(drawn));
            self.lanes = lanes;
            drawn = taken.and(next)?;
        }
        take(drawn)?;
        progress(frames.len());
        Ok(())
    }

    /// The scene as a `frame` shows it, unless that is as it was loaded.
    fn pose(&mut self, frame: usize) -> Result<Option<Scene>, Error> {
        let Some(time) = self.path.frames[frame].time else { return Ok(None) };
        let scene = self.poses.at(time)?;
        Ok(Some(match self.path.subject {
            Some(corners) => scene.with_subject(Bounds::of(corners)),
            None => scene,
        }))
    }
}

/// What the lanes share.
struct Frames<'a> {
    viewfinder: &'a Viewfinder<'a>,
    look: &'a LookOptions,
    path: &'a ClipPath,
    stop: &'a Stop,
    light: &'a [LightPlan],
    exposure: Option<f32>,
}

impl<'a> Frames<'a> {
    fn of(renderer: &'a ClipRenderer) -> Self {
        let ClipRenderer { viewfinder, look, path, stop, ref light, exposure, .. } = *renderer;
        Self { viewfinder, look, path, stop, light, exposure }
    }

    /// Each lane takes its share of the `frames`, which have these `poses`.
    fn draw_round(
        &self,
        lanes: &mut [Option<PictureRenderer>],
        frames: &[usize],
        poses: &[Option<Scene>],
    ) -> Result<Vec<(usize, Pixels)>, Error> {
        let share = frames.len().div_ceil(lanes.len());
        let shares = lanes.par_iter_mut().zip(frames.par_chunks(share).zip(poses.par_chunks(share)));
        let drawn: Vec<Vec<_>> = shares
            .map(|(lane, (frames, poses))| {
                frames.iter().zip(poses).map(|(&frame, pose)| Ok((frame, self.draw(lane, frame, pose)?))).collect()
            })
            .collect::<Result<_, Error>>()?;
        Ok(drawn.into_iter().flatten().collect())
    }

    fn draw(&self, lane: &mut Option<PictureRenderer>, frame: usize, pose: &Option<Scene>) -> Result<Pixels, Error> {
        let Viewfinder { renderer, scene, mode, front, .. } = self.viewfinder;
        let size = self.path.size.pixels();
        let light = &self.light[frame];
        let exposure =
            self.exposure.or(light.exposure).expect("only a look that is metered by its plan leaves it open");
        let setup = PictureSetup { camera: self.path.frames[frame].camera, shift: 0.0, light, exposure };
        let check = || self.stop.check();
        let Some(pose) = pose else {
            let pictures = lane.take().map_or_else(|| PictureRenderer::for_clips(renderer, scene, size), Ok)?;
            return lane.insert(pictures).render_planned(scene, setup, check);
        };
        let renderer = renderer.posed(pose, self.look.resolve(*mode, *front)?)?;
        let light = &renderer.plan_for_pose(pose, light);
        PictureRenderer::for_clips(&renderer, pose, size)?.render_planned(pose, PictureSetup { light, ..setup }, check)
    }
}
