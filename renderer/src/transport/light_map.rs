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
use super::sequence::Sequence;
use super::surface::{Paint, Point};
use crate::RenderSpace;
use crate::lighting::color::luminance;

pub const PLANES: usize = 4;
/// A texel as the device holds it.
pub type Texel = [f16; 4 * PLANES];

/// If the four nearest receivers are less like a point than this in all, the twelve round them are asked too.
const MIN_LIKENESS: f32 = 0.03;
/// A metal that is smoother than this takes a ray of its own for its reflection.
const MIRROR: f32 = 0.1;
/// The largest value that half precision holds.
const MAX_VALUE: f32 = 6e4;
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
        let mut see_through = see_through.chunks_mut(width);
        let rows = Vec::from_iter(solid.chunks_mut(width).map(|row| (row, see_through.next())));
        let guides: Vec<Vec<Vec4>> = rows
            .into_par_iter()
            .enumerate()
            .map_init(
                || self.gatherer.obstacles.rays(),
                |rays, (y, (solid, see_through))| self.write_row(rays, y, solid, see_through),
            )
            .collect();
        if self.gatherer.sources.sun.is_some() {
            solid.par_chunks_mut(width).enumerate().for_each(|(y, row)| smooth_sunlight(&guides, y, row));
        }
    }

    fn write_row(
        &self,
        rays: &mut Rays,
        y: usize,
        solid: &mut [Texel],
        see_through: Option<&mut [Texel]>,
    ) -> Vec<Vec4> {
        let mut layers = [(); 2].map(|()| Vec::with_capacity(solid.len()));
        for x in 0..solid.len() {
            let seen = rays.look(self.grid.ray([x, y]));
            let behind = self.texel(rays, [x, y], &self.layers[0], seen.solid).unwrap_or(EMPTY);
            layers[0].push(behind);
            if let Some(layer) = self.layers.get(1) {
                layers[1].push(self.texel(rays, [x, y], layer, seen.see_through).unwrap_or(behind));
            }
        }
        for (row, values) in [Some(solid), see_through].into_iter().flatten().zip(&layers) {
            row.as_flattened_mut().convert_from_f32_slice(bytemuck::cast_slice(values));
        }
        layers[0].iter().map(|planes| planes[0]).collect()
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
            Some(sun) if seen > 0.0 && softness < 0.98 && sun.direction.dot(point.normal) > 0.0 => {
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
                    let is_mirror = receiver.roughness < MIRROR && receiver.metallic > 0.5;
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

/// For a texel that shows no lit surface.
pub const EMPTY: [Vec4; PLANES] = [Vec4::W, Vec4::W, Vec4::W, Vec4::ONE];

/// One ray for each texel leaves steps along a shadow's edge. This takes them out.
fn smooth_sunlight(guides: &[Vec<Vec4>], y: usize, row: &mut [Texel]) {
    const TENT: [f32; 3] = [0.4, 1.0, 0.4];
    let near = |middle: usize, count: usize| [middle.saturating_sub(1), middle, (middle + 1).min(count - 1)];
    let rows = near(y, guides.len()).map(|y| &guides[y]);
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
