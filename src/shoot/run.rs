//! The steps of a job, and which of them overlap.

use std::path::Path;
use std::sync::OnceLock;
use std::time::Instant;

use super::job::ShootJob;
use crate::output::names::SHOOT_COMMAND;
use crate::scoring::backend::ScorerKind;
use crate::scoring::hand_off::HandOff;
use crate::search_loop::find::SearchRequest;
use crate::{Error, Machine, Mode, Model, Progress, Scorer, ShootOptions, Shots, Viewfinder, scene};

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
    let job = ShootJob { scene: path, folder, options, start: Instant::now() };
    options.search.check()?;
    let load =
        || scene::load(path, &options.load).map(|scene| (options.mode.unwrap_or_else(|| Mode::of(&scene)), scene));
    let (loaded, machine) = rayon::join(load, || Machine::open(&options.machine));
    let (mode, scene) = loaded?;
    let machine = machine?;
    let mut folder = job.open_folder(mode)?;
    let model = Model::locate(options.model_name(), progress)?;

    // The scene is uploaded and its cameras are sampled while the model loads.
    let deadline = options.time_limit.and_then(|limit| job.start.checked_add(limit));
    let request = SearchRequest { options: &options.search, aspect: job.first_size(mode).aspect(), deadline };
    let expected = ScorerKind::expected(&machine, &model);
    let prompts = mode.prompts(&options.search.prompts);
    let scorer = OnceLock::new();
    let is_as_expected = |scorer: &Result<Scorer, Error>| scorer.as_ref().is_ok_and(|scorer| scorer.kind() == expected);
    let (viewfinder, pool) = rayon::in_place_scope(|scope| {
        scope.spawn(|_| drop(scorer.set(Scorer::new(&machine, &model, &prompts))));
        let viewfinder = Viewfinder::new(&machine, &scene, Some(mode), &options.look)?;
        let pool = viewfinder.prepare_pool(expected, request, progress, &|| scorer.get().is_none_or(is_as_expected))?;
        Ok::<_, Error>((viewfinder, pool))
    })?;
    let scorer = scorer.into_inner().expect("the scope has waited for it")?;

    let result = match scorer.kind() == expected {
        true => viewfinder.search(HandOff::new(&scorer, &prompts)?, pool, request, progress),
        // The pool was for a GPU's budget.
        false => viewfinder.find(&scorer, &options.search, request.aspect, deadline, progress),
    };
    // The final pictures need its memory.
    drop(scorer);
    let result = result.map_err(|error| match error {
        Error::Blank => Error::input(path, error.to_string()),
        other => other,
    })?;

    let output = job.render_shots(&viewfinder, &[], &[], &result, progress)?;
    folder.replace(SHOOT_COMMAND, &output.files)?;
    Ok(output.shots)
}
