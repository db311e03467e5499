//! The shots of an asset that people chose, which a batch keeps.

use crate::scene::Camera;
use crate::{Choice, Chooser, ChosenView, Picture, Shot, Shots, Size};

/// The shots to keep from a list that is `now` as given. If someone has edited it, `written` is how it was.
///
/// An edited camera or exposure stands for its shot at every size. To edit the list is also to choose the rest of it.
pub fn kept(now: &Shots, written: Option<&[Shot]>) -> Vec<Shot> {
    let Some(written) = written else {
        return now.shots.iter().filter(|shot| shot.chosen.is_some()).cloned().collect();
    };
    let before = || written.iter().flat_map(|shot| &shot.pictures);
    let keep = |shot: &Shot| {
        let view = |picture: &Picture| {
            let is_metered = before().any(|old| old.file == picture.file && old.exposure == picture.exposure);
            let exposure = (!is_metered).then_some(picture.exposure.clamp(-30.0, 30.0));
            ChosenView { size: picture.size, camera: picture.camera, exposure }
        };
        let is_edited = |view: &ChosenView| view.exposure.is_some() || !before().any(|old| old.camera == view.camera);
        let (views, edits): (Vec<_>, Vec<_>) = shot.pictures.iter().map(view).partition(|view| !is_edited(view));
        let choice = match shot.chosen.clone() {
            Some(choice) if edits.is_empty() => choice,
            Some(Choice { by: Chooser::Manifest, views, .. }) => {
                Choice { by: Chooser::Person, views: edits, instead_of: views.first().map(|view| view.camera) }
            }
            Some(mut choice) => {
                choice.views.retain(|old| edits.iter().all(|edit| edit.size.mismatch(old.size) > 0.01));
                Choice { views: [edits, choice.views].concat(), ..choice }
            }
            None => {
                Choice { by: Chooser::Person, views: if edits.is_empty() { views } else { edits }, instead_of: None }
            }
        };
        (!choice.views.is_empty()).then(|| Shot { chosen: Some(choice), ..shot.clone() })
    };
    now.shots.iter().filter_map(keep).collect()
}

/// Puts a manifest's `camera` in the place of its earlier one, or else first, unless a person has changed it.
pub fn pin(shots: &mut Vec<Shot>, camera: Camera, size: Size, score: f32) {
    let choices = || shots.iter().filter_map(|shot| shot.chosen.as_ref());
    if choices().any(|choice| choice.instead_of == Some(camera)) {
        return;
    }
    let choice =
        Choice { by: Chooser::Manifest, views: vec![ChosenView { size, camera, exposure: None }], instead_of: None };
    let place = choices().position(|choice| choice.by == Chooser::Manifest).map_or(0..0, |place| place..place + 1);
    shots.splice(place, [Shot { score, pictures: Vec::new(), chosen: Some(choice) }]);
}
