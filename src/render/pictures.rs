//! A picture or a tile for each camera.

use super::RenderJob;
use crate::output::camera_list::ListedCamera;
use crate::output::folder::OutputFolder;
use crate::pictures::draw::{Drawn, PictureJob, PictureRequest};
use crate::renderer::{Background, Exposure, PlannedView, TileOptions};
use crate::scene::{Camera, Warning};
use crate::tiles::filter;
use crate::{Error, Quality, Stop, warning_code};

impl RenderJob<'_> {
    /// Gives a warning if any camera sees nothing.
    pub fn write_pictures(
        &self,
        folder: &mut OutputFolder,
        report: &mut dyn FnMut(usize),
    ) -> Result<Option<Warning>, Error> {
        let Self { viewfinder, options, look, size, .. } = *self;
        let listed = &self.list.cameras[self.wanted.clone()];
        let mut write = |index: usize, files| self.write(folder, self.wanted.start + index, files);

        // Tiles come first in any case: they meter an object, and show which cameras see nothing.
        let cameras: Vec<Camera> = listed.iter().map(|listed| listed.camera).collect();
        let mut metered = Vec::new();
        let mut blank = Vec::new();
        let side = if let Quality::Tile(side) = options.quality { side } else { TileOptions::DEFAULT.size };
        viewfinder.for_each_tile(&cameras, size.aspect(), side, |index, pixels, statistics| {
            metered.push(statistics.exposure);
            blank.extend(filter::is_blank(statistics).then_some(index));
            match options.quality {
                Quality::Tile(_) => {
                    report(index);
                    write(index, self.encode(pixels, [side; 2], Background::Environment))
                }
                Quality::Final => Ok(()),
            }
        })?;
        if options.quality == Quality::Final {
            let is_in_motion = self.list.is_path();
            let by_plan = look.exposure == Exposure::Auto && viewfinder.renderer.look().meters_by_plan();
            let request = |(listed, tile_exposure): (&ListedCamera, f32)| {
                let ListedCamera { camera, lens_shift, .. } = *listed;
                let sun = listed.sun.filter(|_| self.keeps_sun());
                let lit_as = PlannedView { camera, aspect: size.aspect(), sun, is_in_motion };
                let exposure =
                    listed.exposure.filter(|_| self.keeps_exposure()).or((!by_plan).then_some(tile_exposure));
                PictureRequest { camera, lens_shift, lit_as, exposure }
            };
            let requests = Vec::from_iter(listed.iter().zip(metered).map(request));
            let stop = Stop::default();
            let encode = |drawn: Drawn| self.encode(&drawn.pixels, size.pixels(), look.background);
            viewfinder.draw_pictures(PictureJob::new(&requests, size, &stop), &mut *report, encode, write)?;
        }
        report(listed.len());

        Ok(blank.first().map(|first| {
            let (count, total) = (blank.len(), listed.len());
            let message = format!("{count} of {total} cameras see none of the scene; the first is camera {first}");
            Warning::new(warning_code::BLANK_PICTURE, message)
        }))
    }
}
