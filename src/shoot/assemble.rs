//! Turns the views that a search chose into pictures, a contact sheet and shots.json, all in memory.

use super::job::ShootJob;
use super::render_command::render_command;
use crate::output::contact_sheet::{ContactSheet, preview};
use crate::output::names::{SHEET_FILE, SHOTS_FILE};
use crate::output::search_map::search_map;
use crate::pictures::draw::{Drawn, PictureJob, PictureRequest};
use crate::renderer::{PlannedView, SunPosition};
use crate::scene::{LoadOptions, RayQuery, Warning};
use crate::{
    ChosenView, Error, Front, FrontChances, LightOptions, Mode, Picture, Progress, RecordedLight, ScoredView,
    SearchResult, ShootOptions, Shot, Shots, Size, Viewfinder,
};

/// A finished job that is yet to be written.
pub struct ShootOutput {
    pub shots: Shots,
    /// Names and contents. shots.json comes last, so a reader that finds a new one finds its pictures too.
    pub files: Vec<(String, Vec<u8>)>,
}

impl ShootJob<'_> {
    pub fn encode(&self, mode: Mode, size: Size, Drawn { pixels, exposure, sun }: &Drawn) -> Encoded {
        let ShootOptions { format, look, .. } = self.options;
        let (file, preview) = rayon::join(
            || format.encode(pixels, size.pixels(), look.background),
            || (size == self.first_size(mode)).then(|| preview(pixels, size.pixels())),
        );
        Encoded { file, preview, exposure: *exposure, sun: *sun }
    }

    /// The `chosen` shots come first, and keep their cameras. Those that are `set_aside` are only listed.
    pub fn render_shots(
        &self,
        viewfinder: &Viewfinder,
        chosen: &[Shot],
        set_aside: &[Shot],
        result: &SearchResult,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<ShootOutput, Error> {
        let scene = viewfinder.scene;
        let mut builder = OutputBuilder::new(self, viewfinder.mode, chosen, result);
        for size in self.sizes(viewfinder.mode) {
            let found = |(shot, view): (usize, &ScoredView)| {
                let lens_shift = match &result.lens_shifts {
                    Some(settled) => settled[shot],
                    None => viewfinder.wants_lens_shift(&view.camera, size.aspect()),
                };
                PictureRequest { lens_shift, ..PictureRequest::new(view, size.aspect()) }
            };
            let mut requests = chosen_requests(viewfinder, chosen, size, self.options.look.light)?;
            requests.extend(viewfinder.reframe(result, size.aspect())?.iter().enumerate().map(found));
            let pictures = PictureJob::new(&requests, size, &self.options.search.stop);
            let begin = |index| progress(builder.progress(index));
            let encoded =
                viewfinder.collect_pictures(pictures, begin, |drawn| self.encode(viewfinder.mode, size, &drawn))?;
            for (shot, (request, encoded)) in requests.iter().zip(encoded).enumerate() {
                builder.add(shot, size, request, encoded);
            }
        }
        progress(builder.progress(0));
        builder.set_aside = set_aside.to_vec();
        builder.loading = Shots::loading_of(scene, &self.options.load);
        builder.front = viewfinder.front.map(FrontChances::likeliest);
        builder.proxies = Shots::proxies_of(scene);
        Ok(builder.finish(scene, viewfinder.describe(), &viewfinder.warnings))
    }
}

/// A picture's file and, for one of the first size, its preview for the contact sheet.
pub struct Encoded {
    file: Vec<u8>,
    preview: Option<String>,
    exposure: f32,
    sun: Option<SunPosition>,
}

/// Collects the pictures of a job.
pub struct OutputBuilder<'a> {
    job: &'a ShootJob<'a>,
    mode: Mode,
    result: &'a SearchResult,
    front: Option<Front>,
    loading: LoadOptions,
    proxies: Vec<String>,
    shots: Vec<Shot>,
    set_aside: Vec<Shot>,
    files: Vec<(String, Vec<u8>)>,
    previews: Vec<String>,
}

