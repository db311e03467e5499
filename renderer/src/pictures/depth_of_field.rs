//! Blurs a finished picture as a lens would (after Gustafsson, "Bokeh depth of field in a single pass", 2018).

use belvedere_scene::{linear_to_srgb, srgb_to_linear};
use glam::{Vec2, Vec3, Vec4};
use rayon::prelude::*;

use crate::lighting::sequence::GOLDEN_ANGLE;
use crate::transport::rays::{Obstacles, Seen};
use crate::transport::receivers::RayGrid;

/// At f/1, the radius of the blur of what is infinitely far, as a share of the picture's height.
const FAR_BLUR: f32 = 0.04;
/// What is near blurs by up to this many times as much.
const NEAR_BLUR: f32 = 1.3;
/// The lens is focused on what lies within this distance of the middle, where the edges are at 1, so that this share
/// of it is nearer than the focus.
const FOCUS_RADIUS: f32 = 0.35;
const NEARER_SHARE: f32 = 0.35;
const TAPS: usize = 96;
/// A tap's radius goes with its number to this power. Over a half, small blurs get more of the taps.
const TAP_SPACING: f32 = 0.75;
/// White counts as this many times brighter than it shows, so that highlights open into discs.
const HIGHLIGHT_GAIN: f32 = 3.0;
/// That gain falls with this power of the level.
const HIGHLIGHT_POWER: i32 = 8;

/// The blur over a picture, as a share of that of what is infinitely far. It is negative in front of the focus.
pub struct Defocus {
    size: [usize; 2],
    shares: Vec<f32>,
}

impl Defocus {
    /// `None` if the rays find no surface, as in a cloud of points.
    pub fn new(obstacles: Obstacles, grid: RayGrid) -> Option<Self> {
        let depth = |seen: Seen| seen.see_through.or(seen.solid).map(|nearest| nearest.distance);
        let texels = (0..grid.len()).into_par_iter();
        let depths: Vec<_> =
            texels.map_init(|| obstacles.rays(), |rays, index| depth(rays.look(grid.ray(grid.texel(index))))).collect();
        let focus_within = |radius: f32| {
            let within = (0..grid.len()).filter(|&index| grid.place(index).length() < radius);
            let mut depths = Vec::from_iter(within.filter_map(|index| depths[index]));
            let nearer = (depths.len() as f32 * NEARER_SHARE) as usize;
            (!depths.is_empty()).then(|| *depths.select_nth_unstable_by(nearer, f32::total_cmp).1)
        };
        let focus = focus_within(FOCUS_RADIUS).or_else(|| focus_within(f32::MAX))?;
        let share = |depth: &Option<f32>| depth.map_or(1.0, |depth| (1.0 - focus / depth).max(-NEAR_BLUR));
        Some(Self { size: grid.size, shares: depths.iter().map(share).collect() })
    }

    /// `pixels` are sRGB with straight alpha.
    pub fn apply(&self, pixels: &[[u8; 4]], [width, height]: [usize; 2], f_number: f32) -> Vec<u8> {
        let _span = tracing::info_span!("depth of field").entered();
        let far_radius = FAR_BLUR * height as f32 / f_number;
        let widest = far_radius * self.shares.iter().fold(0.0, |widest, share| share.abs().max(widest));
        let tap = |index: usize| {
            let radius = widest * (index as f32 / TAPS as f32).powf(TAP_SPACING);
            (Vec2::from_angle(index as f32 * GOLDEN_ANGLE as f32) * radius, radius)
        };
        let taps = Vec::from_iter((1..=TAPS).map(tap));
        let linear: [f32; 256] = std::array::from_fn(|level| srgb_to_linear(level as f32 / 255.0));
        let read = |x: usize, y: usize| {
            let [red, green, blue, alpha] = pixels[y * width + x];
            let color = Vec3::from([red, green, blue].map(|level| linear[usize::from(level)]));
            let radius = far_radius * self.shares[y * self.size[1] / height * self.size[0] + x * self.size[0] / width];
            (color.extend(1.0) * (f32::from(alpha) / 255.0), radius)
        };

        let pixel = |index: usize| {
            let (own, own_radius) = read(index % width, index / width);
            let middle = Vec2::new((index % width) as f32, (index / width) as f32) + 0.5;
            let mut mean = own;
            let mut total = 1.0;
            for &(offset, distance) in &taps {
                let [x, y] = (middle + offset).to_array().map(|coordinate| coordinate as usize);
                let (color, radius) = read(x.min(width - 1), y.min(height - 1));
                // What lies behind a surface does not spread over it further than that surface is blurred itself.
                let reach = if radius > own_radius { radius.abs().min(2.0 * own_radius.abs()) } else { radius.abs() };
                let weight = 1.0 + (HIGHLIGHT_GAIN - 1.0) * color.truncate().max_element().powi(HIGHLIGHT_POWER);
                total += weight;
                mean += (color - mean) * (weight / total * (reach - distance).clamp(0.0, 1.0));
            }
            let straight = (mean.truncate() / mean.w.max(1e-6)).map(linear_to_srgb).extend(mean.w);
            (straight.min(Vec4::ONE) * 255.0).round().to_array().map(|level| level as u8)
        };
        (0..pixels.len()).into_par_iter().map(pixel).collect::<Vec<_>>().into_flattened()
    }
}
