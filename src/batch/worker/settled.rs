//! What an asset's cameras settle about it. They mean something only for as long as it stands as it did.

use super::protocol::Change;
use crate::batch::inputs::manifest::Asset;
use crate::batch::results::asset_folder::EarlierOutput;
use crate::scene::{Scene, Up, Warning};
use crate::{Chooser, Given, warning_code};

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

    let keeps_all_cameras = earlier.keeps_found_shots(change) || earlier.edited.is_some() && !earlier.is_only_picked;
    if !is_pinned && !keeps_all_cameras && earlier.chosen.is_empty() {
        return (scene, given);
    }

    let shots = &earlier.shots;
    let scene = scene.as_recorded(shots.loading.up);
    let given = match keeps_all_cameras {
        // With no front, the studio stood as it does for the default one.
        true => {
            let front = given.front.or(shots.front).unwrap_or_default();
            Given { mode: given.mode.or(Some(shots.mode)), front: Some(front), ..given }
        }
        false => given,
    };
    (scene, Given { keeps_axes: true, ..given })
}

impl EarlierOutput {
    /// Whether the shots that its search found still hold after this `change`.
    pub(super) fn keeps_found_shots(&self, change: Change) -> bool {
        match change {
            Change::Look => self.edited.is_none(),
            Change::Edit => self.is_only_picked,
            Change::Scene(_) => false,
        }
    }
}

/// A warning if people chose shots of an `earlier` output, and the scene now stands on another axis, `up`.
pub fn turned_warning(earlier: &EarlierOutput, up: Option<Up>) -> Option<Warning> {
    let is_edited = earlier.chosen.iter().flat_map(|shot| &shot.chosen).any(|choice| choice.by == Chooser::Person);
    let message = "its up axis has changed, and its edited cameras have not; to let the search choose again, give up \
        in the manifest and delete shots.json";
    (is_edited && up != earlier.written_up).then(|| Warning::new(warning_code::UP_AXIS, message))
}
