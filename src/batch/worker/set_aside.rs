//! Sets aside the chosen shots whose cameras no longer show the model, as after an export in other units.

use glam::DVec3;

use crate::renderer::Statistics;
use crate::scene::{Camera, Warning};
use crate::tiles::filter::TileFilter;
use crate::{Error, Mode, Shot, Size, Viewfinder, warning_code};

/// A model that has grown or shrunk by this factor must show that an old camera still suits it.
const RESIZED: f64 = 2.0;
/// Any spot in a world shows something, so past this factor no picture can show that.
const RESCALED_WORLD: f64 = 10.0;
/// The share of the picture under which a model is a speck, and under which a resized one is too small.
const SPECK: f32 = 0.002;
const SMALL: f32 = 0.02;
/// A camera is inside an object that covers this share of its picture, with back faces on this share.
const FILLED: f32 = 0.98;
const FROM_BEHIND: f32 = 0.5;
/// The share of a resized object that must be in the frame, by this many of its points.
const FRAMED: f64 = 0.5;
const FRAME_POINTS: usize = 1000;

/// Takes out of `chosen` the shots that were made for another version of the model and do not show this one.
pub fn take(chosen: &mut Vec<Shot>, viewfinder: &Viewfinder, size: Size) -> Result<Vec<Shot>, Error> {
    let mut set_aside = Vec::new();
    for mut shot in std::mem::take(chosen) {
        let choice = shot.chosen.as_mut().expect("it was chosen");
        if let (Some(made_for), Some(view)) = (choice.made_for, choice.nearest(size)) {
            let tile = viewfinder.tile_statistics(&[view.camera], size.aspect())?[0];
            if !still_shows(viewfinder, &view.camera, size, &tile, made_for.into()) {
                set_aside.push(Shot { pictures: Vec::new(), ..shot });
                continue;
            }
        }
        choice.made_for = None;
        chosen.push(shot);
    }
    Ok(set_aside)
}

pub fn warning(set_aside: &[Shot]) -> Option<Warning> {
    let message = "the model has changed, and a camera that was chosen for it no longer shows it; shots.json keeps that \
        camera under set_aside";
    (!set_aside.is_empty()).then(|| Warning::new(warning_code::EDIT_SET_ASIDE, message))
}

/// Whether a `camera` that was chosen for a model of the dimensions `made_for` shows the present one, as in `tile`.
fn still_shows(viewfinder: &Viewfinder, camera: &Camera, size: Size, tile: &Statistics, made_for: DVec3) -> bool {
    let growth = viewfinder.scene.subject().size().length() / made_for.length();
    let factor = growth.max(growth.recip());
    let is_inside = tile.coverage > FILLED && tile.back_faces > FROM_BEHIND;
    match (viewfinder.mode, factor < RESIZED) {
        (Mode::Object, true) => tile.coverage >= SPECK && !is_inside,
        (Mode::Object, false) => tile.coverage >= SMALL && framed_share(viewfinder, camera, size) >= FRAMED,
        (Mode::World, true) => tile.coverage >= SPECK,
        (Mode::World, false) => factor < RESCALED_WORLD && TileFilter::RejectPoor.accepts(tile),
    }
}

fn framed_share(viewfinder: &Viewfinder, camera: &Camera, size: Size) -> f64 {
    let points = viewfinder.scene.subject_points(FRAME_POINTS);
    let is_framed = |point: &&DVec3| camera.frames(**point, size.aspect());
    points.iter().filter(is_framed).count() as f64 / points.len().max(1) as f64
}
