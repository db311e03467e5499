//! The command line: turns arguments into library calls, and results into output and an exit status.

mod arguments;
mod bench;
mod check;
mod console;
mod sample;
mod values;

use std::process::ExitCode;

use belvedere::renderer::Validation;
use belvedere::scene::LoadOptions;
use belvedere::{
    Error, ErrorKind, LookOptions, MachineOptions, Quality, RenderOptions, Scorer, SearchOptions, ShootOptions,
};

pub use arguments::Arguments;
use arguments::{Command, Hardware, Loading, Look, Render, Score, Shoot};
use console::{metered, note};

/// Images decoded and scored at a time.
const SCORE_BATCH: usize = 16;

/// A command that has printed its own complaints says so with the kind of its failure.
type Outcome = Result<Option<ErrorKind>, Error>;

pub fn run(arguments: Arguments) -> ExitCode {
    let validation = Validation::default();
    let outcome = match arguments.command {
        Command::Shoot(arguments) => shoot(arguments, &validation),
        Command::Render(arguments) => render(arguments, &validation),
        Command::Score(arguments) => score(arguments),
        Command::Bench(arguments) => bench::run(arguments, &validation),
        Command::Check(arguments) => check::run(arguments, &validation),
        Command::Sample(arguments) => sample::run(arguments),
        Command::Doctor { json, hardware } => doctor(json, &hardware.options(&validation)),
        Command::Download { model } => download(&model),
    };
    let mut failure = outcome.unwrap_or_else(|error| {
        note(format_args!("error: {error}"));
        Some(error.kind())
    });
    for message in validation.messages() {
        note(format_args!("validation: {message}"));
        failure = Some(ErrorKind::Machine);
    }
    failure.map_or(ExitCode::SUCCESS, |kind| ExitCode::from(kind as u8))
}

fn shoot(arguments: Shoot, validation: &Validation) -> Outcome {
    let Shoot { count, budget, seed, strategy, taste, .. } = arguments;
    let options = ShootOptions {
        load: arguments.loading.options(),
        machine: arguments.hardware.options(validation),
        mode: arguments.mode,
        model: Some(taste.model),
        search: SearchOptions { count, prompts: taste.prompt, avoid: taste.avoid, budget, seed, strategy },
        time_limit: arguments.time_limit,
        sizes: arguments.size,
        look: arguments.look.options(),
        format: arguments.look.format,
    };
    let shots = metered(|progress| belvedere::shoot(&arguments.scene, &arguments.output, &options, progress))?;
    console::warnings(&shots.warnings);
    note(format_args!("renderer: {}", shots.renderer));
    note(format_args!("scorer: {}", shots.scorer));
    let sheet = arguments.output.join("index.html");
    note(format_args!("the best of {} views in {:.1} s; see {}", shots.views.scored, shots.seconds, sheet.display()));
    for picture in shots.shots.iter().flat_map(|shot| &shot.pictures) {
        console::result(arguments.output.join(&picture.file).display())?;
    }
    Ok(None)
}

fn render(arguments: Render, validation: &Validation) -> Outcome {
    let Render { scene, cameras, output, size, quality, tile_size, mode, loading, look, hardware } = arguments;
    let quality = if quality == "tile" { Quality::Tile(tile_size) } else { Quality::Final };
    let (load, machine) = (loading.options(), hardware.options(validation));
    let options = RenderOptions { load, machine, mode, size, quality, look: look.options(), format: look.format };
    let rendered = metered(|progress| belvedere::render(&scene, &cameras, &output, &options, progress))?;
    console::warnings(&rendered.warnings);
    note(format_args!("renderer: {}", rendered.renderer));
    rendered.files.iter().try_for_each(|file| console::result(output.join(file).display()))?;
    Ok(None)
}

fn score(Score { images, taste, mode, precision, embedding, require_gpu }: Score) -> Outcome {
    let model = metered(|progress| belvedere::locate_model(&taste.model, progress))?;
    let prompts = mode.prompts(&taste.prompt, &taste.avoid);
    let mut scorer =
        if require_gpu { Scorer::on_cuda(&model, &prompts) } else { Scorer::on_cpu(&model, &prompts, precision) }?;
    let passed_over = !require_gpu && !belvedere::inference::visible_uuids().is_empty();
    let why = if passed_over { "; the GPU takes seconds to start, so only --require-gpu uses it here" } else { "" };
    note(format_args!("scorer: {}{why}", scorer.describe()));
    let mut failure = None;
    for paths in images.chunks(SCORE_BATCH) {
        for result in scorer.score_files(paths, embedding)? {
            match result {
                Ok(score) => console::result(json(&score))?,
                Err(error) => {
                    note(format_args!("error: {error}"));
                    failure = Some(error.kind());
                }
            }
        }
    }
    Ok(failure)
}

fn doctor(as_json: bool, options: &MachineOptions) -> Outcome {
    let diagnosis = belvedere::diagnose(options);
    console::result(if as_json { json(&diagnosis) } else { diagnosis.to_string().trim_end().into() })?;
    Ok((!diagnosis.ready).then_some(ErrorKind::Machine))
}

fn download(model: &str) -> Outcome {
    let files = metered(|progress| belvedere::locate_model(model, progress))?;
    console::result(files.folder().display()).map(|()| None)
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("results hold only plain data")
}

impl Loading {
    fn options(self) -> LoadOptions {
        let Self { asset_root, entry, part, variant, time, animation, up, hide } = self;
        LoadOptions {
            asset_root,
            entry,
            scene: part,
            variant,
            time: time.map(|time| time.as_secs_f64()),
            animation,
            up,
            hide,
        }
    }
}

impl Look {
    fn options(&self) -> LookOptions {
        let Self { backend, background, tonemap, exposure, .. } = *self;
        LookOptions { backend, environment: self.environment.clone(), background, tonemap, exposure }
    }
}

impl Hardware {
    fn options(&self, validation: &Validation) -> MachineOptions {
        MachineOptions {
            device: self.device.clone(),
            require_gpu: self.require_gpu,
            validation: self.validate.then(|| validation.clone()),
        }
    }
}
