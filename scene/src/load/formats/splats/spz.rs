//! Niantic's SPZ, versions 2 to 4: one array of bytes for each attribute.

use std::borrow::Cow;
use std::io::Read;

use glam::{Quat, Vec3};
use rayon::prelude::*;

use super::with_largest;
use crate::splats::color_of;
use crate::{Error, Splat, SplatData, limits};

/// Up to version 3, the arrays follow the header, and gzip is round both.
const HEADER_BYTES: usize = 16;
/// From version 4, a table gives each array's sizes, and each is compressed with Zstandard.
const FIRST_ZSTD_VERSION: u32 = 4;
const TABLE_ROW_BYTES: usize = 16;
/// A colour's byte spans the inverse of this, in units of the first spherical harmonic.
const COLOR_SCALE: f32 = 0.15;
const IS_ANTIALIASED: u8 = 1;

struct Header {
    version: u32,
    count: usize,
    /// Of the spherical harmonics, beyond the first.
    coefficients: usize,
    fractional_bits: u8,
    flags: u8,
}

fn part(file: &[u8], start: usize, length: usize) -> Result<&[u8], Error> {
    let end = start.saturating_add(length);
    file.get(start..end).ok_or(Error::Truncated {
        what: "the SPZ".into(),
        expected: end as u64,
        actual: file.len() as u64,
    })
}

impl Header {
    fn read(file: &[u8]) -> Result<Self, Error> {
        let [_, version, count, rest]: [u32; 4] = bytemuck::pod_read_unaligned(part(file, 0, HEADER_BYTES)?);
        let [degree, fractional_bits, flags, _] = rest.to_le_bytes();
        if !(2..=4).contains(&version) || degree > 4 {
            return Err(Error::Unsupported(format!("SPZ version {version} with harmonics of degree {degree}")));
        }
        limits::SPLATS.check(count.into())?;
        Ok(Self {
            version,
            count: count as usize,
            coefficients: (usize::from(degree) + 1).pow(2) - 1,
            fractional_bits,
            flags,
        })
    }

    fn rotation_bytes(&self) -> usize {
        if self.version == 2 { 3 } else { 4 }
    }

    /// Of the positions, opacities, colours, scales, rotations and harmonics.
    fn array_lengths(&self) -> [usize; 6] {
        [9, 1, 3, 3, self.rotation_bytes(), 3 * self.coefficients].map(|bytes| bytes * self.count)
    }
}

pub fn read(file: &[u8]) -> Result<SplatData, Error> {
    let header = Header::read(file)?;
    let arrays = arrays(file, &header)?;
    let [positions, opacities, colors, scales, rotations, harmonics] = std::array::from_fn(|index| &*arrays[index]);
    let vector = |bytes: &[u8], index: usize| Vec3::from(bytes.as_chunks::<3>().0[index].map(f32::from));
    let unit = (-f32::from(header.fractional_bits)).exp2();

    let splat = |index: usize| {
        let coordinate = |axis: usize| {
            let [low, middle, high] = positions.as_chunks().0[3 * index + axis];
            (i32::from_le_bytes([0, low, middle, high]) >> 8) as f32 * unit
        };
        Splat {
            position: Vec3::from([0, 1, 2].map(coordinate)),
            scale: (vector(scales, index) / 16.0 - 10.0).exp(),
            rotation: rotation(&rotations[index * header.rotation_bytes()..][..header.rotation_bytes()]),
            color: color_of((vector(colors, index) / 255.0 - 0.5) / COLOR_SCALE),
            opacity: f32::from(opacities[index]) / 255.0,
        }
    };
    let kept = SplatData::coefficients_within(header.coefficients);
    let coefficient =
        |index: usize| (vector(harmonics, index / kept * header.coefficients + index % kept) - 128.0) / 128.0;
    Ok(SplatData {
        splats: (0..header.count).into_par_iter().map(splat).collect(),
        harmonics: (0..header.count * kept).into_par_iter().map(coefficient).collect(),
        is_antialiased: header.flags & IS_ANTIALIASED != 0,
    })
}

fn arrays<'a>(file: &'a [u8], header: &Header) -> Result<Vec<Cow<'a, [u8]>>, Error> {
    let lengths = header.array_lengths();
    let mut start = HEADER_BYTES;
    if header.version < FIRST_ZSTD_VERSION {
        let array = |length: usize| {
            start += length;
            part(file, start - length, length).map(Cow::Borrowed)
        };
        return lengths.map(array).into_iter().collect();
    }

    limits::check_unpacked(file.len() as u64, lengths.iter().sum::<usize>() as u64)?;
    let table = bytemuck::pod_read_unaligned::<u32>(part(file, HEADER_BYTES, 4)?) as usize;
    let mut rows = part(file, table, usize::from(file[HEADER_BYTES - 1]) * TABLE_ROW_BYTES)?
        .as_chunks::<TABLE_ROW_BYTES>()
        .0
        .iter();
    start = table + rows.len() * TABLE_ROW_BYTES;
    let mut packed = Vec::new();
    for length in lengths {
        let size = rows.next().map_or(0, |row| bytemuck::pod_read_unaligned::<u64>(&row[..8]) as usize);
        packed.push((part(file, start, size)?, length));
        start += size;
    }
    packed.into_par_iter().map(|(packed, length)| unpack(packed, length).map(Cow::Owned)).collect()
}

fn unpack(packed: &[u8], length: usize) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let decoder = ruzstd::decoding::StreamingDecoder::new(packed).ok();
    match decoder.and_then(|decoder| decoder.take(length as u64).read_to_end(&mut bytes).ok()).unwrap_or(0) == length {
        true => Ok(bytes),
        false => Err(Error::Damaged("one of its Zstandard streams is truncated or corrupt".into())),
    }
}

fn rotation(bytes: &[u8]) -> Quat {
    let Some(word) = bytes.first_chunk().map(|&bytes| u32::from_le_bytes(bytes)) else {
        let axis = Vec3::from([0, 1, 2].map(|index| f32::from(bytes[index]))) / 127.5 - 1.0;
        return Quat::from_vec4(axis.extend((1.0 - axis.length_squared()).max(0.0).sqrt()));
    };
    // Each has a sign and nine bits.
    let component = |shift: u32| (word >> shift & 511) as f32 / if word >> shift & 512 == 0 { 511.0 } else { -511.0 };
    Quat::from_array(with_largest([20, 10, 0].map(component), word as usize >> 30))
}
