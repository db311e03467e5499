//! The list of subcommands, and the dispatch to each.

use std::path::PathBuf;

use belvedere::renderer::Validation;
use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::*;
use crate::console;
use crate::process::CommandResult;

const EXIT_STATUS: &str =
    "Exit status: 0 done; 1 an input could not be processed; 2 wrong usage; 3 this machine cannot do the job.";
/// Finds the best views of a 3D scene.
#[derive(Parser)]
#[command(name = "belvedere", version, after_help = EXIT_STATUS)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Write a timeline that Perfetto opens
    #[arg(long, global = true, value_name = "FILE")]
    pub trace: Option<PathBuf>,
}

impl Arguments {
    /// In any one process.
    pub fn has_one_job_at_a_time(&self) -> bool {
        matches!(self.command, Command::Shoot(_) | Command::Batch(_))
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Find a scene's best views and write their pictures
    Shoot(shoot::Shoot),
    /// Shoot many uploads, unattended; run it again to resume
    Batch(batch::Batch),
    /// Join the results of several batches, such as shards
    Merge(batch::Merge),
    /// Write one picture, to a file or to standard output. It needs no weights
    Thumbnail(thumbnail::Thumbnail),
    /// List what a scene holds, and what would be decided about it
    Inspect(inspect::Inspect),
    /// Render a scene from given cameras
    Render(render::Render),
    /// Score images as the search does, one JSON line each
    Score(score::Score),
    /// Walk through a scene in a window, search it, and save shots
    View(view::View),
    /// Split rendering: a client draws what is near, and a server streams the rest
    #[cfg(feature = "stream")]
    #[command(subcommand)]
    Stream(stream::Stream),
    /// Stand in for PanoTree's Unity render server
    Serve(serve::Serve),
    /// Fit a head to your own good and bad pictures, for --head
    Train(train::Train),
    /// Measure speed, or the quality of the search
    Bench(bench::Bench),
    /// Check that this machine's drivers compute what they should, one JSON line each
    Check(check::Check),
    /// Write a generated scene or model to try things on
    Sample(sample::Sample),
    /// Show what this machine can do, and how to fix what it cannot
    Doctor(doctor::Doctor),
    /// Print a script that completes commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Fetch a model's weights for offline use, and print their folder
    Download(download::Download),
}

impl Command {
    pub fn run(self, validation: &Validation) -> CommandResult {
        match self {
            Self::Shoot(arguments) => shoot::run(arguments, validation),
            Self::Batch(arguments) => batch::run(arguments, validation),
            Self::Merge(arguments) => batch::merge(arguments),
            Self::Thumbnail(arguments) => thumbnail::run(arguments, validation),
            Self::Inspect(arguments) => inspect::run(arguments, validation),
            Self::Render(arguments) => render::run(arguments, validation),
            Self::Score(arguments) => score::run(arguments),
            Self::View(arguments) => view::run(arguments, validation),
            #[cfg(feature = "stream")]
            Self::Stream(arguments) => stream::run(arguments, validation),
            Self::Serve(arguments) => serve::run(arguments, validation),
            Self::Train(arguments) => train::run(arguments),
            Self::Bench(arguments) => bench::run(arguments, validation),
            Self::Check(arguments) => check::run(arguments, validation),
            Self::Sample(arguments) => sample::run(arguments),
            Self::Doctor(arguments) => doctor::run(arguments, validation),
            Self::Completions { shell } => print_completions(shell),
            Self::Download(arguments) => download::run(arguments),
        }
    }
}

fn print_completions(shell: clap_complete::Shell) -> CommandResult {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "belvedere", &mut script);
    console::result(String::from_utf8_lossy(&script)).map(|()| None)
}
