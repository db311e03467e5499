//! Estimates the light that arrives at each receiver, and filters it.

use belvedere_scene::Ray;
use belvedere_shaders::constants::KEY_LAMPS;
use glam::{Vec2, Vec3, Vec4};
use rayon::prelude::*;

use super::cache::LightCache;
use super::filter::{Estimate, Moments, filter};
use super::rays::{Obstacles, Rays};
use super::receivers::{Receiver, Receivers};
use super::sources::{Sources, lamplight, ray_to_lamp};
use super::surface::{Paint, Point, scattered_share};
use crate::lighting::color::luminance;
use crate::lighting::sequence::{Sequence, cosine_weighted, on_disc};

/// A ray that ends within this many cells asks the sun itself, since the cell is too large to say what is lit there.
const NEAR_CELLS: f32 = 1.5;
/// No bounce adds more than this many times the picture's level to a sample. A tiny bright patch would leave blotches.
const MAX_BOUNCE: f32 = 150.0;
/// The level of a surface that takes no rays for its reflection, which keeps the filter from mixing it into one.
const UNRELATED_LEVEL: f32 = 1e9;
const REFLECTION_RAYS: usize = 4;
/// For the sun, and for each key lamp.
const SHADOW_RAYS: usize = 4;
/// The filter's steps for diffuse light, for how close the surroundings are, for the sun's shadow and for those of the lamps.
const DIFFUSE_STEPS: u32 = 5;
const CONTACT_STEPS: u32 = 2;
const SUN_STEPS: u32 = 2;
const LAMP_STEPS: u32 = 3;
/// Surroundings that touch a point are expected to take about this share of its light.
const CONTACT_SHADE: f32 = 0.8;
/// A crack that is narrower than a texel would show as a row of dots if it counted as closer than this.
const MAX_CLOSENESS: f32 = 0.6;
/// A reflection takes one step, and one more for each this much roughness.
const ROUGHNESS_STEP: f32 = 0.12;
/// The sun's shadow is drawn from this grid, and not sharply, where its penumbra's radius is this many texels.
const SOFT_TEXELS: [f32; 2] = [1.0, 2.5];

/// The light at a receiver. The shaders know the environment, the sun and the key lamps, so of those it holds shares.
#[derive(Clone, Copy)]
pub struct Gathered {
    /// The light that has bounced or comes from other lamps and emitters, and the share of the environment's.
    pub diffuse: Vec4,
    /// The same in the direction of reflection.
    pub reflected: Vec4,
    /// The share of each key lamp.
    pub lamps: Vec4,
    /// The share of the sun; and that of it which is hidden by something far enough off to cast a soft shadow.
    pub sun: Vec2,
}

impl Gathered {
    pub const IN_THE_OPEN: Self = Self { diffuse: Vec4::W, reflected: Vec4::W, lamps: Vec4::ONE, sun: Vec2::X };

    /// All the light on a `point` but the sun's.
    pub fn without_sun(&self, sources: &Sources, point: &Point) -> Vec3 {
        let lamps = sources.lamps.iter().zip(self.lamps.truncate().to_array());
        let sky = if self.diffuse.w > 0.0 { sources.sky.light(point.normal) * self.diffuse.w } else { Vec3::ZERO };
        let lamps: Vec3 = lamps.map(|(lamp, share)| lamplight(lamp, point) * share).sum();
        (self.diffuse.truncate() + sky + lamps).max(Vec3::ZERO)
    }
}

/// How many rays a picture is worth.
#[derive(Clone, Copy)]
pub struct Effort {
    /// Paths that fill the cache.
    pub paths: usize,
    /// Rays from each receiver into it.
    pub rays: usize,
    /// Samples of the emitters and the lesser lamps from each receiver. No more than the rays.
    pub light_samples: usize,
}

/// One picture's light. The first of its `sources`' lamps are the key lamps.
pub struct Gatherer<'a> {
    pub obstacles: Obstacles<'a>,
    pub sources: Sources<'a>,
    cache: LightCache,
    rays: usize,
    light_samples: usize,
}

