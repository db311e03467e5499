//! Records the camera's path.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::Error;
use crate::output::camera_list::PATH_RATE;
use crate::scene::Camera;

/// An hour.
const MAX_POSES: usize = 3600 * PATH_RATE as usize;

pub struct PathRecorder {
    path: PathBuf,
    file: File,
    start: Instant,
    cameras: Vec<Camera>,
}

impl PathRecorder {
    /// Creates the file now, so that a wrong path costs no recording.
    pub fn new(path: &Path) -> Result<Self, Error> {
        let file = File::create_new(path).map_err(|source| Error::Output { path: path.into(), source })?;
        Ok(Self { path: path.into(), file, start: Instant::now(), cameras: Vec::new() })
    }

    /// The last camera has stood until now.
    pub fn note(&mut self, camera: Camera) {
        let due = ((self.start.elapsed().as_secs_f64() * PATH_RATE) as usize).min(MAX_POSES - 1);
        self.cameras.resize(due, self.cameras.last().copied().unwrap_or(camera));
        self.cameras.push(camera);
    }

    pub fn write(mut self) -> Result<(), Error> {
        let json = serde_json::to_vec(&self.cameras).expect("cameras are plain data");
        self.file.write_all(&json).map_err(|source| Error::Output { path: self.path, source })
    }
}
