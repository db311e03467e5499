//! The light map: the gathered light at a picture's own size, as `surroundings` in lighting.glsl reads it.
//!
//! It has a layer for solid surfaces and, if the scene has any, one for see-through ones. A texel is four values that
//! lie side by side in a row:
//!
//! | Plane | Red, green and blue | Alpha |
//! |---|---|---|
//! | Guide | The normal along the picture's right and down, and the depth | The sun's share |
//! | Diffuse | [`Gathered::diffuse`] | |
//! | Reflected | [`Gathered::reflected`] | |
//! | Lamps | [`Gathered::lamps`] | |

use belvedere_scene::Crossing;
use glam::{Vec2, Vec3, Vec4};
use half::f16;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;

use super::filter::likeness;
use super::gather::{Gathered, Gatherer};
use super::rays::Rays;
use super::receivers::{RayGrid, Receivers};
use super::surface::{Paint, Point};
use crate::RenderSpace;
use crate::lighting::color::luminance;
use crate::lighting::sequence::Sequence;

pub const PLANES: usize = 4;
/// A texel as the device holds it.
pub type Texel = [f16; 4 * PLANES];

/// If the four nearest receivers are less like a point than this in all, the twelve round them are asked too.
const MIN_LIKENESS: f32 = 0.03;
/// A surface that is smoother than this takes a ray of its own for its reflection.
pub const MIRROR: f32 = 0.1;
/// A shadow that is softer than this takes no ray for its sharp part.
const ALL_SOFT: f32 = 0.98;
/// The largest value that half precision holds.
const MAX_VALUE: f32 = 6e4;
/// The rows that one task writes. The number is even.
const BAND_ROWS: usize = 24;
/// No ray is cast between two texels whose normals, relative depths and shares of the sun differ by at most this, and
/// whose light differs by at most this share.
const SAME_GUIDE: Vec4 = Vec4::new(0.1, 0.1, 0.02, 0.1);
const SAME_LIGHT: f32 = 0.2;
/// Neighbours within this share of a texel's depth, and this distance of its normal, share in its sunlight.
const SMOOTHED_DEPTH: f32 = 0.03;
const SMOOTHED_NORMAL: f32 = 0.3;

/// Raises dim light and leaves bright light alone, so that one exposure holds a room and the day outside it.
#[derive(Clone, Copy, Debug)]
pub struct Lift {
    /// For the dimmest light.
    pub gain: f32,
    /// The level at which the gain has fallen to one.
    pub limit: f32,
}

impl Lift {
    pub const NONE: Self = Self { gain: 1.0, limit: 1.0 };

    /// `lift` in develop.comp is the same.
    pub fn factor(&self, level: f32) -> f32 {
        (self.gain / (1.0 + (self.gain - 1.0) * level / self.limit)).max(1.0)
    }

    /// The level that is lifted to `level`.
    pub fn inverse(&self, level: f32) -> f32 {
        level / (self.gain - (self.gain - 1.0) * level / self.limit).max(1.0)
    }
}

/// A layer of receivers with its light.
pub struct Layer<'a> {
    pub receivers: &'a Receivers,
    pub light: Vec<Gathered>,
}

/// What lights one picture.
pub struct LightMap<'a> {
    pub gatherer: &'a Gatherer<'a>,
    pub layers: &'a [Layer<'a>],
    pub grid: RayGrid,
    pub lift: Lift,
}

