//! Blends ellipses from front to back, in bands of rows that are sorted and drawn in parallel, four pixels at a time.

use belvedere_scene::Splat;
use belvedere_shaders::SplatPixel;
use glam::Vec4;
use rayon::prelude::*;

use super::project::Ellipse;

const BAND_ROWS: usize = 16;
/// Groups of four pixels along a row of one block. Splats behind blocks that are covered are passed over.
const BLOCK_GROUPS: usize = 4;
/// In pixels. The rows of a narrower splat are drawn to the width of its box, which costs less than finding their ends.
const MIN_TRIMMED_REACH: f32 = 4.0;
/// No one splat covers more, as in training.
const MAX_ALPHA: f32 = 0.99;
/// A pixel that lets less through is covered.
const MIN_TRANSMITTANCE: f32 = 1e-3;

/// Four pixels of a row. All but the first are sums, weighted by each splat's share of a pixel.
#[derive(Clone, Copy)]
struct Group {
    transmittance: Vec4,
    color: [Vec4; 3],
    depth: Vec4,
    smear: Vec4,
    /// That of the nearest mesh.
    parting_depth: Vec4,
}

/// Which splats are drawn: those on one side of the nearest mesh.
#[derive(Clone, Copy, PartialEq)]
enum Layer {
    Front,
    Behind,
}

struct Band {
    groups: Vec<Group>,
    /// In a row.
    stride: usize,
    first_row: usize,
    rows: usize,
    /// For each block, how many of its groups are not yet covered.
    open_groups: Vec<u32>,
}

/// Writes the `pixels` of a view of this `width`.
pub fn blend(ellipses: &[Vec<Ellipse>], width: usize, mesh_depths: Option<&[f32]>, pixels: &mut [SplatPixel]) {
    let height = pixels.len() / width;
    let mut bands: Vec<Vec<(u32, &Ellipse)>> = vec![Vec::new(); height.div_ceil(BAND_ROWS)];
    for ellipse in ellipses.iter().flatten() {
        let rows = span(ellipse.center.y, ellipse.reach.y, 0..height);
        let reached = &mut bands[rows.start / BAND_ROWS..rows.end.div_ceil(BAND_ROWS)];
        // Positive floats are ordered as their bits are.
        reached.iter_mut().for_each(|band| band.push((ellipse.depth.to_bits(), ellipse)));
    }

    pixels.par_chunks_mut(width * BAND_ROWS).zip(bands).enumerate().for_each(|(index, (pixels, mut sorted))| {
        sorted.sort_unstable_by_key(|entry| entry.0);
        let mesh_depths = mesh_depths.map(|depths| &depths[index * BAND_ROWS * width..][..pixels.len()]);
        let draw = |layer: Layer| {
            let mut band = Band::new(index * BAND_ROWS, [width, pixels.len() / width], mesh_depths);
            sorted.iter().for_each(|entry| band.draw(entry.1, layer));
            band
        };
        let front = draw(Layer::Front);
        let behind =
            mesh_depths.filter(|depths| depths.iter().any(|depth| depth.is_finite())).map(|_| draw(Layer::Behind));
        for (y, row) in pixels.chunks_mut(width).enumerate() {
            for (x, pixel) in row.iter_mut().enumerate() {
                let behind = behind.as_ref().map_or([0; 4], |behind| behind.color(x, y));
                *pixel = SplatPixel {
                    front: bytemuck::cast(front.color(x, y)),
                    behind: bytemuck::cast(behind),
                    depth: front.depth(x, y),
                };
            }
        }
    });
}

/// The whole numbers `within` a range that are no further than `reach` from `center`.
#[inline]
fn span(center: f32, reach: f32, within: std::ops::Range<usize>) -> std::ops::Range<usize> {
    let end = ((center + reach + 1.0) as u32 as usize).clamp(within.start, within.end);
    ((center - reach + 1.0) as u32 as usize).clamp(within.start, end)..end
}

/// Within 1% down to the faintest that shows.
#[inline]
fn exp(power: Vec4) -> Vec4 {
    let step = power.max(Vec4::splat(-8.0)) / 16.0;
    let root = 1.0 + step * (1.0 + step * (0.5 + step * (1.0 / 6.0)));
    (0..4).fold(root, |value, _| value * value)
}

