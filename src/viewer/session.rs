//! One open viewer, from tick to tick. It knows nothing of the window system.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use glam::Vec2;

use super::context::Context;
use super::controls::{Controls, MoveInput};
use super::display::Display;
use super::far_source::Connect;
use super::overlay::{Overlay, State};
use super::path_recorder::PathRecorder;
use super::shot_list::ShotList;
use super::shots_file::ShotsFile;
use crate::renderer::{Surface, Swapchain};
use crate::scene::{Camera, Scene, Warning};
use crate::search_loop::ray_cameras::opening_camera;
use crate::{Error, Machine, Mode, Shots, ViewOptions, ViewerEvent, Viewfinder, warning_code};

/// Frames a second on a software device, unless another rate is asked for.
const SOFTWARE_RATE: f64 = 20.0;
/// How often to tick while there is work in the background, and while there is none.
const BUSY_POLL: Duration = Duration::from_millis(15);
const IDLE_POLL: Duration = Duration::from_millis(250);

/// What a session starts from.
pub struct Start<'a> {
    pub scene: Scene,
    pub mode: Mode,
    pub shots_file: ShotsFile,
    pub known: Option<Shots>,
    pub options: ViewOptions,
    pub connect: Option<Connect<'a>>,
}

/// What a key or a click asks for.
#[derive(Clone, Copy)]
pub enum Action {
    Search,
    Save,
    Choose(usize),
    Step { is_forward: bool },
    Click(Vec2),
    ToggleOrbit,
    ToggleOverlay,
    Home,
    Redraw,
}

/// The window as it is now.
#[derive(Clone, Copy)]
pub struct WindowState {
    /// In pixels, or zero while it is hidden.
    pub size: [u32; 2],
    /// Pixels to the point.
    pub density: f64,
}

pub struct Session {
    pub controls: Controls,
    home: Camera,
    shot_list: ShotList,
    overlay: Overlay,
    recorder: Option<PathRecorder>,
    /// The last tick, if the camera was moving then.
    moved: Option<Instant>,
    /// When the last frame began.
    drawn: Option<Instant>,
    display: Display,
    context: Arc<Context>,
}

impl Session {
    /// `refresh` is the display's frames a second.
    pub fn new(
        start: Start,
        surface: Surface,
        refresh: f64,
        notify: &mut dyn FnMut(ViewerEvent),
    ) -> Result<Self, Error> {
        let Start { scene, mode, shots_file, known, options, connect } = start;
        let machine = Machine::for_surface(&surface, &options.shoot.machine)?;
        let swapchain = Swapchain::new(&machine.device, surface)?;
        let is_software = machine.is_software();
        let rate = options.rate.unwrap_or(if is_software { SOFTWARE_RATE } else { refresh });
        let front = known.as_ref().and_then(|known| known.front).map(Into::into);
        let viewfinder = Viewfinder::facing(&machine, &scene, mode, front, &options.shoot.look)?;
        let stream = connect.map(|connect| connect(&viewfinder, rate)).transpose()?;
        let Viewfinder { renderer, warnings, front, .. } = viewfinder;
        warnings.iter().for_each(|warning| notify(ViewerEvent::Warning(warning)));
        let fault = known.as_ref().and_then(|known| shots_file.check_addition(known, &options.shoot).err());
        let message = fault.map(|fault| format!("no shot can be saved: {fault}"));
        message
            .iter()
            .for_each(|message| notify(ViewerEvent::Warning(&Warning::new(warning_code::READ_ONLY, message.clone()))));
        // Another file's cameras may see nothing of this one.
        let is_own = known.as_ref().is_some_and(|known| known.scene == shots_file.scene);

        let scorer = Mutex::default();
        let shoot = options.shoot.clone();
        let context =
            Arc::new(Context { renderer, scene, mode, front, warnings, options: shoot, shots_file, scorer, machine });
        let shots = known.iter().flat_map(|known| &known.shots);
        let views = shots.filter_map(|shot| Some((shot.nearest(context.options.sizes[0])?.camera, shot.score)));
        let mut shot_list =
            ShotList::new(context.entries(&views.collect::<Vec<_>>(), true)?, message.unwrap_or_default());
        let home = is_own
            .then(|| shot_list.choose(0))
            .flatten()
            .unwrap_or_else(|| opening_camera(&context.scene, mode, context.aspect()));
        let mut display = Display::new(&context, swapchain, &options, Duration::from_secs_f64(1.0 / rate));
        display.stream = stream;
        Ok(Self {
            controls: Controls::new(home, context.scene.subject().radius(), mode == Mode::Object),
            home,
            shot_list,
            overlay: Overlay::default(),
            recorder: options.record.as_deref().map(PathRecorder::new).transpose()?,
            moved: None,
            drawn: None,
            display,
            context,
        })
    }

