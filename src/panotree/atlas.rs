//! The protocol's picture: six tiles by six of RGB, with rows from the bottom. Seen upright, tiles run as text does.

use crate::{Channels, Pixels};

const ACROSS: usize = 6;
pub const TILES: usize = ACROSS * ACROSS;

pub fn bytes(tile_size: u32) -> usize {
    TILES * 3 * (tile_size as usize).pow(2)
}

/// Where a tile's bottom row starts, and the bytes from one row to the next.
fn place(index: usize, tile_size: u32) -> (usize, usize) {
    let side = tile_size as usize;
    let pitch = ACROSS * 3 * tile_size as usize;
    ((ACROSS - 1 - index / ACROSS) * side * pitch + index % ACROSS * side * 3, pitch)
}

/// Copies in a tile of RGBA with rows from the top.
pub fn put(atlas: &mut [u8], index: usize, tile_size: u32, tile: &[u8]) {
    let (start, pitch) = place(index, tile_size);
    for (row, source) in atlas[start..].chunks_mut(pitch).zip(tile.chunks_exact(4 * tile_size as usize).rev()) {
        for (pixel, &[red, green, blue, _]) in row.as_chunks_mut().0.iter_mut().zip(source.as_chunks().0) {
            *pixel = [red, green, blue];
        }
    }
}

pub fn tile(atlas: &[u8], index: usize, tile_size: u32) -> Pixels<'_> {
    let (start, row_pitch) = place(index, tile_size);
    Pixels { bytes: &atlas[start..], size: [tile_size; 2], row_pitch, channels: Channels::Rgb, bottom_up: true }
}

pub fn whole(atlas: &[u8], tile_size: u32) -> Pixels<'_> {
    Pixels { bytes: atlas, size: [tile_size * ACROSS as u32; 2], ..tile(atlas, 0, tile_size) }
}
