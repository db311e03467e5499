//! Scores image files as the search scores tiles.

use std::path::{Path, PathBuf};

use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader};
use rayon::prelude::*;
use serde::Serialize;

use crate::Error;
use crate::inference::{CpuScorer, ModelFiles, Precision, Prompts};

/// What transparent pixels are shown over: the middle of the studio's sweep.
const MATTE: u32 = 200;

/// One image's result.
#[derive(Clone, Debug, Serialize)]
pub struct ImageScore {
    /// The path as it was given.
    pub file: String,
    /// From 0 to 1.
    pub score: f32,
    /// The unit embedding, if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub embedding: Option<Vec<f32>>,
}

/// Scores PNG, JPEG and WebP files on the CPU.
pub struct ImageScorer(CpuScorer);

impl ImageScorer {
    /// Loads the model.
    pub fn new(model: &ModelFiles, prompts: &Prompts, precision: Precision) -> Result<Self, Error> {
        Ok(Self(CpuScorer::new(model, prompts, precision)?))
    }

    /// The model, back end and precision.
    pub fn describe(&self) -> String {
        self.0.describe()
    }

    /// A result for each of `paths`, in order. One bad file costs only its own.
    pub fn score(&mut self, paths: &[PathBuf], embeddings: bool) -> Vec<Result<ImageScore, Error>> {
        let size = self.0.tile_size();
        let tiles: Vec<Result<Vec<u8>, Error>> = paths.par_iter().map(|path| read_tile(path, size)).collect();
        let pixels: Vec<u8> = tiles.iter().flatten().flatten().copied().collect();
        let scores = self.0.score(&pixels, &(0..tiles.iter().flatten().count() as u32).collect::<Vec<_>>(), embeddings);
        let mut rows = 0..;
        let result = |(tile, path): (Result<Vec<u8>, Error>, &PathBuf)| {
            let row = tile.map(|_| rows.next().unwrap_or_default())?;
            let embedding =
                embeddings.then(|| scores.embeddings[row * scores.dimension..][..scores.dimension].to_vec());
            Ok(ImageScore { file: path.to_string_lossy().into_owned(), score: scores.scores[row], embedding })
        };
        tiles.into_iter().zip(paths).map(result).collect()
    }
}

/// The image upright, opaque and squeezed to a square, with the bicubic filter that SigLIP was trained with.
fn read_tile(path: &Path, size: u32) -> Result<Vec<u8>, Error> {
    let reader = ImageReader::open(path)
        .and_then(ImageReader::with_guessed_format)
        .map_err(|cause| Error::unreadable(path, cause))?;
    let decode = || -> Result<DynamicImage, ImageError> {
        let mut decoder = reader.into_decoder()?;
        image::Limits::default().reserve(decoder.total_bytes())?;
        let orientation = decoder.orientation()?;
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        Ok(image)
    };
    let foreign =
        |cause| Error::input(path, format!("is not a usable image ({cause}); give a whole PNG, JPEG or WebP file"));
    let mut image = decode().map_err(foreign)?.into_rgba8();
    for pixel in image.pixels_mut() {
        let alpha = u32::from(pixel[3]);
        pixel.0 = pixel.0.map(|channel| ((u32::from(channel) * alpha + MATTE * (255 - alpha) + 127) / 255) as u8);
    }
    Ok(image::imageops::resize(&image, size, size, FilterType::CatmullRom).into_raw())
}
