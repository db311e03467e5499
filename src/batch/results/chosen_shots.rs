//! The shots of an asset that people chose, which a batch keeps.

use crate::scene::Camera;
use crate::{Choice, Chooser, ChosenView, Picture, Shot, Shots, Size};

/// An edited exposure is held within this many stops.
const MAX_EXPOSURE: f32 = 30.0;
/// Sizes whose aspects differ by no more than this share one view.
const SAME_ASPECT: f64 = 0.01;

/// The shots to keep from a list that is `now` as given. If someone has edited it, `written` is how it was.
///
/// An edited camera, exposure or sun stands for its shot at every size. To edit the list is also to choose the rest of it.
pub fn kept(now: &Shots, written: Option<&[Shot]>) -> Vec<Shot> {
    let Some(written) = written else {
        return now.shots.iter().chain(&now.set_aside).filter(|shot| shot.chosen.is_some()).cloned().collect();
    };
    if is_only_picked(&now.shots, written) {
        return kept(now, None);
    }
    // A new edit takes the place of those that were set aside. A pin would only come back.
    let is_pinned = |shot: &&Shot| {
        shot.chosen.as_ref().is_some_and(|choice| choice.by == Chooser::Manifest || choice.instead_of.is_some())
    };
    now.shots
        .iter()
        .filter_map(|shot| as_chosen(shot, written))
        .chain(now.set_aside.iter().filter(is_pinned).cloned())
        .collect()
}

/// Makes the shot at `place` the first, as a choice in the gallery does.
pub fn pick(shots: &mut [Shot], place: usize) {
    let shot = &mut shots[place];
    let view = |picture: &Picture| ChosenView { size: picture.size, camera: picture.camera, exposure: None, sun: None };
    let views = shot.pictures.iter().map(view).collect();
    shot.chosen.get_or_insert(Choice { is_picked: true, ..Choice::new(Chooser::Person, views) });
    shots[..=place].rotate_right(1);
}

/// Whether a list is `now` as it was `written`, but for shots that [`pick`] has put first. The rest are then still the
/// search's.
pub fn is_only_picked(now: &[Shot], written: &[Shot]) -> bool {
    let is_same = |a: &Shot, b: &Shot| {
        let seen = |picture: &Picture| (picture.file.clone(), picture.camera, picture.exposure, picture.sun);
        a.pictures.iter().map(seen).eq(b.pictures.iter().map(seen))
    };
    let (chosen, found): (Vec<&Shot>, Vec<&Shot>) = now.iter().partition(|shot| shot.chosen.is_some());
    let left = Vec::from_iter(written.iter().filter(|old| !chosen.iter().any(|shot| is_same(shot, old))));

    now.first().zip(written.first()).is_some_and(|(first, old)| first.chosen.is_some() && !is_same(first, old))
        && (now.len(), found.len()) == (written.len(), left.len())
        && found.iter().zip(left).all(|(shot, old)| is_same(shot, old))
        && now[..chosen.len()].iter().all(|shot| shot.chosen.is_some())
}

/// A `shot` of an edited list, with its choice brought up to date. `None` if no view of it is left.
fn as_chosen(shot: &Shot, written: &[Shot]) -> Option<Shot> {
    let before = || written.iter().flat_map(|shot| &shot.pictures);
    let view = |picture: &Picture| {
        let is_metered = before().any(|old| old.file == picture.file && old.exposure == picture.exposure);
        let exposure = (!is_metered).then_some(picture.exposure.clamp(-MAX_EXPOSURE, MAX_EXPOSURE));
        let is_sun_planned = before().any(|old| old.file == picture.file && old.sun == picture.sun);
        ChosenView {
            size: picture.size,
            camera: picture.camera,
            exposure,
            sun: picture.sun.filter(|_| !is_sun_planned),
        }
    };
    let is_edited = |view: &ChosenView| {
        view.exposure.is_some() || view.sun.is_some() || !before().any(|old| old.camera == view.camera)
    };
    let (mut edits, unedited): (Vec<_>, Vec<_>) = shot.pictures.iter().map(view).partition(is_edited);

    let choice = match shot.chosen.clone() {
        Some(choice) if edits.is_empty() => choice,
        Some(Choice { by: Chooser::Manifest, views, .. }) => {
            Choice { instead_of: views.first().map(|view| view.camera), ..Choice::new(Chooser::Person, edits) }
        }
        Some(mut choice) => {
            // To edit one of the two does not undo an earlier edit of the other.
            for edit in &mut edits {
                if let Some(old) = choice.views.iter().find(|old| (old.size, old.camera) == (edit.size, edit.camera)) {
                    (edit.exposure, edit.sun) = (edit.exposure.or(old.exposure), edit.sun.or(old.sun));
                }
            }
            choice.views.retain(|old| edits.iter().all(|edit| edit.size.mismatch(old.size) > SAME_ASPECT));
            Choice { views: [edits, choice.views].concat(), is_picked: false, ..choice }
        }
        None => Choice::new(Chooser::Person, if edits.is_empty() { unedited } else { edits }),
    };
    // A shift was for the camera that the search found.
    let picture = |picture: &Picture| Picture {
        lens_shift: picture.lens_shift && before().any(|old| old.camera == picture.camera),
        ..picture.clone()
    };
    let pictures = shot.pictures.iter().map(picture).collect();
    (!choice.views.is_empty()).then_some(Shot { chosen: Some(choice), pictures, ..*shot })
}

/// Keeps only the cameras, since an exposure or a sun that was chosen in one light would spoil a picture in another.
pub fn forget_light(shots: &mut [Shot]) {
    for view in shots.iter_mut().flat_map(|shot| &mut shot.chosen).flat_map(|choice| &mut choice.views) {
        (view.exposure, view.sun) = (None, None);
    }
}

/// Puts a manifest's `camera` in the place of its earlier one, or else first, unless a person has changed it.
pub fn pin(shots: &mut Vec<Shot>, camera: Camera, size: Size, score: f32) {
    let choices = || shots.iter().filter_map(|shot| shot.chosen.as_ref());
    if choices().any(|choice| choice.instead_of == Some(camera)) {
        return;
    }
    let is_same_pin = |choice: &&Choice| choice.by == Chooser::Manifest && choice.views[0].camera == camera;
    let made_for = choices().find(is_same_pin).and_then(|choice| choice.made_for);
    let choice = Choice {
        made_for,
        ..Choice::new(Chooser::Manifest, vec![ChosenView { size, camera, exposure: None, sun: None }])
    };
    let place = choices().position(|choice| choice.by == Chooser::Manifest).map_or(0..0, |place| place..place + 1);
    shots.splice(place, [Shot { score, tile_score: None, pictures: Vec::new(), chosen: Some(choice) }]);
}
