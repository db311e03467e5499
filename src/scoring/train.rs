//! Fits a head to an operator's own good and bad pictures.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::inference::{Accuracy, Head, Precision, Prompts};
use crate::scene::Warning;
use crate::{Error, Model, Progress, Scorer, warning_code};

/// Images decoded and embedded at a time.
const BATCH: usize = 16;

/// A head that is less accurate than this gets a warning.
const WEAK_ACCURACY: f64 = 0.7;

/// What [`train`] did.
#[derive(Clone, Debug, Serialize)]
pub struct Training {
    /// How many different good pictures it used.
    pub good: usize,
    /// How many bad ones.
    pub bad: usize,
    /// On pictures that were held out.
    pub accuracy: Accuracy,
    /// Pictures that were left out, and doubts about the result.
    pub warnings: Vec<Warning>,
}

/// Fits a head to the pictures in and below the folders `good` and `bad`, and writes it to `output`, where only an
/// earlier head is replaced.
pub fn train(
    [good, bad]: [&Path; 2],
    model: &Model,
    output: &Path,
    progress: &mut dyn FnMut(Progress),
) -> Result<Training, Error> {
    if output.exists() && Head::read(output).is_err() {
        return Err(Error::Usage(format!("{} exists and is not a head; name another file", output.display())));
    }
    let failed = |source| Error::Output { path: output.into(), source };
    let create = |path: &Path| std::fs::File::create_new(path);
    std::fs::create_dir_all(output.parent().unwrap_or(output)).map_err(failed)?;
    let mut staged = tempfile::Builder::new().make_in(output.parent().unwrap_or(output), create).map_err(failed)?;

    let files = model.files()?;
    let mut warnings = Vec::new();
    let paths = [pictures(good, &mut warnings)?, pictures(bad, &mut warnings)?];
    let scorer = Scorer::on_cpu(model, &Prompts::default(), Precision::Auto)?;
    let mut examples = [Vec::new(), Vec::new()];
    let mut seen = HashMap::new();
    let mut done = 0;
    let total = (paths[0].len() + paths[1].len()) as u64;
    for (kind, paths) in paths.iter().enumerate() {
        for paths in paths.chunks(BATCH) {
            progress(Progress::Embedding { done, total });
            for (path, result) in paths.iter().zip(scorer.score_files(paths, true)?) {
                let embedding = match result {
                    Ok(score) => score.embedding.unwrap_or_default(),
                    Err(error) => {
                        warnings.push(Warning::new(warning_code::UNREADABLE_IMAGE, format!("left out {error}")));
                        continue;
                    }
                };
                // A copy would be held out and trained on at once, which flatters the accuracy.
                match seen.insert(xxhash_rust::xxh3::xxh3_128(bytemuck::cast_slice(&embedding)), (kind, path)) {
                    None => examples[kind].push(embedding),
                    Some((known, _)) if known == kind => {}
                    Some((_, twin)) => {
                        return Err(Error::input(
                            path,
                            format!("is also a good picture, as {}; remove one", twin.display()),
                        ));
                    }
                }
            }
            done += paths.len() as u64;
        }
    }
    if let Some((folder, found)) = [good, bad].iter().zip(&examples).find(|kind| kind.1.len() < Head::MIN_EXAMPLES) {
        return Err(too_few(folder, found.len(), None));
    }

    let (head, accuracy) = Head::fit(files, &examples[0], &examples[1])?;
    if accuracy.balanced < WEAK_ACCURACY {
        let message = "the head is little better than guessing; add pictures, or make the two kinds more distinct";
        warnings.push(Warning::new(warning_code::WEAK_HEAD, message));
    }
    staged.write_all(&head.to_bytes()).and_then(|()| staged.as_file().sync_data()).map_err(failed)?;
    staged.persist(output).map_err(|failure| failed(failure.error))?;
    Ok(Training { good: examples[0].len(), bad: examples[1].len(), accuracy, warnings })
}

/// The image files in and below `folder`, in order of name. Hidden ones are other programs' leavings.
fn pictures(folder: &Path, warnings: &mut Vec<Warning>) -> Result<Vec<PathBuf>, Error> {
    let is_shown =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut paths = Vec::new();
    let mut others = Vec::new();
    for entry in walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown)
    {
        let path = entry.map_err(|cause| Error::unreadable(folder, cause.into()))?.into_path();
        if path.is_file() {
            let is_image = image::ImageFormat::from_path(&path).is_ok_and(|format| format.reading_enabled());
            if is_image { &mut paths } else { &mut others }.push(path);
        }
    }
    let left_out = others.first().map(|first| {
        let more = if others.len() > 1 { format!(" and {} more files", others.len() - 1) } else { String::new() };
        format!("left out {}{more}, since only PNG, JPEG and WebP pictures are read", first.display())
    });
    if paths.len() < Head::MIN_EXAMPLES {
        return Err(too_few(folder, paths.len(), left_out));
    }
    warnings.extend(left_out.map(|message| Warning::new(warning_code::UNREADABLE_IMAGE, message)));
    Ok(paths)
}

fn too_few(folder: &Path, found: usize, left_out: Option<String>) -> Error {
    let min_count = Head::MIN_EXAMPLES;
    let left_out = left_out.map(|text| format!(" ({text})")).unwrap_or_default();
    Error::input(
        folder,
        format!("has {found} different PNG, JPEG or WebP pictures{left_out}; give at least {min_count}, and better 50"),
    )
}
