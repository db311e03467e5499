//! The `sample` command.

use std::io::Write;
use std::path::PathBuf;

use belvedere::Error;
use belvedere::samples::seeded::{BASE, SeededVit};
use clap::{Args, ValueEnum};

use crate::console;
use crate::process::CommandResult;

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// A fishing village, as a .glb file
    Island,
    /// A closed room, as a .glb file
    Room,
    /// A toy robot, as a .glb file
    Robot,
    /// A folder with a ViT-B/16 of random weights, for checks and benchmarks
    SeededModel,
}

#[derive(Args)]
pub struct Sample {
    name: Kind,
    /// The file or folder to create. It must not exist
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
}

pub fn run(Sample { name, output }: Sample) -> CommandResult {
    if output.exists() {
        return Err(Error::Usage(format!("{} exists already; name a new path", output.display())));
    }
    let write = |file: belvedere::samples::Gltf| std::fs::File::create_new(&output)?.write_all(&file.to_glb());
    let written = match name {
        Kind::Island => write(belvedere::samples::island()),
        Kind::Room => write(belvedere::samples::room()),
        Kind::Robot => write(belvedere::samples::robot()),
        Kind::SeededModel => std::fs::create_dir(&output).and_then(|()| SeededVit::siglip(BASE).write_to(&output)),
    };
    written.map_err(|source| Error::Output { path: output.clone(), source })?;
    console::result(output.display()).map(|()| None)
}
