//! One open viewer, from tick to tick. It knows nothing of the window system.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use glam::Vec2;

use super::collection::Collection;
use super::controls::{Controls, Push};
use super::darkroom::Darkroom;
use super::display::Display;
use super::overlay::{Overlay, State};
use super::recorder::Recorder;
use super::shelf::Shelf;
use super::{Connect, Notice, ViewOptions, opening_camera};
use crate::renderer::{DeviceKind, Surface, Swapchain};
use crate::scene::{Camera, Scene, Warning};
use crate::{Error, Machine, Mode, Shots, Viewfinder};

/// Frames a second on a software device, unless another rate is asked for.
const SOFTWARE_RATE: f64 = 20.0;
/// How often to tick while there is work in the background, and while there is none.
const POLLS: [Duration; 2] = [Duration::from_millis(15), Duration::from_millis(250)];

/// What a session starts from.
pub struct Start<'a> {
    pub scene: Scene,
    pub mode: Mode,
    pub collection: Collection,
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
pub struct Screen {
    /// In pixels, or zero while it is hidden.
    pub size: [u32; 2],
    /// Pixels to the point.
    pub density: f64,
}

pub struct Session {
    pub controls: Controls,
    home: Camera,
    shelf: Shelf,
    overlay: Overlay,
    recorder: Option<Recorder>,
    /// The last tick, if the camera was moving then.
    moved: Option<Instant>,
    /// When the last frame began.
    drawn: Option<Instant>,
    display: Display,
    darkroom: Arc<Darkroom>,
}

impl Session {
    /// `refresh` is the display's frames a second.
    pub fn new(start: Start, surface: Surface, refresh: f64, notify: &mut dyn FnMut(Notice)) -> Result<Self, Error> {
        let Start { scene, mode, collection, known, options, connect } = start;
        let machine = Machine::for_surface(&surface, &options.shoot.machine)?;
        let swapchain = Swapchain::new(&machine.device, surface)?;
        let is_software = machine.device.adapter().kind == DeviceKind::Software;
        let rate = options.rate.unwrap_or(if is_software { SOFTWARE_RATE } else { refresh });
        let viewfinder = Viewfinder::new(&machine, &scene, Some(mode), &options.shoot.look)?;
        let stream = connect.map(|connect| connect(&viewfinder, rate)).transpose()?;
        let Viewfinder { renderer, warnings, .. } = viewfinder;
        warnings.iter().for_each(|warning| notify(Notice::Warning(warning)));
        let fault = known.as_ref().and_then(|known| collection.check_addition(known, &options.shoot).err());
        let message = fault.map(|fault| format!("no shot can be saved: {fault}"));
        message.iter().for_each(|message| notify(Notice::Warning(&Warning::new("read-only", message.clone()))));
        // Another file's cameras may see nothing of this one.
        let is_own = known.as_ref().is_some_and(|known| known.scene == collection.scene);

        let scorer = Mutex::default();
        let shoot = options.shoot.clone();
        let darkroom =
            Arc::new(Darkroom { renderer, scene, mode, warnings, options: shoot, collection, scorer, machine });
        let shots = known.iter().flat_map(|known| &known.shots);
        let views = shots.filter_map(|shot| Some((shot.nearest(darkroom.options.sizes[0])?.camera, shot.score)));
        let mut shelf = Shelf::new(darkroom.entries(&views.collect::<Vec<_>>(), true)?, message.unwrap_or_default());
        let home = is_own
            .then(|| shelf.choose(0))
            .flatten()
            .unwrap_or_else(|| opening_camera(&darkroom.scene, mode, darkroom.aspect()));
        let mut display = Display::new(&darkroom, swapchain, &options, Duration::from_secs_f64(1.0 / rate));
        display.stream = stream;
        Ok(Self {
            controls: Controls::new(home, darkroom.scene.subject().radius(), mode == Mode::Object),
            home,
            shelf,
            overlay: Overlay::default(),
            recorder: options.record.as_deref().map(Recorder::new).transpose()?,
            moved: None,
            drawn: None,
            display,
            darkroom,
        })
    }

    pub fn is_stopped(&self) -> bool {
        self.darkroom.options.search.stop.is_requested()
    }

    pub fn act(&mut self, action: Action) -> Result<(), Error> {
        let mut destination = None;
        match action {
            Action::Search => self.shelf.search(&self.darkroom)?,
            Action::Save => self.shelf.save(self.controls.destination()),
            Action::Choose(index) => destination = self.shelf.choose(index),
            Action::Step { is_forward } => destination = self.shelf.step(is_forward),
            Action::Click(place) => {
                destination = self.overlay.layout.entry_at(place).and_then(|index| self.shelf.choose(index))
            }
            Action::Home => destination = Some(self.home),
            Action::ToggleOrbit => self.controls.toggle(&self.darkroom.scene),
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
        screen: Screen,
        push: impl FnOnce() -> Push,
        notify: &mut dyn FnMut(Notice),
    ) -> Result<Instant, Error> {
        // A little early, so that it is the display that sets the pace, if it can.
        let now = Instant::now();
        let period = self.display.budget.mul_f64(0.95);
        if let Some(due) = self.drawn.map(|drawn| drawn + period).filter(|&due| due > now) {
            return Ok(due);
        }
        // After a stall, a key that is held must not throw the camera far.
        let seconds = self.moved.map_or(period.min(POLLS[0]), |last| now - last).as_secs_f64().min(0.25);
        let push = push();
        self.controls.advance(seconds, push);
        self.moved = (self.controls.is_flying() || Push { hurries: false, ..push } != Push::default()).then_some(now);
        self.recorder.iter_mut().for_each(|recorder| recorder.note(self.controls.camera));
        self.shelf.collect(&self.darkroom, Duration::ZERO, notify)?;
        if self.show(screen)? && self.drawn.replace(now).is_none() {
            notify(Notice::Opened(&self.darkroom.viewfinder().describe()));
        }
        let is_unfinished = self.display.can_improve() || self.overlay.shown.is_none() || self.display.stream.is_some();
        let is_idle = !(self.shelf.is_busy() || self.moved.is_some() || is_unfinished && !screen.size.contains(&0));
        Ok(now + if is_idle { POLLS[1] } else { POLLS[0].min(period) })
    }

    /// Draws a frame if it would differ from the last, and says whether it did.
    fn show(&mut self, screen: Screen) -> Result<bool, Error> {
        let Some(is_new) = self.display.follow(screen.size, self.controls.camera)? else {
            self.overlay.shown = None;
            return Ok(false);
        };
        self.overlay.painted.take_if(|_| is_new);
        let state =
            State { darkroom: &self.darkroom, display: &self.display, controls: &self.controls, shelf: &self.shelf };
        let stage = self.display.next_stage();
        let lines = self.overlay.lines(state, stage);
        if stage == self.display.stage && self.overlay.shown.as_ref() == Some(&lines) {
            return Ok(false);
        }
        let atlas = self.overlay.lay_out(state, &lines, screen.density);
        self.overlay.shown = self.display.draw(stage, &self.overlay.layout.quads, atlas.as_deref())?.then_some(lines);
        Ok(self.overlay.shown.is_some())
    }

    /// Writes the path, and finishes every save that was asked for.
    pub fn close(mut self, notify: &mut dyn FnMut(Notice)) -> Result<(), Error> {
        let written = self.recorder.take().map_or(Ok(()), Recorder::write);
        while self.shelf.is_saving() {
            self.shelf.collect(&self.darkroom, POLLS[0], notify)?;
        }
        written
    }
}
