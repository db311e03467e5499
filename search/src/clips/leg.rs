//! The move from one shot to the next: several are tried, and the one that shows the most on its way is taken.

use std::f64::consts::PI;

use belvedere_scene::{Camera, RayQuery};
use fastrand::Rng;
use glam::{DVec3, FloatExt};

use super::route::FreeSpace;
use crate::ViewProbe;
use crate::parameters::fly_through::leg::*;
use crate::sampling::{heading, yaw_and_pitch};

/// A shot, as the start or the end of a leg. Angles are in degrees.
#[derive(Clone, Copy)]
pub struct Station {
    pub camera: Camera,
    yaw: f64,
    pitch: f64,
    /// How far off what it shows is.
    depth: f64,
    coverage: f64,
}

impl Station {
    pub fn new(rays: &dyn RayQuery, camera: Camera, aspect: f64) -> Self {
        let ViewProbe { distance, coverage, .. } = ViewProbe::new(rays, camera, aspect);
        let (yaw, pitch) = yaw_and_pitch(camera.forward());
        let depth = if distance > 0.0 { distance } else { camera.position.distance(camera.target) };
        Self { camera, yaw, pitch, depth, coverage }
    }

    /// The middle of what it shows.
    fn focus(&self) -> DVec3 {
        self.camera.position + self.camera.forward() * self.depth
    }
}

/// A camera's way, in short steps.
#[derive(Clone)]
pub struct Leg {
    cameras: Vec<Camera>,
    /// When each is reached at an easy pace.
    times: Vec<f64>,
    /// The share of its views that no one would want to see.
    pub poor_share: f64,
}

impl Leg {
    /// The best way from one station to another, unless none is free, short enough and worth seeing.
    pub fn between(rays: &dyn RayQuery, from: Station, to: Station, aspect: f64) -> Option<Self> {
        let places = [from.camera.position, to.camera.position];
        let space = FreeSpace::new(rays, CLEARANCE * from.depth.min(to.depth), &places);
        let planner = Planner { space, from, to, aspect };

        let curves = LIFTS.iter().flat_map(|&lift| [planner.glide(lift), planner.orbit(lift)]);
        let mut legs = Vec::from_iter(curves.filter(|way| is_free(space, way)).filter_map(|way| planner.judge(way)));
        if legs.iter().all(|leg| leg.poor_share > GOOD_POOR_SHARE) {
            let reach = places[0].distance(places[1]).max(from.depth.min(to.depth)) * ROUTE_REACH;
            let route = |seed| space.route(places[0], places[1], reach, &mut Rng::with_seed(seed));
            let ways = (0..ROUTES).map_while(route).flat_map(|route| planner.along(&route));
            // Resampling cuts a route's corners a little.
            let bare = FreeSpace { clearance: 0.0, ..space };
            legs.extend(ways.filter(|way| is_free(bare, way)).filter_map(|way| planner.judge(way)));
        }
        legs.into_iter().min_by(|a, b| a.cost().total_cmp(&b.cost()))
    }

    /// A slow move of about this many `seconds` that starts at a station and keeps it in view. With no room, it holds.
    pub fn drift(rays: &dyn RayQuery, from: Station, seconds: f64, aspect: f64) -> Self {
        let Station { camera, depth, .. } = from;
        let space = FreeSpace::new(rays, CLEARANCE * depth, &[camera.position]);
        let right = camera.basis().x_axis;
        let ahead = camera.forward().with_y(0.0).normalize_or(camera.forward());
        let reach = depth * (DRIFT_SPEED * seconds).min(MAX_DRIFT);
        let moved = |offset: DVec3| Camera { position: camera.position + offset, target: from.focus(), ..camera };
        let is_good = |end: &Camera| {
            space.is_free(camera.position, end.position) && !is_poor(&ViewProbe::new(rays, *end, aspect), &from, &from)
        };

        let directions = [right + ahead * DRIFT_PUSH, ahead * DRIFT_PUSH - right, ahead, -ahead].map(DVec3::normalize);
        let mut ends = DRIFT_SHARES.iter().flat_map(|share| directions.map(|way| moved(way * reach * *share)));
        let start = moved(DVec3::ZERO);
        Self { cameras: vec![start, ends.find(is_good).unwrap_or(start)], times: vec![0.0, seconds], poor_share: 0.0 }
    }

    /// How long it takes at an easy pace.
    pub fn seconds(&self) -> f64 {
        self.times[self.times.len() - 1].max(MIN_SECONDS)
    }

    /// The camera after this `share` of the way.
    pub fn at(&self, share: f64) -> Camera {
        let time = share * self.times[self.times.len() - 1];
        let next = self.times.partition_point(|&reached| reached <= time);
        let Some(after) = self.cameras.get(next) else { return self.cameras[next - 1] };
        let before = &self.cameras[next - 1];
        let share = f64::inverse_lerp(self.times[next - 1], self.times[next], time);
        Camera {
            position: before.position.lerp(after.position, share),
            target: before.target.lerp(after.target, share),
            up: before.up.lerp(after.up, share),
            fov: before.fov.lerp(after.fov, share),
        }
    }

    fn cost(&self) -> f64 {
        self.seconds() + POOR_SECONDS * self.poor_share
    }
}

fn is_free(space: FreeSpace, way: &[Camera]) -> bool {
    way.windows(2).all(|step| space.is_free(step[0].position, step[1].position))
}

