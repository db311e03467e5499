//! Collects a job's files in memory: its pictures, its clip, the contact sheet and shots.json.

use rayon::prelude::*;

use super::job::{ShootJob, largest};
use super::render_command::render_command;
use crate::output::clip::record::{ClipPath, ClipRecord};
use crate::output::contact_sheet::{ContactSheet, preview};
use crate::output::names::{CLIP_FILE, SHEET_FILE, SHOTS_FILE};
use crate::output::previews;
use crate::output::search_map::search_map;
use crate::pictures::draw::{Drawn, PictureRequest};
use crate::pictures::shrink::shrink;
use crate::renderer::SunPosition;
use crate::scene::{LoadOptions, RayQuery, Warning};
use crate::{Clip, Format, Front, Mode, Picture, Progress, RecordedLight, ScoredView, SearchResult, Shot, Shots, Size};

/// A finished job that is yet to be written.
pub struct ShootOutput {
    pub shots: Shots,
    /// Names and contents. shots.json comes last, so a reader that finds a new one finds its pictures too.
    pub files: Vec<(String, Vec<u8>)>,
}

/// The files that come of one drawn picture.
pub struct Encoded {
    files: Vec<(Size, Format, Vec<u8>)>,
    /// Only a picture of the first size's shape has these two: for the contact sheet, and for a batch's gallery.
    preview: Option<String>,
    gallery_preview: Option<Vec<u8>>,
    exposure: f32,
    sun: Option<SunPosition>,
}

impl ShootJob<'_> {
    /// In every size of a `group` and in every format. The picture was drawn at the largest.
    pub fn encode(&self, mode: Mode, group: &[Size], Drawn { pixels, exposure, sun }: &Drawn) -> Encoded {
        let drawn_size = largest(group);
        let in_formats = |&size: &Size| {
            let pixels = shrink(pixels, drawn_size.pixels(), size.pixels());
            let encode = |format| (size, format, self.options.encode(format, &pixels, size));
            Vec::from_par_iter(self.options.formats().into_par_iter().map(encode))
        };
        let is_first = group[0] == self.first_size(mode);
        let has_gallery_preview = is_first && self.is_in_batch && previews::is_needed(group[0]);
        let for_pages = || {
            rayon::join(
                || is_first.then(|| preview(pixels, drawn_size.pixels())),
                || has_gallery_preview.then(|| previews::for_gallery(pixels, drawn_size)),
            )
        };
        let (files, (preview, gallery_preview)) =
            rayon::join(|| group.par_iter().flat_map(in_formats).collect(), for_pages);
        Encoded { files, preview, gallery_preview, exposure: *exposure, sun: *sun }
    }
}

/// Collects the pictures of a job.
pub struct OutputBuilder<'a> {
    job: &'a ShootJob<'a>,
    mode: Mode,
    result: &'a SearchResult,
    pub front: Option<Front>,
    pub loading: LoadOptions,
    pub proxies: Vec<String>,
    pub shots: Vec<Shot>,
    pub set_aside: Vec<Shot>,
    /// How many pictures have been added.
    pub drawn: usize,
    clip: Option<(Clip, ClipPath)>,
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
            drawn: 0,
            clip: None,
            files: Vec::new(),
            previews: Vec::new(),
        }
    }

    /// With this many pictures `drawn` that are yet to be added.
    pub fn progress(&self, drawn: usize) -> Progress<'static> {
        Progress::Rendering {
            done: (self.drawn + drawn) as u64,
            total: (self.shots.len() * self.job.size_groups(self.mode).len()) as u64,
        }
    }

    /// Pictures of the first size come first, in order.
    pub fn add(&mut self, shot: usize, request: &PictureRequest, encoded: Encoded) {
        let Encoded { files, preview, gallery_preview, exposure, sun } = encoded;
        let PictureRequest { camera, lens_shift, .. } = *request;
        self.drawn += 1;
        self.previews.extend(preview);
        self.files.extend(gallery_preview.map(|content| (previews::gallery_name(shot), content)));

        let pictures = &mut self.shots[shot].pictures;
        for (size, format, content) in files {
            let file = self.job.picture_name(shot, size, format);
            self.files.push((file.clone(), content));
            pictures.push(Picture { file, size, camera, exposure, lens_shift, sun });
        }
        let sizes = self.job.sizes(self.mode);
        pictures.sort_by_key(|picture| sizes.iter().position(|&size| size == picture.size));
    }

    /// With the name and the content of each of its `files`.
    pub fn add_clip(&mut self, path: ClipPath, files: Vec<(String, Vec<u8>)>) {
        let names = files.iter().map(|(name, _)| name.clone()).collect();
        let ClipPath { size, fps, .. } = path;
        self.clip = Some((Clip { files: names, path: CLIP_FILE.into(), size, fps, frames: path.frames.len() }, path));
        self.files.extend(files);
    }

    /// Adds index.html and shots.json.
    pub fn finish(self, rays: &dyn RayQuery, renderer: String, warnings: &[Warning]) -> ShootOutput {
        let Self { job, mode, result, front, loading, proxies, shots, set_aside, clip, mut files, previews, .. } = self;
        let (clip, clip_path) = clip.unzip();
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
            clip,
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
        files.extend(clip_path.map(|path| (CLIP_FILE.into(), ClipRecord::new(&shots, path).to_json())));
        files.extend([(SHEET_FILE.into(), sheet.into_bytes()), (SHOTS_FILE.into(), shots.to_json())]);
        ShootOutput { shots, files }
    }
}