    pub fn is_stopped(&self) -> bool {
        self.context.options.search.stop.is_requested()
    }

    pub fn act(&mut self, action: Action) -> Result<(), Error> {
        let mut destination = None;
        match action {
            Action::Search => self.shot_list.search(&self.context)?,
            Action::Save => self.shot_list.save(self.controls.destination()),
            Action::Choose(index) => destination = self.shot_list.choose(index),
            Action::Step { is_forward } => destination = self.shot_list.step(is_forward),
            Action::Click(place) => {
                destination = self.overlay.layout.entry_at(place).and_then(|index| self.shot_list.choose(index))
            }
            Action::Home => destination = Some(self.home),
            Action::ToggleOrbit => self.controls.toggle(&self.context.scene),
            Action::ToggleOverlay => self.overlay.is_hidden ^= true,
            Action::Redraw => {}
        }
        destination.inspect(|&camera| self.controls.fly_to(camera));
        self.overlay.shown = None;
        Ok(())
    }

    /// Advances everything and draws a frame if one is due, unless it is too soon. Returns when to tick again.
    pub fn tick(
        &mut self,
        window_state: WindowState,
        movement: impl FnOnce() -> MoveInput,
        notify: &mut dyn FnMut(ViewerEvent),
    ) -> Result<Instant, Error> {
        // A little early, so that it is the display that sets the pace, if it can.
        let now = Instant::now();
        let period = self.display.budget.mul_f64(0.95);
        if let Some(due) = self.drawn.map(|drawn| drawn + period).filter(|&due| due > now) {
            return Ok(due);
        }
        // After a stall, a key that is held must not throw the camera far.
        let seconds = self.moved.map_or(period.min(BUSY_POLL), |last| now - last).as_secs_f64().min(0.25);
        let movement = movement();
        self.controls.advance(seconds, movement);
        self.moved = (self.controls.is_flying() || MoveInput { is_fast: false, ..movement } != MoveInput::default())
            .then_some(now);
        self.recorder.iter_mut().for_each(|recorder| recorder.note(self.controls.camera));
        self.shot_list.collect(&self.context, Duration::ZERO, notify)?;
        if self.show(window_state)? && self.drawn.replace(now).is_none() {
            notify(ViewerEvent::Opened(&self.context.viewfinder().describe()));
        }
        let is_unfinished = self.display.can_improve() || self.overlay.shown.is_none() || self.display.stream.is_some();
        let is_idle =
            !(self.shot_list.is_busy() || self.moved.is_some() || is_unfinished && !window_state.size.contains(&0));
        Ok(now + if is_idle { IDLE_POLL } else { BUSY_POLL.min(period) })
    }

    /// Draws a frame if it would differ from the last, and says whether it did.
    fn show(&mut self, window_state: WindowState) -> Result<bool, Error> {
        let Some(is_new) = self.display.follow(window_state.size, self.controls.camera)? else {
            self.overlay.shown = None;
            return Ok(false);
        };
        self.overlay.painted.take_if(|_| is_new);
        let state = State {
            context: &self.context,
            display: &self.display,
            controls: &self.controls,
            shot_list: &self.shot_list,
        };
        let stage = self.display.next_stage();
        let lines = self.overlay.lines(state, stage);
        if stage == self.display.stage && self.overlay.shown.as_ref() == Some(&lines) {
            return Ok(false);
        }
        let atlas = self.overlay.lay_out(state, &lines, window_state.density);
        self.overlay.shown = self.display.draw(stage, &self.overlay.layout.quads, atlas.as_deref())?.then_some(lines);
        Ok(self.overlay.shown.is_some())
    }

    /// Writes the path, and finishes every save that was asked for.
    pub fn close(mut self, notify: &mut dyn FnMut(ViewerEvent)) -> Result<(), Error> {
        let written = self.recorder.take().map_or(Ok(()), PathRecorder::write);
        while self.shot_list.is_saving() {
            self.shot_list.collect(&self.context, BUSY_POLL, notify)?;
        }
        written
    }
}
