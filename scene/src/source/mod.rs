//! Finds the bytes behind a reference in a file. Only the asset's own folder or archive is read, and never the network.

mod archive;
mod folder;
mod names;
mod neighbours;

use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::percent_decode_str;

pub use archive::Archive;
pub use folder::{Folder, open_file};
pub use names::fold;
pub use neighbours::Neighbours;

use crate::Error;

/// Where exporters and asset sites put images when they do not lie where the file says.
const TEXTURE_FOLDERS: [&str; 4] = ["textures", "../textures", "tex", "images"];

/// What a name leads to.
pub enum Place<T> {
    Found(T),
    Missing,
    Outside,
    /// Into what belongs to another upload.
    Foreign,
}

/// The one way in which importers reach side files.
pub enum Resolver<'a> {
    Folder(Folder<'a>),
    Archive(Archive),
}

impl Resolver<'_> {
    /// The content of a data URI or a side file.
    pub fn read(&mut self, reference: &str) -> Result<Vec<u8>, Error> {
        if let Some(data) = reference.strip_prefix("data:") {
            let payload = data.split_once(";base64,").map(|parts| parts.1.trim_end_matches('='));
            let bytes = payload.and_then(|payload| STANDARD_NO_PAD.decode(payload).ok());
            return bytes.ok_or_else(|| Error::Damaged("a data URI is not valid base64".into()));
        }
        let fail =
            |problem: &str| Error::SideFile { name: reference.chars().take(300).collect(), problem: problem.into() };
        let mut outside = reference.contains("://");
        let mut foreign = false;
        for name in spellings(reference) {
            let place = match self {
                Self::Folder(folder) => folder.read(&name),
                Self::Archive(archive) => archive.read(&name),
            };
            match place {
                Place::Found(Err(error @ Error::Limit { .. })) => return Err(error),
                Place::Found(bytes) => return bytes.map_err(|error| fail(&error.to_string())),
                Place::Outside => outside |= !name.starts_with("../textures/") || reference.starts_with(".."),
                Place::Foreign => foreign = true,
                Place::Missing => {}
            }
        }
        Err(fail(match self {
            Self::Archive(_) => "is not in the archive; pack it with the scene",
            Self::Folder(_) if foreign => {
                "lies in another model's folder or bears its name; if they are one upload, give its folder as \"root\" or --asset-root"
            }
            Self::Folder(_) if outside => {
                "lies outside the scene's folder; move it inside, or name a folder that holds both with --asset-root"
            }
            Self::Folder(_) => "is missing; put it beside the scene",
        }))
    }

    /// The paths that were read, or looked for in vain.
    pub fn into_paths(self) -> Vec<PathBuf> {
        match self {
            Self::Folder(folder) => folder.tried.into_iter().collect(),
            Self::Archive(_) => Vec::new(),
        }
    }
}

/// The exact name, then what authoring tools mean by it.
fn spellings(reference: &str) -> Vec<String> {
    // No file system has longer paths, and the tails below would take quadratic time.
    if reference.len() > 4096 {
        return Vec::new();
    }
    let plain = reference.trim().trim_matches(['"', '\'']).replace('\\', "/");
    let forms = [percent_decode_str(&plain).decode_utf8_lossy().into_owned(), plain];
    let mut names = vec![reference.to_owned(), forms[1].clone(), forms[0].clone()];
    // An author's absolute path is of no use here, but its tail often names a file that came along.
    for form in forms.iter().rev() {
        let tails: Vec<_> = form.rmatch_indices('/').take(8).map(|(at, _)| form[at + 1..].to_owned()).collect();
        names.extend(tails.into_iter().rev());
    }
    names.extend(TEXTURE_FOLDERS.map(|folder| format!("{folder}/{}", forms[0].rsplit('/').next().unwrap_or_default())));
    names.dedup();
    names
}
