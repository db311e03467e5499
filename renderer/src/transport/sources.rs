//! The lights of one picture, and a sample of each kind of them at a point.

use std::f32::consts::{FRAC_1_PI, PI};

use belvedere_scene::{Crossing, Ray};
use belvedere_shaders::LightRecord;
use belvedere_shaders::constants::LAMP_CANDIDATES;
use glam::{Vec2, Vec3};

use super::emitters::{Emitters, in_triangle};
use super::rays::Rays;
use super::sky::Sky;
use super::surface::{Paint, Point};
use crate::Sun;
use crate::lighting::color::luminance;
use crate::lighting::sequence::{Sequence, on_disc};

/// A shadow ray for less light than this share of the picture's level is cast only by chance.
const NEGLIGIBLE: f32 = 0.05;
/// A ray to an emitter goes this share of the way, so that it does not hit that.
const EMITTER_REACH: f32 = 0.998;

/// Light from all round that only nearby surfaces block, and that does not bounce.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ambient {
    pub radiance: Vec3,
    /// Surfaces nearer than about this block it.
    pub reach: f32,
}

impl Ambient {
    /// From a `direction` in which the nearest surface is at `distance`. More comes from above. `arrive` in
    /// path.glsl is the same.
    pub fn radiance(&self, direction: Vec3, distance: f32) -> Vec3 {
        match self.radiance == Vec3::ZERO {
            true => Vec3::ZERO,
            false => self.radiance * ((1.0 + 0.5 * direction.y) * (1.0 - (-distance / self.reach).exp())),
        }
    }
}

/// How bounced light departs from physics. Left alone, it floods a pale room until nothing has a shadow, and stains it
/// with the colour of the floor. `bounce_color` and `arrive` in path.glsl are the same.
#[derive(Clone, Copy, Debug)]
pub struct Bounce {
    /// The shares of its light, and of its colour, that a surface passes on to others.
    pub strength: f32,
    pub saturation: f32,
    /// The share that is taken from light which has bounced very close by, and the distance over which that fades.
    pub contact: f32,
    pub contact_reach: f32,
}

impl Bounce {
    pub fn color(&self, albedo: Vec3) -> Vec3 {
        Vec3::splat(luminance(albedo)).lerp(albedo, self.saturation) * self.strength
    }

    /// From 1 for a surface that touches, to 0 for one that is far.
    pub fn closeness(&self, distance: f32) -> f32 {
        (1.0 + distance / self.contact_reach).powi(-2)
    }
}

#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub sun: Option<Sun>,
    pub sky: &'a Sky,
    pub lamps: &'a [LightRecord],
    pub emitters: &'a Emitters,
    pub ambient: Ambient,
    pub bounce: Bounce,
    /// The light that a white unlit surface gives others.
    pub unlit_radiance: f32,
    /// About the light on the picture's surfaces, by which a contribution is judged negligible.
    pub level: f32,
}

