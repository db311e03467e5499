//! Makes a rendered tile ready to encode, so that it meets the client's own geometry with no seam.

use belvedere_renderer::{CubeTile, DepthTile, FAR_BIAS};
use openh264::formats::YUVBuffer;

use crate::codec;

const SIDE: usize = CubeTile::SIDE as usize;
/// The step that inverse depth is quantised to, at the coarsest level.
const COARSE_DEPTH_STEP: u8 = 9;
/// And at the others.
const FINE_DEPTH_STEP: u8 = 3;
/// How far a surface is dilated under the client's geometry, in texels.
const OVERLAP: usize = 2;
/// A texel with no depth and less coverage is empty.
const MIN_COVERAGE: f32 = 0.05;

/// A tile that shows something.
pub struct RenderedTile {
    pub picture: YUVBuffer,
    /// Encoded.
    pub depth: Vec<u8>,
}

impl RenderedTile {
    /// With its background, and no depth.
    pub fn without_depth(depth_tile: &DepthTile) -> Self {
        Self { picture: codec::to_yuv(depth_tile.pixels.as_flattened(), [CubeTile::SIDE; 2]), depth: Vec::new() }
    }

    /// `near` is the inverse depth of the client's own clusters, where they reach out of the cube.
    pub fn with_depth(depth_tile: &DepthTile, near: &[f32], cube_tile: CubeTile) -> Option<Self> {
        let texel = |index: usize| {
            let [red, green, blue, _] = depth_tile.pixels[index];
            let far = depth_tile.nearness[index];
            // The client's depth test is biased towards the panorama, so what should narrowly fail it is left out.
            let is_just_hidden = near[index] > far && (near[index] - far) * 255.0 < 3.0 * FAR_BIAS as f32;
            // Something that is only blended, such as a cloud, has no depth, and goes furthest away.
            let shows = !is_just_hidden && (far > 0.0 || depth_tile.coverage(index) > MIN_COVERAGE);
            [red, green, blue, if shows { ((far * 255.0).round() as u8).max(1) } else { 0 }]
        };
        let mut texels: Vec<[u8; 4]> = (0..SIDE * SIDE).map(texel).collect();
        if texels.iter().all(|texel| texel[3] == 0) {
            return None;
        }
        (0..OVERLAP).for_each(|_| dilate(&mut texels, near));

        let inverse_depths: Vec<u8> = texels.iter().map(|texel| texel[3]).collect();
        codec::fill_gaps(&mut texels);
        let step = if cube_tile.level == 0 { COARSE_DEPTH_STEP } else { FINE_DEPTH_STEP };
        let depth = codec::depth::encode(&inverse_depths, step);
        Some(Self { picture: codec::to_yuv(texels.as_flattened(), [CubeTile::SIDE; 2]), depth })
    }

    pub fn bytes(&self) -> usize {
        SIDE * SIDE * 3 / 2 + self.depth.len()
    }
}

/// Where a surface goes on as one of the client's clusters, grows it by a texel, or a crack would show between them.
fn dilate(texels: &mut [[u8; 4]], near: &[f32]) {
    let before = texels.to_vec();
    for index in (0..SIDE * SIDE).filter(|&index| near[index] * 255.0 > f32::from(before[index][3]) + 1.0) {
        let x = index % SIDE;
        let own = (near[index] * 255.0).round() as u8;
        let neighbours = [index - x.min(1), index + usize::from(x + 1 < SIDE), index.wrapping_sub(SIDE), index + SIDE];
        let mut neighbours = neighbours.into_iter().filter_map(|index| before.get(index));
        let meets = neighbours.find(|texel| texel[3] > 0 && u32::from(texel[3].abs_diff(own)) <= 2 * FAR_BIAS);
        texels[index] = meets.map_or(texels[index], |&[red, green, blue, _]| [red, green, blue, own]);
    }
}
