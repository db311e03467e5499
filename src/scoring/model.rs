//! Which model judges views.

use crate::inference::{DownloadProgress, ModelFiles};
use crate::{Error, Progress};

/// What a [`crate::Scorer`] is made from.
#[derive(Clone, Debug)]
pub enum Model {
    /// A vision transformer whose files are on this machine.
    Weights(ModelFiles),
    /// A formula over small tiles, which needs no files.
    Geometry,
}

impl Model {
    /// The name of [`Model::Geometry`].
    pub const GEOMETRY: &str = "geometry";

    /// The model that `name` gives as a path, a hub id or [`Model::GEOMETRY`], downloaded if it is not in the cache.
    pub fn locate(name: &str, progress: &mut dyn FnMut(Progress)) -> Result<Self, Error> {
        if name == Self::GEOMETRY {
            return Ok(Self::Geometry);
        }
        let mut report = |DownloadProgress { file, done, total }: DownloadProgress| {
            progress(Progress::Downloading { file, done, total })
        };
        Ok(Self::Weights(ModelFiles::locate(name, &mut report)?))
    }

    /// The same with no network call.
    pub fn local(name: &str) -> Result<Self, Error> {
        Ok(if name == Self::GEOMETRY { Self::Geometry } else { Self::Weights(ModelFiles::local(name)?) })
    }

    /// Its files, for a job that needs weights.
    pub fn files(&self) -> Result<&ModelFiles, Error> {
        match self {
            Self::Weights(files) => Ok(files),
            Self::Geometry => Err(Error::Usage("this needs a model with weights, and geometry has none".into())),
        }
    }
}
