//! The main job: a file goes in, and a folder of its best pictures comes out.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::inference::DEFAULT_MODEL;
use crate::output::{self, Folder, Picture, Shot, Shots};
use crate::renderer::Pictures;
use crate::scene::{self, LoadOptions};
use crate::{
    Error, Format, LookOptions, Machine, MachineOptions, Mode, Progress, Scorer, SearchOptions, Size, Viewfinder,
    locate_model,
};

const SHOTS_FILE: &str = "shots.json";
const SHEET_FILE: &str = "index.html";

/// Everything that [`shoot`] can be told.
#[derive(Clone, Debug, Default)]
pub struct ShootOptions {
    /// How the scene is loaded.
    pub load: LoadOptions,
    /// The hardware.
    pub machine: MachineOptions,
    /// By default, the scene's shape decides.
    pub mode: Option<Mode>,
    /// A hub id or a folder. By default, [`DEFAULT_MODEL`].
    pub model: Option<String>,
    /// What to search for.
    pub search: SearchOptions,
    /// When the search stops, counted from the start of the job. The final pictures come after it.
    pub time_limit: Option<Duration>,
    /// The pictures of each shot. The search composes for the first. By default, the mode's size.
    pub sizes: Vec<Size>,
    /// The light and the back end.
    pub look: LookOptions,
    /// The pictures' file format.
    pub format: Format,
}

/// Finds the best views of the scene at `path`, and writes their pictures, shots.json and index.html into `folder`.
///
/// Nothing is written until every picture is ready. An earlier run's files are replaced; any other file is left alone,
/// and one that is in the way is an error.
pub fn shoot(
    path: &Path,
    folder: &Path,
    options: &ShootOptions,
    progress: &mut dyn FnMut(Progress),
) -> Result<Shots, Error> {
    let start = Instant::now();
    options.search.check()?;
    let scene = scene::load(path, &options.load)?;
    let machine = Machine::open(&options.machine)?;
    let viewfinder = Viewfinder::new(&machine, &scene, options.mode, &options.look)?;

    let mut sizes = vec![options.sizes.first().copied().unwrap_or(viewfinder.mode.default_size())];
    for &size in &options.sizes {
        sizes.extend((!sizes.contains(&size)).then_some(size));
    }
    let name = |shot: usize, size: Size| match size == sizes[0] {
        true => format!("{:02}.{}", shot + 1, options.format.extension()),
        false => format!("{:02}-{size}.{}", shot + 1, options.format.extension()),
    };
    let names = (0..options.search.count).flat_map(|shot| sizes.iter().map(move |&size| name(shot, size)));
    let mut folder = Folder::open(folder, names.chain([SHOTS_FILE.into(), SHEET_FILE.into()]))?;

    let model = locate_model(options.model.as_deref().unwrap_or(DEFAULT_MODEL), progress)?;
    let prompts = viewfinder.mode.prompts(&options.search.prompts, &options.search.avoid);
    let mut scorer = Scorer::new(&machine, &model, &prompts)?;
    let deadline = options.time_limit.and_then(|limit| start.checked_add(limit));
    let findings =
        viewfinder.find(&mut scorer, &options.search, sizes[0].aspect(), deadline, progress).map_err(|error| {
            match error {
                Error::Blank => Error::input(path, error.to_string()),
                other => other,
            }
        })?;

    drop(scorer);

    let mut shots: Vec<Shot> =
        findings.views.iter().map(|view| Shot { score: view.score, pictures: Vec::new() }).collect();
    let (mut files, total) = (Vec::new(), (shots.len() * sizes.len()) as u64);
    for &size in &sizes {
        let mut pictures = Pictures::new(&viewfinder.renderer, &scene, size.pixels())?;
        for (index, (view, shot)) in findings.views.iter().zip(&mut shots).enumerate() {
            progress(Progress::Rendering { done: files.len() as u64, total });
            let camera = findings.camera_for(view, size.aspect());
            let pixels = pictures.render(&scene, &camera, view.exposure)?;
            files.push((name(index, size), options.format.encode(&pixels, size.pixels(), options.look.background)));
            shot.pictures.push(Picture { file: name(index, size), size, camera, exposure: view.exposure });
        }
    }
    progress(Progress::Rendering { done: total, total });

    let shots = Shots {
        format: Shots::FORMAT,
        scene: path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned(),
        mode: viewfinder.mode,
        shots,
        views: findings.counts,
        seconds: (start.elapsed().as_secs_f64() * 100.0).round() / 100.0,
        renderer: viewfinder.describe(),
        scorer: findings.scorer,
        warnings: [viewfinder.warnings, findings.warnings].concat(),
    };
    // shots.json comes last, so a reader that finds a new one finds its pictures too.
    files.extend([
        (SHEET_FILE.into(), output::contact_sheet(&shots).into_bytes()),
        (SHOTS_FILE.into(), shots.to_json()),
    ]);
    folder.replace("shoot", &files)?;
    Ok(shots)
}
