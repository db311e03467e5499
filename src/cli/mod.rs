//! The command line: turns arguments into library calls, and results into output and an exit status.

mod allocator;
mod arguments;
mod batch;
mod bench;
mod check;
mod console;
mod options;
mod sample;
mod serve;
mod signals;
#[cfg(feature = "stream")]
mod stream;
mod trace;
mod values;
mod view;

use std::path::Path;
use std::process::ExitCode;

use belvedere::renderer::Validation;
use belvedere::{Error, ErrorKind, MachineOptions, Model, Quality, RenderOptions, Scorer};
use clap::CommandFactory;

pub use allocator::ExitOnFailure;
pub use arguments::Arguments;
use arguments::{Command, Render, Score, Shoot, Train};
use console::{metered, note};

/// Images decoded and scored at a time.
const SCORE_BATCH: usize = 16;

/// A command that has printed its own complaints says so with the kind of its failure.
type Outcome = Result<Option<ErrorKind>, Error>;

pub fn run(arguments: Arguments) -> ExitCode {
    let validation = Validation::default();
    let trace =
        arguments.trace.as_deref().filter(|_| std::env::var_os(batch::WORKER).is_none()).map(trace::start).transpose();
    let outcome = trace.and_then(|_guard| {
        let _span = tracing::info_span!("belvedere").entered();
        dispatch(arguments.command, &validation)
    });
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

fn dispatch(command: Command, validation: &Validation) -> Outcome {
    match command {
        Command::Shoot(arguments) => shoot(arguments, validation),
        Command::Batch(arguments) => batch::run(arguments, validation),
        Command::Merge { parts, output } => batch::merge(&parts, &output),
        Command::Thumbnail { scene, output, size, hardware } => {
            thumbnail(&scene, &output, size, &hardware.options(validation))
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "belvedere", &mut script);
            console::result(String::from_utf8_lossy(&script)).map(|()| None)
        }
        Command::Render(arguments) => render(arguments, validation),
        Command::Score(arguments) => score(arguments),
        Command::Serve(arguments) => serve::run(arguments, validation),
        Command::View(arguments) => view::run(arguments, validation),
        #[cfg(feature = "stream")]
        Command::Stream(arguments) => stream::run(arguments, validation),
        Command::Train(arguments) => train(arguments),
        Command::Bench(arguments) => bench::run(arguments, validation),
        Command::Check(arguments) => check::run(arguments, validation),
        Command::Sample(arguments) => sample::run(arguments),
        Command::Doctor { json, hardware } => doctor(json, &hardware.options(validation)),
        Command::Download { model } => download(&model),
    }
}

fn shoot(arguments: Shoot, validation: &Validation) -> Outcome {
    let options = arguments.settings.options(arguments.hardware.options(validation))?;
    let shots = metered(|progress| match &arguments.remote {
        Some(url) => belvedere::panotree::shoot_remote(url, &arguments.output, &options, progress),
        None => belvedere::shoot(&arguments.scene.unwrap_or_default(), &arguments.output, &options, progress),
    })?;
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

fn thumbnail(scene: &Path, output: &Path, side: u32, machine: &MachineOptions) -> Outcome {
    // File managers create the file first.
    if output.metadata().is_ok_and(|found| found.len() > 0) {
        return Err(Error::Usage(format!("{} exists already; name a new file", output.display())));
    }
    if image::ImageFormat::from_path(output).is_ok_and(|format| format != image::ImageFormat::Png) {
        return Err(Error::Usage("a thumbnail is a PNG; name it so, or use `belvedere shoot --format`".into()));
    }
    let (png, warnings) = belvedere::thumbnail(scene, side, machine)?;
    console::warnings(&warnings);
    let written = std::fs::create_dir_all(output.parent().unwrap_or(output)).and_then(|()| std::fs::write(output, png));
    written
        .inspect_err(|_| drop(output.is_file().then(|| std::fs::remove_file(output))))
        .map_err(|source| Error::Output { path: output.into(), source })?;
    Ok(None)
}

fn render(arguments: Render, validation: &Validation) -> Outcome {
    let Render { scene, cameras, output, size, shot, quality, tile_size, mode, loading, look, hardware } = arguments;
    let quality = if quality == "tile" { Quality::Tile(tile_size) } else { Quality::Final };
    let load = loading.options();
    let machine = hardware.options(validation);
    let options = RenderOptions { load, machine, mode, size, shot, quality, look: look.options(), format: look.format };
    let rendered = metered(|progress| belvedere::render(&scene, &cameras, &output, &options, progress))?;
    console::warnings(&rendered.warnings);
    note(format_args!("renderer: {}", rendered.renderer));
    rendered.files.iter().try_for_each(|file| console::result(output.join(file).display()))?;
    Ok(None)
}

fn score(Score { images, taste, mode, precision, embedding, require_gpu }: Score) -> Outcome {
    let prompts = mode.prompts(&taste.prompts()?);
    let model = metered(|progress| Model::locate(&taste.model, progress))?;
    let scorer =
        if require_gpu { Scorer::on_cuda(&model, &prompts) } else { Scorer::on_cpu(&model, &prompts, precision) }?;
    let passed_over = !require_gpu && !belvedere::inference::visible_uuids().is_empty();
    let why = if passed_over { "; the GPU takes seconds to start, so only --require-gpu uses it here" } else { "" };
    note(format_args!("scorer: {}{why}", scorer.describe()));
    console::warnings(&scorer.prompt_warnings(&prompts)?);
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

fn train(arguments: Train) -> Outcome {
    let training = metered(|progress| {
        let model = Model::locate(&arguments.model, progress)?;
        belvedere::train([&arguments.good, &arguments.bad], &model, &arguments.output, progress)
    })?;
    console::warnings(&training.warnings);
    note(format_args!("to use it, add --head {}", arguments.output.display()));
    let [all, good, bad] =
        [training.accuracy.balanced, training.accuracy.good, training.accuracy.bad].map(|share| share * 100.0);
    let line =
        format!("held-out accuracy {all:.0}%: {good:.0}% of {} good, {bad:.0}% of {} bad", training.good, training.bad);
    console::result(if arguments.json { json(&training) } else { line }).map(|()| None)
}

fn doctor(as_json: bool, options: &MachineOptions) -> Outcome {
    let diagnosis = belvedere::diagnose(options);
    console::result(if as_json { json(&diagnosis) } else { diagnosis.to_string().trim_end().into() })?;
    Ok((!diagnosis.ready).then_some(ErrorKind::Machine))
}

fn download(model: &str) -> Outcome {
    let model = metered(|progress| Model::locate(model, progress))?;
    console::result(model.files()?.path().display()).map(|()| None)
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("results hold only plain data")
}

/// This program again, with no arguments.
fn this_program() -> std::process::Command {
    // This path leads to the running program even after an upgrade has replaced its file.
    let mut command = std::process::Command::new("/proc/self/exe");
    std::os::unix::process::CommandExt::arg0(&mut command, std::env::args_os().next().unwrap_or_default());
    command
}