impl<'a> Gatherer<'a> {
    /// `layers` hold all that it will be asked about, and `depth` is typical of them.
    pub fn new(
        obstacles: Obstacles<'a>,
        sources: Sources<'a>,
        layers: &[Receivers],
        depth: f32,
        effort: Effort,
    ) -> Self {
        let points = Vec::from_iter(layers.iter().flat_map(Receivers::iter).map(|receiver| receiver.point));
        let cache = LightCache::new(obstacles, &sources, layers[0].grid.eye, depth, &points, effort.paths);
        Self { obstacles, sources, cache, rays: effort.rays, light_samples: effort.light_samples }
    }

    /// For each texel. Without `reflections`, those are taken to be the diffuse light.
    pub fn gather(&self, receivers: &Receivers, reflections: bool) -> Vec<Gathered> {
        let _span = tracing::info_span!("gather").entered();
        let diffuse = self.filtered_diffuse(receivers);
        let mut gathered = Vec::from_iter(diffuse.iter().map(|&diffuse| Gathered {
            diffuse,
            reflected: diffuse,
            ..Gathered::IN_THE_OPEN
        }));

        if reflections && receivers.iter().any(|receiver| receiver.gloss > 0.0) {
            let estimates = self.estimate(receivers, |this, rays, texel| match texel.receiver.gloss > 0.0 {
                true => this.reflected(rays, texel),
                false => Estimate { value: diffuse[texel.index], level: UNRELATED_LEVEL, variance: 0.0 },
            });
            let steps = |index: usize| {
                let glossy = receivers.texels[index].filter(|receiver| receiver.gloss > 0.0);
                glossy
                    .map_or(0, |receiver| ((receiver.roughness / ROUGHNESS_STEP).ceil() as u32 + 1).min(DIFFUSE_STEPS))
            };
            for ((texel, traced), receiver) in
                gathered.iter_mut().zip(filter(receivers, estimates, steps)).zip(&receivers.texels)
            {
                texel.reflected = texel.diffuse.lerp(traced, receiver.map_or(0.0, |receiver| receiver.gloss));
            }
        }
        if self.sources.sun.is_some() {
            let sun = filter(receivers, self.estimate(receivers, Self::sun), |_| SUN_STEPS);
            gathered.iter_mut().zip(sun).for_each(|(texel, sun)| texel.sun = Vec2::new(sun.x, sun.y));
        }
        if !self.sources.lamps.is_empty() {
            let lamps = filter(receivers, self.estimate(receivers, Self::key_lamps), |_| LAMP_STEPS);
            gathered.iter_mut().zip(lamps).for_each(|(texel, lamps)| texel.lamps = lamps);
        }
        gathered
    }

    /// A filter that is wide enough for light would wipe out the shadows in creases and under things. Those follow how
    /// close the surroundings are, which has little noise, so they are taken out before it and put back afterwards.
    fn filtered_diffuse(&self, receivers: &Receivers) -> Vec<Vec4> {
        let (mut light, closeness): (Vec<_>, Vec<_>) = self.estimate(receivers, Self::diffuse).into_iter().unzip();
        let closeness = filter(receivers, closeness, |_| CONTACT_STEPS);
        let openness = |closeness: Vec4| 1.0 - CONTACT_SHADE * closeness.x;
        light
            .iter_mut()
            .zip(&closeness)
            .for_each(|(light, &closeness)| *light = light.scaled(openness(closeness).recip()));
        let shaded = |(light, closeness): (Vec4, Vec4)| {
            light * (openness(closeness) * (1.0 - self.sources.bounce.contact * closeness.x))
        };
        filter(receivers, light, |_| DIFFUSE_STEPS).into_iter().zip(closeness).map(shaded).collect()
    }

