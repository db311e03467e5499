//! Scores a caller's images, in memory or in files, as the search scores tiles.

use std::path::{Path, PathBuf};

use image::{DynamicImage, ImageDecoder, ImageError, ImageReader};
use rayon::prelude::*;
use serde::Serialize;

use super::hand_off::{HandOff, Tiles};
use crate::inference::{Prompts, Scores};
use crate::input::pixels;
use crate::{Error, Scorer};

/// What transparent pixels are shown over: the middle of the studio's backdrop.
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

impl Scorer {
    /// Judges pixels and files by `prompts` from now on.
    pub fn set_prompts(&mut self, prompts: &Prompts) -> Result<(), Error> {
        drop(HandOff::new(self, prompts)?);
        self.prompts = prompts.clone();
        Ok(())
    }

    /// Scores the tiles at `indices`, with their embeddings. `tiles` holds consecutive squares of sRGB RGBA8.
    ///
    /// # Panics
    /// If an index lies beyond `tiles`.
    pub fn score_pixels(&self, tiles: &[u8], indices: &[u32]) -> Result<Scores, Error> {
        HandOff::new(self, &self.prompts)?.score(Tiles::Host(tiles), indices)
    }

    /// A result for each of the PNG, JPEG or WebP files `paths`, in order. One bad file costs only its own.
    pub fn score_files(&self, paths: &[PathBuf], embeddings: bool) -> Result<Vec<Result<ImageScore, Error>>, Error> {
        let size = self.tile_size();
        let tiles: Vec<Result<Vec<u8>, Error>> = paths.par_iter().map(|path| read_tile(path, size)).collect();
        let pixels: Vec<u8> = tiles.iter().flatten().flatten().copied().collect();
        let scores = self.score_pixels(&pixels, &Vec::from_iter(0..tiles.iter().flatten().count() as u32))?;
        let mut rows = 0..;
        let result = |(tile, path): (Result<Vec<u8>, Error>, &PathBuf)| {
            let row = tile.map(|_| rows.next().unwrap_or_default())?;
            let embedding = embeddings.then(|| scores.embedding(row).to_vec());
            Ok(ImageScore { file: path.to_string_lossy().into_owned(), score: scores.scores[row], embedding })
        };
        Ok(tiles.into_iter().zip(paths).map(result).collect())
    }
}

/// The image upright, opaque and squeezed to a square.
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
    Ok(pixels::stretch(image, [size; 2]))
}
