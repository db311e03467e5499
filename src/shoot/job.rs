//! One scene's job: its paths, its sizes and the names of its files.

use std::path::Path;
use std::time::Instant;

use crate::output::distinct;
use crate::output::folder::OutputFolder;
use crate::output::names::{CLIP_FILE, SHEET_FILE, SHOTS_FILE, belongs_to_batch};
use crate::{Error, Format, Mode, ShootOptions, Size};

/// One scene's job. The paths are as the user gave them.
#[derive(Clone, Copy)]
pub struct ShootJob<'a> {
    pub scene: &'a Path,
    pub folder: &'a Path,
    pub options: &'a ShootOptions,
    pub start: Instant,
    /// Whether each shot gets a preview for a batch's gallery.
    pub is_in_batch: bool,
}

impl ShootJob<'_> {
    /// The size that the search composes for.
    pub fn first_size(&self, mode: Mode) -> Size {
        self.options.sizes.first().copied().unwrap_or(mode.default_size())
    }

    /// The different sizes, starting with that one.
    pub fn sizes(&self, mode: Mode) -> Vec<Size> {
        distinct([self.first_size(mode)].iter().chain(&self.options.sizes).copied())
    }

    /// The same, gathered by their shape. Each group is drawn once, at its largest size.
    pub fn size_groups(&self, mode: Mode) -> Vec<Vec<Size>> {
        let mut groups: Vec<Vec<Size>> = Vec::new();
        for size in self.sizes(mode) {
            match groups.iter_mut().find(|group| group[0].has_aspect_of(size)) {
                Some(group) => group.push(size),
                None => groups.push(vec![size]),
            }
        }
        groups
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
        let formats = &self.options.formats();
        let names = |(shot, size)| formats.iter().map(move |&format| self.picture_name(shot, size, format));
        let pictures = (0..self.options.search.count).flat_map(|shot| sizes.iter().map(move |&size| (shot, size)));
        let clip = &self.options.clip;
        let clips =
            clip.formats.iter().map(|format| format.file_name()).chain(clip.is_wanted().then(|| CLIP_FILE.into()));
        pictures.flat_map(names).chain(clips).chain([SHOTS_FILE.into(), SHEET_FILE.into()]).collect()
    }

    pub fn picture_name(&self, shot: usize, size: Size, format: Format) -> String {
        let suffix = if self.options.sizes.first().is_none_or(|&first| first == size) {
            String::new()
        } else {
            format!("-{size}")
        };
        format!("{:02}{suffix}.{}", shot + 1, format.extension())
    }
}

/// The size that a `group` is drawn at.
pub fn largest(group: &[Size]) -> Size {
    *group.iter().max_by_key(|size| size.pixels()).expect("a group has a size")
}