    fn estimate<T: Default + Send>(
        &self,
        receivers: &Receivers,
        sample: impl Fn(&Self, &mut Rays, Texel) -> T + Sync,
    ) -> Vec<T> {
        let grid = &receivers.grid;
        let estimate = |rays: &mut Rays, (index, receiver): (usize, &Option<Receiver>)| {
            let Some(receiver) = receiver else { return T::default() };
            let side = grid.down.length() * receiver.point.distance;
            sample(self, rays, Texel { index, place: grid.texel(index), receiver, eye: grid.eye, side })
        };
        receivers.texels.par_iter().enumerate().map_init(|| self.obstacles.rays(), estimate).collect()
    }

    /// Also gives how close the surroundings are.
    fn diffuse(&self, rays: &mut Rays, Texel { place, receiver, .. }: Texel) -> (Estimate, Estimate) {
        let mut closeness = 0.0;
        let Self { sources, .. } = self;
        let point = &receiver.point;
        let other_lamps = sources.lamps.get(KEY_LAMPS as usize..).unwrap_or_default();
        let mut tally = Tally::default();
        for sample in 0..self.rays {
            let mut sequence = Sequence::of_texel(place, sample, self.rays);
            let ray = point.ray(cosine_weighted(point.normal, sequence.pair()));
            let crossing = rays.bounce(ray);
            let mut light =
                sources.ambient.radiance(ray.direction, crossing.map_or(f32::MAX, |crossing| crossing.distance));
            if sample < self.light_samples {
                light += sources.local_light(rays, point, other_lamps, &mut sequence)
                    * (self.rays as f32 / self.light_samples as f32);
            }
            if let Some(crossing) = &crossing {
                let paint = Paint::at(self.obstacles.scene, crossing);
                let hit = Point::flat(&ray, crossing);
                let is_near = crossing.distance < NEAR_CELLS * self.cache.cell_side(hit.position);
                light += sources.emitted(&paint, point.normal, &ray, crossing, hit.face)
                    + self.bounced(rays, &paint, &hit, is_near);
            }
            tally.add(light, sources.sky.radiance(ray.direction), crossing.is_none());
            closeness += crossing.map_or(0.0, |crossing| sources.bounce.closeness(crossing.distance));
        }
        (tally.estimate(), Estimate::within_edges(Vec4::X * (closeness / self.rays as f32).min(MAX_CLOSENESS)))
    }

    /// What a surface sends back of the light that it receives.
    fn bounced(&self, rays: &mut Rays, paint: &Paint, hit: &Point, asks_sun: bool) -> Vec3 {
        if paint.is_unlit() {
            return Vec3::ZERO;
        }
        let cached = self.cache.at(hit);
        let light = self.sources.bounce.color(paint.albedo())
            * (cached.rest + if asks_sun { self.sources.sunlight(rays, hit) } else { cached.sun });
        light * (MAX_BOUNCE * self.sources.level / light.max_element()).min(1.0)
    }

    fn reflected(&self, rays: &mut Rays, Texel { place, receiver, eye, .. }: Texel) -> Estimate {
        let Receiver { point, roughness, .. } = receiver;
        let incoming = (point.position - eye).normalize();
        let mut tally = Tally::default();
        for sample in 0..REFLECTION_RAYS {
            let mut sequence = Sequence::of_texel(place, sample, REFLECTION_RAYS);
            // GGX's slopes, without the last of their long tail.
            let pair = sequence.pair() * Vec2::new(0.9, 1.0);
            let facet = point.normal + on_disc(point.normal, pair) * (roughness * roughness / (1.0 - pair.x).sqrt());
            let ray = point.ray(incoming.reflect(facet.normalize()));
            let light = self.mirrored(rays, ray, sequence.pair());
            tally.add(light.unwrap_or(Vec3::ZERO), self.sources.sky.radiance(ray.direction), light.is_none());
        }
        tally.estimate()
    }

