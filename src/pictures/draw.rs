//! The one loop that draws final pictures.

use super::lens_shift;
use crate::renderer::{PictureRenderer, PictureSetup, PlannedView, SunPosition};
use crate::scene::Camera;
use crate::{Error, Progress, ScoredView, Size, Stop, Viewfinder};

/// Pictures are handed over in groups of up to this many and this many bytes, which bounds those that wait to be
/// encoded.
const GROUP_PICTURES: usize = 16;
const GROUP_BYTES: usize = 256 << 20;

/// One final picture to draw.
#[derive(Clone, Copy)]
pub struct PictureRequest {
    pub camera: Camera,
    /// Whether its lens is shifted so that verticals stay upright.
    pub lens_shift: bool,
    /// The view that its light is planned for.
    pub lit_as: PlannedView,
    /// Unless that of its light's plan is to be used.
    pub exposure: Option<f32>,
}

impl PictureRequest {
    pub fn new(view: &ScoredView, aspect: f64) -> Self {
        let ScoredView { camera, exposure, .. } = *view;
        Self { camera, lens_shift: false, lit_as: PlannedView::new(camera, aspect), exposure: Some(exposure) }
    }
}

/// A final picture.
pub struct Drawn {
    /// Rows of sRGB RGBA8 from the top.
    pub pixels: Vec<u8>,
    /// In stops.
    pub exposure: f32,
    /// Where its sun stood, if it had a place of its own for that.
    pub sun: Option<SunPosition>,
}

/// Final pictures of one size.
#[derive(Clone, Copy)]
pub struct PictureJob<'a> {
    pub requests: &'a [PictureRequest],
    pub size: [u32; 2],
    /// Keeps each submit short, for a queue that also draws frames.
    pub has_short_submits: bool,
    pub stop: &'a Stop,
}

impl<'a> PictureJob<'a> {
    pub fn new(requests: &'a [PictureRequest], size: Size, stop: &'a Stop) -> Self {
        Self { requests, size: size.pixels(), has_short_submits: false, stop }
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
        let requests = Vec::from_iter(views.iter().map(|view| PictureRequest::new(view, size.aspect())));
        self.collect_pictures(PictureJob::new(&requests, size, stop), begin, |drawn| drawn.pixels)
    }

    /// What `encode` makes of each picture of [`Viewfinder::draw_pictures`].
    pub(crate) fn collect_pictures<T: Send>(
        &self,
        job: PictureJob,
        begin: impl FnMut(usize),
        encode: impl Fn(Drawn) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        let mut all = Vec::new();
        self.draw_pictures(job, begin, encode, |_, encoded| {
            all.push(encoded);
            Ok(())
        })?;
        Ok(all)
    }

    /// For each request in turn: calls `begin`, draws its picture, has another thread `encode` that while the next is
    /// drawn, and gives the result to `take`.
    pub(crate) fn draw_pictures<T: Send>(
        &self,
        PictureJob { requests, size, has_short_submits, stop }: PictureJob,
        mut begin: impl FnMut(usize),
        encode: impl Fn(Drawn) -> T + Sync,
        mut take: impl FnMut(usize, T) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let make = if has_short_submits { PictureRenderer::with_short_submits } else { PictureRenderer::new };
        let mut pictures = make(&self.renderer, self.scene, size)?;
        let group = (GROUP_BYTES / (4 * size[0] as usize * size[1] as usize)).clamp(1, GROUP_PICTURES);
        for (first, requests) in (0..).step_by(group).zip(requests.chunks(group)) {
            let mut encoded: Vec<Option<T>> = requests.iter().map(|_| None).collect();
            rayon::in_place_scope(|scope| {
                for ((index, request), result) in (first..).zip(requests).zip(&mut encoded) {
                    begin(index);
                    stop.check()?;
                    let shifted = lens_shift::level(&request.camera).filter(|_| request.lens_shift);
                    let (camera, shift) = shifted.unwrap_or((request.camera, 0.0));
                    let light = self.renderer.plan_light(self.scene, &request.lit_as);
                    let exposure = request
                        .exposure
                        .or(light.exposure)
                        .expect("only a look that is metered by its plan leaves it open");
                    let setup = PictureSetup { camera, shift, light: &light, exposure };
                    let drawn = Drawn {
                        pixels: pictures.render_planned(self.scene, setup, || stop.check())?,
                        exposure,
                        sun: light.sun_position,
                    };
                    let encode = &encode;
                    scope.spawn(move |_| *result = Some(encode(drawn)));
                }
                Ok::<_, Error>(())
            })?;
            (first..).zip(encoded.into_iter().flatten()).try_for_each(|(index, encoded)| take(index, encoded))?;
        }
        Ok(())
    }
}
