//! Finds the bytes behind a reference in a file, trying each spelling that authoring tools use.

use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::percent_decode_str;

use super::archive::Archive;
use super::folder::Folder;
use super::lookup::Lookup;
use super::names::{is_legacy, shown_name};
use crate::Error;

/// Where exporters, asset sites and Gazebo put images when they do not lie where the file says.
const TEXTURE_FOLDERS: [&str; 5] = ["textures", "../textures", "tex", "images", "../materials/textures"];
/// No file system has longer paths, and trying the tails of one would take quadratic time.
const MAX_REFERENCE_BYTES: usize = 4096;
/// The most components in a tail of a path that is tried.
const MAX_TAIL_COMPONENTS: usize = 8;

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
        self.read_first_of(reference, spellings(reference))
    }

    /// The content of the side file at this `path`, and not of one that only has its name.
    #[cfg(feature = "usd")]
    pub fn read_path(&mut self, path: &str) -> Result<Vec<u8>, Error> {
        self.read_first_of(path, vec![path.replace('\\', "/")])
    }

    fn read_first_of(&mut self, reference: &str, names: Vec<String>) -> Result<Vec<u8>, Error> {
        let fail = |problem: &str| Error::SideFile { name: shown_name(reference), problem: problem.into() };
        let mut outside = reference.contains("://");
        let mut in_other_upload = false;
        for name in names {
            let lookup = match self {
                Self::Folder(folder) => folder.read(&name),
                Self::Archive(archive) => archive.read(&name),
            };
            match lookup {
                Lookup::Found(Err(error @ Error::Limit { .. })) => return Err(error),
                Lookup::Found(bytes) => return bytes.map_err(|error| fail(&error.to_string())),
                Lookup::Outside => {
                    outside |= !TEXTURE_FOLDERS.iter().any(|folder| name.starts_with(&format!("{folder}/")))
                        || reference.starts_with("..")
                }
                Lookup::OtherUpload => in_other_upload = true,
                Lookup::Missing => {}
            }
        }
        Err(fail(match self {
            _ if is_legacy(reference) && !outside => {
                "is missing, and its name is not UTF-8; rename it in ASCII or UTF-8"
            }
            Self::Archive(_) => "is not in the archive; pack it with the scene",
            Self::Folder(_) if in_other_upload => {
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
    if reference.len() > MAX_REFERENCE_BYTES {
        return Vec::new();
    }
    let plain = reference.trim().trim_matches(['"', '\'']).replace('\\', "/");
    let decoded = percent_decode_str(&plain).decode_utf8_lossy().into_owned();
    let mut names = vec![reference.to_owned(), plain.clone(), decoded.clone()];
    // An author's absolute path is of no use here, but its tail often names a file that came along.
    for form in [&plain, &decoded] {
        let tails: Vec<_> =
            form.rmatch_indices('/').take(MAX_TAIL_COMPONENTS).map(|(at, _)| form[at + 1..].to_owned()).collect();
        names.extend(tails.into_iter().rev());
    }
    let file_name = decoded.rsplit('/').next().unwrap_or_default();
    names.extend(TEXTURE_FOLDERS.map(|folder| format!("{folder}/{file_name}")));
    names.dedup();
    names
}
