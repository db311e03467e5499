//! Decides what each frame shows: the scene at an adapted scale while the camera moves, then at full scale, and then
//! a final picture.

use std::sync::Arc;
use std::time::{Duration, Instant};

use glam::DVec3;

use super::context::Context;
use super::far_source::FarSource;
use super::stereo;
use crate::renderer::{
    AdaptiveQuality, Content, DistanceScale, Exposure, FrameReport, Frames, Quad, SceneFrame, Swapchain,
};
use crate::scene::Camera;
use crate::{Error, Size, Stop, Task, ViewOptions};

/// How long a camera must rest before it is drawn at full scale, and before its final picture is begun.
const FULL_SCALE_DELAY: Duration = Duration::from_millis(150);
const FINAL_DELAY: Duration = Duration::from_millis(500);
/// The time in which the exposure goes most of the way to the meter's.
const ADAPTATION_SECONDS: f32 = 0.4;

/// How well the present view has been drawn.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Refinement {
    Stale,
    Adapted,
    FullScale,
    Final,
}

/// An exposure that follows the meter's slowly.
struct EyeAdaptation {
    stops: f32,
    updated: Instant,
    metered: f32,
}

pub struct Display {
    pub stage: Refinement,
    pub budget: Duration,
    pub quality: AdaptiveQuality,
    /// Why this view has no final picture.
    pub error: Option<Error>,
    /// The latest frame in which the scene was drawn.
    pub report: FrameReport,
    pub stream: Option<Box<dyn FarSource>>,
    /// The window's, in pixels.
    pub size: [u32; 2],
    camera: Option<Camera>,
    eyes: u32,
    focus: Option<DVec3>,
    changed: Instant,
    exposure: Option<EyeAdaptation>,
    /// The last frame that was drawn at full scale whatever it cost. Like the first, which makes pipelines, it is not
    /// shown to the controller.
    unadapted: u64,
    /// One that is cancelled stays until it has ended, so that no frame waits for it.
    final_task: Option<(Task<Vec<u8>>, Stop)>,
    refined: Option<Vec<u8>>,
    frames: Option<Frames>,
    swapchain: Swapchain,
    context: Arc<Context>,
}

impl Display {
    pub fn new(context: &Arc<Context>, swapchain: Swapchain, options: &ViewOptions, budget: Duration) -> Self {
        Self {
            stage: Refinement::Stale,
            quality: AdaptiveQuality::new(budget, options.policy, options.distance_scale),
            budget,
            error: None,
            report: FrameReport::default(),
            stream: None,
            size: [0; 2],
            camera: None,
            eyes: 1 + u32::from(options.stereo),
            focus: options.focus,
            changed: Instant::now(),
            exposure: None,
            unadapted: 0,
            final_task: None,
            refined: None,
            frames: None,
            swapchain,
            context: context.clone(),
        }
    }

    pub fn eye_size(&self) -> [u32; 2] {
        Frames::eye_size(self.size, self.eyes)
    }

