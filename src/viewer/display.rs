//! Decides what each frame shows: the scene at an adapted scale while the camera moves, then at full scale, and then
//! a final picture.

use std::sync::Arc;
use std::time::{Duration, Instant};

use glam::DVec3;

use super::darkroom::Darkroom;
use super::{FarSource, ViewOptions};
use crate::renderer::{
    AdaptiveQuality, Content, DistanceScale, Exposure, FrameReport, Frames, Quad, Scenery, Swapchain,
};
use crate::scene::Camera;
use crate::{Error, Size, Stop, Task};

/// How long a camera must rest before each step of refinement.
const RESTS: [Duration; 2] = [Duration::from_millis(150), Duration::from_millis(500)];
/// The time in which the exposure goes most of the way to the meter's.
const ADAPTATION_SECONDS: f32 = 0.4;

/// How well the present view has been drawn.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Stage {
    Stale,
    Adapted,
    FullScale,
    Final,
}

pub struct Display {
    pub stage: Stage,
    pub budget: Duration,
    pub quality: AdaptiveQuality,
    /// Why this view has no final picture.
    pub trouble: Option<Error>,
    /// The latest frame in which the scene was drawn.
    pub report: FrameReport,
    pub stream: Option<Box<dyn FarSource>>,
    /// The window's, in pixels.
    pub size: [u32; 2],
    camera: Option<Camera>,
    eyes: u32,
    focus: Option<DVec3>,
    changed: Instant,
    /// The exposure in use, when it was set, and the meter's.
    exposure: Option<(f32, Instant, f32)>,
    /// The last frame that was drawn at full scale whatever it cost. Like the first, which makes pipelines, it is not
    /// shown to the controller.
    unadapted: u64,
    /// One that is cancelled stays until it has ended, so that no frame waits for it.
    refinement: Option<(Task<Vec<u8>>, Stop)>,
    refined: Option<Vec<u8>>,
    frames: Option<Frames>,
    swapchain: Swapchain,
    darkroom: Arc<Darkroom>,
}

impl Display {
    pub fn new(darkroom: &Arc<Darkroom>, swapchain: Swapchain, options: &ViewOptions, budget: Duration) -> Self {
        Self {
            stage: Stage::Stale,
            quality: AdaptiveQuality::new(budget, options.policy, options.distance_scale),
            budget,
            trouble: None,
            report: FrameReport::default(),
            stream: None,
            size: [0; 2],
            camera: None,
            eyes: 1 + u32::from(options.stereo),
            focus: options.focus,
            changed: Instant::now(),
            exposure: None,
            unadapted: 0,
            refinement: None,
            refined: None,
            frames: None,
            swapchain,
            darkroom: darkroom.clone(),
        }
    }

    pub fn eye_size(&self) -> [u32; 2] {
        Frames::eye_size(self.size, self.eyes)
    }

    /// The cameras to draw for `camera`, widened so that all of its picture shows.
    pub fn eyes(&self, camera: &Camera) -> Vec<Camera> {
        let widening = self.darkroom.aspect() / Size(self.eye_size()).aspect();
        let fov =
            if widening > 1.0 { 2.0 * (camera.half_extent(1.0).y * widening).atan().to_degrees() } else { camera.fov };
        super::eyes(&Camera { fov, ..*camera }, self.eyes)
    }

    /// Follows the `window`'s size and the `camera`. Returns `None` while the window has no area, and otherwise
    /// whether the frames are new, and so have no atlas.
    pub fn follow(&mut self, window: [u32; 2], camera: Camera) -> Result<Option<bool>, Error> {
        let Some(size) = self.swapchain.fit(window)? else { return Ok(None) };
        if (self.size, self.camera) != (size, Some(camera)) {
            self.size = size;
            self.camera = Some(camera);
            self.changed = Instant::now();
            self.outdate();
        }
        let eye = Camera { fov: self.eyes(&camera)[0].fov, ..camera };
        let eye_size = self.eye_size();
        if self.stream.as_mut().is_some_and(|stream| stream.follow(&eye, eye_size)) {
            self.outdate();
        }
        self.frames.take_if(|frames| !frames.holds(size));
        let is_new = self.frames.is_none();
        if is_new {
            // With room to spare, since a window is resized a few pixels at a time.
            let largest = size.map(|side| side.next_multiple_of(256));
            let Darkroom { renderer, scene, .. } = &*self.darkroom;
            self.frames = Some(Frames::new(renderer, scene, largest, self.eyes, Some(&self.swapchain))?);
            self.unadapted = 1;
        }
        self.listen()?;
        self.refine(camera).map(|()| Some(is_new))
    }

