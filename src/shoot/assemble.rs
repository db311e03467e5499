//! Turns the views that a search chose into pictures and a clip.

use super::job::{ShootJob, largest};
use super::output_builder::{OutputBuilder, ShootOutput};
use crate::clips::poses::Loader;
use crate::pictures::draw::{PictureJob, PictureRequest};
use crate::renderer::PlannedView;
use crate::{
    Choice, ChosenView, Error, FrontChances, LightOptions, Progress, ScoredView, SearchResult, Shot, Shots, Size,
    Viewfinder,
};

impl ShootJob<'_> {
    /// The `chosen` shots come first, and keep their cameras. Those that are `set_aside` are only listed. `load` is for
    /// a clip that plays an animation.
    pub fn render_shots(
        &self,
        viewfinder: &Viewfinder,
        chosen: &[Shot],
        set_aside: &[Shot],
        result: &SearchResult,
        load: Loader,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<ShootOutput, Error> {
        let Viewfinder { scene, mode, .. } = *viewfinder;
        let mut builder = OutputBuilder::new(self, mode, chosen, result);
        for group in self.size_groups(mode) {
            let aspect = group[0].aspect();
            let found = |(shot, view): (usize, &ScoredView)| {
                let lens_shift = match &result.lens_shifts {
                    Some(settled) => settled[shot],
                    None => viewfinder.wants_lens_shift(&view.camera, aspect),
                };
                PictureRequest { lens_shift, ..PictureRequest::new(view, aspect) }
            };
            let mut requests = chosen_requests(viewfinder, chosen, result, group[0], self.options.look.light)?;
            requests.extend(viewfinder.reframe(result, aspect)?.iter().enumerate().map(found));
            let pictures = PictureJob::new(&requests, largest(&group), &self.options.search.stop);
            let begin = |index| progress(builder.progress(index));
            let encoded = viewfinder.collect_pictures(pictures, begin, |drawn| self.encode(mode, &group, &drawn))?;
            for (shot, (request, encoded)) in requests.iter().zip(encoded).enumerate() {
                builder.add(shot, request, encoded);
            }
        }
        builder.set_aside = set_aside.to_vec();
        builder.loading = Shots::loading_of(scene, &self.options.load);
        builder.front = viewfinder.front.map(FrontChances::likeliest);
        builder.proxies = Shots::proxies_of(scene);

        let mut warnings = viewfinder.warnings.clone();
        match self.options.clip.is_wanted() {
            true => warnings.extend(self.add_clip(viewfinder, &mut builder, load, progress)?),
            false => progress(builder.progress(0)),
        }
        Ok(builder.finish(scene, viewfinder.describe(), &warnings))
    }
}

fn chosen_requests(
    viewfinder: &Viewfinder,
    shots: &[Shot],
    result: &SearchResult,
    size: Size,
    light: LightOptions,
) -> Result<Vec<PictureRequest>, Error> {
    let view_of = |choice: &Choice| {
        let view = *choice.nearest(size)?;
        let reframed = result.framed_like_the_rest(view.camera, size.aspect()).filter(|_| choice.is_picked);
        Some(ChosenView { camera: reframed.unwrap_or(view.camera), ..view })
    };
    let chosen = Vec::from_iter(shots.iter().filter_map(|shot| Some((shot, view_of(shot.chosen.as_ref()?)?))));
    let planned = |view: ChosenView| PlannedView {
        sun: view.sun.filter(|_| !light.fixes_sun()),
        ..PlannedView::new(view.camera, size.aspect())
    };
    let metered = viewfinder.exposures(&Vec::from_iter(chosen.iter().map(|&(_, view)| planned(view))))?;
    let request = |((shot, view), metered): ((&Shot, ChosenView), f32)| PictureRequest {
        camera: view.camera,
        // A camera that someone chose is drawn as they saw it.
        lens_shift: shot.pictures.iter().any(|seen| seen.lens_shift && seen.camera == view.camera),
        lit_as: planned(view),
        exposure: view.exposure.or(Some(metered)),
    };
    Ok(chosen.into_iter().zip(metered).map(request).collect())
}
