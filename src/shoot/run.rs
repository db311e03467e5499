//! The steps of a job, and which of them overlap.

use std::path::Path;
use std::sync::OnceLock;
use std::time::Instant;

use super::job::ShootJob;
use crate::output::names::SHOOT_COMMAND;
use crate::scene::LoadOptions;
use crate::scoring::backend::ScorerTraits;
use crate::scoring::hand_off::HandOff;
use crate::search_loop::find::SearchRequest;
use crate::understanding::decide::{ShapeOdds, kept_axis_warning};
use crate::{Error, Machine, Model, Progress, Scorer, ShootOptions, Shots, Viewfinder, scene};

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
    let job = ShootJob { scene: path, folder, options, start: Instant::now(), is_in_batch: false };
    options.check()?;
    let (scene, machine) = rayon::join(|| scene::load(path, &options.load), || Machine::open(&options.machine));
    let scene = scene?;
    let machine = machine?;
    let mut folder = job.open_folder()?;
    let model = Model::locate(options.model_name(), progress)?;
    let deadline = options.time_limit.and_then(|limit| job.start.checked_add(limit));
    let request = |mode| SearchRequest { options: &options.search, aspect: job.first_size(mode).aspect(), deadline };

    // While the model loads, the scene is uploaded and, if it looks like a world, its cameras are sampled.
    let expected = ScorerTraits::expected(&machine, &model);
    let shape_odds = ShapeOdds::of(&scene, options.given());
    let prompts = shape_odds.likely_mode().prompts(&options.search.prompts);
    let scorer = OnceLock::new();
    let is_as_expected =
        |scorer: &Result<Scorer, Error>| scorer.as_ref().is_ok_and(|scorer| scorer.traits() == expected);
    let (uploaded, pool) = rayon::in_place_scope(|scope| {
        scope.spawn(|_| drop(scorer.set(Scorer::new(&machine, &model, &prompts))));
        let uploaded = Viewfinder::new(&machine, &scene, Some(shape_odds.likely_mode()), &options.look)?;
        let is_wanted = || scorer.get().is_none_or(is_as_expected);
        let pool = uploaded.prepare_pool(expected, request(uploaded.mode), progress, &is_wanted)?;
        Ok::<_, Error>((uploaded, pool))
    })?;
    let scorer = scorer.into_inner().expect("the scope has waited for it")?;

    let understanding = shape_odds.with_views(&uploaded, &scorer)?;
    let mut viewfinder = understanding.restage(&uploaded, &options.look)?;
    if options.given().keeps_axes {
        viewfinder.warnings.extend(kept_axis_warning(&uploaded, &scorer)?);
    }

    let mode = viewfinder.mode;
    let is_pool_apt =
        scorer.traits() == expected && mode == uploaded.mode && viewfinder.scene.revision() == scene.revision();
    let result = match is_pool_apt {
        true => viewfinder.search(
            HandOff::new(&scorer, &mode.prompts(&options.search.prompts))?,
            pool,
            request(mode),
            progress,
        ),
        false => viewfinder.find(&scorer, &options.search, request(mode).aspect, deadline, progress),
    };
    // The final pictures need its memory.
    drop(scorer);
    let result = result.map_err(|error| match error {
        Error::Blank => Error::input(path, error.to_string()),
        other => other,
    })?;

    let load = &mut |options: &LoadOptions| scene::load(path, options);
    let output = job.render_shots(&viewfinder, &[], &[], &result, load, progress)?;
    folder.replace(SHOOT_COMMAND, &output.files)?;
    Ok(output.shots)
}
