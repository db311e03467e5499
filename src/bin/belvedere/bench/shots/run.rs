//! One version's batch over the folder of scenes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use belvedere::batch::Record;
use belvedere::internals::read_text;
use belvedere::{Error, ErrorKind, Mode};

/// What became of one scene.
#[derive(Clone)]
pub struct Outcome {
    pub scene: PathBuf,
    /// That which the name of a folder above it gives: `worlds` or `objects`.
    pub true_mode: Option<Mode>,
    pub mode: Option<Mode>,
    pub needs_review: bool,
    /// The first shot's first. There is none if it failed.
    pub pictures: Vec<PathBuf>,
}

/// By each scene's id.
pub struct Run(pub BTreeMap<String, Outcome>);

impl Run {
    /// Runs or resumes the `batch`.
    pub fn shoot(mut batch: Command, scenes: &Path, output: &Path) -> Result<Self, Error> {
        let program = PathBuf::from(batch.get_program());
        batch.arg("-o").arg(output).arg("--").arg(scenes).stdout(Stdio::null());
        let status = batch.status().map_err(|cause| Error::input(&program, format!("cannot be run: {cause}")))?;
        // With 1, only some scenes failed.
        if !matches!(status.code(), Some(0 | 1)) {
            let kind = if status.code() == Some(2) { ErrorKind::Usage } else { ErrorKind::Machine };
            return Err(Error::Worker {
                kind,
                message: format!("the batch in {} ended with {status}", output.display()),
            });
        }

        let results = output.join("results.jsonl");
        let outcome = |line: &str| {
            let record: Record =
                serde_json::from_str(line).map_err(|cause| Error::input(&results, cause.to_string()))?;
            let folder = output.join(record.dir.unwrap_or_default());
            let outcome = Outcome {
                true_mode: true_mode(Path::new(&record.scene)),
                scene: record.scene.into(),
                mode: record.mode,
                needs_review: record.needs_review,
                pictures: record.pictures.iter().map(|name| folder.join(name)).collect(),
            };
            Ok((record.id, outcome))
        };
        read_text(&results)?.lines().map(outcome).collect::<Result<_, Error>>().map(Self)
    }
}

fn true_mode(scene: &Path) -> Option<Mode> {
    scene.iter().rev().find_map(|folder| match folder.to_str()? {
        "worlds" => Some(Mode::World),
        "objects" => Some(Mode::Object),
        _ => None,
    })
}
