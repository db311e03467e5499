//! The one loop that draws final pictures.

use super::lens_shift;
use crate::renderer::PictureRenderer;
use crate::{Error, Progress, ScoredView, Size, Stop, Viewfinder};

/// Pictures are handed over in groups of up to this many and this many bytes, which bounds those that wait to be
/// encoded.
const GROUP_PICTURES: usize = 16;
const GROUP_BYTES: usize = 256 << 20;

/// Final pictures of one size.
#[derive(Clone, Copy)]
pub struct PictureJob<'a> {
    pub views: &'a [ScoredView],
    /// For each view, whether its lens is shifted so that verticals stay upright. If this is empty, none is.
    pub lens_shifts: &'a [bool],
    pub size: [u32; 2],
    /// Keeps each submit short, for a queue that also draws frames.
    pub has_short_submits: bool,
    pub stop: &'a Stop,
}

impl<'a> PictureJob<'a> {
    pub fn new(views: &'a [ScoredView], size: Size, stop: &'a Stop) -> Self {
        Self { views, lens_shifts: &[], size: size.pixels(), has_short_submits: false, stop }
    }
}

impl Viewfinder<'_> {
    /// A final picture of each view, as rows of sRGB RGBA8 from the top.
    pub fn photograph(
        &self,
        views: &[ScoredView],
        size: Size,
        stop: &Stop,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Vec<Vec<u8>>, Error> {
        let begin = |index| progress(Progress::Rendering { done: index as u64, total: views.len() as u64 });
        self.collect_pictures(PictureJob::new(views, size, stop), begin, |_, pixels| pixels)
    }

    /// What `encode` makes of each picture of [`Viewfinder::draw_pictures`].
    pub(crate) fn collect_pictures<T: Send>(
        &self,
        job: PictureJob,
        begin: impl FnMut(usize),
        encode: impl Fn(usize, Vec<u8>) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        let mut all = Vec::new();
        self.draw_pictures(job, begin, encode, |_, encoded| {
            all.push(encoded);
            Ok(())
        })?;
        Ok(all)
    }

    /// For each view in turn: calls `begin`, draws its picture, has another thread `encode` that while the next is
    /// drawn, and gives the result to `take`.
    pub(crate) fn draw_pictures<T: Send>(
        &self,
        PictureJob { views, lens_shifts, size, has_short_submits, stop }: PictureJob,
        mut begin: impl FnMut(usize),
        encode: impl Fn(usize, Vec<u8>) -> T + Sync,
        mut take: impl FnMut(usize, T) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let make = if has_short_submits { PictureRenderer::with_short_submits } else { PictureRenderer::new };
        let mut pictures = make(&self.renderer, self.scene, size)?;
        let group = (GROUP_BYTES / (4 * size[0] as usize * size[1] as usize)).clamp(1, GROUP_PICTURES);
        for (first, views) in (0..).step_by(group).zip(views.chunks(group)) {
            let mut encoded: Vec<Option<T>> = views.iter().map(|_| None).collect();
            rayon::in_place_scope(|scope| {
                for ((index, view), result) in (first..).zip(views).zip(&mut encoded) {
                    begin(index);
                    stop.check()?;
                    let shifted = lens_shift::level(&view.camera).filter(|_| lens_shifts.get(index) == Some(&true));
                    let (camera, shift) = shifted.unwrap_or((view.camera, 0.0));
                    let pixels = pictures.render_shifted(self.scene, &camera, shift, view.exposure, || stop.check())?;
                    let encode = &encode;
                    scope.spawn(move |_| *result = Some(encode(index, pixels)));
                }
                Ok::<_, Error>(())
            })?;
            (first..).zip(encoded.into_iter().flatten()).try_for_each(|(index, encoded)| take(index, encoded))?;
        }
        Ok(())
    }
}
