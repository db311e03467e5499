//! Opens a file by what it holds, whatever it is called.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};

use crate::formats::{Format, Import};
use crate::source::{Archive, Folder, Resolver, open_file};
use crate::{Error, LoadError, Scene, SceneBuilder, Up};

/// The extensions of the files that [`load`] reads, in the order of preference within an archive.
pub const MODEL_EXTENSIONS: [&str; 8] = ["glb", "gltf", "vrm", "fbx", "obj", "ply", "stl", "zip"];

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
    let _span = tracing::info_span!("load scene").entered();
    let mut side_files = Vec::new();
    let mut import = || {
        let (mut name, mut content) = (path.file_name().unwrap_or_default().to_string_lossy().into_owned(), Vec::new());
        let (mut file, length) = open_file(path)?;
        // A large file of the wrong kind is refused without being read.
        file.by_ref().take(Format::HEAD).read_to_end(&mut content)?;
        let mut resolver = if content.starts_with(b"PK\x03\x04") || content.starts_with(b"PK\x05\x06") {
            file.rewind()?;
            let mut archive = Archive::new(file)?;
            (name, content) = archive.model(options.entry.as_deref())?;
            Resolver::Archive(archive)
        } else {
            Format::identify(&name, &content, length)?;
            file.read_to_end(&mut content)?;
            Resolver::Folder(Folder::new(path, options.asset_root.as_deref())?)
        };
        let format =
            Format::identify(&name, &content[..content.len().min(Format::HEAD as usize)], content.len() as u64)?;
        let mut builder = SceneBuilder::default();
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
        Ok(scene) => Ok(scene.with_side_files(side_files)),
        Err(cause) => Err(LoadError { path: path.into(), cause, side_files }),
    }
}