    /// The cameras to draw for `camera`, widened so that all of its picture shows.
    pub fn eyes(&self, camera: &Camera) -> Vec<Camera> {
        let widening = self.context.aspect() / Size(self.eye_size()).aspect();
        let fov =
            if widening > 1.0 { 2.0 * (camera.half_extent(1.0).y * widening).atan().to_degrees() } else { camera.fov };
        stereo::eyes(&Camera { fov, ..*camera }, self.eyes)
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
            let Context { renderer, scene, .. } = &*self.context;
            self.frames = Some(Frames::new(renderer, scene, largest, self.eyes, Some(&self.swapchain))?);
            self.unadapted = 1;
        }
        self.read_reports()?;
        self.refine(camera).map(|()| Some(is_new))
    }

    fn outdate(&mut self) {
        self.stage = Refinement::Stale;
        self.refined = None;
        self.error = None;
        self.final_task.iter().for_each(|(_, stop)| stop.cancel());
    }

    fn read_reports(&mut self) -> Result<(), Error> {
        for report in self.frames.as_mut().map_or(Ok(Vec::new()), Frames::reports)? {
            let metered = report.metered;
            self.exposure.get_or_insert(EyeAdaptation { stops: metered, updated: Instant::now(), metered }).metered =
                metered;
            if report.number > 1 && report.number != self.unadapted {
                self.quality.observe(report.time, report.scale);
            }
            self.report = report;
        }
        Ok(())
    }

    fn refine(&mut self, camera: Camera) -> Result<(), Error> {
        if let Some((task, _)) = &mut self.final_task {
            let Some(outcome) = task.step(Duration::ZERO, &mut |_| {}) else { return Ok(()) };
            self.final_task = None;
            match outcome {
                Ok(pixels) => self.refined = Some(pixels),
                Err(Error::Cancelled) => {}
                Err(error) => self.error = Some(error),
            }
        } else if self.stage == Refinement::FullScale
            && self.can_improve()
            && self.refined.is_none()
            && self.changed.elapsed() > FINAL_DELAY
        {
            let stop = Stop::default();
            self.final_task =
                Some((self.context.refine(camera, self.eyes(&camera), self.eye_size(), stop.clone())?, stop));
        }
        Ok(())
    }

    /// A client that streams cannot afford a final picture.
    pub fn can_improve(&self) -> bool {
        self.stage
            < if self.stream.is_some() || self.error.is_some() { Refinement::FullScale } else { Refinement::Final }
    }

    /// The stage that a frame would reach now.
    pub fn next_stage(&self) -> Refinement {
        match self.stage {
            _ if self.refined.is_some() => Refinement::Final,
            Refinement::Stale | Refinement::Adapted if self.changed.elapsed() > FULL_SCALE_DELAY => {
                Refinement::FullScale
            }
            Refinement::Stale => Refinement::Adapted,
            stage => stage,
        }
    }

    /// Draws a frame that reaches `stage`, and says whether it was shown.
    pub fn draw(&mut self, stage: Refinement, overlay: &[Quad], atlas: Option<&[u8]>) -> Result<bool, Error> {
        let Some(camera) = self.camera else { return Ok(false) };
        let cameras = self.eyes(&camera);
        let scene = &self.context.scene;
        let aspect = Size(self.eye_size()).aspect();
        let Some(frames) = &mut self.frames else { return Ok(false) };
        atlas.map_or(Ok(()), |atlas| frames.set_atlas(atlas))?;
        if stage == Refinement::Adapted {
            self.quality.approach(DistanceScale::distance(scene, &cameras[0], aspect, self.focus));
        }
        if let Some(EyeAdaptation { stops, updated, metered }) = &mut self.exposure {
            let seconds = std::mem::replace(updated, Instant::now()).elapsed().as_secs_f32();
            *stops += (*metered - *stops)
                * if stage == Refinement::Adapted { 1.0 - (-seconds / ADAPTATION_SECONDS).exp() } else { 1.0 };
        }
        let stops = self
            .stream
            .as_ref()
            .map(|stream| stream.exposure())
            .or(self.exposure.as_ref().map(|exposure| exposure.stops));
        let exposure = stops.map_or(self.context.renderer.look().exposure, Exposure::Fixed);
        let far = self.stream.as_ref().map(|stream| stream.far());
        let scale = if stage == Refinement::Adapted { self.quality.setting().scale } else { 1.0 };
        let content = match &self.refined {
            _ if stage == self.stage => Content::Kept,
            Some(pixels) => Content::Pictures(pixels),
            None => Content::Scene(SceneFrame { scene, cameras: &cameras, scale, exposure, far: far.as_ref() }),
        };
        let Some(number) = frames.draw(self.size, content, overlay, Some(&mut self.swapchain))? else {
            return Ok(false);
        };
        if stage == Refinement::FullScale && self.stage != stage {
            self.unadapted = number;
        }
        self.stage = stage;
        self.refined = None;
        frames.wait_for_room()?;
        Ok(true)
    }
}
