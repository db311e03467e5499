//! Opens a file by what it holds, whatever it is called.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};

use crate::error::{EXPORT, OTHER_FORMAT};
use crate::formats::{Format, Import};
use crate::source::{Archive, Folder, Neighbours, Resolver, open_file};
use crate::{Error, FileKind, LoadError, Scene, SceneBuilder, Up, Warning};

/// Other models of an archive that a warning names.
const NAMED_OTHERS: usize = 5;

/// Choices that affect what is loaded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LoadOptions {
    /// The folder that side files may come from. By default, the one that holds the scene.
    #[serde(skip)]
    pub asset_root: Option<PathBuf>,
    /// The model in a zip archive, by its path or its file name.
    pub entry: Option<String>,
    /// One of a glTF file's scenes, by name or by number from 0.
    pub scene: Option<String>,
    /// A material variant, by name or by number from 0.
    pub variant: Option<String>,
    /// Poses the scene as an animation has it at this many seconds.
    pub time: Option<f64>,
    /// That animation, by name or by number from 0. By default, the first.
    pub animation: Option<String>,
    /// The file's axis that points up. By default, its format or its shape decides.
    pub up: Option<Up>,
    /// Nodes whose names match one of these patterns, in any letter case, are left out with all below them.
    pub hide: Vec<String>,
}

impl LoadOptions {
    /// With the choices of `other` where these make none. The root is never taken over.
    pub fn or(self, other: Self) -> Self {
        Self {
            asset_root: self.asset_root,
            entry: self.entry.or(other.entry),
            scene: self.scene.or(other.scene),
            variant: self.variant.or(other.variant),
            time: self.time.or(other.time),
            animation: self.animation.or(other.animation),
            up: self.up.or(other.up),
            hide: if self.hide.is_empty() { other.hide } else { self.hide },
        }
    }

    fn hidden(&self) -> Result<GlobSet, Error> {
        let glob = |pattern: &String| GlobBuilder::new(pattern).case_insensitive(true).build();
        let globs: Result<Vec<_>, _> = self.hide.iter().map(glob).collect();
        globs.and_then(GlobSet::new).map_err(|error| Error::Choice(format!("a pattern to hide is wrong: {error}")))
    }
}

/// Loads a glTF, VRM, FBX, OBJ, PLY or STL file, or a zip archive that holds one.
pub fn load(path: &Path, options: &LoadOptions) -> Result<Scene, LoadError> {
    load_as(path, options, None)
}

/// The same for a file whose folder may hold strangers' files. Unless it is given a root, it reads none that belong to its
/// `neighbours`.
pub fn load_upload(path: &Path, options: &LoadOptions, neighbours: &mut Neighbours) -> Result<Scene, LoadError> {
    load_as(path, options, Some(neighbours))
}

fn load_as(path: &Path, options: &LoadOptions, neighbours: Option<&mut Neighbours>) -> Result<Scene, LoadError> {
    let _span = tracing::info_span!("load scene").entered();
    let mut side_files = Vec::new();
    let mut entry = None;
    let import = || {
        let (mut file, length) = open_file(path)?;
        let mut name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut builder = SceneBuilder::default();
        // A large file of the wrong kind is refused without being read.
        let mut head = Vec::new();
        file.by_ref().take(Format::HEAD).read_to_end(&mut head)?;
        file.rewind()?;
        let (format, content, mut resolver) = if head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06") {
            let mut archive = Archive::new(file)?;
            name = archive.choose(options.entry.as_deref()).map_err(|error| match FileKind::of_name(path) {
                // 3MF, USDZ and others are zip archives.
                Some(FileKind::OtherModel) => Error::Foreign { found: OTHER_FORMAT, fix: EXPORT },
                _ => error,
            })?;
            if let Some(warning) = several_models(&archive, &name).filter(|_| options.entry.is_none()) {
                builder.warn(warning);
                entry = Some(name.clone());
            }
            let (format, content) = archive.model(&name)?;
            (format, content, Resolver::Archive(archive))
        } else {
            let format = Format::identify(&name, &head, length)?;
            let mut content = Vec::new();
            file.read_to_end(&mut content)?;
            (format, content, Resolver::Folder(Folder::new(path, options.asset_root.as_deref(), neighbours)?))
        };
        let import = Import::new(&name, options, options.hidden()?, &mut resolver, &mut builder);
        let imported = import.run(format, content);
        side_files = resolver.into_paths();
        imported?;
        builder.separate_shell();
        builder.finish().map_err(|error| match error {
            Error::NoGeometry if !options.hide.is_empty() => {
                Error::Choice("nothing is left to draw; hide fewer nodes".into())
            }
            other => other,
        })
    };
    match import() {
        Ok(scene) => Ok(scene.with_source(side_files, entry)),
        Err(cause) => Err(LoadError { path: path.into(), cause, side_files }),
    }
}

/// Says which model was `chosen`, if the archive has others.
fn several_models(archive: &Archive, chosen: &str) -> Option<Warning> {
    let mut others: Vec<String> = archive.others(chosen).take(NAMED_OTHERS).map(|name| format!("{name:?}")).collect();
    let unnamed = archive.others(chosen).count() - others.len();
    others.extend((unnamed > 0).then(|| format!("{unnamed} more")));
    let message = format!("{chosen:?} was taken from the archive, and not {}; --entry chooses", others.join(", "));
    (!others.is_empty()).then(|| Warning::new("several-models", message))
}
