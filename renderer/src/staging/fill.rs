//! Fill for a view that the light does not reach: first more of what light there is, then soft lamps under the ceiling.

use belvedere_scene::Ray;
use belvedere_shaders::LightRecord;
use glam::{FloatExt, Vec2, Vec3};
use rayon::prelude::*;

use super::survey::Survey;
use crate::lighting::color::luminance;
use crate::lighting::sequence::Sequence;
use crate::transport::light_map::Lift;
use crate::transport::rays::{Obstacles, Rays};
use crate::transport::receivers::Receiver;
use crate::transport::sources::{Ambient, lamplight, ray_to_lamp};

/// The median light that a view is brought up to, as a share of white.
const TARGET: f32 = 0.36;
/// The share of white from which light is not lifted: in a view that has that much, and in a dark one.
const LIFT_LIMITS: [f32; 2] = [0.38, 0.9];
/// The least lift, which opens the deep shade of a sunlit view.
const MIN_GAIN: f32 = 2.5;
/// The greatest lift. More would show the noise in the little light that there is.
const MAX_GAIN: f32 = 6.0;
/// The share of what is missing that comes from all round, and not from lamps.
const AMBIENT_SHARE: f32 = 0.25;
/// How near a surface must be to block that, as a share of the view's depth.
pub const AMBIENT_REACH: f32 = 0.2;
const AMBIENT_COLOR: Vec3 = Vec3::new(0.94, 1.0, 1.1);
const LAMP_COLOR: Vec3 = Vec3::new(1.07, 0.99, 0.87);

/// The places that are tried for a lamp, the points that judge each, and the lamps that are set.
const PLACES: usize = 40;
const POINTS: usize = 200;
const LAMPS: usize = 2;
/// A lamp stands between these shares of the way from the camera to a surface,
const WAY: [f32; 2] = [0.15, 0.8];
/// and from there this share of the way up to the ceiling, or at most this share of the view's depth.
const RISE: f32 = 0.7;
const MAX_RISE: f32 = 0.7;
/// Its radius as a share of that depth, where it has room. It needs this many radii to every side.
const RADIUS: f32 = 0.05;
const ROOM_RADII: f32 = 2.5;
/// It shines down. The root of its strength goes from the offset at the horizon by the slope to straight below.
const CONE_OFFSET: f32 = 0.62;
const CONE_SLOPE: f32 = 0.42;
/// The strengths that are tried, as multiples of the one that gives the surfaces it reaches their share.
const STRENGTHS: [f32; 3] = [0.35, 0.7, 1.2];
/// The cost of light that comes from the camera's direction, and so shows no form.
const FRONTAL_COST: f32 = 0.5;
/// It counts so by this power of the cosine between the two directions.
const FRONTAL_POWER: i32 = 4;

#[derive(Clone, Debug, Default)]
pub struct Fill {
    pub lamps: Vec<LightRecord>,
    pub ambient: Ambient,
}

impl Fill {
    pub fn scale(&mut self, factor: f32) {
        self.ambient.radiance *= factor;
        self.lamps.iter_mut().for_each(|lamp| lamp.color = lamp.color.map(|channel| channel * factor));
    }
}

/// For a view whose median light is `level`: the lift, and the median that it needs before that.
pub fn lift_for(level: f32, white: f32) -> (Lift, f32) {
    let target = TARGET * white;
    let limit = white * LIFT_LIMITS[1].lerp(LIFT_LIMITS[0], (level / target).min(1.0));
    if level >= target {
        return (Lift { gain: MIN_GAIN, limit }, level);
    }
    let needed = target * (limit - level) / (level.max(f32::MIN_POSITIVE) * (limit - target));
    if needed <= MAX_GAIN {
        return (Lift { gain: needed.max(MIN_GAIN), limit }, level);
    }
    // The more of its light comes from lamps, the less that needs lifting.
    let lift = Lift { gain: (MAX_GAIN * (MAX_GAIN / needed).sqrt()).max(MIN_GAIN), limit };
    (lift, lift.inverse(target))
}

