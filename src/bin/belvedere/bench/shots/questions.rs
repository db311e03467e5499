//! What a judge is asked. Each question is named by a hash of its pictures, so neither its name nor its place tells
//! which version made them, and a label holds for as long as they do not change.

use std::path::{Path, PathBuf};

use belvedere::Error;
use xxhash_rust::xxh3::xxh3_64;

use super::run::{Outcome, Run};

/// Pictures beside a scene that its author published.
const PUBLISHED: [&str; 2] = ["published.png", "published.jpg"];
/// Hexadecimal digits in a question's name.
const ID_DIGITS: u32 = 7;

/// Who made a picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Maker {
    Ours,
    Rival,
    Author,
}

impl Maker {
    pub fn name(self) -> &'static str {
        ["ours", "rival", "author"][self as usize]
    }
}

#[derive(Clone)]
pub struct Question {
    pub id: String,
    /// That of the picture which is judged. For a pair, ours.
    pub outcome: Outcome,
    /// The same. For a pair, the other one.
    pub maker: Maker,
    /// A first shot and then other views of its scene, or a pair's A and B.
    pub pictures: Vec<PathBuf>,
}

pub struct Questions {
    /// Does a first shot pass the rubric? One that is missing has no pictures, and fails.
    pub rubric: Vec<Question>,
    /// Which of two would the author publish?
    pub pairs: Vec<Question>,
}

impl Questions {
    pub fn new(ours: &Run, rival: Option<&Run>) -> Result<Self, Error> {
        let mut questions = Self { rubric: Vec::new(), pairs: Vec::new() };
        for (id, outcome) in &ours.0 {
            let theirs = rival.and_then(|rival| rival.0.get(id));
            // Both versions' first shots are shown with the same other views.
            let other_views = [Some(outcome), theirs].into_iter().flatten().filter_map(|one| one.pictures.get(1));
            let other_views: Vec<PathBuf> = other_views.chain(outcome.pictures.iter().skip(2)).cloned().collect();
            for (maker, one) in [(Maker::Ours, Some(outcome)), (Maker::Rival, theirs)] {
                questions.rubric.extend(one.map(|one| rubric(one, maker, &other_views)).transpose()?);
            }

            let published = PUBLISHED.iter().map(|name| outcome.scene.with_file_name(name)).find(|path| path.exists());
            let rivals = theirs.and_then(|theirs| theirs.pictures.first().cloned());
            for (maker, other) in [(Maker::Rival, rivals), (Maker::Author, published)] {
                if let Some((first, other)) = outcome.pictures.first().zip(other) {
                    questions.pairs.extend(pair(outcome, first, maker, &other)?);
                }
            }
        }
        questions.rubric.sort_by(|a, b| a.id.cmp(&b.id));
        questions.pairs.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(questions)
    }
}

fn rubric(outcome: &Outcome, maker: Maker, other_views: &[PathBuf]) -> Result<Question, Error> {
    let Some(first) = outcome.pictures.first() else {
        return Ok(Question { id: String::new(), outcome: outcome.clone(), maker, pictures: Vec::new() });
    };
    let pictures = [first].into_iter().chain(other_views).cloned().collect();
    Ok(Question { id: name(hash(first)?), outcome: outcome.clone(), maker, pictures })
}

/// There is none if the two pictures are the same.
fn pair(outcome: &Outcome, ours: &Path, maker: Maker, other: &Path) -> Result<Option<Question>, Error> {
    let mut both = [(hash(ours)?, ours), (hash(other)?, other)];
    both.sort();
    let [(a, first), (b, second)] = both;
    let pictures = vec![first.into(), second.into()];
    Ok((a != b).then(|| Question { id: name(a ^ b), outcome: outcome.clone(), maker, pictures }))
}

fn hash(path: &Path) -> Result<u64, Error> {
    std::fs::read(path)
        .map(|bytes| xxh3_64(&bytes))
        .map_err(|cause| Error::input(path, format!("cannot be read: {cause}")))
}

/// By the low bits, since the high ones order a pair.
fn name(hash: u64) -> String {
    format!("{:01$x}", hash % 16_u64.pow(ID_DIGITS), ID_DIGITS as usize)
}
