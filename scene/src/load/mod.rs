//! Loads a scene from a file, by what it holds, whatever it is called.
//!
//! `detect/` tells the format, `source/` finds side files, and an importer in `formats/` feeds the builder.

mod bom;
mod detect;
mod file;
mod formats;
mod images;
mod import;
mod leave_out;
mod options;
mod proxies;
mod source;

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

pub use self::detect::file_kind::{FileKind, MODEL_EXTENSIONS};
use self::detect::format::Format;
use self::file::{open_file, read_head};
use self::import::ImportContext;
pub use self::options::LoadOptions;
pub use self::source::Neighbours;
use self::source::{Archive, Folder, Resolver};
use crate::error::{EXPORT, OTHER_FORMAT};
use crate::warning::code;
use crate::{Error, LoadError, Scene, SceneBuilder, Warning};

/// Other models of an archive that a warning names.
const MAX_NAMED_MODELS: usize = 5;

/// Loads a glTF, VRM, FBX, OBJ, PLY or STL file, or a zip archive that holds one.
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

/// A model's file, read from disk or from an archive.
struct ModelFile<'a> {
    name: String,
    format: Format,
    content: Vec<u8>,
    resolver: Resolver<'a>,
    /// Present if it was chosen among several models of an archive, and the user named none.
    ambiguity: Option<Warning>,
}

fn open_model<'a>(
    path: &Path,
    options: &LoadOptions,
    neighbours: Option<&'a mut Neighbours>,
) -> Result<ModelFile<'a>, Error> {
    let (mut file, length) = open_file(path)?;
    // A large file of the wrong kind is refused without being read.
    let head = read_head(&mut file)?;
    file.rewind()?;
    if head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06") {
        return open_archived_model(path, Archive::new(file)?, options.entry.as_deref());
    }

    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let format = formats::identify(&name, &head, length)?;
    let mut content = Vec::new();
    file.read_to_end(&mut content)?;
    let resolver = Resolver::Folder(Folder::new(path, options.asset_root.as_deref(), neighbours)?);
    Ok(ModelFile { name, format, content, resolver, ambiguity: None })
}

fn open_archived_model<'a>(path: &Path, mut archive: Archive, entry: Option<&str>) -> Result<ModelFile<'a>, Error> {
    let name = archive.choose(entry).map_err(|error| match FileKind::of_name(path) {
        // 3MF, USDZ and others are zip archives.
        Some(FileKind::OtherModel) => Error::NotAModel { found: OTHER_FORMAT, fix: EXPORT },
        _ => error,
    })?;
    let ambiguity = several_models(&archive, &name).filter(|_| entry.is_none());

    // A model that its header rules out is not unpacked.
    let (head, length) = archive.head_and_length(&name)?;
    let format = formats::identify(&name, &head, length)?;
    let content = archive.unpack_model(&name)?;
    Ok(ModelFile { name, format, content, resolver: Resolver::Archive(archive), ambiguity })
}

/// `side_files` gets the paths that were tried, whether this succeeds or not.
fn import_model(model: ModelFile, options: &LoadOptions, side_files: &mut Vec<PathBuf>) -> Result<Scene, Error> {
    let ModelFile { name, format, content, mut resolver, ambiguity } = model;
    let mut builder = SceneBuilder::default();
    let chosen_entry = ambiguity.is_some().then(|| name.clone());
    if let Some(warning) = ambiguity {
        builder.warn(warning);
    }

    let context = ImportContext::new(&name, options, &mut resolver, &mut builder)?;
    let imported = formats::import(format, content, context);
    *side_files = resolver.into_paths();
    let material_clues = imported?;
    let shown = options::patterns(&options.show)?;

    builder.separate_shell();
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

/// Says which model was `chosen`, if the archive has others.
fn several_models(archive: &Archive, chosen: &str) -> Option<Warning> {
    let mut others: Vec<String> =
        archive.others(chosen).take(MAX_NAMED_MODELS).map(|name| format!("{name:?}")).collect();
    let unnamed = archive.others(chosen).count() - others.len();
    others.extend((unnamed > 0).then(|| format!("{unnamed} more")));
    let message = format!("{chosen:?} was taken from the archive, and not {}; --entry chooses", others.join(", "));
    (!others.is_empty()).then(|| Warning::new(code::SEVERAL_MODELS, message))
}
