//! The names of the files in an output folder, and those by which a batch's folder is known.

use std::ops::Range;
use std::path::Path;

use super::folder::OutputFolder;
use crate::Format;

/// The list of shots.
pub const SHOTS_FILE: &str = "shots.json";
/// The frames of a clip.
pub const CLIP_FILE: &str = "clip.json";
pub const SHEET_FILE: &str = "index.html";
/// In a batch's output: the folder in which files are made before they are renamed into place.
pub const BATCH_STAGING_FOLDER: &str = ".belvedere-work";
/// In an asset's folder: a copy of shots.json as it was written, which shows what a person has changed.
pub const SHOTS_AS_WRITTEN: &str = ".belvedere-shots";

/// The commands that a folder's ledger names as the writers of one scene's shots, and of a batch's gallery.
pub const SHOOT_COMMAND: &str = "shoot";
pub const GALLERY_COMMAND: &str = "gallery";

/// 0000.png and the like, for each of these `cameras` in each of the `formats`.
pub fn numbered_names(cameras: Range<usize>, formats: &[Format]) -> impl Iterator<Item = String> {
    cameras.flat_map(move |camera| formats.iter().map(move |format| format!("{camera:04}.{}", format.extension())))
}

/// Whether `folder` is a batch's, or that of one of its assets.
pub fn belongs_to_batch(folder: &Path) -> bool {
    folder.join(BATCH_STAGING_FOLDER).exists()
        || folder.join(SHOTS_AS_WRITTEN).exists()
        || OutputFolder::has_files_of(folder, GALLERY_COMMAND)
}
