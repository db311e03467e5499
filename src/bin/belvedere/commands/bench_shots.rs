//! `belvedere bench shots`.

use std::path::PathBuf;
use std::process::Command;

use belvedere::Error;
use clap::Args;

use crate::bench::{self, Report, ShotsWorkload};
use crate::console;
use crate::process::this_program;

#[derive(Args)]
pub struct Shots {
    /// The scenes. Those below a folder called worlds or objects are known to be such
    folder: PathBuf,
    /// The folder for the batches and the sheets. Scenes that it has already are not shot again
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Another version of this program, to compare with
    #[arg(long, value_name = "PROGRAM")]
    rival: Option<PathBuf>,
    /// Lines such as "3fa91c0 fail too dark": a name from a sheet, a verdict and any note. The large picture on a rubric
    /// sheet takes pass or fail, and a pair a (left), b (right) or same
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// More flags for batch, such as --size 640x360
    #[arg(last = true, value_name = "FLAG", help_heading = "Arguments")]
    flags: Vec<String>,
}

impl Shots {
    pub fn run(&self) -> Result<Report, Error> {
        let batch = |mut program: Command| {
            program.arg("batch").args(&self.flags);
            program
        };
        let workload = ShotsWorkload {
            scenes: &self.folder,
            ours: batch(this_program()),
            rival: self.rival.as_ref().map(|rival| batch(Command::new(rival))),
            labels: self.labels.as_deref(),
        };
        let report = bench::shots(workload, &self.output)?;
        console::note(format_args!(
            "the verdicts so far, and sheets of anything that has none, are in {}",
            self.output.join("sheets").display()
        ));
        Ok(report)
    }
}
