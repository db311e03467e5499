//! Warnings: problems that loading worked round. An importer reports one with [`crate::SceneBuilder::warn`].

use serde::{Deserialize, Serialize};

/// The code of each kind of warning about a scene. Programs match them, so they must not change.
pub mod code {
    /// Primitives with a NaN or infinite corner were dropped.
    pub const INVALID_GEOMETRY: &str = "invalid-geometry";
    /// A text file stops in the middle of a line.
    pub const MAY_BE_TRUNCATED: &str = "may-be-truncated";
    /// A material, its library or an extension that it requires is not available.
    pub const MISSING_MATERIAL: &str = "missing-material";
    /// A layer, a part or a face of the model is missing or cannot be read, and the rest was drawn.
    pub const MISSING_PART: &str = "missing-part";
    /// An image is missing, or does not decode.
    pub const MISSING_TEXTURE: &str = "missing-texture";
    /// An archive holds other models than the one that was loaded, or a slicer's project other plates.
    pub const SEVERAL_MODELS: &str = "several-models";
    /// Textures were scaled down to fit in memory.
    pub const TEXTURES_REDUCED: &str = "textures-reduced";
    /// A load option does not apply to this file.
    pub const UNUSED_OPTION: &str = "unused-option";
    /// The up axis was guessed from weak evidence.
    pub const UP_AXIS: &str = "up-axis";
}

/// Something that the user should know about a result that was delivered anyway.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    /// A stable name for programs to match, such as `missing-texture`.
    pub code: String,
    /// One line for a person.
    pub message: String,
}

impl Warning {
    /// A warning of the kind `code`.
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into() }
    }
}
