//! Tells a place from a thing, by rays.

use belvedere_scene::{Hit, RayQuery};
use fastrand::Rng;
use glam::DVec3;
use rayon::prelude::*;

use crate::sampling::{fibonacci, heading, point_in};

const PROBES: u64 = 384;
const DIRECTIONS: usize = 48;
/// The height of a visitor's eye, as a share of the subject's radius.
const EYE: f64 = 0.02;

/// The measurements that decide whether a scene is a world. None depends on its scale, since few files are in metres.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The share of the subject's box that is room: free space with a floor, and surfaces facing it on most sides.
    pub rooms: f64,
    /// The share of its footprint whose top is level enough to stand on.
    pub ground: f64,
    /// How many outlines a visitor there sees on turning round, on average. The top of a single object has few.
    pub outlines: f64,
    /// Its height over the shorter side of its footprint.
    pub height: f64,
}

impl Layout {
    /// Measures a scene.
    pub fn new(rays: &dyn RayQuery) -> Self {
        let bounds = rays.subject();
        let cast = |from: DVec3, direction: DVec3| rays.cast(from, direction, f64::INFINITY);
        let probe = |seed: u64| {
            let point = point_in(&mut Rng::with_seed(seed), bounds);
            let faced = |direction, hit: &Hit| !hit.back && !rays.leaves_solid(point, direction, hit.distance * 0.85);
            let is_surrounded = || {
                let directions: Vec<DVec3> = (0..DIRECTIONS).map(|i| fibonacci(i, DIRECTIONS)).collect();
                let hits = rays.cast_fan(point, &directions).into_iter().zip(directions);
                let fronts: Vec<_> =
                    hits.filter_map(|(hit, way)| Some((way, hit.filter(|hit| !hit.back)?.distance * 0.85))).collect();
                (fronts.len() - rays.count_leaving(point, &fronts)) * 10 >= DIRECTIONS * 6
            };
            let floor = cast(point, DVec3::NEG_Y).filter(|floor| floor.normal.y > 0.9 && faced(DVec3::NEG_Y, floor));
            let room = floor.is_some() && is_surrounded();

            let above = point.with_y(bounds.max.y + bounds.radius());
            let Some(top) = cast(above, DVec3::NEG_Y).filter(|top| top.normal.y > 0.8) else {
                return [usize::from(room), 0, 0];
            };
            let eye = above + DVec3::Y * (bounds.radius() * EYE - top.distance);
            let round: Vec<DVec3> =
                (0..=DIRECTIONS).map(|i| heading(360.0 * i as f64 / DIRECTIONS as f64, 0.0)).collect();
            let depth = |hit: Option<Hit>| hit.map_or(f64::INFINITY, |hit| hit.distance);
            let depths: Vec<f64> = rays.cast_fan(eye, &round).into_iter().map(depth).collect();
            let jumps = depths.windows(2).filter(|pair| pair[0].max(pair[1]) > 1.4 * pair[0].min(pair[1]));
            [usize::from(room), 1, jumps.count()]
        };
        let sum = |a: [usize; 3], b: [usize; 3]| std::array::from_fn(|i| a[i] + b[i]);
        let [rooms, ground, outlines] = (0..PROBES).into_par_iter().map(probe).reduce(|| [0; 3], sum).map(|n| n as f64);
        let size = bounds.size();
        Self {
            rooms: rooms / PROBES as f64,
            ground: ground / PROBES as f64,
            outlines: outlines / ground.max(1.0),
            height: size.y / size.x.min(size.z),
        }
    }

    /// Whether a visitor would look round inside it, rather than look at it.
    pub fn is_world(&self) -> bool {
        let indoors = self.rooms >= 0.1 && (self.height < 1.2 || self.rooms >= 0.4);
        indoors || (self.ground >= 0.3 && self.outlines >= 3.5 && self.height < 1.0)
    }
}