impl Band {
    fn new(first_row: usize, [width, rows]: [usize; 2], mesh_depths: Option<&[f32]>) -> Self {
        let stride = width.div_ceil(4);
        let group = |index: usize| {
            let depth = |lane: usize| {
                mesh_depths.map_or(f32::INFINITY, |depths| {
                    depths[index / stride * width + (index % stride * 4 + lane).min(width - 1)]
                })
            };
            Group {
                transmittance: Vec4::ONE,
                color: [Vec4::ZERO; 3],
                depth: Vec4::ZERO,
                smear: Vec4::ZERO,
                parting_depth: Vec4::from([0, 1, 2, 3].map(depth)),
            }
        };
        let open_groups =
            (0..stride).step_by(BLOCK_GROUPS).map(|first| (BLOCK_GROUPS.min(stride - first) * rows) as u32);
        Self {
            groups: (0..stride * rows).map(group).collect(),
            stride,
            first_row,
            rows,
            open_groups: open_groups.collect(),
        }
    }

    #[inline]
    fn draw(&mut self, ellipse: &Ellipse, layer: Layer) {
        let Ellipse { center, sharpness, shear, peak, faintest, reach, color, depth, is_smear } = *ellipse;
        let width = 4 * self.stride;
        let columns = span(center.x, reach.x, 0..width);
        let blocks = &self.open_groups[columns.start / (4 * BLOCK_GROUPS)..columns.end.div_ceil(4 * BLOCK_GROUPS)];
        if blocks.iter().all(|&open| open == 0) {
            return;
        }

        let bluntness = sharpness.x.recip();
        let is_covered = |transmittance: Vec4| transmittance.cmplt(Vec4::splat(MIN_TRANSMITTANCE)).all();
        for y in span(center.y, reach.y, self.first_row..self.first_row + self.rows) {
            let down = y as i32 as f32 - center.y;
            let row_peak = peak - sharpness.y * down * down;
            let row_center = center.x + shear * down;
            let columns = match reach.x < MIN_TRIMMED_REACH {
                true => columns.clone(),
                false => span(row_center, ((row_peak - faintest).max(0.0) * bluntness).sqrt(), 0..width),
            };
            let row = &mut self.groups[(y - self.first_row) * self.stride..][..columns.end.div_ceil(4)];
            for (index, group) in row.iter_mut().enumerate().skip(columns.start / 4) {
                if is_covered(group.transmittance) {
                    continue;
                }
                let across = Vec4::new(0.0, 1.0, 2.0, 3.0) + ((4 * index as i32) as f32 - row_center);
                let alpha = exp(row_peak - sharpness.x * across * across).min(Vec4::splat(MAX_ALPHA));
                let is_in_front = group.parting_depth.cmpgt(Vec4::splat(depth));
                let shows = alpha.cmpge(Vec4::splat(Splat::MIN_OPACITY))
                    & if layer == Layer::Front { is_in_front } else { !is_in_front };
                let weight = Vec4::select(shows, alpha * group.transmittance, Vec4::ZERO);
                group.transmittance -= weight;
                let [red, green, blue] = group.color;
                group.color = [red + weight * color.x, green + weight * color.y, blue + weight * color.z];
                group.depth += weight * depth;
                group.smear += weight * f32::from(is_smear);
                self.open_groups[index / BLOCK_GROUPS] -= u32::from(is_covered(group.transmittance));
            }
        }
    }

    fn group(&self, x: usize, y: usize) -> &Group {
        &self.groups[y * self.stride + x / 4]
    }

    /// Premultiplied, in sixteen bits.
    fn color(&self, x: usize, y: usize) -> [u16; 4] {
        let Group { transmittance, color: [red, green, blue], .. } = self.group(x, y);
        [*red, *green, *blue, 1.0 - transmittance].map(|channel| (channel[x % 4] * 65535.0 + 0.5) as u16)
    }

    /// See [`SplatPixel::depth`].
    fn depth(&self, x: usize, y: usize) -> f32 {
        let group = self.group(x, y);
        let coverage = 1.0 - group.transmittance[x % 4];
        let sign = if group.smear[x % 4] > coverage / 2.0 { -1.0 } else { 1.0 };
        if coverage < 0.5 { 0.0 } else { sign * group.depth[x % 4] / coverage }
    }
}
