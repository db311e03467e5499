//! Compares the default precision with f32 on folders of images: how alike they rank each folder, and how fast they
//! are.
//!
//! ```sh
//! cargo run --release -p belvedere-inference --example precision -- [--object] [--instructions AVX2] FOLDER...
//! ```

use std::error::Error;
use std::time::Instant;

use belvedere_inference::{CpuScorer, DEFAULT_MODEL, InstructionSet, ModelFiles, Precision, Prompts, Subject};
use image::imageops::FilterType;

const BATCH: usize = 12;

fn main() -> Result<(), Box<dyn Error>> {
    let mut prompts = Prompts::default();
    let mut instructions = InstructionSet::best();
    let mut folders = Vec::new();
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--object" => prompts.subject = Subject::Object,
            "--instructions" => {
                let name = arguments.next().unwrap_or_default();
                let found = InstructionSet::available().into_iter().find(|set| set.name() == name);
                instructions = found.ok_or(format!("this processor has no {name:?}"))?;
            }
            _ => folders.push(argument),
        }
    }
    if folders.is_empty() {
        return Err("name at least one folder of images".into());
    }

    let files = ModelFiles::locate(DEFAULT_MODEL, &mut |_| {})?;
    let mut scorers = Vec::new();
    for precision in [Precision::F32, Precision::Auto] {
        let start = Instant::now();
        let scorer = CpuScorer::with_instructions(&files, &prompts, precision, instructions)?;
        println!("{}: loaded in {:.2} s", scorer.describe(), start.elapsed().as_secs_f64());
        scorers.push(scorer);
    }

    let mut rates = [Vec::new(), Vec::new()];
    for folder in folders {
        let (tiles, count) = read_tiles(&folder, scorers[0].tile_size())?;
        let mut scores = [Vec::new(), Vec::new()];
        // The precisions take turns, so that a busy machine slows both alike.
        for batch in (0..count).collect::<Vec<_>>().chunks(BATCH) {
            for (i, scorer) in scorers.iter().enumerate() {
                let start = Instant::now();
                scores[i].extend(scorer.score(&tiles, batch, false).scores);
                rates[i].push(batch.len() as f32 / start.elapsed().as_secs_f32());
            }
        }
        let Summary { min, median, max } = summarise(&scores[0]);
        let error = scores[0].iter().zip(&scores[1]).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        println!(
            "{folder}: {count} images, Spearman {:.4}, largest difference {error:.3}, \
             f32 scores {min:.2} to {max:.2} (median {median:.2})",
            spearman(&scores[0], &scores[1])
        );
    }
    let [exact, auto] = rates.map(|rates| summarise(&rates));
    println!(
        "images/s, median batch: f32 {:.1}, auto {:.1}, ratio {:.2}",
        exact.median,
        auto.median,
        auto.median / exact.median
    );
    println!("images/s, fastest batch: f32 {:.1}, auto {:.1}", exact.max, auto.max);
    Ok(())
}

fn read_tiles(folder: &str, size: u32) -> Result<(Vec<u8>, u32), Box<dyn Error>> {
    let mut tiles = Vec::new();
    let mut count = 0;
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if image::ImageFormat::from_path(&path).is_ok() {
            tiles.extend(image::open(path)?.resize_exact(size, size, FilterType::CatmullRom).into_rgba8().into_raw());
            count += 1;
        }
    }
    if count < 2 { Err(format!("{folder} needs two images or more").into()) } else { Ok((tiles, count)) }
}

struct Summary {
    min: f32,
    median: f32,
    max: f32,
}

fn summarise(values: &[f32]) -> Summary {
    let mut sorted = values.to_vec();
    sorted.sort_by(f32::total_cmp);
    Summary { min: sorted[0], median: sorted[sorted.len() / 2], max: sorted[sorted.len() - 1] }
}

/// The correlation of the ranks, with equal values sharing their mean rank.
fn spearman(a: &[f32], b: &[f32]) -> f64 {
    let centred_ranks = |values: &[f32]| -> Vec<f64> {
        values.iter().map(|v| values.iter().map(|other| f64::from(v.total_cmp(other) as i8)).sum()).collect()
    };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (a, b) = (centred_ranks(a), centred_ranks(b));
    dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()
}
