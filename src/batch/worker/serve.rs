//! The inside of a worker: it loads the model once, and shoots the assets that its supervisor sends.

use std::io::{BufRead, Write};
use std::path::Path;
use std::sync::mpsc;
use std::time::Instant;

use super::protocol::{Change, Reply, Request};
use super::set_aside;
use crate::batch::inputs::manifest::Asset;
use crate::batch::options::BatchOptions;
use crate::batch::paths::JsonPath;
use crate::batch::results::asset_folder::{AssetFolder, EarlierOutput};
use crate::batch::results::chosen_shots;
use crate::batch::results::record::{ErrorClass, Record, Status, Timings};
use crate::scene::{self, Camera, Neighbours, Warning};
use crate::scoring::hand_off::HandOff;
use crate::shoot::job::ShootJob;
use crate::tiles::filter;
use crate::tiles::pipeline::TilePipeline;
use crate::{
    Error, Machine, MachineOptions, Mode, Model, Picture, ScoredView, Scorer, SearchOptions, SearchResult, Size,
    Viewfinder,
};

/// A world whose best view scores under this seldom has a good picture.
const DOUBTFUL_SCORE: f32 = 0.4;
/// The warnings that say nothing about the pictures.
const HARMLESS_WARNINGS: [&str; 7] = [
    "several-models",
    "gpu-passed-over",
    "gpu-slowed",
    "hand-off-failed",
    "textures-reduced",
    "unused-option",
    "lights-left-out",
];
/// The warnings that are about the cameras, and so stay with them.
const SEARCH_WARNINGS: [&str; 4] = ["prompt-cut", "time-limit", "few-shots", "no-inside-view"];

struct Worker<'a> {
    folder: &'a Path,
    options: &'a BatchOptions,
    neighbours: Neighbours,
    scorer: Scorer,
    machine: Machine,
}

/// Serves the supervisor on this process's standard input and output, and ends the process when that input ends.
pub fn work(folder: &Path, options: &BatchOptions) {
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = std::io::stdin().lock().lines().map_while(Result::ok);
        lines.map_while(|line| serde_json::from_str(&line).ok()).try_for_each(|request| sender.send(request).ok());
        // Nobody is left to want the asset in hand, or to stop it if it hangs.
        std::process::exit(0)
    });
    let serve = || {
        let Ok(Request::Start { device }) = requests.recv() else { return Ok(()) };
        let given = &options.shoot.machine;
        let machine = Machine::open(&MachineOptions { device: device.or(given.device.clone()), ..given.clone() })?;
        let model = Model::locate(options.shoot.model_name(), &mut |_| {})?;
        options.shoot.look.resolve(Mode::World)?;
        let scorer = Scorer::new(&machine, &model, &options.shoot.search.prompts)?;
        let mut worker = Worker { folder, options, neighbours: Neighbours::default(), scorer, machine };
        reply(&Reply::Ready);
        while let Ok(Request::Shoot { asset, change }) = requests.recv() {
            let record = worker.shoot(&asset, change).or_else(|error| {
                let message =
                    if let Error::Scene(_) = error { error.to_string() } else { format!("{}: {error}", asset.label) };
                ErrorClass::of(&error)
                    .map(|class| Record::new(&asset.id, &asset.label).failing(class, message))
                    .ok_or(error)
            })?;
            if let Some(message) =
                given.validation.as_ref().and_then(|validation| validation.messages().into_iter().next())
            {
                return Err(Error::Worker {
                    kind: crate::ErrorKind::Machine,
                    message: format!("validation: {message}"),
                });
            }
            reply(&Reply::Done(Box::new(record)));
        }
        Ok::<_, Error>(())
    };
    if let Err(error) = serve() {
        reply(&Reply::Stopped { kind: error.kind(), message: error.to_string() });
    }
}

fn reply(reply: &Reply) {
    let _ = writeln!(std::io::stdout(), "\n{}", serde_json::to_string(reply).expect("a reply is plain data"));
}

