//! A map from above of where a search looked and what scored well, as SVG.
//!
//! It is part of index.html and no plot: its marks are links and tooltips, which the page's style sheet colours.

use std::fmt::Write;

use glam::{DVec2, DVec3, Vec3Swizzles};
use rayon::prelude::*;

use super::contact_sheet::jpeg_uri;
use crate::scene::{Bounds, Camera, RayQuery};
use crate::{Mode, Picture, ScoredView, Shots};

/// Rays along a side of the relief.
const SIDE: usize = 192;
/// More marks than this would hide the map.
const MAX_MARKS: usize = 1000;

/// The drawing's side. The lengths below are in its units.
const UNITS: f64 = 1000.0;
/// The map's side over that of all that it shows.
const MARGIN: f64 = 1.12;
/// The map's side is at least this share of the radius of what it shows, which may be tall and thin.
const MIN_SIDE: f64 = 0.1;
const HEADING_LENGTH: f64 = 20.0;
const FRUSTUM_LENGTH: f64 = 90.0;
const SHOT_RADIUS: f64 = 17.0;
/// Those of the worst view's mark and of the best's.
const MARK_RADII: [f64; 2] = [3.5, 7.5];
const MARK_HUES: [f64; 2] = [230.0, 380.0];

/// The square of the scene that the map shows. +X is right and +Z is down.
#[derive(Clone, Copy)]
struct Square {
    corner: DVec2,
    side: f64,
}

impl Square {
    fn around(area: Bounds) -> Self {
        let side = area.size().xz().max_element().max(area.radius() * MIN_SIDE) * MARGIN;
        Self { corner: area.center().xz() - side * 0.5, side }
    }

    fn place(self, camera: &Camera) -> DVec2 {
        (camera.position.xz() - self.corner) / self.side * UNITS
    }
}

pub fn search_map(scene: &dyn RayQuery, scored: &[ScoredView], shots: &Shots) -> String {
    let _span = tracing::info_span!("map").entered();
    let pictures = || shots.shots.iter().filter_map(|shot| shot.pictures.first());
    let cameras = scored.iter().map(|view| view.camera).chain(pictures().map(|picture| picture.camera));
    let square = Square::around(Bounds::of(cameras.map(|camera| camera.position)).union(scene.subject()));
    let relief = jpeg_uri(&relief(scene, square, cut_height(scene, scored, shots.mode)), [SIDE as u32; 2]);

    let mut svg = format!(r#"<svg viewBox="0 0 {UNITS} {UNITS}" role="img" aria-label="The search, seen from above">"#);
    let _ = writeln!(svg, r#"<image width="{UNITS}" height="{UNITS}" href="{relief}"/>"#);
    let mut marks: Vec<&ScoredView> = scored.iter().step_by(scored.len().div_ceil(MAX_MARKS).max(1)).collect();
    marks.sort_by(|a, b| a.score.total_cmp(&b.score));
    for (view, rank) in marks.iter().zip(1..) {
        let _ = writeln!(svg, "{}", view_mark(square, view, f64::from(rank) / marks.len() as f64));
    }
    for (picture, rank) in pictures().zip(1..) {
        let _ = writeln!(svg, "{}", shot_mark(square, picture, rank));
    }
    svg + "</svg>"
}

fn heading(camera: &Camera) -> DVec2 {
    camera.forward().xz().normalize_or_zero()
}

/// A dot with a tail, for a view whose score is at this `quantile`.
fn view_mark(square: Square, ScoredView { camera, score, .. }: &ScoredView, quantile: f64) -> String {
    let at = square.place(camera);
    let tip = heading(camera) * HEADING_LENGTH;
    let hue = MARK_HUES[0] + (MARK_HUES[1] - MARK_HUES[0]) * quantile;
    let radius = MARK_RADII[0] + (MARK_RADII[1] - MARK_RADII[0]) * quantile * quantile;
    format!(
        r#"<g class="view" color="hsl({hue:.0} 85% 50%)" transform="translate({:.0} {:.0})"><title>{score:.3}</title><path d="M0 0L{:.0} {:.0}"/><circle r="{radius:.1}"/></g>"#,
        at.x, at.y, tip.x, tip.y
    )
}

/// A numbered frustum that links to its shot.
fn shot_mark(square: Square, Picture { camera, size, .. }: &Picture, rank: usize) -> String {
    let at = square.place(camera);
    let half = camera.half_extent(size.aspect()).x.atan();
    let [left, right] = [-half, half].map(|turn| DVec2::from_angle(turn).rotate(heading(camera)) * FRUSTUM_LENGTH);
    format!(
        r##"<a class="shot" href="#shot-{rank}" transform="translate({:.0} {:.0})"><path d="M0 0L{:.0} {:.0}L{:.0} {:.0}Z"/><circle r="{SHOT_RADIUS}"/><text>{rank}</text></a>"##,
        at.x, at.y, left.x, left.y, right.x, right.y
    )
}

/// Where the relief's rays start: above everything or, if most cameras had a roof over them, among those.
fn cut_height(scene: &dyn RayQuery, scored: &[ScoredView], mode: Mode) -> f64 {
    let positions = || scored.iter().step_by(scored.len().div_ceil(200).max(1)).map(|view| view.camera.position);
    let is_roofed = |&position: &DVec3| mode == Mode::World && scene.cast(position, DVec3::Y, f64::INFINITY).is_some();
    let mut heights: Vec<f64> = positions().filter(is_roofed).map(|position| position.y).collect();
    heights.sort_by(f64::total_cmp);
    let above = scene.subject().max.y + scene.subject().radius() * 0.01;
    if heights.len() * 2 > positions().count() { heights[heights.len() / 2] } else { above }
}

/// RGBA greys: higher is lighter, slopes are shaded and steps are outlined.
fn relief(scene: &dyn RayQuery, Square { corner, side }: Square, from: f64) -> Vec<u8> {
    let floor = scene.subject().min.y;
    let step = side / SIDE as f64;
    let cast = |index: usize| {
        let at = corner + (DVec2::new((index % SIDE) as f64, (index / SIDE) as f64) + 0.5) * step;
        scene.cast(DVec3::new(at.x, from, at.y), DVec3::NEG_Y, f64::INFINITY)
    };
    let hits: Vec<_> = (0..SIDE * SIDE).into_par_iter().map(cast).collect();
    let level = |index: usize| {
        let Some(hit) = hits[index] else { return 0.96 };
        let gap = |back: usize| {
            hits[index.saturating_sub(back)].map_or(f64::MAX, |other| (other.distance - hit.distance).abs())
        };
        let outline = (gap(1).max(gap(SIDE)) / step / 4.0).min(1.0);
        let height = (1.0 - hit.distance / (from - floor).max(step)).clamp(0.0, 1.0);
        (0.62 + 0.12 * height + 0.2 * hit.normal.dot(DVec3::new(-0.5, 0.7, -0.5))) * (1.0 - 0.4 * outline)
    };
    (0..hits.len()).map(|index| (level(index) * 255.0) as u8).flat_map(|grey| [grey, grey, grey, 255]).collect()
}
