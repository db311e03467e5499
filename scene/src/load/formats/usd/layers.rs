//! Gives a stage its layers, from the asset's root and nowhere else.
//!
//! A layer's identifier is its path from the root layer's folder. A package within the asset counts as a folder.

use std::collections::HashMap;
use std::io::{self, Cursor};
use std::sync::{Arc, mpsc};

use openusd::ar::{self, Asset, ResolvedPath};

use super::layer_check::checked;
use crate::load::detect::file_kind::has_extension;
use crate::load::images::ImageFile;
use crate::load::source::{Archive, Resolver};
use crate::{Error, limits};

/// Every identifier ends in this, since for that extension alone the library tells a layer's format by its content.
const SUFFIX: &str = "#.usd";
/// The identifier of the layer that selects a variant.
pub const SESSION: &str = "#session#.usd";
/// What the stage is told of a layer whose error is already known.
pub const UNAVAILABLE: &str = "the layer is unavailable";

type Content = Arc<[u8]>;

pub struct LayerRequest {
    path: String,
    answer: mpsc::Sender<Option<Content>>,
}

/// The path behind an identifier.
pub fn path_of(identifier: &str) -> &str {
    identifier.strip_suffix(SUFFIX).unwrap_or(identifier)
}

fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || path.contains(':')
}

/// The stage's side.
pub struct Layers {
    requests: mpsc::Sender<LayerRequest>,
    session: Option<Content>,
}

impl Layers {
    pub fn new(requests: &mpsc::Sender<LayerRequest>, session: Option<String>) -> Self {
        Self { requests: requests.clone(), session: session.map(|text| text.into_bytes().into()) }
    }
}

impl ar::Resolver for Layers {
    fn create_identifier(&self, asset_path: &str, anchor: Option<&ResolvedPath>) -> String {
        if asset_path.is_empty() || asset_path.ends_with(SUFFIX) {
            return asset_path.into();
        }
        let mut path = asset_path.replace('\\', "/");
        if let Some((package, inner)) = path.strip_suffix(']').and_then(|path| path.split_once(".usdz[")) {
            path = format!("{package}.usdz/{inner}");
        }
        if is_absolute(&path) {
            return path + SUFFIX;
        }
        let anchor = anchor.map(ToString::to_string).unwrap_or_default();
        let anchor = path_of(&anchor);
        let folder =
            if has_extension(anchor, ["usdz"]) { anchor } else { anchor.rsplit_once('/').map_or("", |parts| parts.0) };
        let mut parts: Vec<&str> = folder.split('/').filter(|_| !folder.is_empty()).collect();
        for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
            match part {
                ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
                _ => parts.push(part),
            }
        }
        parts.join("/") + SUFFIX
    }

    fn resolve(&self, asset_path: &str) -> Option<ResolvedPath> {
        Some(ResolvedPath::new(asset_path))
    }

    fn resolve_for_new_asset(&self, _: &str) -> Option<ResolvedPath> {
        None
    }

    fn open_asset(&self, resolved_path: &ResolvedPath) -> io::Result<Box<dyn Asset>> {
        let identifier = resolved_path.to_string();
        let ask = || {
            let (answer, answered) = mpsc::channel();
            self.requests.send(LayerRequest { path: path_of(&identifier).into(), answer }).ok()?;
            answered.recv().ok()?
        };
        let content = if identifier == SESSION { self.session.clone() } else { ask() };
        Ok(Box::new(Shared(Cursor::new(content.ok_or_else(|| io::Error::other(UNAVAILABLE))?))))
    }
}

/// A layer is opened several times, and is not copied for each.
struct Shared(Cursor<Content>);

impl io::Read for Shared {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl io::Seek for Shared {
    fn seek(&mut self, place: io::SeekFrom) -> io::Result<u64> {
        self.0.seek(place)
    }
}

impl Asset for Shared {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.get_ref().len() as u64)
    }
}

/// The loader's side. It reads and checks each layer once.
pub struct LayerServer {
    root: String,
    layers: HashMap<String, Option<Content>>,
    packages: HashMap<String, Resolver<'static>>,
    bytes: u64,
    errors: Vec<Error>,
}

impl LayerServer {
    pub fn new(file_name: &str, content: Vec<u8>) -> Result<Self, Error> {
        let root = file_name.rsplit('/').next().unwrap_or_default().replace(['[', ']', ':'], "_");
        let layers = HashMap::from([(root.clone(), Some(checked(content)?.into()))]);
        Ok(Self { root, layers, packages: HashMap::new(), bytes: 0, errors: Vec::new() })
    }

    /// The root layer's identifier.
    pub fn root(&self) -> String {
        format!("{}{SUFFIX}", self.root)
    }

    pub fn answer(&mut self, LayerRequest { path, answer }: LayerRequest, resolver: &mut Resolver) {
        if !self.layers.contains_key(&path) {
            let content = self.read(&path, resolver).map_err(|error| self.errors.push(error)).ok();
            self.layers.insert(path.clone(), content);
        }
        // The stage's thread may have ended.
        let _ = answer.send(self.layers[&path].clone());
    }

    /// Why layers were unavailable. It frees the others.
    pub fn take_errors(&mut self) -> Vec<Error> {
        self.layers.clear();
        std::mem::take(&mut self.errors)
    }

    pub fn image(&mut self, path: &str, resolver: &mut Resolver) -> ImageFile<'static> {
        match self.package_of(path) {
            Some((package, inner)) => ImageFile::side_file(inner, package),
            None => ImageFile::side_file(path, resolver),
        }
    }

    /// The package that `path` leads into, and the rest of that path.
    fn package_of<'a>(&mut self, path: &'a str) -> Option<(&mut Resolver<'static>, &'a str)> {
        let slash = path.rmatch_indices('/').map(|(at, _)| at).find(|&at| self.packages.contains_key(&path[..at]))?;
        Some((self.packages.get_mut(&path[..slash])?, &path[slash + 1..]))
    }

    fn read(&mut self, path: &str, resolver: &mut Resolver) -> Result<Content, Error> {
        limits::USD_LAYERS.check(self.layers.len() as u64 + 1)?;
        let mut content = match self.package_of(path) {
            Some((package, inner)) => package.read_path(inner),
            // Its tail may name a file that came along.
            None if is_absolute(path) => resolver.read(path),
            None => resolver.read_path(path),
        }?;
        if content.starts_with(b"PK\x03\x04") {
            let mut package = Archive::new(Cursor::new(content), None)?;
            let root = package.package_root("package.usdz");
            let root = package.choose(root.as_deref())?;
            content = package.unpack_model(&root)?;
            self.packages.insert(path.into(), Resolver::Archive(package));
        }
        self.bytes += content.len() as u64;
        limits::FILE_BYTES.check(self.bytes)?;
        checked(content).map(Content::from).map_err(|error| match error {
            Error::Limit { .. } => error,
            _ => Error::SideFile { name: path.into(), problem: format!("cannot be used: {error}") },
        })
    }
}
