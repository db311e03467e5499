//! Opens a file by what it holds, whatever it is called.

use std::path::{Path, PathBuf};

use crate::resolver::{Resolver, read_file};
use crate::{Error, LoadError, Scene, SceneBuilder, gltf};

/// Choices that affect what is loaded.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// The folder that side files may come from. By default, the one that holds the scene.
    pub asset_root: Option<PathBuf>,
}

/// Loads a glTF or GLB file.
pub fn load(path: &Path, options: &LoadOptions) -> Result<Scene, LoadError> {
    let import = || {
        let file = read_file(path)?;
        let content = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&file).trim_ascii_start();
        if !content.starts_with(b"glTF") && !content.starts_with(b"{") {
            return Err(identify(content));
        }
        let mut builder = SceneBuilder::default();
        gltf::import(content, &Resolver::new(path, options.asset_root.as_deref())?, &mut builder)?;
        drop(file);
        builder.finish()
    };
    import().map_err(|cause| LoadError { path: path.into(), cause })
}

/// Says what a file that is not a scene really is.
fn identify(content: &[u8]) -> Error {
    let (found, fix) = match content {
        [] => return Error::Empty,
        _ if content.starts_with(b"version https://git-lfs") => {
            ("a Git LFS pointer", "run `git lfs pull` to get the file")
        }
        [b'<', ..] => ("an HTML or XML page", "download the file itself, not the page about it"),
        [b'P', b'K', 3, 4, ..] => ("a zip archive", "unpack it and name the .glb or .gltf inside"),
        [0x1f, 0x8b, ..] => ("a gzip archive", "unpack it first"),
        _ if image::guess_format(content).is_ok() => ("an image", "name a .glb or .gltf file"),
        _ => ("a file of another format", "export it as glTF 2.0 (.glb or .gltf)"),
    };
    Error::Foreign { found, fix }
}
