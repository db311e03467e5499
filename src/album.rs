//! Turns the views that a search chose into pictures, a contact sheet and shots.json, all in memory.

use std::path::Path;
use std::time::Instant;

use crate::output::{self, Picture, Sheet, Shot, Shots};
use crate::renderer::Pictures;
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

    /// Every file that the job may write.
    pub fn file_names(&self, mode: Mode) -> Vec<String> {
        let sizes = self.sizes(mode);
        let names = |shot| sizes.iter().map(move |&size| self.picture_name(mode, shot, size));
        (0..self.options.search.count).flat_map(names).chain([SHOTS_FILE.into(), SHEET_FILE.into()]).collect()
    }

    fn picture_name(&self, mode: Mode, shot: usize, size: Size) -> String {
        let suffix = if size == self.sizes(mode)[0] { String::new() } else { format!("-{size}") };
        format!("{:02}{suffix}.{}", shot + 1, self.options.format.extension())
    }

    /// The `chosen` shots come first, and keep their cameras.
    pub fn develop(
        &self,
        viewfinder: &Viewfinder,
        chosen: &[Shot],
        findings: &Findings,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Album, Error> {
        let (Viewfinder { scene, mode, .. }, ShootOptions { format, look, .. }) = (viewfinder, self.options);
        let ranked = chosen
            .iter()
            .map(|shot| (shot.score, shot.chosen.clone()))
            .chain(findings.views.iter().map(|view| (view.score, None)));
        let mut shots: Vec<Shot> = ranked.map(|(score, chosen)| Shot { score, pictures: Vec::new(), chosen }).collect();
        let (sizes, mut files, mut previews) = (self.sizes(*mode), Vec::new(), Vec::new());
        let total = (shots.len() * sizes.len()) as u64;
        for &size in &sizes {
            let views =
                [chosen_views(viewfinder, chosen, size)?, viewfinder.reframe(findings, size.aspect())?].concat();
            let mut pictures = Pictures::new(&viewfinder.renderer, scene, size.pixels())?;
            for (index, (view, shot)) in views.iter().zip(&mut shots).enumerate() {
                progress(Progress::Rendering { done: files.len() as u64, total });
                let (file, pixels) =
                    (self.picture_name(*mode, index, size), pictures.render(scene, &view.camera, view.exposure)?);
                let preview = || (size == sizes[0]).then(|| output::preview(&pixels, size.pixels()));
                let (encoded, preview) =
                    rayon::join(|| format.encode(&pixels, size.pixels(), look.background), preview);
                previews.extend(preview);
                files.push((file.clone(), encoded));
                shot.pictures.push(Picture { file, size, camera: view.camera, exposure: view.exposure });
            }
        }
        progress(Progress::Rendering { done: total, total });

        let shots = Shots {
            format: Shots::FORMAT,
            scene: self.scene.file_name().unwrap_or(self.scene.as_os_str()).to_string_lossy().into_owned(),
            mode: *mode,
            loading: self.options.load.clone(),
            lit_by_map: look.environment.is_some(),
            shots,
            views: findings.counts,
            seconds: (self.start.elapsed().as_secs_f64() * 100.0).round() / 100.0,
            renderer: viewfinder.describe(),
            scorer: findings.scorer.clone(),
            warnings: [&viewfinder.warnings[..], &findings.warnings].concat(),
        };
        let map = output::map(scene, &findings.scored, &shots);
        let sheet = Sheet { order: self, shots: &shots, previews: &previews, map: &map }.to_string();
        files.extend([(SHEET_FILE.into(), sheet.into_bytes()), (SHOTS_FILE.into(), shots.to_json())]);
        Ok(Album { shots, files })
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
