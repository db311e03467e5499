//! The main job: a file goes in, and a folder of its best pictures comes out.

use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::album::Order;
use crate::find::Request;
use crate::hand_off::HandOff;
use crate::inference::DEFAULT_MODEL;
use crate::output::Shots;
use crate::renderer::Background;
use crate::scene::{self, LoadOptions, Warning};
use crate::scorer::ScorerKind;
use crate::{
    Error, Format, LookOptions, Machine, MachineOptions, Mode, Model, Progress, Scorer, SearchOptions, Size, Viewfinder,
};

/// Everything that [`shoot`] can be told.
#[derive(Clone, Debug, Default)]
pub struct ShootOptions {
    /// How the scene is loaded.
    pub load: LoadOptions,
    /// The hardware.
    pub machine: MachineOptions,
    /// By default, the scene's shape decides.
    pub mode: Option<Mode>,
    /// A name for [`Model::locate`]. By default, [`DEFAULT_MODEL`].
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
    let order = Order { scene: path, folder, options, start: Instant::now() };
    options.search.check()?;
    let load =
        || scene::load(path, &options.load).map(|scene| (options.mode.unwrap_or_else(|| Mode::of(&scene)), scene));
    let (loaded, machine) = rayon::join(load, || Machine::open(&options.machine));
    let (mode, scene) = loaded?;
    let machine = machine?;
    let mut folder = order.open_folder(mode)?;
    let model = Model::locate(options.model.as_deref().unwrap_or(DEFAULT_MODEL), progress)?;

    // The scene is uploaded and surveyed while the model loads.
    let deadline = options.time_limit.and_then(|limit| order.start.checked_add(limit));
    let request = Request { options: &options.search, aspect: order.sizes(mode)[0].aspect(), deadline };
    let expected = ScorerKind::expected(&machine, &model);
    let prompts = mode.prompts(&options.search.prompts);
    let scorer = OnceLock::new();
    let is_as_expected = |scorer: &Result<Scorer, Error>| scorer.as_ref().is_ok_and(|scorer| scorer.kind() == expected);
    let (viewfinder, surveyed) = rayon::in_place_scope(|scope| {
        scope.spawn(|_| drop(scorer.set(Scorer::new(&machine, &model, &prompts))));
        let viewfinder = Viewfinder::new(&machine, &scene, Some(mode), &options.look)?;
        let surveyed = viewfinder.survey(expected, request, progress, &|| scorer.get().is_none_or(is_as_expected))?;
        Ok::<_, Error>((viewfinder, surveyed))
    })?;
    let scorer = scorer.into_inner().expect("the scope has waited for it")?;

    let findings = match scorer.kind() == expected {
        true => viewfinder.search(HandOff::new(&scorer, &prompts)?, surveyed, request, progress),
        // The survey was for a GPU's budget.
        false => viewfinder.find(&scorer, &options.search, request.aspect, deadline, progress),
    };
    // The final pictures need its memory.
    drop(scorer);
    let findings = findings.map_err(|error| match error {
        Error::Blank => Error::input(path, error.to_string()),
        other => other,
    })?;

    let album = order.develop(&viewfinder, [&[], &[]], &findings, progress)?;
    folder.replace("shoot", &album.files)?;
    Ok(album.shots)
}

/// One square PNG of the scene at `path`, with this many pixels a `side`, and any warnings. It needs no weights. An object has a
/// transparent background.
pub fn thumbnail(path: &Path, side: u32, machine: &MachineOptions) -> Result<(Vec<u8>, Vec<Warning>), Error> {
    let size = Size::try_from([side; 2])?;
    let search = SearchOptions { count: 1, ..SearchOptions::default() };
    let (scene, machine) = rayon::join(|| scene::load(path, &LoadOptions::default()), || Machine::open(machine));
    let scene = scene?;
    let machine = machine?;
    let mode = Mode::of(&scene);
    let background = if mode == Mode::Object { Background::Transparent } else { Background::Environment };
    let viewfinder =
        Viewfinder::new(&machine, &scene, Some(mode), &LookOptions { background, ..LookOptions::default() })?;
    let scorer = Scorer::new(&machine, &Model::Geometry, &search.prompts)?;
    let view = viewfinder.find(&scorer, &search, 1.0, None, &mut |_| {})?.views[0];
    let pixels = viewfinder.photograph(&[view], size, &search.stop, &mut |_| {})?.remove(0);
    Ok((Format::Png.encode(&pixels, size.pixels(), background), viewfinder.warnings))
}
