//! What the overlay says, and when it and its atlas must be made again.

use std::ops::Range;

use glam::UVec2;

use super::atlas::{self, Font};
use super::context::Context;
use super::controls::Controls;
use super::display::{Display, Refinement};
use super::hud::{Hud, Layout};
use super::shot_list::ShotList;

const KEYS: [&str; 2] = [
    "WASD QE move, drag turn, right drag pan, wheel zoom or speed, - = lens, Tab orbit",
    "F find shots, 1-9 [ ] or click choose, Enter save, Home, H hide, Esc quit",
];

#[derive(Default)]
pub struct Overlay {
    pub is_hidden: bool,
    pub layout: Layout,
    /// The text that is on the screen, unless the overlay must be drawn again.
    pub shown: Option<Vec<String>>,
    pub painted: Option<AtlasContent>,
}

/// What the atlas was last painted with.
#[derive(Clone, PartialEq)]
pub struct AtlasContent {
    font_height: f32,
    /// The shot list's.
    revision: u64,
    entries: Range<usize>,
}

/// All that the overlay tells of.
#[derive(Clone, Copy)]
pub struct State<'a> {
    pub context: &'a Context,
    pub display: &'a Display,
    pub controls: &'a Controls,
    pub shot_list: &'a ShotList,
}

impl Overlay {
    /// For a frame that reaches `stage`.
    pub fn lines(&self, State { display, controls, shot_list, .. }: State, stage: Refinement) -> Vec<String> {
        let setting = display.quality.setting();
        let [time, budget] = [display.report.time, display.budget].map(|time| time.as_secs_f64() * 1e3);
        let state = match stage {
            Refinement::Stale | Refinement::Adapted => format!("{:.0}% scale", setting.scale * 100.0),
            Refinement::FullScale => "full scale".into(),
            Refinement::Final => "final quality".into(),
        };
        let level = setting.level();
        let motion = if controls.orbits { "orbit" } else { "fly" };
        let fov = controls.camera.fov;
        let first = format!("{time:5.1} of {budget:.1} ms | level {level:2} | {state} | {motion} | {fov:.0}°");
        let error = display.error.as_ref().map(|error| format!("no final picture: {error}"));
        let status = display.stream.as_ref().map(|stream| stream.status()).or(error).unwrap_or_default();
        if self.is_hidden {
            Vec::new()
        } else {
            vec![first, KEYS[0].into(), KEYS[1].into(), status, shot_list.progress.clone(), shot_list.message.clone()]
        }
    }

    /// Lays it out for a display with this many pixels to the point. Returns the atlas if that has changed.
    pub fn lay_out(
        &mut self,
        State { context, display, controls, shot_list }: State,
        lines: &[String],
        density: f64,
    ) -> Option<Vec<u8>> {
        let font = Font::for_density(density);
        let size = UVec2::from(display.eye_size()).as_vec2();
        let entries = &shot_list.entries;
        let hud = Hud {
            font,
            size,
            aspect: context.aspect(),
            lines,
            entries,
            cursor: shot_list.cursor,
            rays: &context.scene,
        };
        self.layout = if self.is_hidden { Layout::default() } else { hud.lay_out(&display.eyes(&controls.camera)) };
        let wanted = AtlasContent { font_height: font.size()[1], revision: shot_list.revision, entries: hud.page() };
        let is_outdated = self.painted.replace(wanted.clone()) != Some(wanted);
        is_outdated.then(|| atlas::paint(font, entries[hud.page()].iter().map(|entry| &entry.thumbnail[..])))
    }
}
