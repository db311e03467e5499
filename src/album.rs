//! Turns the views that a search chose into pictures, a contact sheet and shots.json, all in memory.

use std::path::Path;
use std::time::Instant;

use crate::output::{self, Folder, Picture, Sheet, Shot, Shots};
use crate::pictures::PictureJob;
use crate::scene::{LoadOptions, RayQuery, Warning};
use crate::{Error, Findings, Found, Mode, Progress, ShootOptions, Size, Viewfinder};

pub const SHOTS_FILE: &str = "shots.json";
pub const SHEET_FILE: &str = "index.html";

/// One scene's job. The paths are as the user gave them.
#[derive(Clone, Copy)]
pub struct Order<'a> {
    pub scene: &'a Path,
    pub folder: &'a Path,
    pub options: &'a ShootOptions,
    pub start: Instant,
}

/// A finished job that is yet to be written.
pub struct Album {
    pub shots: Shots,
    /// Names and contents. shots.json comes last, so a reader that finds a new one finds its pictures too.
    pub files: Vec<(String, Vec<u8>)>,
}

impl Order<'_> {
    /// The different sizes, with the one that the search composes for first.
    pub fn sizes(&self, mode: Mode) -> Vec<Size> {
        let mut sizes = vec![self.options.sizes.first().copied().unwrap_or(mode.default_size())];
        for &size in &self.options.sizes {
            sizes.extend((!sizes.contains(&size)).then_some(size));
        }
        sizes
    }

    /// Checks now, before any long work, that the job can be written.
    pub fn open_folder(&self, mode: Mode) -> Result<Folder, Error> {
        if crate::batch::belongs_to_batch(self.folder) {
            return Err(Error::Usage(format!("{} belongs to a batch; name another folder", self.folder.display())));
        }
        Folder::open(self.folder, self.file_names(mode))
    }

    /// Every file that the job may write.
    fn file_names(&self, mode: Mode) -> Vec<String> {
        let sizes = self.sizes(mode);
        let names = |shot| sizes.iter().map(move |&size| self.picture_name(mode, shot, size));
        (0..self.options.search.count).flat_map(names).chain([SHOTS_FILE.into(), SHEET_FILE.into()]).collect()
    }

    fn picture_name(&self, mode: Mode, shot: usize, size: Size) -> String {
        let suffix = if size == self.sizes(mode)[0] { String::new() } else { format!("-{size}") };
        format!("{:02}{suffix}.{}", shot + 1, self.options.format.extension())
    }

    /// From RGBA `pixels`.
    pub fn encode(&self, mode: Mode, size: Size, pixels: &[u8]) -> Encoded {
        let ShootOptions { format, look, .. } = self.options;
        let (file, preview) = rayon::join(
            || format.encode(pixels, size.pixels(), look.background),
            || (size == self.sizes(mode)[0]).then(|| output::preview(pixels, size.pixels())),
        );
        Encoded { file, preview }
    }

    /// The `chosen` shots come first, and keep their cameras. Those that are `set_aside` are only listed.
    pub fn develop(
        &self,
        viewfinder: &Viewfinder,
        [chosen, set_aside]: [&[Shot]; 2],
        findings: &Findings,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Album, Error> {
        let scene = viewfinder.scene;
        let mut draft = Draft::new(self, viewfinder.mode, chosen, findings);
        for size in self.sizes(viewfinder.mode) {
            let views =
                [chosen_views(viewfinder, chosen, size)?, viewfinder.reframe(findings, size.aspect())?].concat();
            let job = PictureJob::new(&views, size, &self.options.search.stop);
            let begin = |index| progress(draft.progress(index));
            let encoded =
                viewfinder.collect_pictures(job, begin, |_, pixels| self.encode(viewfinder.mode, size, &pixels))?;
            for (shot, (view, encoded)) in views.iter().zip(encoded).enumerate() {
                draft.add(shot, size, view, encoded);
            }
        }
        progress(draft.progress(0));
        draft.set_aside = set_aside.to_vec();
        draft.loading.entry = draft.loading.entry.or(scene.chosen_entry().map(str::to_owned));
        Ok(draft.close(scene, viewfinder.describe(), &viewfinder.warnings))
    }
}

/// A picture's file and, for one of the first size, its preview for the contact sheet.
pub struct Encoded {
    file: Vec<u8>,
    preview: Option<String>,
}

/// An album that is being filled.
pub struct Draft<'a> {
    order: &'a Order<'a>,
    mode: Mode,
    findings: &'a Findings,
    loading: LoadOptions,
    shots: Vec<Shot>,
    set_aside: Vec<Shot>,
    files: Vec<(String, Vec<u8>)>,
    previews: Vec<String>,
}

impl<'a> Draft<'a> {
    pub fn new(order: &'a Order<'a>, mode: Mode, chosen: &[Shot], findings: &'a Findings) -> Self {
        let kept = chosen.iter().map(|shot| (shot.score, shot.chosen.clone()));
        let ranked = kept.chain(findings.views.iter().map(|view| (view.score, None)));
        let shots = ranked.map(|(score, chosen)| Shot { score, pictures: Vec::new(), chosen }).collect();
        Self {
            order,
            mode,
            findings,
            loading: order.options.load.clone(),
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
            total: (self.shots.len() * self.order.sizes(self.mode).len()) as u64,
        }
    }

    /// Pictures of the first size come first, in order.
    pub fn add(&mut self, shot: usize, size: Size, view: &Found, Encoded { file: encoded, preview }: Encoded) {
        let file = self.order.picture_name(self.mode, shot, size);
        self.previews.extend(preview);
        self.files.push((file.clone(), encoded));
        self.shots[shot].pictures.push(Picture { file, size, camera: view.camera, exposure: view.exposure });
    }

    /// Adds index.html and shots.json.
    pub fn close(self, rays: &dyn RayQuery, renderer: String, warnings: &[Warning]) -> Album {
        let Self { order, mode, findings, loading, shots, set_aside, mut files, previews } = self;
        let shots = Shots {
            format: Shots::FORMAT,
            scene: order.scene.file_name().unwrap_or(order.scene.as_os_str()).to_string_lossy().into_owned(),
            mode,
            loading,
            lit_by_map: order.options.look.environment.is_some(),
            shots,
            set_aside,
            views: findings.counts,
            seconds: (order.start.elapsed().as_secs_f64() * 100.0).round() / 100.0,
            renderer,
            scorer: findings.scorer.clone(),
            warnings: [warnings, &findings.warnings].concat(),
        };
        let map = output::map(rays, &findings.scored, &shots);
        // Only a scene that we hold can be rendered again.
        let order = Some(order).filter(|_| !rays.is_blind());
        let sheet = Sheet { order, shots: &shots, previews: &previews, map: &map }.to_string();
        files.extend([(SHEET_FILE.into(), sheet.into_bytes()), (SHOTS_FILE.into(), shots.to_json())]);
        Album { shots, files }
    }
}

fn chosen_views(viewfinder: &Viewfinder, shots: &[Shot], size: Size) -> Result<Vec<Found>, Error> {
    let chosen: Vec<_> =
        shots.iter().filter_map(|shot| Some((shot.score, *shot.chosen.as_ref()?.nearest(size)?))).collect();
    let views = chosen.iter().map(|&(score, view)| Found { camera: view.camera, score, exposure: 0.0 });
    let metered = viewfinder.meter(views.collect(), size.aspect())?.into_iter().zip(chosen);
    Ok(metered
        .map(|(view, (_, chosen))| Found { exposure: chosen.exposure.unwrap_or(view.exposure), ..view })
        .collect())
}
