//! How good the first shots are: shoots a folder, writes blind contact sheets, and totals the labels that they get.

mod questions;
mod run;
mod sheets;
mod totals;

use std::path::Path;
use std::process::Command;

use belvedere::Error;
use belvedere::internals::OutputFolder;

use self::questions::Questions;
use self::run::Run;
use super::Report;

/// Names this benchmark's files in its folder.
const WRITER: &str = "bench-shots";

/// What [`shots`] compares.
pub struct ShotsWorkload<'a> {
    pub scenes: &'a Path,
    /// The `belvedere` command with `batch` and its flags.
    pub ours: Command,
    /// The same for another version.
    pub rival: Option<Command>,
    pub labels: Option<&'a Path>,
}

/// Leaves the batches in `output`/ours and `output`/rival, and the contact sheets in `output`/sheets.
pub fn shots(ShotsWorkload { scenes, ours, rival, labels }: ShotsWorkload, output: &Path) -> Result<Report, Error> {
    let labels = labels.map(totals::read_labels).transpose()?.unwrap_or_default();
    let ours = Run::shoot(ours, scenes, &output.join("ours"))?;
    let rival = rival.map(|rival| Run::shoot(rival, scenes, &output.join("rival"))).transpose()?;

    let questions = Questions::new(&ours, rival.as_ref())?;
    let open = |list: &'_ [questions::Question]| {
        Vec::from_iter(list.iter().filter(|one| !labels.contains_key(&one.id)).cloned())
    };
    let mut files = sheets::draw("rubric", &open(&questions.rubric), sheets::Layout::WithOtherViews)?;
    files.extend(sheets::draw("pairs", &open(&questions.pairs), sheets::Layout::Pair)?);
    files.push(("verdicts.tsv".into(), totals::verdicts(&questions, &labels).into_bytes()));
    OutputFolder::open(&output.join("sheets"), files.iter().map(|(name, _)| name.clone()))?.replace(WRITER, &files)?;

    let setting = [("scenes", scenes.display().to_string())];
    let results = totals::measurements(&questions, &labels)?;
    Ok(Report { peak_memory_mib: None, ..Report::new("shots", &setting, results) })
}