impl LightMap<'_> {
    /// Fills `texels`, layer after layer.
    pub fn write(&self, texels: &mut [Texel]) {
        let _span = tracing::info_span!("light map").entered();
        let width = self.grid.size[0];
        let (solid, see_through) = texels.split_at_mut(self.grid.len());
        let mut guides = vec![Vec4::ZERO; solid.len()];
        let mut see_through = see_through.chunks_mut(width * BAND_ROWS);
        let bands = solid.chunks_mut(width * BAND_ROWS).zip(guides.chunks_mut(width * BAND_ROWS));
        let bands =
            Vec::from_iter(bands.map(|(solid, guides)| Band { solid, see_through: see_through.next(), guides }));
        bands.into_par_iter().enumerate().for_each(|(index, band)| self.write_band(index * BAND_ROWS, band));
        if self.gatherer.sources.sun.is_some() {
            let guides = Vec::from_iter(guides.chunks(width));
            solid.par_chunks_mut(width).enumerate().for_each(|(y, row)| smooth_sunlight(&guides, y, row));
        }
    }

    /// Rays are cast for every other texel of every other row, and for the rest only where their neighbours differ.
    fn write_band(&self, top: usize, mut band: Band) {
        let [width, height] = self.grid.size;
        let rays = &mut self.gatherer.obstacles.rays();
        let mut above = self.even_row(rays, top);
        for y in (top..(top + BAND_ROWS).min(height)).step_by(2) {
            band.write(y - top, &above);
            if y + 1 < height {
                let below = self.even_row(rays, y + 2);
                let odd = |x: usize| midway(&above[x], &below[x]).unwrap_or_else(|| self.traced(rays, [x, y + 1]));
                band.write(y + 1 - top, &Vec::from_iter((0..width).map(odd)));
                above = below;
            }
        }
    }

    fn even_row(&self, rays: &mut Rays, y: usize) -> Vec<Layers> {
        let width = self.grid.size[0];
        let mut row = Vec::with_capacity(width + 1);
        let mut left = self.traced(rays, [0, y]);
        for x in (0..width).step_by(2) {
            let right = self.traced(rays, [x + 2, y]);
            row.extend([left, midway(&left, &right).unwrap_or_else(|| self.traced(rays, [x + 1, y]))]);
            left = right;
        }
        row.truncate(width);
        row
    }

    fn traced(&self, rays: &mut Rays, place: [usize; 2]) -> Layers {
        let seen = rays.look(self.grid.ray(place));
        let behind = self.texel(rays, place, &self.layers[0], seen.solid).unwrap_or(EMPTY);
        let in_front = self.layers.get(1).and_then(|layer| self.texel(rays, place, layer, seen.see_through));
        [behind, in_front.unwrap_or(behind)]
    }

    fn texel(
        &self,
        rays: &mut Rays,
        place: [usize; 2],
        layer: &Layer,
        crossing: Option<Crossing>,
    ) -> Option<[Vec4; PLANES]> {
        let Gatherer { obstacles, sources, .. } = self.gatherer;
        let scene = obstacles.scene;
        let crossing = crossing.filter(|crossing| !Paint::at(scene, crossing).is_unlit())?;
        let ray = self.grid.ray(place);
        let point = Point::smooth(scene, RenderSpace::of(scene).unit, &ray, &crossing);
        let (mut light, mirror) = self.interpolate(layer, place, &point)?;

        if mirror > 0.5 {
            let reflection = point.ray(ray.direction.normalize().reflect(point.normal));
            let shown = self.gatherer.mirrored(rays, reflection, Sequence::of_texel(place, 0, 1).pair());
            light.reflected = shown.map_or(Vec4::W, |shown| shown.extend(0.0));
        }
        // Where no ray nearby found the sun, none from here would.
        let [seen, softly_hidden] = light.sun.to_array();
        let softness = softly_hidden / (1.0 - seen).max(1e-3);
        let sun = match sources.sun {
            Some(sun) if seen > 0.0 && softness < ALL_SOFT && sun.direction.dot(point.normal) > 0.0 => {
                let sharp = rays.shadow(point.shadow_ray(sun.direction, f32::MAX)).0;
                sharp + (seen - sharp) * softness
            }
            _ => seen,
        };
        let lift =
            if self.lift.gain > 1.0 { self.lift.factor(luminance(light.without_sun(sources, &point))) } else { 1.0 };
        let [right, down] = [self.grid.across, self.grid.down].map(|axis| point.normal.dot(axis.normalize()));
        let planes = [
            Vec4::new(right, down, point.distance, sun),
            light.diffuse * lift,
            light.reflected * lift,
            light.lamps * lift,
        ];
        Some(planes.map(|plane| plane.min(Vec4::splat(MAX_VALUE))))
    }

    /// The light of the receivers round a texel that are like its `point`, and the share of them that are mirrors.
    fn interpolate(
        &self,
        Layer { receivers, light }: &Layer,
        place: [usize; 2],
        point: &Point,
    ) -> Option<(Gathered, f32)> {
        let [place, fine, coarse] =
            [place, self.grid.size, receivers.grid.size].map(|pair| Vec2::from(pair.map(|n| n as f32)));
        let at = (place + 0.5) * coarse / fine - 0.5;
        let cell = at.floor().as_ivec2();
        let mut sum = [Vec4::ZERO; 4];
        for reach in [1, 2] {
            for y in (cell.y + 1 - reach).max(0)..(cell.y + 1 + reach).min(coarse.y as i32) {
                for x in (cell.x + 1 - reach).max(0)..(cell.x + 1 + reach).min(coarse.x as i32) {
                    let index = y as usize * receivers.grid.size[0] + x as usize;
                    let Some(receiver) = &receivers.texels[index] else { continue };
                    let tent = 1.001 - (Vec2::new(x as f32, y as f32) - at).abs() / reach as f32;
                    let weight = tent.element_product() * likeness(point, &receiver.point);
                    let Gathered { diffuse, reflected, lamps, sun } = light[index];
                    let is_mirror = receiver.roughness < MIRROR;
                    let values = [diffuse, reflected, lamps, Vec3::new(sun.x, sun.y, is_mirror.into()).extend(1.0)];
                    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += value * weight);
                }
            }
            if sum[3].w > MIN_LIKENESS {
                break;
            }
        }
        let [diffuse, reflected, lamps, rest] = sum.map(|value| value / sum[3].w);
        (sum[3].w > 0.0).then(|| (Gathered { diffuse, reflected, lamps, sun: Vec2::new(rest.x, rest.y) }, rest.z))
    }
}

