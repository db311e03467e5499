//! Loads a scene from a file, by what it holds, whatever it is called.
//!
//! `open` unwraps archives, `detect/` tells the format, `source/` finds side files, and an importer in
//! `formats/` feeds the builder.

mod detect;
mod file;
mod formats;
mod images;
mod import;
mod leave_out;
mod open;
mod options;
mod proxies;
mod source;
mod text;

use std::path::{Path, PathBuf};

pub use self::detect::file_kind::{FileKind, MODEL_EXTENSIONS};
use self::import::ImportContext;
use self::open::{ModelFile, open_model};
pub use self::options::LoadOptions;
pub use self::source::Neighbours;
use crate::{Error, LoadError, Scene, SceneBuilder};

/// Loads a model in any format of [`MODEL_EXTENSIONS`], or a zip archive or gzip stream that holds one.
pub fn load(path: &Path, options: &LoadOptions) -> Result<Scene, LoadError> {
    load_as(path, options, None)
}

/// The same for a file whose folder may hold other users' files. Unless it is given a root, it reads none that belong
/// to its `neighbours`.
pub fn load_upload(path: &Path, options: &LoadOptions, neighbours: &mut Neighbours) -> Result<Scene, LoadError> {
    load_as(path, options, Some(neighbours))
}

fn load_as(path: &Path, options: &LoadOptions, neighbours: Option<&mut Neighbours>) -> Result<Scene, LoadError> {
    let _span = tracing::info_span!("load scene").entered();
    let mut side_files = Vec::new();
    let loaded = open_model(path, options, neighbours).and_then(|model| import_model(model, options, &mut side_files));
    loaded.map_err(|cause| LoadError { path: path.into(), cause, side_files })
}

/// `side_files` gets the paths that were tried, whether this succeeds or not.
fn import_model(model: ModelFile, options: &LoadOptions, side_files: &mut Vec<PathBuf>) -> Result<Scene, Error> {
    let ModelFile { name, format, content, mut resolver, choice } = model;
    let mut builder = SceneBuilder::default();
    let chosen_entry = choice.map(|choice| {
        builder.warn(choice.warning);
        choice.entry
    });

    let context = ImportContext::new(&name, options, &mut resolver, &mut builder)?;
    let imported = formats::import(format, content, context);
    *side_files = resolver.into_paths();
    let mut material_clues = imported?;
    let shown = options::patterns(&options.show)?;

    builder.separate_shell();
    material_clues.originals = builder.separate_twins();
    match builder.finish() {
        Ok(scene) => {
            Ok(leave_out::proxies(scene, &material_clues, &shown).with_source(side_files.clone(), chosen_entry))
        }
        Err(Error::NoGeometry) if !options.hide.is_empty() => {
            Err(Error::InvalidOption("nothing is left to draw; hide fewer nodes".into()))
        }
        Err(other) => Err(other),
    }
}