    /// What a mirror shows along `ray`, unless that is the environment. `pair` blurs the cache's cells.
    pub fn mirrored(&self, rays: &mut Rays, ray: Ray, pair: Vec2) -> Option<Vec3> {
        let crossing = rays.bounce(ray)?;
        let paint = Paint::at(self.obstacles.scene, &crossing);
        let glow = self.sources.glow(&paint);
        if paint.is_unlit() {
            return Some(glow);
        }
        let hit = Point::flat(&ray, &crossing);
        let position = hit.position + on_disc(hit.face, pair) * (0.5 * self.cache.cell_side(hit.position));
        let light = self.cache.at(&Point { position, ..hit }).rest
            + self.sources.ambient.radiance
            + self.sources.sunlight(rays, &hit) * scattered_share(paint.finish());
        Some(glow + paint.albedo() * light)
    }

    fn sun(&self, rays: &mut Rays, Texel { place, receiver, side, .. }: Texel) -> Estimate {
        let point = &receiver.point;
        let mut estimate = Estimate::within_edges(Vec4::ZERO);
        let Some(sun) = self.sources.sun.filter(|sun| sun.direction.dot(point.normal) > -sun.spread) else {
            return estimate;
        };
        for sample in 0..SHADOW_RAYS {
            let toward = sun.toward(Sequence::of_texel(place, sample, SHADOW_RAYS).pair());
            let (through, distance) = rays.shadow(point.shadow_ray(toward, f32::MAX));
            let softness = (distance * sun.spread / side - SOFT_TEXELS[0]) / (SOFT_TEXELS[1] - SOFT_TEXELS[0]);
            estimate.value +=
                Vec4::new(through, (1.0 - through) * softness.clamp(0.0, 1.0), 0.0, 0.0) / SHADOW_RAYS as f32;
        }
        estimate
    }

    fn key_lamps(&self, rays: &mut Rays, Texel { place, receiver, .. }: Texel) -> Estimate {
        let point = &receiver.point;
        let lamps = &self.sources.lamps[..self.sources.lamps.len().min(KEY_LAMPS as usize)];
        let mut levels = Vec4::ZERO;
        lamps.iter().enumerate().for_each(|(key, lamp)| levels[key] = luminance(lamplight(lamp, point)));
        let mut sum = Vec4::ZERO;
        let mut moments = Moments::default();
        for sample in 0..SHADOW_RAYS {
            let pair = Sequence::of_texel(place, sample, SHADOW_RAYS).pair();
            let mut shares = Vec4::ZERO;
            for (key, lamp) in lamps.iter().enumerate().filter(|&(key, _)| levels[key] > 0.0) {
                shares[key] = rays.shadow(ray_to_lamp(lamp, point, pair)).0;
            }
            sum += shares;
            moments.add(shares.dot(levels) / levels.element_sum().max(f32::MIN_POSITIVE));
        }
        moments.estimate(sum / SHADOW_RAYS as f32)
    }
}

#[derive(Clone, Copy)]
struct Texel<'a> {
    index: usize,
    place: [usize; 2],
    receiver: &'a Receiver,
    eye: Vec3,
    /// Its side at the receiver's depth.
    side: f32,
}

/// Sums a texel's samples. The environment's share is a ratio of the same samples with and without what hides it, so a
/// surface in the open has no noise (Heitz, Hill and McGuire, "Combining analytic direct illumination and stochastic
/// shadows", 2018).
#[derive(Default)]
struct Tally {
    light: Vec3,
    sky: Vec3,
    sky_seen: Vec3,
    count: f32,
    moments: Moments,
}

impl Tally {
    fn add(&mut self, light: Vec3, sky: Vec3, sees_sky: bool) {
        let seen = if sees_sky { sky } else { Vec3::ZERO };
        self.light += light;
        self.sky += sky;
        self.sky_seen += seen;
        self.count += 1.0;
        self.moments.add(luminance(light + seen));
    }

    fn estimate(&self) -> Estimate {
        let share = luminance(self.sky_seen) / luminance(self.sky).max(f32::MIN_POSITIVE);
        // The part of the sky that is seen may have another colour than the whole.
        let tint = self.sky_seen - self.sky * share;
        self.moments.estimate(((self.light + tint) / self.count).extend(share))
    }
}
