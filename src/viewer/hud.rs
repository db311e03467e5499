//! Lays the overlay out: the picture's frame, markers, text and the strip of shots.

use std::ops::Range;

use glam::{DVec2, DVec3, Vec2};

use super::atlas::{self, Font, THUMBNAILS};
use super::background::ShotEntry;
use super::shot_list::Cursor;
use crate::renderer::{MAX_QUADS, Quad};
use crate::scene::{Camera, RayQuery};

const WHITE: [f32; 4] = [1.0; 4];
const SHADE: [f32; 4] = [0.0, 0.0, 0.0, 0.6];
const CHOSEN: [f32; 4] = [1.0, 0.6, 0.0, 1.0];
const PROPOSED: [f32; 4] = [0.2, 0.8, 1.0, 1.0];
const SAVED: [f32; 4] = [0.4, 0.95, 0.4, 1.0];

/// What the overlay shows.
pub struct Hud<'a> {
    pub font: Font,
    /// One eye's, in pixels.
    pub size: Vec2,
    /// That of the pictures.
    pub aspect: f64,
    pub lines: &'a [String],
    pub entries: &'a [ShotEntry],
    pub cursor: Cursor,
    pub rays: &'a dyn RayQuery,
}

/// An overlay.
#[derive(Default)]
pub struct Layout {
    pub quads: Vec<Quad>,
    /// The boxes that choose each entry, from back to front.
    targets: Vec<([Vec2; 2], usize)>,
    /// The left edge of the eye that is being laid out.
    origin: Vec2,
}

impl Layout {
    /// The entry that a click at `place` chooses.
    pub fn entry_at(&self, place: Vec2) -> Option<usize> {
        let holds = |[corner, size]: [Vec2; 2]| place.cmpge(corner).all() && place.cmple(corner + size).all();
        self.targets.iter().rev().find(|target| holds(target.0)).map(|target| target.1)
    }

    fn quad(&mut self, corner: Vec2, [across, down]: [Vec2; 2], texels: [f32; 4], color: [f32; 4]) {
        if self.quads.len() < MAX_QUADS {
            let [corner, across, down] = [self.origin + corner, across, down].map(Into::into);
            self.quads.push(Quad { texels, color, corner, across, down, ..Quad::default() });
        }
    }

    fn image(&mut self, corner: Vec2, size: Vec2, texels: [f32; 4], color: [f32; 4]) {
        self.quad(corner.round(), [size.with_y(0.0), size.with_x(0.0)], texels, color);
    }

    fn fill(&mut self, corner: Vec2, size: Vec2, color: [f32; 4]) {
        self.image(corner, size, atlas::solid(), color);
    }

    fn line(&mut self, [from, to]: [Vec2; 2], width: f32, color: [f32; 4]) {
        let side = (to - from).perp().normalize_or_zero() * width;
        self.quad(from - side / 2.0, [to - from, side], atlas::solid(), color);
    }

    /// On a shaded ground. Returns its size.
    fn text(&mut self, font: Font, corner: Vec2, text: &str, color: [f32; 4]) -> Vec2 {
        let glyph = Vec2::from(font.size());
        let size = glyph * Vec2::new(text.chars().count() as f32 + 1.0, 1.0);
        self.fill(corner, size, SHADE);
        for (column, character) in text.chars().enumerate().filter(|(_, character)| *character != ' ') {
            self.image(corner.round() + Vec2::X * glyph.x * (column as f32 + 0.5), glyph, font.glyph(character), color);
        }
        size
    }
}

