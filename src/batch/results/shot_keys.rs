//! The keys by which the gallery's choices name shots. A shot's number changes when another is put first, and its
//! camera does not.

use std::path::Path;

use super::fingerprint::hash;
use crate::scene::Camera;
use crate::{Shot, Shots};

const KEY_DIGITS: usize = 8;

fn of_camera(camera: &Camera) -> String {
    hash(serde_json::to_vec(camera).expect("a camera is plain data"))[..KEY_DIGITS].into()
}

/// One for each of the `shots`, between spaces.
pub fn of(shots: &[Shot]) -> String {
    Vec::from_iter(shots.iter().filter_map(|shot| Some(of_camera(&shot.pictures.first()?.camera)))).join(" ")
}

/// The same for the shots.json at `path`, if that can be read, and in the order of their pictures. An edit that is yet
/// to be drawn may have another.
pub fn in_file(path: &Path) -> String {
    let shots = std::fs::read(path).ok().and_then(|bytes| serde_json::from_slice::<Shots>(&bytes).ok());
    let mut shots = shots.map(|shots| shots.shots).unwrap_or_default();
    shots.sort_by_key(|shot| shot.pictures.first().map(|picture| picture.file.clone()));
    of(&shots)
}

/// Whether `key` names this `shot`, at any size that it has or was chosen for.
pub fn names(key: &str, shot: &Shot) -> bool {
    let chosen = shot.chosen.iter().flat_map(|choice| &choice.views).map(|view| &view.camera);
    shot.pictures.iter().map(|picture| &picture.camera).chain(chosen).any(|camera| of_camera(camera) == key)
}
