//! One open viewer: its camera, its shots and the work in the background. It knows nothing of the window system.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use glam::{UVec2, Vec2};

use super::atlas::{self, Font};
use super::collection::Collection;
use super::controls::{Controls, Push, opening_camera};
use super::darkroom::{Darkroom, Entry, Job};
use super::display::{Display, Stage};
use super::hud::{Hud, Layout};
use super::{Connect, Notice, PATH_RATE, ViewOptions};
use crate::renderer::{DeviceKind, Surface, Swapchain};
use crate::scene::{Camera, Scene, Warning};
use crate::{Error, Machine, Mode, Progress, Shots, Viewfinder};

const KEYS: [&str; 2] = [
    "WASD QE move, drag or arrows turn, right drag pan, wheel zoom or speed, Z X lens",
    "F find shots, 1-9 [ ] or click choose, Enter save, Tab fly or orbit, Home, H hide, Esc quit",
];
/// Frames a second on a software device, unless another rate is asked for.
const SOFTWARE_RATE: f64 = 20.0;
/// How often work in the background is looked at.
const POLL: Duration = Duration::from_millis(15);
/// An hour.
const LONGEST_PATH: usize = 3600 * PATH_RATE as usize;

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
    /// Chooses the shot so many places on.
    Step(isize),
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
    /// The saved ones, then the proposed.
    entries: Vec<Entry>,
    selected: Option<usize>,
    home: Camera,
    search: Option<Job<Warning>>,
    searches: u64,
    save: Option<Job<PathBuf>>,
    /// The cameras that wait to be saved, with their scores.
    unsaved: VecDeque<(Camera, f32)>,
    message: String,
    shows_overlay: bool,
    layout: Layout,
    /// The text that is on the screen, unless the overlay must be drawn again.
    shown: Option<Vec<String>>,
    /// The height of the font and the entries that the atlas holds.
    painted: Option<(f32, Range<usize>)>,
    /// When the path began, and its cameras.
    path: Option<(Instant, Vec<Camera>)>,
    is_open: bool,
    budget: Duration,
    /// The last tick, if the camera was moving then.
    moved: Option<Instant>,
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
        if let Some(Shots { scene, .. }) = known.as_ref().filter(|known| known.scene != collection.scene) {
            notify(Notice::Warning(&Warning::new("other-scene", format!("these shots were made of {scene}"))));
        }

        let (scorer, shoot) = (Mutex::default(), options.shoot.clone());
        let darkroom =
            Arc::new(Darkroom { renderer, scene, mode, warnings, options: shoot, collection, scorer, machine });
        let shots = known.iter().flat_map(|known| &known.shots);
        let views = shots.filter_map(|shot| Some((shot.nearest(darkroom.options.sizes[0])?.camera, shot.score)));
        let entries = darkroom.entries(&views.collect::<Vec<_>>(), true)?;
        let home = entries
            .first()
            .map_or_else(|| opening_camera(&darkroom.scene, mode, darkroom.aspect()), |entry| entry.camera);
        let budget = Duration::from_secs_f64(1.0 / rate);
        let mut display = Display::new(&darkroom, swapchain, &options, budget);
        display.stream = stream;
        Ok(Self {
            controls: Controls::new(home, darkroom.scene.subject().radius(), mode == Mode::Object),
            selected: (!entries.is_empty()).then_some(0),
            entries,
            home,
            search: None,
            searches: 0,
            save: None,
            unsaved: VecDeque::new(),
            message: String::new(),
            shows_overlay: true,
            layout: Layout::default(),
            shown: None,
            painted: None,
            path: options.record.as_ref().map(|_| (Instant::now(), Vec::new())),
            is_open: false,
            budget,
            moved: None,
            display,
            darkroom,
        })
    }

    pub fn act(&mut self, action: Action) -> Result<(), Error> {
        self.shown = None;
        match action {
            Action::Search if self.search.is_none() => {
                (self.search, self.message) =
                    (Some(self.darkroom.search(self.searches)?), "starting the search".into());
                self.searches += 1;
            }
            Action::Save => {
                let camera = self.controls.destination();
                let score = self.entries.iter().find(|entry| entry.camera == camera).map_or(0.0, |entry| entry.score);
                self.unsaved.push_back((camera, score));
            }
            Action::Choose(index) if index < self.entries.len() => {
                self.selected = Some(index);
                self.controls.fly_to(self.entries[index].camera);
            }
            Action::Step(places) if !self.entries.is_empty() => {
                let from = self.selected.map_or(-places.max(0), |index| index as isize);
                return self.act(Action::Choose((from + places).rem_euclid(self.entries.len() as isize) as usize));
            }
            Action::Click(place) => {
                return self.layout.entry_at(place).map_or(Ok(()), |index| self.act(Action::Choose(index)));
            }
            Action::ToggleOrbit => self.controls.toggle(&self.darkroom.scene),
            Action::ToggleOverlay => self.shows_overlay = !self.shows_overlay,
            Action::Home => self.controls.fly_to(self.home),
            Action::Search | Action::Choose(_) | Action::Step(_) | Action::Redraw => {}
        }
        Ok(())
    }

    /// Advances everything, and draws a frame if one is due. Returns when to do so again, unless nothing will change
    /// without an event.
    pub fn tick(
        &mut self,
        screen: Screen,
        push: Push,
        notify: &mut dyn FnMut(Notice),
    ) -> Result<Option<Instant>, Error> {
        let now = Instant::now();
        // After a stall, a key that is held must not throw the camera far.
        let seconds = self.moved.map_or(self.budget, |last| now - last).as_secs_f64().min(0.25);
        self.controls.advance(seconds, push);
        self.moved = (self.controls.is_flying() || Push { hurries: false, ..push } != Push::default()).then_some(now);
        if let Some((start, path)) = &mut self.path {
            let due = ((start.elapsed().as_secs_f64() * PATH_RATE) as usize).min(LONGEST_PATH - 1);
            path.resize(due.max(path.len()), path.last().copied().unwrap_or(self.controls.camera));
            path.resize(due + 1, self.controls.camera);
        }
        self.collect(Duration::ZERO, notify)?;
        let is_visible = self.show(screen, notify)?;

        let is_drawing =
            is_visible && (self.display.can_improve() || self.shown.is_none() || self.display.stream.is_some());
        Ok(match self.moved {
            // A little early, so that it is the display that sets the pace, if it can.
            Some(_) => Some(now + self.budget.mul_f64(0.9)),
            None => (is_drawing || self.search.is_some() || self.save.is_some()).then_some(now + POLL),
        })
    }

    /// Takes in what the background has finished, waiting up to `patience` for a save.
    fn collect(&mut self, patience: Duration, notify: &mut dyn FnMut(Notice)) -> Result<(), Error> {
        let mut describe = |progress: Progress| match progress {
            Progress::Downloading { file, done, total } => {
                self.message = format!("downloading {file}: {}%", done * 100 / total.max(1))
            }
            Progress::Searching { done, total, .. } => self.message = format!("searching: {done} of {total} views"),
            _ => {}
        };
        let found = self.search.as_mut().and_then(|task| task.step(Duration::from_micros(200), &mut describe));
        let saved = self.save.as_mut().and_then(|task| task.step(patience, &mut |_| {}));
        let found = found.inspect(|_| self.search = None).map(|found| {
            let (entries, warnings) = found?;
            warnings.iter().for_each(|warning| notify(Notice::Warning(warning)));
            notify(Notice::Found(entries.len()));
            self.entries.retain(|entry| entry.is_saved);
            let (first, count) = (self.entries.len(), entries.len());
            self.entries.extend(entries);
            self.selected = Some(first);
            Ok(format!("found {count} shots, from number {}", first + 1))
        });
        let saved = saved.inspect(|_| self.save = None).map(|saved| {
            let (entries, paths) = saved?;
            paths.iter().for_each(|path| notify(Notice::Saved(path)));
            self.entries.retain(|entry| entry.is_saved || entry.camera != entries[0].camera);
            let place = self.entries.partition_point(|entry| entry.is_saved);
            self.entries.splice(place..place, entries);
            self.selected = Some(place);
            Ok::<_, Error>(format!("saved {}", paths[0].display()))
        });
        for outcome in [found, saved].into_iter().flatten() {
            self.message =
                outcome.inspect_err(|error| notify(Notice::Failed(error))).unwrap_or_else(|error| error.to_string());
            (self.painted, self.shown) = (None, None);
        }
        if let Some((camera, score)) = self.unsaved.pop_front_if(|_| self.save.is_none()) {
            (self.save, self.message) = (Some(self.darkroom.save(camera, score)?), "saving".into());
        }
        Ok(())
    }

    fn lines(&self, stage: Stage) -> Vec<String> {
        let Display { report, quality, stream, .. } = &self.display;
        let (setting, milliseconds) = (quality.setting(), report.time.as_secs_f64() * 1e3);
        let state = match stage {
            Stage::Stale | Stage::Adapted => format!("{:.0}% scale", setting.scale * 100.0),
            Stage::FullScale => "full scale".into(),
            Stage::Final => "final quality".into(),
        };
        let (budget, motion) = (self.budget.as_secs_f64() * 1e3, if self.controls.orbits { "orbit" } else { "fly" });
        let (level, fov) = (setting.level(), self.controls.camera.fov);
        let first = format!("{milliseconds:5.1} of {budget:.1} ms | level {level:2} | {state} | {motion} | {fov:.0}°");
        let stream = stream.as_ref().map(|stream| stream.status()).unwrap_or_default();
        vec![first, KEYS[0].into(), KEYS[1].into(), stream, self.message.clone()]
    }

    /// Draws a frame if it would differ from the last. Says whether the window is visible.
    fn show(&mut self, screen: Screen, notify: &mut dyn FnMut(Notice)) -> Result<bool, Error> {
        let Some(is_new) = self.display.follow(screen.size, self.controls.camera)? else {
            return Ok(!screen.size.contains(&0));
        };
        let stage = self.display.next_stage();
        let lines = if self.shows_overlay { self.lines(stage) } else { Vec::new() };
        if stage == self.display.stage && self.shown.as_ref() == Some(&lines) {
            return Ok(true);
        }
        let (font, size) = (Font::for_density(screen.density), UVec2::from(self.display.eye_size()).as_vec2());
        let (entries, rays) = (&self.entries, &self.darkroom.scene);
        let hud =
            Hud { font, size, aspect: self.darkroom.aspect(), lines: &lines, entries, selected: self.selected, rays };
        let wanted = Some((font.size()[1], hud.page()));
        let is_outdated = std::mem::replace(&mut self.painted, wanted.clone()) != wanted || is_new;
        let atlas =
            is_outdated.then(|| atlas::paint(font, entries[hud.page()].iter().map(|entry| &entry.thumbnail[..])));
        self.layout =
            if self.shows_overlay { hud.lay_out(&self.display.eyes(&self.controls.camera)) } else { Layout::default() };
        self.shown = self.display.draw(stage, &self.layout.quads, atlas.as_deref())?.then_some(lines);
        if self.shown.is_some() && !std::mem::replace(&mut self.is_open, true) {
            notify(Notice::Opened(&self.darkroom.viewfinder().describe()));
        }
        Ok(true)
    }

    /// Finishes every save that was asked for, and gives the recorded path.
    pub fn close(mut self, notify: &mut dyn FnMut(Notice)) -> Result<Vec<Camera>, Error> {
        while self.save.is_some() || !self.unsaved.is_empty() {
            self.collect(POLL, notify)?;
        }
        Ok(self.path.map(|path| path.1).unwrap_or_default())
    }
}
