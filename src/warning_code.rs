//! The code of each kind of warning that a job gives. Programs match them, so they must not change.
//!
//! Those about a scene are also in [`crate::scene::warning_code`].

pub use crate::scene::warning_code::*;

/// A camera that the user gave sees none of the scene.
pub const BLANK_PICTURE: &str = "blank-picture";
/// Views were counted from a front that was a close guess.
pub const DOUBTFUL_FRONT: &str = "doubtful-front";
/// It is unclear whether the scene is a world or an object.
pub const DOUBTFUL_MODE: &str = "doubtful-mode";
/// The first shot of a world scores poorly.
pub const DOUBTFUL_SHOT: &str = "doubtful-shot";
/// A merge found that someone had edited shots of an earlier version of the asset.
pub const EDIT_OUTDATED: &str = "edit-outdated";
/// Chosen shots no longer show the model, and were set aside.
pub const EDIT_SET_ASIDE: &str = "edit-set-aside";
/// An input of a batch names no asset.
pub const EMPTY_INPUT: &str = "empty-input";
/// The search found fewer different shots than were asked for.
pub const FEW_SHOTS: &str = "few-shots";
/// An NVIDIA GPU is present, but the CPU scores.
pub const GPU_PASSED_OVER: &str = "gpu-passed-over";
/// The GPU's approximate arithmetic failed its check, so the search uses f16.
pub const GPU_SLOWED: &str = "gpu-slowed";
/// CUDA cannot read the tiles in place, so they go through the host.
pub const HAND_OFF_FAILED: &str = "hand-off-failed";
/// Hidden files or folders held models, which a batch passes over.
pub const HIDDEN_INPUT: &str = "hidden-input";
/// The map that lit the shots of a shots.json is no longer where that says.
pub const MISSING_ENVIRONMENT: &str = "missing-environment";
/// An engine stopped answering, which ended the search.
pub const NO_ANSWERS: &str = "no-answers";
/// No camera inside a world was usable, so it is shown from outside.
pub const NO_INSIDE_VIEW: &str = "no-inside-view";
/// A prompt is longer than the model reads.
pub const PROMPT_CUT: &str = "prompt-cut";
/// No view shows what a prompt asks for.
pub const PROMPT_NOT_FOUND: &str = "prompt-not-found";
/// The viewer cannot add shots to the list that it opened.
pub const READ_ONLY: &str = "read-only";
/// The time limit ended the search.
pub const TIME_LIMIT: &str = "time-limit";
/// An image was left out of training.
pub const UNREADABLE_IMAGE: &str = "unreadable-image";
/// A trained head does little better than chance.
pub const WEAK_HEAD: &str = "weak-head";

/// The warnings that say nothing about the pictures. Any other makes a batch mark its asset for review.
#[cfg(feature = "batch")]
pub(crate) const HARMLESS: [&str; 7] =
    [FEW_SHOTS, GPU_PASSED_OVER, GPU_SLOWED, HAND_OFF_FAILED, SEVERAL_MODELS, TEXTURES_REDUCED, UNUSED_OPTION];
/// The warnings that are about a search's cameras, and so stay with them when they are drawn again.
#[cfg(feature = "batch")]
pub(crate) const ABOUT_CAMERAS: [&str; 9] = [
    DOUBTFUL_FRONT,
    DOUBTFUL_MODE,
    DOUBTFUL_SHOT,
    FEW_SHOTS,
    NO_INSIDE_VIEW,
    PROMPT_CUT,
    PROMPT_NOT_FOUND,
    TIME_LIMIT,
    UP_AXIS,
];