    fn outdate(&mut self) {
        self.stage = Stage::Stale;
        self.refined = None;
        self.trouble = None;
        self.refinement.iter().for_each(|(_, stop)| stop.cancel());
    }

    fn listen(&mut self) -> Result<(), Error> {
        for report in self.frames.as_mut().map_or(Ok(Vec::new()), Frames::reports)? {
            self.exposure.get_or_insert((report.metered, Instant::now(), 0.0)).2 = report.metered;
            if report.number > 1 && report.number != self.unadapted {
                self.quality.observe(report.time, report.scale);
            }
            self.report = report;
        }
        Ok(())
    }

    fn refine(&mut self, camera: Camera) -> Result<(), Error> {
        if let Some((task, _)) = &mut self.refinement {
            match task.step(Duration::ZERO, &mut |_| {}) {
                None => {}
                Some(Err(Error::Cancelled)) => self.refinement = None,
                Some(Err(error)) => (self.trouble, self.refinement) = (Some(error), None),
                Some(Ok(pixels)) => (self.refined, self.refinement) = (Some(pixels), None),
            }
        } else if self.stage == Stage::FullScale
            && self.can_improve()
            && self.refined.is_none()
            && self.changed.elapsed() > RESTS[1]
        {
            let stop = Stop::default();
            self.refinement =
                Some((self.darkroom.refine(camera, self.eyes(&camera), self.eye_size(), stop.clone())?, stop));
        }
        Ok(())
    }

    /// A client that streams cannot afford a final picture.
    pub fn can_improve(&self) -> bool {
        self.stage < if self.stream.is_some() || self.trouble.is_some() { Stage::FullScale } else { Stage::Final }
    }

    /// The stage that a frame would reach now.
    pub fn next_stage(&self) -> Stage {
        match self.stage {
            _ if self.refined.is_some() => Stage::Final,
            Stage::Stale | Stage::Adapted if self.changed.elapsed() > RESTS[0] => Stage::FullScale,
            Stage::Stale => Stage::Adapted,
            stage => stage,
        }
    }

    /// Draws a frame that reaches `stage`, and says whether it was shown.
    pub fn draw(&mut self, stage: Stage, overlay: &[Quad], atlas: Option<&[u8]>) -> Result<bool, Error> {
        let Some(camera) = self.camera else { return Ok(false) };
        let cameras = self.eyes(&camera);
        let scene = &self.darkroom.scene;
        let aspect = Size(self.eye_size()).aspect();
        let Some(frames) = &mut self.frames else { return Ok(false) };
        atlas.map_or(Ok(()), |atlas| frames.set_atlas(atlas))?;
        if stage == Stage::Adapted {
            self.quality.approach(DistanceScale::distance(scene, &cameras[0], aspect, self.focus));
        }
        if let Some((stops, time, metered)) = &mut self.exposure {
            let seconds = std::mem::replace(time, Instant::now()).elapsed().as_secs_f32();
            *stops += (*metered - *stops)
                * if stage == Stage::Adapted { 1.0 - (-seconds / ADAPTATION_SECONDS).exp() } else { 1.0 };
        }
        let stops = self.stream.as_ref().map(|stream| stream.exposure()).or(self.exposure.map(|exposure| exposure.0));
        let exposure = stops.map_or(self.darkroom.renderer.look().exposure, Exposure::Fixed);
        let far = self.stream.as_ref().map(|stream| stream.far());
        let scale = if stage == Stage::Adapted { self.quality.setting().scale } else { 1.0 };
        let content = match &self.refined {
            _ if stage == self.stage => Content::Kept,
            Some(pixels) => Content::Pictures(pixels),
            None => Content::Scenery(Scenery { scene, cameras: &cameras, scale, exposure, far: far.as_ref() }),
        };
        let Some(number) = frames.draw(self.size, content, overlay, Some(&mut self.swapchain))? else {
            return Ok(false);
        };
        if stage == Stage::FullScale && self.stage != stage {
            self.unadapted = number;
        }
        self.stage = stage;
        self.refined = None;
        frames.wait_for_room()?;
        Ok(true)
    }
}
