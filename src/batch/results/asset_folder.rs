//! An asset's folder, which appears whole or not at all.
//!
//! It is made in the staging folder, a hidden folder beside it, and then renamed. Whatever else its earlier version
//! held is carried over. A run that is killed between the two renames leaves that version in the staging folder, to be
//! put back.

use std::fs::{self, File};
use std::io;

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

use super::file_tree::{absent_or, copy, copy_tree, entries, is_same_file, link};
use super::fingerprint::hash;
use super::{chosen_shots, edits};
use crate::output::folder::{LEDGER, OutputFolder};
use crate::output::names::{BATCH_STAGING_FOLDER, SHOOT_COMMAND, SHOTS_AS_WRITTEN, SHOTS_FILE};
use crate::scene::Up;
use crate::{Error, Shot, Shots};

const ASSETS: &str = "assets";

pub fn staging_folder(output: &Path) -> PathBuf {
    output.join(BATCH_STAGING_FOLDER)
}

/// Waits for the lock called `name`, which is held until the file is dropped.
pub fn lock(output: &Path, name: &str) -> io::Result<File> {
    fs::create_dir_all(staging_folder(output))?;
    let file = File::create(staging_folder(output).join(format!("{name}.lock")))?;
    file.lock().map(|()| file)
}

/// Puts back or clears away what killed runs left in the staging folder.
pub fn clean_up(output: &Path) -> io::Result<()> {
    for entry in fs::read_dir(staging_folder(output))? {
        let file = entry?.file_name().to_string_lossy().into_owned();
        if let Some(name) =
            file.strip_suffix(".new").or(file.strip_suffix(".old")).filter(|name| name.is_ascii() && name.len() > 2)
        {
            AssetFolder { output, name: name.into() }.claim()?;
        }
    }
    Ok(())
}

pub struct AssetFolder<'a> {
    output: &'a Path,
    name: String,
}

/// What an asset's folder holds from before.
pub struct EarlierOutput {
    pub shots: Shots,
    /// Those of them that people chose.
    pub chosen: Vec<Shot>,
    /// shots.json as it is now, if someone has changed it.
    pub edited: Option<Vec<u8>>,
    /// Whether that change only put one of its shots first.
    pub is_only_picked: bool,
    /// Its `loading.up` before any such change.
    pub written_up: Option<Up>,
}

impl<'a> AssetFolder<'a> {
    /// The name is the end of the id, for people, and a hash of the whole, so that no two ids share it.
    pub fn new(output: &'a Path, id: &str) -> Self {
        let safe = |c: char| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' };
        let stem: String = id.rsplit('/').next().unwrap_or(id).chars().take(40).map(safe).collect();
        let stem = Some(stem.trim_matches('-')).filter(|stem| !stem.is_empty()).unwrap_or("asset");
        Self { output, name: format!("{stem}-{:020x}", xxh3_128(id.as_bytes()) >> 48) }
    }

    /// As results.jsonl gives it.
    pub fn relative(&self) -> String {
        format!("{ASSETS}/{}", self.name)
    }

    pub fn path(&self) -> PathBuf {
        self.output.join(self.relative())
    }

    /// No run replaces the folder until the file is dropped.
    pub fn lock(&self) -> Result<File, Error> {
        self.claim().map_err(|source| self.failed(source))
    }

    pub fn earlier(&self) -> Result<Option<EarlierOutput>, Error> {
        let _lock = self.lock()?;
        let folder = self.path();
        let path = folder.join(SHOTS_FILE);
        let Ok(bytes) = fs::read(&path) else { return Ok(None) };
        let invalid = |cause: &dyn std::fmt::Display| {
            Error::input(&path, format!("cannot be used ({cause}); mend it or delete it"))
        };
        let shots = Shots::parse(&path, &encoding_rs::UTF_8.decode(&bytes).0, invalid)?;
        let cameras = |shot: &Shot| {
            let chosen = shot.chosen.iter().flat_map(|choice| &choice.views).map(|view| view.camera);
            shot.pictures.iter().map(|picture| picture.camera).chain(chosen).collect::<Vec<_>>()
        };
        let fault =
            shots.shots.iter().chain(&shots.set_aside).flat_map(cameras).find_map(|camera| camera.validation_error());
        if let Some(fault) = fault {
            return Err(invalid(&fault));
        }
        let edited = (!OutputFolder::wrote(&folder, SHOTS_FILE, &bytes)).then_some(bytes);
        let copy = || serde_json::from_slice::<Shots>(&fs::read(folder.join(SHOTS_AS_WRITTEN)).ok()?).ok();
        let copy = edited.as_ref().and_then(|_| copy());
        let written_up = copy.as_ref().unwrap_or(&shots).loading.up;
        let written = edited.as_ref().map(|_| copy.map(|copy| copy.shots).unwrap_or_default());
        let is_only_picked =
            written.as_ref().is_some_and(|written| chosen_shots::is_only_picked(&shots.shots, written));
        let chosen = chosen_shots::kept(&shots, written.as_deref());
        Ok(Some(EarlierOutput { chosen, shots, edited, is_only_picked, written_up }))
    }

