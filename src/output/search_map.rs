//! A map from above of where a search looked and what scored well, as SVG.

use std::fmt::Write;

use glam::{DVec2, DVec3, Vec3Swizzles};
use rayon::prelude::*;

use super::contact_sheet::jpeg_uri;
use crate::scene::{Bounds, Camera, RayQuery};
use crate::{Mode, ScoredView, Shots};

/// Rays along a side of the relief.
const SIDE: usize = 192;
/// More marks than this would hide the map.
const MAX_MARKS: usize = 1000;

/// +X is right and +Z is down. The drawing is 1000 units wide.
pub fn search_map(scene: &dyn RayQuery, scored: &[ScoredView], shots: &Shots) -> String {
    let _span = tracing::info_span!("map").entered();
    let pictures = || shots.shots.iter().filter_map(|shot| shot.pictures.first());
    let cameras = scored.iter().map(|view| view.camera).chain(pictures().map(|picture| picture.camera));
    let area = Bounds::of(cameras.map(|camera| camera.position)).union(scene.subject());
    let side = area.size().xz().max_element().max(area.radius() * 0.1) * 1.12;
    let corner = area.center().xz() - side * 0.5;
    let place = |camera: &Camera| (camera.position.xz() - corner) / side * 1000.0;
    let heading = |camera: &Camera| camera.forward().xz().normalize_or_zero();

    let mut svg = String::from(r#"<svg viewBox="0 0 1000 1000" role="img" aria-label="The search, seen from above">"#);
    let image = relief(scene, corner, side, cut_height(scene, scored, shots.mode));
    let _ = writeln!(svg, r#"<image width="1000" height="1000" href="{}"/>"#, jpeg_uri(&image, [SIDE as u32; 2]));
    let mut marks: Vec<&ScoredView> = scored.iter().step_by(scored.len().div_ceil(MAX_MARKS).max(1)).collect();
    marks.sort_by(|a, b| a.score.total_cmp(&b.score));
    for (rank, ScoredView { camera, score, .. }) in marks.iter().enumerate() {
        let at = place(camera);
        let tip = heading(camera) * 20.0;
        let share = (rank + 1) as f64 / marks.len() as f64;
        let hue = 230.0 + 150.0 * share;
        let size = 3.5 + 4.0 * share * share;
        let _ = writeln!(
            svg,
            r#"<g class="view" color="hsl({hue:.0} 85% 50%)" transform="translate({:.0} {:.0})"><title>{score:.3}</title><path d="M0 0L{:.0} {:.0}"/><circle r="{size:.1}"/></g>"#,
            at.x, at.y, tip.x, tip.y
        );
    }
    for (picture, rank) in pictures().zip(1..) {
        let at = place(&picture.camera);
        let half = picture.camera.half_extent(picture.size.aspect()).x.atan();
        let [left, right] = [-half, half].map(|turn| DVec2::from_angle(turn).rotate(heading(&picture.camera)) * 90.0);
        let _ = writeln!(
            svg,
            r##"<a class="shot" href="#shot-{rank}" transform="translate({:.0} {:.0})"><path d="M0 0L{:.0} {:.0}L{:.0} {:.0}Z"/><circle r="17"/><text>{rank}</text></a>"##,
            at.x, at.y, left.x, left.y, right.x, right.y
        );
    }
    svg + "</svg>"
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
fn relief(scene: &dyn RayQuery, corner: DVec2, side: f64, from: f64) -> Vec<u8> {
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
