//! Makes a rendered tile ready to encode, so that it meets the client's own geometry with no seam.

use belvedere_renderer::{FAR_BIAS, Panel, Patch};
use openh264::formats::YUVBuffer;

use crate::codec;

const SIDE: usize = Patch::SIDE as usize;
/// The steps that nearness is rounded to, at the coarsest level and at the others.
const STEPS: [u8; 2] = [9, 3];
/// In texels.
const OVERLAP: usize = 2;

/// A tile that shows something.
pub struct Source {
    pub picture: YUVBuffer,
    /// Encoded.
    pub depth: Vec<u8>,
}

impl Source {
    /// With its background, and no depth.
    pub fn flat(panel: &Panel) -> Self {
        Self { picture: codec::to_yuv(panel.pixels.as_flattened(), [Patch::SIDE; 2]), depth: Vec::new() }
    }

    /// `near` is the nearness of the client's own clusters, where they reach out of the cube.
    pub fn with_depth(panel: &Panel, near: &[f32], patch: Patch) -> Option<Self> {
        let texel = |index: usize| {
            let [red, green, blue, _] = panel.pixels[index];
            let far = panel.nearness[index];
            // The client lets the panorama win close contests, so what should lose one is left out.
            let is_just_hidden = near[index] > far && (near[index] - far) * 255.0 < 3.0 * FAR_BIAS as f32;
            // Something that is only blended, such as a cloud, has no depth, and goes furthest away.
            let shows = !is_just_hidden && (far > 0.0 || panel.coverage(index) > 0.05);
            [red, green, blue, if shows { ((far * 255.0).round() as u8).max(1) } else { 0 }]
        };
        let mut texels: Vec<[u8; 4]> = (0..SIDE * SIDE).map(texel).collect();
        texels.iter().find(|texel| texel[3] > 0)?;
        (0..OVERLAP).for_each(|_| overlap(&mut texels, near));
        let nearness: Vec<u8> = texels.iter().map(|texel| texel[3]).collect();
        codec::fill_gaps(&mut texels);
        let depth = codec::depth::encode(&nearness, STEPS[usize::from(patch.level > 0)]);
        Some(Self { picture: codec::to_yuv(texels.as_flattened(), [Patch::SIDE; 2]), depth })
    }

    pub fn bytes(&self) -> usize {
        SIDE * SIDE * 3 / 2 + self.depth.len()
    }
}

/// Where a surface goes on as one of the client's clusters, grows it by a texel, or a crack would show between them.
fn overlap(texels: &mut [[u8; 4]], near: &[f32]) {
    let before = texels.to_vec();
    for index in (0..SIDE * SIDE).filter(|&index| near[index] * 255.0 > f32::from(before[index][3]) + 1.0) {
        let x = index % SIDE;
        let own = (near[index] * 255.0).round() as u8;
        let beside = [index - x.min(1), index + usize::from(x + 1 < SIDE), index.wrapping_sub(SIDE), index + SIDE];
        let mut beside = beside.into_iter().filter_map(|index| before.get(index));
        let meets = beside.find(|texel| texel[3] > 0 && u32::from(texel[3].abs_diff(own)) <= 2 * FAR_BIAS);
        texels[index] = meets.map_or(texels[index], |&[red, green, blue, _]| [red, green, blue, own]);
    }
}