impl Sources<'_> {
    /// From the middle of the sun.
    pub fn sunlight(&self, rays: &mut Rays, point: &Point) -> Vec3 {
        let Some(sun) = self.sun.filter(|sun| sun.direction.dot(point.normal) > 0.0) else { return Vec3::ZERO };
        sun.light(point.normal) * rays.shadow(point.shadow_ray(sun.direction, f32::MAX)).0
    }

    /// An estimate of the light from `lamps` and from the emitters. A ray that hits an emitter adds the rest of that.
    pub fn local_light(&self, rays: &mut Rays, point: &Point, lamps: &[LightRecord], sequence: &mut Sequence) -> Vec3 {
        let mut traced = |sample: Option<(Vec3, Ray)>, sequence: &mut Sequence| {
            let roulette = sequence.pair().x;
            let Some((light, ray)) = sample else { return Vec3::ZERO };
            let chance = (luminance(light) / (NEGLIGIBLE * self.level)).min(1.0);
            if roulette < chance { light * (rays.shadow(ray).0 / chance) } else { Vec3::ZERO }
        };
        let mut sum = Vec3::ZERO;
        if !lamps.is_empty() {
            sum += traced(sample_lamps(lamps, point, sequence.pair(), sequence.pair()), sequence);
        }
        if !self.emitters.records.is_empty() {
            sum += traced(self.sample_emitters(point, sequence.pair().x, sequence.pair()), sequence);
        }
        sum
    }

    fn sample_emitters(&self, point: &Point, choice: f32, pair: Vec2) -> Option<(Vec3, Ray)> {
        let emitter = self.emitters.choose(choice)?;
        let [corner, to_second, to_third] = [emitter.corner, emitter.to_second, emitter.to_third].map(Vec3::from);
        let weights = in_triangle(pair);
        let offset = corner + to_second * weights.x + to_third * weights.y - point.position;
        let (toward, distance) = offset.normalize_and_length();
        let density = point.normal.dot(toward) * FRAC_1_PI;
        let cosine = to_second.cross(to_third).normalize_or_zero().dot(toward).abs();
        let weight = weight_against(self.emitters.density(emitter.strength, distance, cosine), density);
        let light =
            Vec3::from(emitter.radiance) * (weight * density * cosine / (emitter.density * distance * distance));
        (density > 0.0 && light.is_finite()).then(|| (light, point.shadow_ray(toward, distance * EMITTER_REACH)))
    }

    /// The light of its own that a surface sends back along a cosine-weighted `ray` from a surface with this `normal`.
    pub fn emitted(&self, paint: &Paint, normal: Vec3, ray: &Ray, crossing: &Crossing, face: Vec3) -> Vec3 {
        let emission = self.glow(paint);
        if paint.is_unlit() || emission == Vec3::ZERO {
            return emission;
        }
        let strength = luminance(paint.material.emissive);
        let as_light = self.emitters.density(strength, crossing.distance, face.dot(ray.direction));
        emission * weight_against(normal.dot(ray.direction).abs() * FRAC_1_PI, as_light)
    }

    /// All of it.
    pub fn glow(&self, paint: &Paint) -> Vec3 {
        if paint.is_unlit() { paint.color() * self.unlit_radiance } else { paint.emission() }
    }
}

/// The power heuristic of multiple importance sampling.
fn weight_against(density: f32, other: f32) -> f32 {
    1.0 / (1.0 + (other / density.max(1e-20)).powi(2))
}

/// A lamp's light on a point that nothing shades. `lamplight` in lighting.glsl is the same.
pub fn lamplight(lamp: &LightRecord, point: &Point) -> Vec3 {
    let [position, color] = [lamp.position, lamp.color].map(Vec3::from);
    if lamp.inverse_range < 0.0 {
        return color * (point.normal.dot(position).max(0.0) / PI);
    }
    let (toward, distance) = (position - point.position).normalize_and_length();
    let window = (1.0 - (distance * lamp.inverse_range).powi(4)).clamp(0.0, 1.0);
    let cone = (lamp.cone_offset - toward.dot(lamp.direction.into()) * lamp.cone_slope).clamp(0.0, 1.0);
    let falloff = window * cone * cone / distance.max(lamp.radius).max(1e-6).powi(2);
    color * (falloff * point.normal.dot(toward).max(0.0) / PI)
}

/// The shadow ray to a point on a lamp.
pub fn ray_to_lamp(lamp: &LightRecord, point: &Point, pair: Vec2) -> Ray {
    let position = Vec3::from(lamp.position);
    if lamp.inverse_range < 0.0 {
        return point.shadow_ray(position, f32::MAX);
    }
    let offset = position - point.position;
    let (toward, distance) =
        (offset + on_disc(offset.normalize_or(Vec3::Y), pair) * lamp.radius).normalize_and_length();
    point.shadow_ray(toward, distance - lamp.clearance)
}

/// One of a few evenly spaced candidates, chosen by its light on this point.
fn sample_lamps(lamps: &[LightRecord], point: &Point, choices: Vec2, pair: Vec2) -> Option<(Vec3, Ray)> {
    let stride = lamps.len().div_ceil(LAMP_CANDIDATES as usize);
    let candidates = || lamps.iter().skip((choices.y * stride as f32) as usize).step_by(stride);
    let mut weights = [0.0; LAMP_CANDIDATES as usize];
    weights.iter_mut().zip(candidates()).for_each(|(weight, lamp)| *weight = luminance(lamplight(lamp, point)));
    let total: f32 = weights.iter().sum();
    let mut left = choices.x * total;
    let (lamp, weight) = candidates().zip(weights).find(|&(_, weight)| {
        left -= weight;
        left < 0.0
    })?;
    Some((lamplight(lamp, point) * (total / weight * stride as f32), ray_to_lamp(lamp, point, pair)))
}
