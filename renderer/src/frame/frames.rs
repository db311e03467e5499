//! The frames in flight: each draws the scene in a viewport, then composites it into its target.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;
use belvedere_scene::Scene;
use belvedere_shaders::{Quad, Statistics};

use super::compositor::{ATLAS_SIZE, BYTE_FORMAT, Compositor, CompositorSlot, MAX_QUADS};
use super::swapchain::{self, Swapchain};
use super::viewport::{SceneFrame, Viewport, ViewportSlot};
use crate::gpu::{Buffer, CommandBuffer, Image, ImageSpec, MemoryLocation, Owned, Recorder, Timeline, Timestamps};
use crate::pass::DrawStats;
use crate::{DeviceKind, Error, Renderer};

/// Frames in flight.
const SLOTS: u64 = 2;

/// What lies under a frame's overlay.
#[derive(Clone, Copy)]
pub enum Content<'a> {
    /// The scene, drawn afresh.
    Scene(SceneFrame<'a>),
    /// For each eye in turn, rows of sRGB RGBA8 of [`Frames::eye_size`].
    Pictures(&'a [u8]),
    /// What the last frame had.
    Kept,
}

/// What it took to draw the scene in one frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct FrameReport {
    /// The frame's place among all, from 1.
    pub number: u64,
    /// The scale that it was drawn at.
    pub scale: f64,
    /// The device's time by its timestamps, or zero if it has none. A software device shares its cores with the host,
    /// so there this includes the time to record.
    pub time: Duration,
    /// The exposure that the meter would have chosen, in stops.
    pub metered: f32,
    /// What the pass drew.
    pub draw_stats: DrawStats,
}

struct Slot {
    commands: CommandBuffer,
    viewport: ViewportSlot,
    compositor: CompositorSlot,
    timestamps: Timestamps<2>,
    acquired: Owned<vk::Semaphore>,
    /// Until the frame is known to be done, with only the host's time.
    report: Option<FrameReport>,
}

/// Draws frames for one eye, or for two side by side. All is allocated once, for the largest size.
pub struct Frames {
    slots: Vec<Slot>,
    viewport: Viewport,
    compositor: Compositor,
    /// Where frames go if there is no window, and their copy.
    memory: Option<(Image, Buffer)>,
    largest: [u32; 2],
    done: Timeline,
    submitted: u64,
    reports: Vec<FrameReport>,
    renderer: Arc<Renderer>,
}

impl Frames {
    /// For frames of up to `largest` that go to `window`, or else to [`Frames::pixels`].
    pub fn new(
        renderer: &Arc<Renderer>,
        scene: &Scene,
        largest: [u32; 2],
        eyes: u32,
        window: Option<&Swapchain>,
    ) -> Result<Self, Error> {
        assert!(!largest.contains(&0) && (1..=2).contains(&eyes), "a frame has an area, and one or two eyes");
        let device = &renderer.device;
        let size = Self::eye_size(largest, eyes);
        let viewport = Viewport::new(renderer, scene, size, eyes)?;
        let compositor = Compositor::new(renderer, size, eyes, window.map_or(BYTE_FORMAT, |window| window.format))?;
        let slot = |_| {
            Ok(Slot {
                commands: CommandBuffer::new(device)?,
                viewport: viewport.slot(renderer)?,
                compositor: compositor.slot(renderer)?,
                timestamps: Timestamps::new(device)?,
                acquired: swapchain::semaphore(device)?,
                report: None,
            })
        };
        let memory = || {
            let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
            let bytes = largest[0] as usize * largest[1] as usize * 4;
            let copy = Buffer::new(device, bytes, vk::BufferUsageFlags::TRANSFER_DST, MemoryLocation::Download)?;
            Ok::<_, Error>((Image::new(device, ImageSpec::flat(BYTE_FORMAT, largest, usage))?, copy))
        };
        Ok(Self {
            slots: (0..SLOTS).map(slot).collect::<Result<_, Error>>()?,
            memory: window.is_none().then(memory).transpose()?,
            viewport,
            compositor,
            largest,
            done: Timeline::new(device, false)?,
            submitted: 0,
            reports: Vec::new(),
            renderer: renderer.clone(),
        })
    }

    /// One eye's share of a frame of `size`.
    pub fn eye_size(size: [u32; 2], eyes: u32) -> [u32; 2] {
        [(size[0] / eyes).max(1), size[1]]
    }

    /// Whether there is room for frames of `size`.
    pub fn holds(&self, size: [u32; 2]) -> bool {
        size[0] <= self.largest[0] && size[1] <= self.largest[1]
    }

    /// Replaces the overlay's atlas with rows of sRGB RGBA8 of [`ATLAS_SIZE`]. This waits for the device.
    pub fn set_atlas(&mut self, pixels: &[u8]) -> Result<(), Error> {
        assert_eq!(pixels.len(), (ATLAS_SIZE[0] * ATLAS_SIZE[1] * 4) as usize, "the atlas has one size");
        self.compositor.atlas.upload(0, &[pixels])
    }

    /// Casts the shadows again. They stay as they are while instances move, unless the scene's subject changes.
    pub fn relight(&mut self) {
        self.viewport.shadowed = None;
    }

    /// Waits until the next frame can start. Do so before reading input, which is then as fresh as it can be.
    pub fn wait_for_room(&self) -> Result<(), Error> {
        self.done.wait((self.submitted + 1).saturating_sub(SLOTS))
    }

