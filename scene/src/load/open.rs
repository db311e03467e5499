//! Finds the model in a file: the file itself, or what a zip archive, a package or gzip holds.

use std::io::{BufReader, Cursor, Read, Seek};
use std::path::Path;

use flate2::bufread::GzDecoder;

use super::detect::file_kind::without_gz;
use super::detect::foreign;
use super::detect::format::Format;
use super::file::{open_file, read_head};
use super::source::{Archive, Folder, Neighbours, Resolver};
use super::{LoadOptions, formats};
use crate::warning::code;
use crate::{Error, FileKind, Warning, limits};

/// Archives and gzip streams round one model, as in a zip of a gzipped 3MF package.
const MAX_WRAPPERS: usize = 3;
/// Other models of an archive that a warning names.
const MAX_NAMED_MODELS: usize = 5;

/// A model's file, read from disk or from an archive.
pub struct ModelFile<'a> {
    pub name: String,
    pub format: Format,
    pub content: Vec<u8>,
    pub resolver: Resolver<'a>,
    /// Present if it was chosen among several models of an archive, and the user named none.
    pub choice: Option<Choice>,
}

pub struct Choice {
    pub entry: String,
    pub warning: Warning,
}

fn is_zip(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06")
}

fn is_gzip(head: &[u8]) -> bool {
    head.starts_with(b"\x1f\x8b\x08")
}

pub fn open_model<'a>(
    path: &Path,
    options: &LoadOptions,
    neighbours: Option<&'a mut Neighbours>,
) -> Result<ModelFile<'a>, Error> {
    let (mut file, length) = open_file(path)?;
    let head = read_head(&mut file)?;
    file.rewind()?;
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut unwrapper = Unwrapper { entry: options.entry.as_deref(), choice: None, wrappers: 0 };
    if is_zip(&head) {
        return unwrapper.archive(&name, Archive::new(BufReader::new(file), unwrapper.entry)?);
    }

    refuse_unread(&name, &head, length)?;
    let mut content = Vec::new();
    file.read_to_end(&mut content)?;
    unwrapper.content(name, content, Resolver::Folder(Folder::new(path, options.asset_root.as_deref(), neighbours)?))
}

/// A large file of the wrong kind, or one that its header rules out, is refused without being read.
fn refuse_unread(name: &str, head: &[u8], length: u64) -> Result<(), Error> {
    if is_zip(head) || is_gzip(head) { Ok(()) } else { formats::identify(name, head, length).map(drop) }
}

struct Unwrapper<'a> {
    /// What the user asked for, until an archive has given it.
    entry: Option<&'a str>,
    choice: Option<Choice>,
    wrappers: usize,
}

impl Unwrapper<'_> {
    fn count_wrapper(&mut self) -> Result<(), Error> {
        self.wrappers += 1;
        match self.wrappers > MAX_WRAPPERS {
            true => Err(Error::NotAModel { found: "an archive within too many others", fix: "unpack it first" }),
            false => Ok(()),
        }
    }

    fn archive<'a>(&mut self, archive_name: &str, mut archive: Archive) -> Result<ModelFile<'a>, Error> {
        self.count_wrapper()?;
        let wanted = self.entry.take();
        let name = match archive.package_root(archive_name).filter(|_| wanted.is_none()) {
            Some(root) => archive.choose(Some(&root))?,
            None => {
                // The projects of some programs are zip archives.
                let is_project = FileKind::of_name(archive_name) == Some(FileKind::OtherModel);
                let refusal = foreign::refusal(archive_name, &[]).filter(|_| is_project);
                let name = archive.choose(wanted).map_err(|error| refusal.unwrap_or(error))?;
                self.choice = self.choice.take().or_else(|| choice(&archive, &name).filter(|_| wanted.is_none()));
                name
            }
        };
        let (head, length) = archive.head_and_length(&name)?;
        refuse_unread(&name, &head, length)?;
        let content = archive.unpack_model(&name)?;
        self.content(name, content, Resolver::Archive(archive))
    }

    fn content<'a>(&mut self, name: String, content: Vec<u8>, resolver: Resolver<'a>) -> Result<ModelFile<'a>, Error> {
        if is_zip(&content) {
            return self.archive(&name, Archive::new(Cursor::new(content), self.entry)?);
        }
        if is_gzip(&content) {
            self.count_wrapper()?;
            let name = without_gz(Path::new(&name)).to_string_lossy().into_owned();
            let unpacked = gunzip(&name, &content)?;
            drop(content);
            return self.content(name, unpacked, resolver);
        }
        let format = formats::identify(&name, &read_head(&content[..])?, content.len() as u64)?;
        Ok(ModelFile { name, format, content, resolver, choice: self.choice.take() })
    }
}

fn gunzip(name: &str, packed: &[u8]) -> Result<Vec<u8>, Error> {
    let damaged = |error| Error::Damaged(format!("its gzip stream is truncated or corrupt: {error}"));
    if let Some(refusal) = foreign::refusal(name, &read_head(GzDecoder::new(packed)).map_err(damaged)?) {
        return Err(refusal);
    }
    let max_length = limits::max_unpacked_bytes(packed.len() as u64);
    let mut unpacked = Vec::new();
    // What follows the last member is padding.
    let mut rest = packed;
    while is_gzip(rest) && unpacked.len() as u64 <= max_length {
        GzDecoder::new(&mut rest)
            .take(max_length + 1 - unpacked.len() as u64)
            .read_to_end(&mut unpacked)
            .map_err(damaged)?;
    }
    limits::check_unpacked(packed.len() as u64, unpacked.len() as u64).map(|()| unpacked)
}

/// Says which model was `chosen`, if the archive has others.
fn choice(archive: &Archive, chosen: &str) -> Option<Choice> {
    let mut others: Vec<String> =
        archive.others(chosen).take(MAX_NAMED_MODELS).map(|name| format!("{name:?}")).collect();
    let unnamed = archive.others(chosen).count() - others.len();
    others.extend((unnamed > 0).then(|| format!("{unnamed} more")));
    let message = format!("{chosen:?} was taken from the archive, and not {}; --entry chooses", others.join(", "));
    (!others.is_empty()).then(|| Choice { entry: chosen.into(), warning: Warning::new(code::SEVERAL_MODELS, message) })
}
