//! Cameras as the frames of a clip: in its files, or as a picture each.

use std::path::Path;

use super::{COMMAND, RenderJob};
use crate::clips::draw::ClipRenderer;
use crate::clips::poses::Poses;
use crate::output::folder::OutputFolder;
use crate::output::names::SHOOT_COMMAND;
use crate::scene::{self, LoadOptions};
use crate::{ClipOptions, Error, Progress, Stop};

impl RenderJob<'_> {
    /// Gives their names.
    pub fn write_clips(&self, folder: &Path, progress: &mut dyn FnMut(Progress)) -> Result<Vec<String>, Error> {
        let formats = self.options.clip_formats.clone();
        let fps = Some(self.list.as_clip(self.size).fps);
        let clip = ClipOptions { formats, size: Some(self.size), fps, ..ClipOptions::default() };
        clip.check(self.options.compression)?;
        if OutputFolder::has_files_of(folder, SHOOT_COMMAND) {
            return Err(Error::Usage(format!(
                "{} holds shots, whose clip this is not; name another folder",
                folder.display()
            )));
        }
        let names = Vec::from_iter(clip.formats().iter().map(|format| format.file_name()));
        let mut folder = OutputFolder::open(folder, names.clone())?;

        let total = self.wanted.len() as u64;
        let report = &mut |done: usize| progress(Progress::Rendering { done: done as u64, total });
        let files =
            self.with_renderer(|renderer| renderer.encode(&clip.formats(), self.options.compression, report))?;
        files.iter().try_for_each(|(name, content)| folder.write(COMMAND, name, content))?;
        Ok(names)
    }

    pub fn write_frames(&self, folder: &mut OutputFolder, report: &mut dyn FnMut(usize)) -> Result<(), Error> {
        let mut write = |(frame, pixels): (usize, Vec<u8>)| {
            self.write(folder, frame, self.encode(&pixels, self.size.pixels(), self.look.background))
        };
        let frames = Vec::from_iter(self.wanted.clone());
        self.with_renderer(|renderer| {
            renderer.draw(&frames, report, |round| round.into_iter().try_for_each(&mut write))
        })
    }

    fn with_renderer<T>(&self, draw: impl FnOnce(&mut ClipRenderer) -> Result<T, Error>) -> Result<T, Error> {
        let mut path = self.list.as_clip(self.size);
        path.sun = path.sun.filter(|_| self.keeps_sun());
        path.exposure = path.exposure.filter(|_| self.keeps_exposure());
        let load = &mut |options: &LoadOptions| scene::load(self.path, options);
        let mut poses = Poses { load, options: self.load.clone() };
        draw(&mut ClipRenderer::new(self.viewfinder, self.look, &path, &mut poses, &Stop::default())?)
    }
}