impl Worker<'_> {
    fn shoot(&mut self, asset: &Asset, change: Change) -> Result<Record, Error> {
        let start = Instant::now();
        let path = asset.scene.path();
        let place = AssetFolder::new(self.folder, &asset.id);
        let options = asset.options(&self.options.shoot).map_err(Error::Usage)?;
        let job = ShootJob { scene: &path, folder: &place.path(), options: &options, start };
        let scene = scene::load_upload(&path, &options.load, &mut self.neighbours);
        let side_files = scene.as_ref().map_or_else(|error| &error.side_files[..], |scene| scene.side_files());
        reply(&Reply::SideFiles(side_files.iter().cloned().map(JsonPath::new).collect()));
        let scene = scene?;
        let earlier = place.earlier()?;
        let viewfinder = Viewfinder::new(&self.machine, &scene, options.mode, &options.look)?;
        let loaded = start.elapsed();
        let size = job.sizes(viewfinder.mode)[0];

        let scorer = &self.scorer;
        let mut chosen = earlier.as_ref().map_or(Vec::new(), |earlier| earlier.chosen.clone());
        chosen.retain(|shot| shot.chosen.as_ref().is_some_and(|choice| !choice.views.is_empty()));
        let dimensions = scene.subject().size().into();
        if let Change::Scene(before) = change {
            for choice in chosen.iter_mut().flat_map(|shot| &mut shot.chosen) {
                choice.made_for.get_or_insert(before.unwrap_or(dimensions));
            }
        }
        if let Some(camera) = asset.settings.camera {
            chosen_shots::pin(&mut chosen, camera, size, score_of(&viewfinder, scorer, &options.search, camera, size)?);
        }
        let set_aside = set_aside::take(&mut chosen, &viewfinder, size)?;
        let search =
            SearchOptions { count: options.search.count.saturating_sub(chosen.len()), ..options.search.clone() };
        let mut result = match &earlier {
            Some(earlier) if matches!(change, Change::Look) && earlier.edited.is_none() => {
                recalled(&viewfinder, scorer, &search, earlier, size)?
            }
            // Someone who edits the list has also chosen what to leave out of it.
            Some(EarlierOutput { edited: Some(_), .. }) if !chosen.is_empty() => {
                viewfinder.recall(scorer, &search, Vec::new(), size.aspect())?
            }
            _ if search.count == 0 => viewfinder.recall(scorer, &search, Vec::new(), size.aspect())?,
            _ => {
                let limit = (self.options.timeout / 2).min(options.time_limit.unwrap_or(self.options.timeout));
                viewfinder.find(scorer, &search, size.aspect(), start.checked_add(limit), &mut |_| {})?
            }
        };
        let searched = start.elapsed();

        let cameras: Vec<Camera> =
            chosen.iter().filter_map(|shot| Some(shot.chosen.as_ref()?.nearest(size)?.camera)).collect();
        if viewfinder.tile_statistics(&cameras, size.aspect())?.iter().any(filter::is_blank) {
            result
                .warnings
                .push(Warning::new("blank-picture", "a camera that was chosen for it sees none of the scene"));
        }
        result.warnings.extend(set_aside::warning(&set_aside));
        let output = job.render_shots(&viewfinder, &chosen, &set_aside, &result, &mut |_| {})?;
        place.publish(output.files, earlier.as_ref().and_then(|earlier| earlier.edited.as_deref()))?;

        let shots = output.shots.shots;
        let warnings = output.shots.warnings;
        let score = shots.iter().map(|shot| shot.score).fold(0.0, f32::max);
        let is_doubtful = viewfinder.mode == Mode::World && chosen.is_empty() && score < DOUBTFUL_SCORE;
        let [load, search, pictures] =
            [loaded, searched - loaded, start.elapsed() - searched].map(|time| time.as_millis() as f64 / 1e3);
        Ok(Record {
            status: Status::Ok,
            dir: Some(place.relative()),
            pictures: shots.into_iter().flat_map(|shot| shot.pictures).map(|picture| picture.file).collect(),
            score: Some(score),
            needs_review: is_doubtful
                || warnings.iter().any(|warning| !HARMLESS_WARNINGS.contains(&warning.code.as_str())),
            warnings,
            mode: Some(viewfinder.mode),
            triangles: Some(scene.primitive_count()),
            dimensions: Some(dimensions),
            timings: Timings { load, search, pictures, total: 0.0 },
            ..Record::new(&asset.id, &asset.label)
        })
    }
}

fn score_of(
    viewfinder: &Viewfinder,
    scorer: &Scorer,
    options: &SearchOptions,
    camera: Camera,
    size: Size,
) -> Result<f32, Error> {
    let hand_off = HandOff::new(scorer, &viewfinder.mode.prompts(&options.prompts))?;
    let mut score = 0.0;
    TilePipeline::scoring(viewfinder, hand_off, 1)?.run_all(&[camera], size.aspect(), |batch| {
        score = batch.scores.scores[0];
        Ok(())
    })?;
    Ok(score)
}

/// The views that the earlier search found, from their pictures whose aspect is nearest to that of `size`.
fn recalled(
    viewfinder: &Viewfinder,
    scorer: &Scorer,
    options: &SearchOptions,
    earlier: &EarlierOutput,
    size: Size,
) -> Result<SearchResult, Error> {
    let found = earlier.shots.shots.iter().filter(|shot| shot.chosen.is_none());
    let pictures: Vec<(f32, &Picture)> = found.filter_map(|shot| Some((shot.score, shot.nearest(size)?))).collect();
    let views =
        pictures.iter().map(|&(score, &Picture { camera, exposure, .. })| ScoredView { camera, score, exposure });
    let aspect = pictures.first().map_or(size, |first| first.1.size).aspect();
    let mut result = viewfinder.recall(scorer, options, views.collect(), aspect)?;
    result.warnings.extend(
        earlier.shots.warnings.iter().filter(|warning| SEARCH_WARNINGS.contains(&warning.code.as_str())).cloned(),
    );
    Ok(result)
}
