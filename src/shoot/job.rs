//! One scene's job: its paths, its sizes and the names of its files.

use std::path::Path;
use std::time::Instant;

use crate::output::folder::OutputFolder;
use crate::output::names::{SHEET_FILE, SHOTS_FILE, belongs_to_batch};
use crate::{Error, Mode, ShootOptions, Size};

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

    /// Checks now, before any long work, that the job can be written.
    pub fn open_folder(&self, mode: Mode) -> Result<OutputFolder, Error> {
        if belongs_to_batch(self.folder) {
            return Err(Error::Usage(format!("{} belongs to a batch; name another folder", self.folder.display())));
        }
        OutputFolder::open(self.folder, self.file_names(mode))
    }

    /// Every file that the job may write.
    fn file_names(&self, mode: Mode) -> Vec<String> {
        let sizes = self.sizes(mode);
        let names = |shot| sizes.iter().map(move |&size| self.picture_name(mode, shot, size));
        (0..self.options.search.count).flat_map(names).chain([SHOTS_FILE.into(), SHEET_FILE.into()]).collect()
    }

    pub fn picture_name(&self, mode: Mode, shot: usize, size: Size) -> String {
        let suffix = if size == self.first_size(mode) { String::new() } else { format!("-{size}") };
        format!("{:02}{suffix}.{}", shot + 1, self.options.format.extension())
    }
}