impl<'a> OutputBuilder<'a> {
    pub fn new(job: &'a ShootJob<'a>, mode: Mode, chosen: &[Shot], result: &'a SearchResult) -> Self {
        let kept = |shot: &Shot| Shot { pictures: Vec::new(), ..shot.clone() };
        let found = |view: &ScoredView| Shot {
            score: view.score,
            tile_score: result.scored.iter().find(|scored| scored.camera == view.camera).map(|scored| scored.score),
            pictures: Vec::new(),
            chosen: None,
        };
        let shots = chosen.iter().map(kept).chain(result.views.iter().map(found)).collect();
        Self {
            job,
            mode,
            result,
            front: None,
            loading: job.options.load.clone(),
            proxies: Vec::new(),
            shots,
            set_aside: Vec::new(),
            files: Vec::new(),
            previews: Vec::new(),
        }
    }

    /// With this many pictures `drawn` that are yet to be added.
    pub fn progress(&self, drawn: usize) -> Progress<'static> {
        Progress::Rendering {
            done: (self.files.len() + drawn) as u64,
            total: (self.shots.len() * self.job.sizes(self.mode).len()) as u64,
        }
    }

    /// Pictures of the first size come first, in order.
    pub fn add(
        &mut self,
        shot: usize,
        size: Size,
        request: &PictureRequest,
        Encoded { file: encoded, preview, exposure, sun }: Encoded,
    ) {
        let file = self.job.picture_name(shot, size);
        self.previews.extend(preview);
        self.files.push((file.clone(), encoded));
        let PictureRequest { camera, lens_shift, .. } = *request;
        self.shots[shot].pictures.push(Picture { file, size, camera, exposure, lens_shift, sun });
    }

    /// Adds index.html and shots.json.
    pub fn finish(self, rays: &dyn RayQuery, renderer: String, warnings: &[Warning]) -> ShootOutput {
        let Self { job, mode, result, front, loading, proxies, shots, set_aside, mut files, previews } = self;
        let shots = Shots {
            format: Shots::FORMAT,
            scene: job.scene.file_name().unwrap_or(job.scene.as_os_str()).to_string_lossy().into_owned(),
            mode,
            front,
            loading,
            proxies,
            lit_by_map: job.options.look.environment.is_some(),
            light: if rays.has_bounds_only() {
                RecordedLight::default()
            } else {
                RecordedLight::new(&job.options.look, mode, job.folder)
            },
            shots,
            set_aside,
            views: result.counts,
            seconds: (job.start.elapsed().as_secs_f64() * 100.0).round() / 100.0,
            renderer,
            scorer: result.scorer.clone(),
            warnings: warnings
                .iter()
                .chain(result.warnings.iter().filter(|new| !warnings.contains(new)))
                .cloned()
                .collect(),
        };
        let map = search_map(rays, &result.scored, &shots);
        // Only a scene that we hold can be rendered again.
        let command = |(shot, rank): (&Shot, usize)| {
            shot.pictures.first().map(|first| render_command(job, rank, first)).unwrap_or_default()
        };
        let commands: Option<Vec<String>> =
            (!rays.has_bounds_only()).then(|| shots.shots.iter().zip(1..).map(command).collect());
        let sheet =
            ContactSheet { commands: commands.as_deref(), shots: &shots, previews: &previews, map: &map }.to_string();
        files.extend([(SHEET_FILE.into(), sheet.into_bytes()), (SHOTS_FILE.into(), shots.to_json())]);
        ShootOutput { shots, files }
    }
}

fn chosen_requests(
    viewfinder: &Viewfinder,
    shots: &[Shot],
    size: Size,
    light: LightOptions,
) -> Result<Vec<PictureRequest>, Error> {
    let chosen = Vec::from_iter(shots.iter().filter_map(|shot| Some((shot, *shot.chosen.as_ref()?.nearest(size)?))));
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
