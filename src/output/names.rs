//! The names of the files in an output folder, and those by which a batch's folder is known.

use std::path::Path;

use super::folder::OutputFolder;

/// The list of shots.
pub const SHOTS_FILE: &str = "shots.json";
pub const SHEET_FILE: &str = "index.html";
/// In a batch's output: the folder in which files are made before they are renamed into place.
pub const BATCH_STAGING_FOLDER: &str = ".belvedere-work";
/// In an asset's folder: a copy of shots.json as it was written, which shows what a person has changed.
pub const SHOTS_AS_WRITTEN: &str = ".belvedere-shots";

/// The commands that a folder's ledger names as the writers of one scene's shots, and of a batch's gallery.
pub const SHOOT_COMMAND: &str = "shoot";
pub const GALLERY_COMMAND: &str = "gallery";

/// Whether `folder` is a batch's, or that of one of its assets.
pub fn belongs_to_batch(folder: &Path) -> bool {
    folder.join(BATCH_STAGING_FOLDER).exists()
        || folder.join(SHOTS_AS_WRITTEN).exists()
        || OutputFolder::has_files_of(folder, GALLERY_COMMAND)
}