impl Hud<'_> {
    /// A point on this display.
    fn unit(&self) -> f32 {
        self.font.size()[1] / 16.0
    }

    fn thumbnail_size(&self) -> Vec2 {
        let height = (72.0 * self.unit()).min(self.size.y / 5.0);
        Vec2::new(height * self.aspect.clamp(0.5, 3.0) as f32, height).round()
    }

    /// The entries in the strip, whose thumbnails the atlas must hold.
    pub fn page(&self) -> Range<usize> {
        let gap = 8.0 * self.unit();
        let room = (((self.size.x - gap) / (self.thumbnail_size().x + gap)) as usize).clamp(1, THUMBNAILS);
        let first = self.cursor.index / room * room;
        first..self.entries.len().min(first + room)
    }

    /// For the cameras that the `eyes` are drawn with.
    pub fn lay_out(&self, eyes: &[Camera]) -> Layout {
        let mut layout = Layout::default();
        for (index, eye) in eyes.iter().enumerate() {
            layout.origin = Vec2::X * self.size.x * index as f32;
            self.frame(&mut layout);
            (0..self.entries.len()).take(128).for_each(|index| self.marker(&mut layout, eye, index));
            self.strip(&mut layout);
            let [width, height] = self.font.size();
            let margin = 8.0 * self.unit();
            let columns = (((self.size.x - 2.0 * margin) / width) as usize).max(2) - 1;
            let rows = self.lines.iter().flat_map(|line| wrap(line, columns));
            for (row, text) in rows.enumerate() {
                layout.text(self.font, Vec2::new(margin, margin + height * row as f32), &text, WHITE);
            }
        }
        layout
    }

    /// Shades what a saved picture would leave out.
    fn frame(&self, layout: &mut Layout) {
        let picture = self.size.min(Vec2::new(self.size.y * self.aspect as f32, self.size.x / self.aspect as f32));
        let margin = ((self.size - picture) / 2.0).floor();
        for bar in [self.size.with_x(margin.x), self.size.with_y(margin.y)] {
            if bar.min_element() >= 1.0 {
                [Vec2::ZERO, self.size - bar].into_iter().for_each(|corner| layout.fill(corner, bar, SHADE));
            }
        }
    }

    fn color(&self, index: usize) -> [f32; 4] {
        match self.entries[index].is_saved {
            _ if self.cursor.is_visited && self.cursor.index == index => CHOSEN,
            true => SAVED,
            false => PROPOSED,
        }
    }

    /// A small pyramid along a shot's view, of one size on the screen, and faint behind a wall.
    fn marker(&self, layout: &mut Layout, eye: &Camera, index: usize) {
        let shot = &self.entries[index].camera;
        let size = self.size.as_dvec2();
        let basis = eye.basis().transpose();
        let half = eye.half_extent(size.x / size.y);
        let project = |point: DVec3| {
            let local = basis * (point - eye.position);
            ((DVec2::new(local.x, -local.y) / (half * -local.z) + 1.0) / 2.0 * size).as_vec2()
        };
        let offset = shot.position - eye.position;
        let apex = project(shot.position);
        let margin = 44.0 * self.unit();
        let depth = offset.dot(eye.forward());
        let is_inside = apex.cmpge(Vec2::splat(margin)).all() && apex.cmple(self.size - margin).all();
        if depth < 0.05 * eye.position.distance(eye.target) || !is_inside {
            return;
        }
        let is_hidden = self.rays.cast(eye.position, offset.normalize(), offset.length()).is_some();
        let [red, green, blue, _] = self.color(index);
        let reach = depth * half.y * f64::from(80.0 * self.unit()) / size.y;
        let color = [red, green, blue, if is_hidden { 0.55 } else { 1.0 }];
        let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]]
            .map(|corner| project(shot.position + shot.ray(DVec2::from(corner), self.aspect) * reach.min(depth / 2.0)));
        for (width, color) in [(4.0, SHADE), (2.0, color)] {
            for (side, &corner) in corners.iter().enumerate() {
                layout.line([apex, corner], width * self.unit(), color);
                layout.line([corner, corners[(side + 1) % 4]], width * self.unit(), color);
            }
        }
        layout.text(self.font, apex - Vec2::from(self.font.size()), &(index + 1).to_string(), color);
        layout.targets.push(([layout.origin + apex - margin / 2.0, Vec2::splat(margin)], index));
    }

    fn strip(&self, layout: &mut Layout) {
        let size = self.thumbnail_size();
        let gap = 8.0 * self.unit();
        let border = (2.0 * self.unit()).round();
        let page = self.page();
        let count = self.entries.len();
        if page.len() < count {
            let corner = Vec2::new(gap, self.size.y - 1.5 * gap - size.y - self.font.size()[1]);
            layout.text(self.font, corner, &format!("{}-{} of {count}, [ ] for more", page.start + 1, page.end), WHITE);
        }
        for (place, index) in page.enumerate() {
            let corner = Vec2::new(gap + (size.x + gap) * place as f32, self.size.y - gap - size.y);
            let entry = &self.entries[index];
            layout.fill(corner - border, size + 2.0 * border, self.color(index));
            layout.image(corner, size, atlas::thumbnail(place), WHITE);
            let score = if entry.score > 0.0 { format!(" {:.2}", entry.score) } else { String::new() };
            layout.text(self.font, corner, &format!("{}{score}", index + 1), WHITE);
            layout.targets.push(([layout.origin + corner, size], index));
        }
    }
}

/// Breaks `line` at spaces into rows of up to `columns`, and cuts longer words short.
fn wrap(line: &str, columns: usize) -> Vec<String> {
    let mut rows: Vec<String> = Vec::new();
    for word in line.split(' ').filter(|_| !line.is_empty()) {
        match rows.last_mut().filter(|row| row.chars().count() + word.chars().count() < columns) {
            Some(row) => row.extend([" ", word]),
            None => rows.push(word.chars().take(columns).collect()),
        }
    }
    rows
}
