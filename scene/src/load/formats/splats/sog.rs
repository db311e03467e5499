//! PlayCanvas' SOG, versions 1 and 2: a meta.json that lists images, which have a pixel for each splat.

use glam::Vec3;
use image::RgbaImage;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use super::{from_wxyz, sigmoid, with_largest};
use crate::load::images::ImageFile;
use crate::load::source::Resolver;
use crate::splats::color_of;
use crate::{Error, Splat, SplatData, limits};

/// A rotation's alpha is this, plus the place of its largest component.
const FIRST_ROTATION_TAG: u8 = 252;
/// Entries in one row of the palette of harmonics.
const PALETTE_COLUMNS: usize = 64;

#[derive(Deserialize)]
struct Meta {
    count: Option<usize>,
    antialias: Option<bool>,
    /// Later writers say "antialiased" here instead.
    model: Option<String>,
    means: Attribute,
    scales: Attribute,
    quats: Attribute,
    sh0: Attribute,
    #[serde(rename = "shN")]
    harmonics: Option<Attribute>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attribute {
    files: Vec<String>,
    /// In version 1, its first number is the count.
    shape: Vec<usize>,
    /// The value of each byte. Without one, bytes span a range, for each channel or for all.
    codebook: Vec<Option<f32>>,
    mins: Value,
    maxs: Value,
}

impl Attribute {
    /// What a `share` of the range of a `channel` stands for.
    fn within_range(&self, channel: usize, share: f32) -> f32 {
        let end = |ends: &Value| ends[channel].as_f64().or(ends.as_f64()).unwrap_or(0.0) as f32;
        end(&self.mins) + (end(&self.maxs) - end(&self.mins)) * share
    }

    /// What each byte of each channel stands for.
    fn table(&self) -> [[f32; 256]; 4] {
        let value = |channel: usize, byte: usize| match self.codebook.get(byte) {
            Some(entry) => entry.unwrap_or(f32::NEG_INFINITY),
            None => self.within_range(channel, byte as f32 / 255.0),
        };
        std::array::from_fn(|channel| std::array::from_fn(|byte| value(channel, byte)))
    }
}

pub fn read(file: &[u8], resolver: &mut Resolver) -> Result<SplatData, Error> {
    let meta: Meta =
        serde_json::from_slice(file).map_err(|error| Error::Damaged(format!("in its meta.json, {error}")))?;
    let count = meta.count.or(meta.means.shape.first().copied()).unwrap_or(0);
    limits::SPLATS.check(count as u64)?;
    let mut wanted = vec![(&meta.means, 0), (&meta.means, 1), (&meta.scales, 0), (&meta.quats, 0), (&meta.sh0, 0)];
    wanted.extend(meta.harmonics.iter().flat_map(|harmonics| [(harmonics, 1), (harmonics, 0)]));
    let images = read_images(&wanted, resolver)?;
    let pixels: Vec<&[[u8; 4]]> = images.iter().map(|image| image.as_chunks().0).collect();
    // The palette comes last, and has no pixel for each splat.
    if let Some(short) = pixels.iter().take(6).find(|pixels| pixels.len() < count) {
        return Err(Error::short_list("splats", count as u64, short.len() as u64));
    }

    let vector = |table: &[[f32; 256]; 4], pixel: [u8; 4]| {
        Vec3::from([0, 1, 2].map(|channel| table[channel][usize::from(pixel[channel])]))
    };
    let scales = meta.scales.table();
    let colors = meta.sh0.table();
    let [min, max] = [0.0, 1.0].map(|share| Vec3::from([0, 1, 2].map(|axis| meta.means.within_range(axis, share))));
    let splat = |index: usize| {
        let [low, high, scale, rotation, color] = std::array::from_fn(|image| pixels[image][index]);
        let shares = Vec3::from([0, 1, 2].map(|axis| f32::from(u16::from_le_bytes([low[axis], high[axis]])) / 65535.0));
        let smallest = [0, 1, 2].map(|channel| f32::from(rotation[channel]) / 127.5 - 1.0);
        Splat {
            position: (min + (max - min) * shares).map(|logarithm| logarithm.abs().exp_m1().copysign(logarithm)),
            scale: vector(&scales, scale).exp(),
            rotation: from_wxyz(with_largest(smallest, rotation[3].saturating_sub(FIRST_ROTATION_TAG).into())),
            color: color_of(vector(&colors, color)),
            opacity: if meta.sh0.codebook.is_empty() {
                sigmoid(colors[3][usize::from(color[3])])
            } else {
                f32::from(color[3]) / 255.0
            },
        }
    };
    let splats = (0..count).into_par_iter().map(splat).collect();
    let is_antialiased = meta.antialias == Some(true) || meta.model.as_deref() == Some("antialiased");

    let (Some(attribute), &[.., labels, palette]) = (&meta.harmonics, &pixels[..]) else {
        return Ok(SplatData { splats, harmonics: Vec::new(), is_antialiased });
    };
    let stored = images[images.len() - 1].width() as usize / PALETTE_COLUMNS;
    let kept = SplatData::coefficients_within(stored);
    let table = attribute.table();
    let coefficient = |index: usize| {
        let [low, high, ..] = labels[index / kept];
        let pixel = palette.get(usize::from(u16::from_le_bytes([low, high])) * stored + index % kept);
        pixel.map_or(Vec3::ZERO, |&pixel| vector(&table, pixel))
    };
    Ok(SplatData { splats, harmonics: (0..count * kept).into_par_iter().map(coefficient).collect(), is_antialiased })
}

/// Each of `wanted` is an attribute, and which of its files.
fn read_images(wanted: &[(&Attribute, usize)], resolver: &mut Resolver) -> Result<Vec<RgbaImage>, Error> {
    let open = |&(attribute, index): &(&Attribute, usize)| {
        let name =
            attribute.files.get(index).ok_or_else(|| Error::Damaged("its meta.json lists too few images".into()))?;
        let file = ImageFile { name: name.clone(), bytes: Ok(resolver.read(name)?.into()) };
        // An image may be padded to a square.
        limits::SPLATS.check(file.pixel_count() / 2).map(|()| file)
    };
    let files: Vec<ImageFile> = wanted.iter().map(open).collect::<Result<_, _>>()?;
    let packed = files.iter().flat_map(|file| &file.bytes).map(|bytes| bytes.len() as u64).sum();
    limits::check_unpacked(packed, 4 * files.iter().map(ImageFile::pixel_count).sum::<u64>())?;
    let decode = |file: &ImageFile| {
        file.decode().map_err(|cause| Error::Damaged(format!("the image \"{:.200}\": {cause}", file.name)))
    };
    files.par_iter().map(decode).collect()
}
