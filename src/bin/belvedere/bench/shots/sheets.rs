//! Contact sheets, which show each question with its name and nothing else.

use std::path::Path;

use belvedere::renderer::Background;
use belvedere::{Error, Format};
use image::imageops::{self, FilterType};
use image::{ImageReader, Rgba, RgbaImage};
use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster};
use rayon::prelude::*;

use super::questions::Question;

/// A picture is judged at the width that the rubric asks for.
const PICTURE: [u32; 2] = [400, 270];
const CAPTION_HEIGHT: u32 = 26;
const GAP: u32 = 24;
const COLUMNS: u32 = 2;
const ROWS: u32 = 3;
const PAPER: Rgba<u8> = Rgba([40, 40, 40, 255]);
/// What transparent pictures are shown over.
const MATTE: Rgba<u8> = Rgba([235, 235, 235, 255]);

#[derive(Clone, Copy)]
pub enum Layout {
    /// One picture, with two more at half its size.
    WithOtherViews,
    /// A on the left, and B on the right.
    Pair,
}

impl Layout {
    /// Each picture's corner and size in a cell.
    fn places(self) -> Vec<([u32; 2], [u32; 2])> {
        let [width, height] = PICTURE;
        let half = [width / 2, height / 2];
        let beside = width + GAP / 4;
        match self {
            Self::WithOtherViews => vec![([0, 0], PICTURE), ([beside, 0], half), ([beside, half[1]], half)],
            Self::Pair => vec![([0, 0], PICTURE), ([beside, 0], PICTURE)],
        }
    }
}

/// The names and contents of the PNG files that show `questions`.
pub fn draw(prefix: &str, questions: &[Question], layout: Layout) -> Result<Vec<(String, Vec<u8>)>, Error> {
    let mut shown: Vec<&Question> = questions.iter().filter(|question| !question.pictures.is_empty()).collect();
    shown.dedup_by_key(|question| &question.id);
    let file = |(number, questions): (usize, &[&Question])| {
        let sheet = sheet(questions, layout)?;
        let png = Format::Png.encode(&sheet, sheet.dimensions().into(), Background::Environment);
        Ok((format!("{prefix}-{:03}.png", number + 1), png))
    };
    shown.par_chunks((COLUMNS * ROWS) as usize).enumerate().map(file).collect()
}

fn sheet(questions: &[&Question], layout: Layout) -> Result<RgbaImage, Error> {
    let places = layout.places();
    let cell_width = places.iter().map(|(corner, size)| corner[0] + size[0]).max().unwrap_or(0) + GAP;
    let cell_height = CAPTION_HEIGHT + PICTURE[1];
    let mut sheet = RgbaImage::from_pixel(COLUMNS * cell_width, ROWS * cell_height, PAPER);
    for (cell, question) in (0..).zip(questions) {
        let left = cell % COLUMNS * cell_width;
        let top = cell / COLUMNS * cell_height;
        for (index, (path, &([x, y], size))) in question.pictures.iter().zip(&places).enumerate() {
            let picture = fitted(path, size)?;
            // A narrow first picture stays beside the others.
            let x = left + x + if index == 0 { size[0] - picture.width() } else { 0 };
            imageops::replace(&mut sheet, &picture, x.into(), (top + CAPTION_HEIGHT + y).into());
            if index == 0 {
                write(&mut sheet, &question.id, x, top);
            }
        }
    }
    Ok(sheet)
}

/// The picture at `path`, opaque, and as large as fits.
fn fitted(path: &Path, [width, height]: [u32; 2]) -> Result<RgbaImage, Error> {
    let read = || ImageReader::open(path)?.with_guessed_format()?.decode();
    let picture = read().map_err(|cause| Error::input(path, format!("is not a usable image ({cause})")))?;
    let picture = picture.resize(width, height, FilterType::CatmullRom).into_rgba8();
    let mut opaque = RgbaImage::from_pixel(picture.width(), picture.height(), MATTE);
    imageops::overlay(&mut opaque, &picture, 0, 0);
    Ok(opaque)
}

fn write(sheet: &mut RgbaImage, text: &str, mut left: u32, top: u32) {
    for glyph in text.chars().filter_map(|letter| get_raster(letter, FontWeight::Regular, RasterHeight::Size24)) {
        for (y, row) in (top..).zip(glyph.rows()) {
            for (x, &ink) in (left..).zip(row) {
                sheet.put_pixel(x, y, Rgba(PAPER.0.map(|paper| paper.max(ink))));
            }
        }
        left += glyph.width() as u32;
    }
}