/// Whether a view between two stations stares at a wall or at nothing, or is not valid at all.
fn is_poor(probe: &ViewProbe, from: &Station, to: &Station) -> bool {
    !probe.is_valid()
        || probe.distance < MIN_DEPTH * from.depth.min(to.depth)
        || probe.coverage < MIN_COVERAGE * from.coverage.min(to.coverage)
        || probe.largest_plane > MAX_PLANE
}

/// The same angle as `yaw`, within half a turn of `near`.
fn unwound(yaw: f64, near: f64) -> f64 {
    near + (yaw - near + 180.0).rem_euclid(360.0) - 180.0
}

/// Makes and judges the ways between two stations. A `share` runs from 0 at the first to 1 at the second.
struct Planner<'a> {
    space: FreeSpace<'a>,
    from: Station,
    to: Station,
    aspect: f64,
}

impl Planner<'_> {
    /// Straight across while the camera turns, over a hump whose height is the share `lift` of the distance.
    fn glide(&self, lift: f64) -> Vec<Camera> {
        let [start, end] = [self.from, self.to].map(|station| station.camera.position);
        self.sample(|share| {
            let rise = lift * start.distance(end) * (PI * share).sin();
            let (yaw, pitch) = self.gaze(share);
            (start.lerp(end, share) + DVec3::Y * rise, yaw, pitch - (rise / self.depth(share)).atan().to_degrees())
        })
    }

    /// Round what the two show, which stays in the middle. With `lift`, it swings up and out.
    fn orbit(&self, lift: f64) -> Vec<Camera> {
        self.sample(|share| {
            let swing = lift * (PI * share).sin();
            let (yaw, pitch) = self.gaze(share);
            let pitch = (pitch - swing.to_degrees()).max(pitch.min(-MAX_PITCH));
            let focus = self.from.focus().lerp(self.to.focus(), share);
            (focus - heading(yaw, pitch) * self.depth(share) * (1.0 + swing), yaw, pitch)
        })
    }

    /// Along a `route`: once turning evenly, and once looking where it goes.
    fn along(&self, route: &[DVec3]) -> [Vec<Camera>; 2] {
        let length: f64 = route.windows(2).map(|step| step[0].distance(step[1])).sum();
        let place = |share: f64| {
            let mut left = share.max(0.0) * length;
            for step in route.windows(2) {
                if left <= step[0].distance(step[1]) {
                    return step[0].move_towards(step[1], left);
                }
                left -= step[0].distance(step[1]);
            }
            route[route.len() - 1]
        };
        let even = self.sample(|share| (place(share), self.gaze(share).0, self.gaze(share).1));

        let mut bearing = self.from.yaw;
        let bearings = Vec::from_iter(shares().map(|share| {
            let ahead = place(share + LOOKAHEAD) - place(share - LOOKAHEAD);
            bearing = unwound(yaw_and_pitch(ahead.normalize_or_zero()).0, bearing);
            bearing
        }));
        let last_yaw = unwound(self.to.yaw, bearing);
        let looking = self.sample(|share| {
            let bearing = bearings[(share * STEPS as f64).round() as usize];
            let yaw = self.from.yaw.lerp(last_yaw, share).lerp(bearing, (PI * share).sin().powi(2));
            (place(share), yaw, self.gaze(share).1)
        });
        [even, looking]
    }

    /// The yaw and the pitch of an even turn, the short way round.
    fn gaze(&self, share: f64) -> (f64, f64) {
        let Self { from, to, .. } = self;
        (from.yaw.lerp(unwound(to.yaw, from.yaw), share), from.pitch.lerp(to.pitch, share))
    }

    fn depth(&self, share: f64) -> f64 {
        self.from.depth.ln().lerp(self.to.depth.ln(), share).exp()
    }

    /// The cameras of a way whose `pose` is a position, a yaw and a pitch.
    fn sample(&self, pose: impl Fn(f64) -> (DVec3, f64, f64)) -> Vec<Camera> {
        let [first, last] = [self.from.camera, self.to.camera];
        let camera = |share: f64| {
            let (position, yaw, pitch) = pose(share);
            Camera {
                position,
                target: position + heading(yaw, pitch) * self.depth(share),
                up: first.up.lerp(last.up, share).normalize_or(DVec3::Y),
                fov: first.fov.lerp(last.fov, share),
            }
        };
        shares().map(camera).collect()
    }

    /// Times a way by how fast its picture changes, and looks at it. `None` if it is too long or too poor.
    fn judge(&self, cameras: Vec<Camera>) -> Option<Leg> {
        let mut times = vec![0.0];
        for (step, share) in cameras.windows(2).zip(shares()) {
            let moved = step[0].position.distance(step[1].position) / self.depth(share);
            let turned = step[0].forward().angle_between(step[1].forward()).to_degrees();
            times.push(times[times.len() - 1] + (moved / SPEED).hypot(turned / TURN_RATE));
        }
        let leg = Some(Leg { cameras, times, poor_share: 0.0 }).filter(|leg| leg.seconds() <= MAX_SECONDS)?;

        let is_poor_at = |probe: &usize| {
            let camera = leg.at((*probe as f64 + 0.5) / PROBES as f64);
            is_poor(&ViewProbe::new(self.space.rays, camera, self.aspect), &self.from, &self.to)
        };
        let poor_share = (0..PROBES).filter(is_poor_at).count() as f64 / PROBES as f64;
        (poor_share <= MAX_POOR_SHARE).then_some(Leg { poor_share, ..leg })
    }
}

fn shares() -> impl Iterator<Item = f64> {
    (0..=STEPS).map(|step| step as f64 / STEPS as f64)
}