    /// Replaces what Belvedere wrote there before with `files`. An `edited` shots.json is kept under another name.
    pub fn publish(&self, mut files: Vec<(String, Vec<u8>)>, edited: Option<&[u8]>) -> Result<(), Error> {
        files.extend(
            files.iter().find(|file| file.0 == SHOTS_FILE).map(|file| (SHOTS_AS_WRITTEN.into(), file.1.clone())),
        );
        let place = self.path();
        let failed = |source| self.failed(source);
        self.swap_in(|new| {
            copy_tree(&place, new, link).map_err(failed)?;
            if let Some(edited) = edited.filter(|edited| fs::read(new.join(SHOTS_FILE)).is_ok_and(|now| now == *edited))
            {
                fs::rename(new.join(SHOTS_FILE), new.join(edits::kept_name(edited))).map_err(failed)?;
            }
            let written = OutputFolder::open(new, []).and_then(|mut folder| folder.replace(SHOOT_COMMAND, &files));
            written.map_err(|error| match error {
                Error::Usage(message) => {
                    Error::Usage(message.replace(&*new.to_string_lossy(), &place.to_string_lossy()))
                }
                other => other,
            })
        })
    }

    /// Becomes a copy of the asset's folder `elsewhere`, and keeps what people have put into it here.
    pub fn adopt(&self, elsewhere: &Path) -> Result<(), Error> {
        self.swap_in(|new| {
            let copied = copy_tree(elsewhere, new, copy).and_then(|()| keep_user_files(&self.path(), new));
            copied.map_err(|source| self.failed(source))
        })
    }

    /// Has `make` create the folder's next version at the path that it is given, and puts that in its place.
    fn swap_in(&self, make: impl FnOnce(&Path) -> Result<(), Error>) -> Result<(), Error> {
        let place = self.path();
        let [new, old] = self.drafts();
        let failed = |source| self.failed(source);
        let _lock = self.claim().map_err(failed)?;
        let made = make(&new).and_then(|()| {
            fs::create_dir_all(self.output.join(ASSETS)).map_err(failed)?;
            absent_or(fs::rename(&place, &old)).and_then(|()| fs::rename(&new, &place)).map_err(failed)
        });
        made.and(self.recover().map_err(failed))
    }

    /// A file that says that a run had to stop while this asset was in hand.
    pub fn suspect_marker(&self) -> PathBuf {
        staging_folder(self.output).join(format!("{}.suspect", self.name))
    }

    /// Takes the asset's lock, and undoes what a killed holder of it left half done.
    fn claim(&self) -> io::Result<File> {
        let lock = lock(self.output, &self.name[self.name.len() - 1..])?;
        self.recover().map(|()| lock)
    }

    fn recover(&self) -> io::Result<()> {
        let [new, old] = self.drafts();
        if !self.path().exists() {
            absent_or(fs::rename(&old, self.path()))?;
        }
        // Someone may have saved a file there after it was copied.
        keep_user_files(&old, &self.path())?;
        absent_or(fs::remove_dir_all(&new))?;
        // Half removed, it might have lost its ledger, and our files in it would pass for someone's.
        absent_or(fs::rename(&old, &new).and_then(|()| fs::remove_dir_all(&new)))
    }

    fn drafts(&self) -> [PathBuf; 2] {
        ["new", "old"].map(|state| staging_folder(self.output).join(format!("{}.{state}", self.name)))
    }

    fn failed(&self, source: io::Error) -> Error {
        Error::Output { path: self.output.into(), source }
    }
}

/// Adds to the folder `to` whatever Belvedere did not write into `from`. A file whose name is taken gets another.
pub fn keep_user_files(from: &Path, to: &Path) -> io::Result<()> {
    for entry in entries(from)? {
        let path = entry.path();
        let name = entry.file_name();
        let mut target = to.join(&name);
        let is_folder = entry.file_type()?.is_dir();
        if is_same_file(&path, &target) {
            continue;
        }
        let content = if is_folder { Vec::new() } else { fs::read(&path).unwrap_or_default() };
        if name == LEDGER || OutputFolder::wrote(from, &name.to_string_lossy(), &content) {
            continue;
        }
        let is_taken = |target: &Path| match is_folder {
            true => target.exists() && !target.is_dir(),
            false => target.exists() && fs::read(target).ok().as_ref() != Some(&content),
        };
        if name == SHOTS_FILE && fs::read(&target).ok().as_ref() != Some(&content) {
            target.set_file_name(edits::kept_name(&content));
        }
        if is_taken(&target) {
            target.add_extension(format!("kept-{}", &hash(&content)[..8]));
        }
        if is_folder {
            fs::create_dir_all(&target).and_then(|()| keep_user_files(&path, &target))?;
        } else if target.symlink_metadata().is_err() {
            link(&path, &target)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_saved_while_the_folder_is_being_replaced_is_kept() {
        let output = tempfile::tempdir().unwrap();
        let asset = AssetFolder::new(output.path(), "a.obj");
        let saved = b"an edit";
        asset.publish(vec![(SHOTS_FILE.into(), b"as written".into())], None).unwrap();
        std::os::unix::fs::symlink("..", asset.path().join("up")).unwrap();
        let make = |new: &Path| {
            copy_tree(&asset.path(), new, copy).unwrap();
            [SHOTS_FILE, "notes.txt"].into_iter().for_each(|name| fs::write(asset.path().join(name), saved).unwrap());
            Ok(())
        };
        asset.swap_in(make).unwrap();
        for name in [edits::kept_name(saved), "notes.txt".into()] {
            assert_eq!(fs::read(asset.path().join(name)).unwrap(), saved);
        }
        assert_eq!(entries(&asset.path()).unwrap().len(), 6);
    }
}