/// Fill that adds about `missing` to a view of this typical `depth`. With no `lamps` it is all ambient.
pub fn place(obstacles: Obstacles, survey: &Survey, depth: f32, missing: f32, lamps: bool) -> Fill {
    let ambient = Ambient { radiance: AMBIENT_COLOR * (AMBIENT_SHARE * missing), reach: AMBIENT_REACH * depth };
    if !lamps {
        return Fill { lamps: Vec::new(), ambient };
    }
    let eye = survey.receivers.grid.eye;
    let points = survey.subset(POINTS);
    let candidate = |rays: &mut Rays, index: usize| {
        let pair = Sequence::new(index as u32).pair();
        let surface = points[(pair.x * points.len() as f32) as usize].0.point.position;
        let lamp = lamp_above(rays, eye.lerp(surface, WAY[0] + (WAY[1] - WAY[0]) * pair.y), depth)?;
        Candidate::new(rays, lamp, eye, &points)
    };
    let candidates: Vec<Candidate> =
        (0..PLACES).into_par_iter().map_init(|| obstacles.rays(), candidate).flatten().collect();

    // Each lamp in turn is the one that leaves the light most even. Levels are shares of what is missing.
    let mut levels = vec![AMBIENT_SHARE; points.len()];
    let mut lamps = Vec::new();
    for _ in 0..LAMPS {
        let cost = |&(candidate, strength): &(&Candidate, f32)| {
            let uneven = |((level, added), point): ((&f32, &f32), &(&Receiver, f32))| {
                point.1 * (level + added * strength).ln().powi(2)
            };
            levels.iter().zip(&candidate.levels).zip(&points).map(uneven).sum::<f32>()
                + FRONTAL_COST * candidate.frontal * strength
        };
        let choices = candidates.iter().flat_map(|candidate| STRENGTHS.map(|strength| (candidate, strength)));
        let Some((best, strength)) = choices.min_by(|a, b| cost(a).total_cmp(&cost(b))) else { break };
        levels.iter_mut().zip(&best.levels).for_each(|(level, added)| *level += added * strength);
        lamps.push(LightRecord { color: (Vec3::from(best.lamp.color) * (strength * missing)).into(), ..best.lamp });
    }
    Fill { lamps, ambient }
}

/// A place for a lamp, and what it would give.
struct Candidate {
    lamp: LightRecord,
    /// For each point. Their mean is one over the points that it reaches.
    levels: Vec<f32>,
    /// From 0 to 1: how much of its light comes from the camera's direction.
    frontal: f32,
}

impl Candidate {
    fn new(rays: &mut Rays, lamp: LightRecord, eye: Vec3, points: &[(&Receiver, f32)]) -> Option<Self> {
        let mut levels = Vec::new();
        let mut sums = Vec3::ZERO;
        for &(Receiver { point, .. }, weight) in points {
            let level = luminance(lamplight(&lamp, point)) * rays.shadow(ray_to_lamp(&lamp, point, Vec2::ZERO)).0;
            let [to_lamp, to_eye] =
                [lamp.position.into(), eye].map(|place: Vec3| (place - point.position).normalize_or_zero());
            sums += Vec3::new(f32::from(level > 0.0), level, level * to_lamp.dot(to_eye).max(0.0).powi(FRONTAL_POWER))
                * weight;
            levels.push(level);
        }
        let [reached, total, frontal] = sums.to_array();
        let scale = Some(reached / total).filter(|scale| scale.is_normal())?;
        levels.iter_mut().for_each(|level| *level *= scale);
        Some(Self {
            lamp: LightRecord { color: (LAMP_COLOR * scale).into(), ..lamp },
            levels,
            frontal: frontal / total,
        })
    }
}

fn lamp_above(rays: &mut Rays, start: Vec3, depth: f32) -> Option<LightRecord> {
    let mut free = |origin, direction| {
        rays.bounce(Ray { origin, direction, max_distance: depth }).map_or(depth, |crossing| crossing.distance)
    };
    let position = start + Vec3::Y * (RISE * free(start, Vec3::Y)).min(MAX_RISE * depth);
    let around = [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z, Vec3::NEG_Y].map(|direction| free(position, direction));
    let radius = (RADIUS * depth).min(free(position, Vec3::Y));
    around.iter().all(|&room| room > ROOM_RADII * radius).then(|| LightRecord {
        position: position.into(),
        color: LAMP_COLOR.into(),
        direction: Vec3::NEG_Y.into(),
        cone_slope: CONE_SLOPE,
        cone_offset: CONE_OFFSET,
        radius,
        ..bytemuck::Zeroable::zeroed()
    })
}
