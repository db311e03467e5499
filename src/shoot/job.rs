//! One scene's job: its paths, its sizes and the names of its files.

use std::path::Path;
use std::time::Instant;

use crate::output::folder::OutputFolder;
use crate::output::names::{SHEET_FILE, SHOTS_FILE, belongs_to_batch};
use crate::{Error, Given, Mode, ShootOptions, Size};

/// One scene's job. The paths are as the user gave them.
#[derive(Clone, Copy)]
pub struct ShootJob<'a> {
    pub scene: &'a Path,
    pub folder: &'a Path,
    pub options: &'a ShootOptions,
    pub start: Instant,
}

impl ShootJob<'_> {
    /// The size that the search composes for.
    pub fn first_size(&self, mode: Mode) -> Size {
        self.options.sizes.first().copied().unwrap_or(mode.default_size())
    }

    /// The different sizes, starting with that one.
    pub fn sizes(&self, mode: Mode) -> Vec<Size> {
        let mut sizes = vec![self.first_size(mode)];
        for &size in &self.options.sizes {
            sizes.extend((!sizes.contains(&size)).then_some(size));
        }
        sizes
    }

    /// What the options settle about the scene.
    pub fn given(&self) -> Given {
        Given { mode: self.options.mode, keeps_axes: self.options.search.region.is_some(), front: None }
    }

    /// Checks now, before any long work, that the job can be written.
    pub fn open_folder(&self) -> Result<OutputFolder, Error> {
        if belongs_to_batch(self.folder) {
            return Err(Error::Usage(format!("{} belongs to a batch; name another folder", self.folder.display())));
        }
        OutputFolder::open(self.folder, self.file_names())
    }

    /// Every file that the job may write.
    fn file_names(&self) -> Vec<String> {
        // The mode decides only the size of a lone picture, which is not in its name.
        let sizes = self.sizes(Mode::World);
        let names = |shot| sizes.iter().map(move |&size| self.picture_name(shot, size));
        (0..self.options.search.count).flat_map(names).chain([SHOTS_FILE.into(), SHEET_FILE.into()]).collect()
    }

    pub fn picture_name(&self, shot: usize, size: Size) -> String {
        let suffix = if self.options.sizes.first().is_none_or(|&first| first == size) {
            String::new()
        } else {
            format!("-{size}")
        };
        format!("{:02}{suffix}.{}", shot + 1, self.options.format.extension())
    }
}