    /// Starts a frame of `size`, once the last but one is done, and returns its number. `None` means that the window
    /// did not show it: call [`Swapchain::fit`], and try again.
    ///
    /// # Panics
    /// If the size or the overlay is too large, or `window` is not as it was for [`Frames::new`].
    pub fn draw(
        &mut self,
        size: [u32; 2],
        content: Content,
        overlay: &[Quad],
        mut window: Option<&mut Swapchain>,
    ) -> Result<Option<u64>, Error> {
        let _span = tracing::info_span!("frame").entered();
        assert!(self.holds(size) && !size.contains(&0) && overlay.len() <= MAX_QUADS, "a frame must fit");
        assert_ne!(window.is_some(), self.memory.is_some(), "frames go where they were made to go");
        let number = self.submitted + 1;
        let eye_size = Self::eye_size(size, self.compositor.pictures.spec.layers);
        self.wait_for_room()?;
        self.collect()?;
        let renderer = &*self.renderer;
        let slot = &mut self.slots[(number % SLOTS) as usize];
        if let Content::Scene(scene_frame) = content {
            self.viewport.prepare(renderer, &scene_frame)?;
        }
        let index = match window.as_mut().map(|window| window.acquire(size, *slot.acquired)).transpose()? {
            Some(None) => return Ok(None),
            index => index.flatten(),
        };
        let window_image = window.as_ref().zip(index).map(|(window, index)| &window.images[index]);
        let binary = |semaphore| {
            vk::SemaphoreSubmitInfo::default().semaphore(semaphore).stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
        };
        let signals: Vec<_> = window_image
            .map(|window_image| binary(*window_image.drawn))
            .into_iter()
            .chain([self.done.at(number)])
            .collect();

        let device = &renderer.device;
        let mut report = None;
        let record = |recorder: &mut Recorder| {
            let start = Instant::now();
            slot.timestamps.mark(recorder.cmd(), 0);
            match content {
                Content::Scene(scene_frame) => {
                    let (drawn, draw_stats) =
                        self.viewport.record(recorder, renderer, &mut slot.viewport, &scene_frame, eye_size)?;
                    self.compositor.copy_pictures(recorder.cmd(), &self.viewport.output, drawn);
                    let time =
                        if device.adapter.kind == DeviceKind::Software { start.elapsed() } else { Duration::ZERO };
                    report = Some(FrameReport { number, scale: scene_frame.scale, time, metered: 0.0, draw_stats });
                }
                Content::Pictures(pixels) => {
                    let bytes = (eye_size[0] * eye_size[1] * self.compositor.pictures.spec.layers) as usize * 4;
                    let staging =
                        Buffer::reserve(&mut slot.viewport.staging, device, bytes, vk::BufferUsageFlags::TRANSFER_SRC)?;
                    staging.slice_mut(bytes).copy_from_slice(pixels);
                    self.compositor.copy_pictures(recorder.cmd(), staging, eye_size);
                }
                Content::Kept => {}
            }
            let cmd = recorder.cmd();
            let mut composite = |target| self.compositor.record(cmd, &mut slot.compositor, target, size, overlay);
            match (window_image, &self.memory) {
                (Some(window_image), _) => window_image.draw(device, cmd, composite),
                (None, Some((image, copy))) => {
                    composite(image.attachment(vk::AttachmentLoadOp::DONT_CARE));
                    image.copy_to(cmd, copy, image.region(0, size, 0..1));
                }
                (None, None) => unreachable!("frames without memory have a window"),
            }
            slot.timestamps.mark(cmd, 1);
            Ok(())
        };
        // SAFETY: the slot's previous submit was waited for above, and dropping the frames waits for this one.
        unsafe { slot.commands.submit(window_image.map(|_| binary(*slot.acquired)), &signals, record) }?;
        slot.report = report;
        self.submitted = number;
        let is_shown = window.zip(index).map_or(Ok(true), |(window, index)| window.present(index))?;
        Ok(is_shown.then_some(number))
    }

    /// The reports of the frames that have been finished since the last call, oldest first. It never waits.
    pub fn reports(&mut self) -> Result<Vec<FrameReport>, Error> {
        self.collect().map(|()| std::mem::take(&mut self.reports))
    }

    fn collect(&mut self) -> Result<(), Error> {
        for number in (self.submitted + 1).saturating_sub(SLOTS)..=self.submitted {
            let slot = &mut self.slots[(number % SLOTS) as usize];
            if !self.done.has_reached(number)? {
                break;
            }
            if let Some(report) = slot.report.take() {
                let time = slot.timestamps.read()?.map_or(Duration::ZERO, |marks| marks[1] + report.time);
                let metered = bytemuck::pod_read_unaligned::<Statistics>(slot.viewport.statistics.bytes()).exposure;
                self.reports.push(FrameReport { time, metered, ..report });
            }
        }
        Ok(())
    }

    /// Draws one frame into memory and waits for it. Lends its rows of sRGB RGBA8, and gives its report in place of
    /// [`Frames::reports`].
    ///
    /// # Panics
    /// If the size is too large, or frames go to a window.
    pub fn capture(&mut self, size: [u32; 2], scene_frame: SceneFrame) -> Result<(&[u8], FrameReport), Error> {
        self.draw(size, Content::Scene(scene_frame), &[], None)?;
        self.done.wait(self.submitted)?;
        let report = self.reports()?.pop().expect("the frame is done");
        Ok((self.pixels(size)?, report))
    }

    /// Waits for the last frame, which had this `size`, and lends its rows of sRGB RGBA8.
    ///
    /// # Panics
    /// If frames go to a window.
    pub fn pixels(&self, size: [u32; 2]) -> Result<&[u8], Error> {
        self.done.wait(self.submitted)?;
        Ok(&self.memory.as_ref().expect("frames go to memory").1.bytes()[..size[0] as usize * size[1] as usize * 4])
    }
}

impl Drop for Frames {
    fn drop(&mut self) {
        // An error here means a lost device, whose objects may be destroyed at once.
        let _ = self.done.wait(self.submitted);
    }
}
