//! What an asset's cameras settle about it. They mean something only for as long as it stands as it did.

use super::protocol::Change;
use crate::batch::inputs::manifest::Asset;
use crate::batch::results::asset_folder::EarlierOutput;
use crate::scene::{Scene, Warning};
use crate::{Error, Given, Mode, Scorer, Viewfinder, understand, warning_code};

/// `scene` as it stood for the cameras that are kept from an `earlier` output, and what is then `given` about it.
///
/// An output that names no axis was made with the scene as it loads. So is a pinned camera with no output to go by.
pub fn apply(
    scene: Scene,
    given: Given,
    asset: &Asset,
    earlier: Option<&EarlierOutput>,
    change: Change,
) -> (Scene, Given) {
    let is_pinned = asset.settings.camera.is_some();
    let Some(earlier) = earlier else { return (scene, Given { keeps_axes: given.keeps_axes || is_pinned, ..given }) };

    let is_edited = earlier.edited.is_some() || !earlier.chosen.is_empty();
    let keeps_all_cameras = matches!(change, Change::Look) || earlier.edited.is_some();
    if !(given.keeps_axes || is_pinned || is_edited || keeps_all_cameras) {
        return (scene, given);
    }

    let shots = &earlier.shots;
    let scene = match shots.loading.up {
        Some(up) => scene.stood_up(up),
        None => scene,
    };
    let given = match keeps_all_cameras {
        // With no front, the studio stood as it does for the default one.
        true => Given { mode: given.mode.or(Some(shots.mode)), front: Some(shots.front.unwrap_or_default()), ..given },
        false => given,
    };
    (scene, Given { keeps_axes: true, ..given })
}

/// A warning if a pinned camera has kept `uploaded` on an axis that the views speak against. The camera may then have
/// been copied from the shots of the scene as it should stand, and show something else.
pub fn pin_warning(uploaded: &Viewfinder, scorer: &Scorer) -> Result<Option<Warning>, Error> {
    let Some(guess) = uploaded.scene.up_guess() else { return Ok(None) };
    let given = Given { mode: Some(Mode::World), ..Given::default() };
    let likeliest = understand(uploaded, scorer, given)?.up.map_or(guess.up, |up| up.value);
    let message = format!(
        "its pinned camera was taken to have {} up, but the model looks as if {} is; give \"up\" beside the camera",
        guess.up.name(),
        likeliest.name(),
    );
    Ok((likeliest != guess.up).then(|| Warning::new(warning_code::UP_AXIS, message)))
}