/// A texel of the solid layer, and of the see-through one.
type Layers = [[Vec4; PLANES]; 2];

/// Some rows of the map, and of a copy of the solid layer's first plane.
struct Band<'a> {
    solid: &'a mut [Texel],
    see_through: Option<&'a mut [Texel]>,
    guides: &'a mut [Vec4],
}

impl Band<'_> {
    fn write(&mut self, y: usize, row: &[Layers]) {
        let start = y * row.len();
        self.guides[start..].iter_mut().zip(row).for_each(|(guide, layers)| *guide = layers[0][0]);
        for (layer, texels) in
            [Some(&mut *self.solid), self.see_through.as_deref_mut()].into_iter().flatten().enumerate()
        {
            for (texel, layers) in texels[start..].iter_mut().zip(row) {
                texel.convert_from_f32_slice(bytemuck::cast_slice(&layers[layer]));
            }
        }
    }
}

/// The texel between two that show one smooth surface in much the same light.
fn midway(a: &Layers, b: &Layers) -> Option<Layers> {
    let are_alike = |(a, b): (&[Vec4; PLANES], &[Vec4; PLANES])| {
        let has_same_light = |plane: usize| {
            (a[plane] - b[plane]).abs().max_element() <= SAME_LIGHT * a[plane].max(b[plane]).max_element()
        };
        (a[0] - b[0]).abs().cmple(SAME_GUIDE * Vec4::ONE.with_z(a[0].z)).all() && (1..PLANES).all(has_same_light)
    };
    let mean = |layer: usize| std::array::from_fn(|plane| a[layer][plane].midpoint(b[layer][plane]));
    a.iter().zip(b).all(are_alike).then(|| [mean(0), mean(1)])
}

/// For a texel that shows no lit surface.
pub const EMPTY: [Vec4; PLANES] = [Vec4::W, Vec4::W, Vec4::W, Vec4::ONE];

/// One ray for each texel leaves steps along a shadow's edge. This takes them out.
fn smooth_sunlight(guides: &[&[Vec4]], y: usize, row: &mut [Texel]) {
    const TENT: [f32; 3] = [0.4, 1.0, 0.4];
    let near = |middle: usize, count: usize| [middle.saturating_sub(1), middle, (middle + 1).min(count - 1)];
    let rows = near(y, guides.len()).map(|y| guides[y]);
    for (x, texel) in row.iter_mut().enumerate() {
        let own = rows[1][x];
        let columns = near(x, rows[1].len());
        if rows.iter().all(|row| columns.iter().all(|&x| row[x].w == own.w)) {
            continue;
        }
        let mut sum = Vec2::ZERO;
        for (row, down) in rows.iter().zip(TENT) {
            for (other, across) in columns.map(|x| row[x]).into_iter().zip(TENT) {
                let gap = (other - own).abs();
                if gap.z <= SMOOTHED_DEPTH * own.z && gap.x + gap.y < SMOOTHED_NORMAL {
                    sum += Vec2::new(other.w, 1.0) * (across * down);
                }
            }
        }
        texel[3] = f16::from_f32(sum.x / sum.y);
    }
}
