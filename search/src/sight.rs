//! What a camera sees, judged from a coarse grid of rays at a thousandth of the cost of scoring it.

use belvedere_scene::{Bounds, Camera, Hit, RayQuery};
use glam::{DMat3, DVec2, DVec3};

use crate::sampling::yaw_and_pitch;

/// Rays in the grid, whatever its aspect.
const RAYS: f64 = 112.0;

/// A coarse depth picture and what follows from it. Shares are of the whole picture.
#[derive(Clone, Debug)]
pub struct Sight {
    /// The camera.
    pub camera: Camera,
    /// The share that shows geometry.
    pub coverage: f64,
    /// The share that looks through the back of one-sided faces: the camera is inside something, or behind the set.
    pub inside: f64,
    /// The share that shows the back of two-sided faces, which is often but not always a fault.
    pub backs: f64,
    /// The share hidden by something upright that is much nearer than the rest. The middle counts most.
    pub blocked: f64,
    /// The share of neighbouring rays that land on different planes.
    pub richness: f64,
    /// The largest share that any one plane takes.
    pub flat: f64,
    /// The share that looks down into nothing, past the edge of the world.
    pub void: f64,
    /// The share that shows the subject, and not a ground that runs on past it.
    pub subject: f64,
    /// The share of the picture's border that does.
    pub border: f64,
    /// There is something above the camera and nothing below it: it is under the ground.
    pub underneath: bool,
    /// Between a floor and a ceiling, the camera's height as a share of the way up.
    pub indoors: Option<f64>,
    /// How far the middle of what it shows of the subject lies to one side, as a share of the picture's width.
    pub lopsided: f64,
    /// The median distance to what it sees, or zero. Without rays, that to its target.
    pub distance: f64,
    basis: DMat3,
    half_extent: DVec2,
    columns: usize,
    /// Where each ray landed, row by row.
    points: Vec<Option<DVec3>>,
}

impl Sight {
    /// Casts the grid for a picture whose width over its height is `aspect`.
    pub fn new(rays: &dyn RayQuery, camera: Camera, aspect: f64) -> Self {
        let columns = (RAYS * aspect).sqrt().clamp(4.0, RAYS / 4.0).round() as usize;
        let rows = (RAYS / columns as f64).round() as usize;
        let (basis, half_extent) = (camera.basis(), camera.half_extent(aspect));
        let direction = |i: usize| {
            let place =
                DVec2::new(((i % columns) as f64 + 0.5) / columns as f64, ((i / columns) as f64 + 0.5) / rows as f64);
            basis * ((place * 2.0 - 1.0) * half_extent).extend(-1.0).normalize()
        };
        let directions: Vec<DVec3> = (0..columns * rows).map(direction).chain([DVec3::Y, DVec3::NEG_Y]).collect();
        let land =
            |(hit, direction): (Option<Hit>, &DVec3)| hit.map(|hit| (hit, camera.position + direction * hit.distance));
        let mut grid: Vec<_> =
            rays.cast_fan(camera.position, &directions).into_iter().zip(&directions).map(land).collect();
        let [below, above] = [(); 2].map(|()| grid.pop().flatten().map(|(hit, _)| hit.distance));

        let total = grid.len() as f64;
        let hits = || grid.iter().flatten();
        let share = |test: &dyn Fn(&Hit) -> bool| hits().filter(|(hit, _)| test(hit)).count() as f64 / total;
        let mut distances: Vec<f64> = hits().map(|(hit, _)| hit.distance).collect();
        distances.sort_by(f64::total_cmp);
        let quantile = |share: f64| distances.get((distances.len() as f64 * share) as usize).copied().unwrap_or(0.0);
        let against_lens = quantile(0.8) * 0.25;
        let across = |i: usize| ((i % columns) as f64 + 0.5) / columns as f64 - 0.5;
        // A post in the middle spoils a picture, while one at the side frames it. The weights average 1.
        let blocking = |i: usize| match grid[i] {
            Some((hit, _)) if hit.distance < against_lens && hit.normal.y < 0.7 => 1.6 - 2.4 * across(i).abs(),
            _ => 0.0,
        };
        let is_border = |&i: &usize| i < columns || i + columns >= grid.len() || (i + 1) % columns < 2;
        let border = || (0..grid.len()).filter(is_border);
        let subject = rays.subject().grown(rays.subject().radius() * 0.01);
        let is_subject = |&i: &usize| grid[i].is_some_and(|(_, point)| subject.contains(point));
        let shown = || (0..grid.len()).filter(is_subject);

        let coplanar = |(hit, point): &(Hit, DVec3), (other, there): &(Hit, DVec3)| {
            hit.normal.dot(other.normal) > 0.9 && hit.normal.dot(*there - *point).abs() < 0.015 * hit.distance
        };
        let neighbours = (0..grid.len())
            .flat_map(|i| [(i % columns > 0).then(|| (i, i - 1)), i.checked_sub(columns).map(|j| (i, j))]);
        let edges = neighbours.flatten().filter(|&(i, j)| match (&grid[i], &grid[j]) {
            (Some(a), Some(b)) => !coplanar(a, b),
            (a, b) => a.is_some() != b.is_some(),
        });
        // A back face just in front of a visible one is no fault: toon outlines are drawn that way.
        let probe = |i: usize| (directions[i], grid[i].map_or(f64::INFINITY, |(hit, _)| hit.distance * 0.85));
        let probes: Vec<_> = (0..grid.len()).step_by(3).map(probe).collect();
        let largest_plane = hits().step_by(5).map(|a| hits().filter(|b| coplanar(a, b)).count()).max();
        Self {
            camera,
            coverage: distances.len() as f64 / total,
            inside: rays.count_leaving(camera.position, &probes) as f64 / probes.len() as f64,
            backs: share(&|hit| hit.back),
            blocked: (0..grid.len()).map(blocking).sum::<f64>() / total,
            subject: shown().count() as f64 / total,
            border: border().filter(is_subject).count() as f64 / border().count() as f64,
            underneath: above.is_some() && below.is_none(),
            indoors: below.zip(above).map(|(below, above)| below / (below + above)),
            lopsided: (shown().map(across).sum::<f64>() / shown().count().max(1) as f64).abs(),
            richness: edges.count() as f64 / (2.0 * total),
            flat: largest_plane.unwrap_or(0) as f64 / total,
            void: (0..grid.len()).filter(|&i| grid[i].is_none() && direction(i).y < -0.1).count() as f64 / total,
            distance: if rays.is_blind() { camera.position.distance(camera.target) } else { quantile(0.5) },
            basis,
            half_extent,
            columns,
            points: grid.iter().map(|ray| ray.map(|(_, point)| point)).collect(),
        }
    }

    /// Whether it shows the world whole, with sky or bare ground all round.
    pub fn is_overview(&self) -> bool {
        self.border <= 0.1 && self.subject >= 0.15
    }

    /// Whether the picture could be a shot at all: not from inside geometry or under the ground, not blocked, and not
    /// mostly void.
    pub fn is_valid(&self) -> bool {
        let is_filled = self.is_overview() || self.coverage >= 0.3 && self.void <= 0.4;
        is_filled && self.inside <= 0.15 * self.coverage && self.blocked <= 0.25 && !self.underneath
    }

    /// How likely the view is to be a good picture, from 0 to 1, where views from `wide` away count as wide ones. The
    /// scorer is fond of close-ups and forgiving of half-empty frames; this is not.
    pub(crate) fn promise(&self, wide: f64) -> f64 {
        let ramp = |value: f64, from: f64, to: f64| ((value - from) / (to - from)).clamp(0.02, 1.0);
        let filled = match self.is_overview() {
            true => ramp(self.subject, 0.0, 0.42) * ramp(self.richness / self.subject, 0.0, 0.8),
            false => ramp(self.coverage, 0.05, 0.6) * ramp(self.void, 1.0, 0.03) * ramp(self.richness, 0.0, 0.55),
        };
        // What stands against the sky belongs in the middle, and a room is seen upright, not from its carpet.
        let centred = if self.border <= 0.3 { ramp(self.lopsided, 0.22, 0.04) } else { 1.0 };
        let pitch = yaw_and_pitch(self.camera.forward()).1;
        let level = self.indoors.map_or(1.0, |height| ramp(pitch, -40.0, -12.0) * ramp(height, 0.0, 0.15));
        filled
            * centred
            * level
            * ramp(self.inside, 0.2, 0.02)
            * ramp(self.backs, 1.3, 0.1)
            * ramp(self.blocked, 0.3, 0.02)
            * ramp(self.flat, 0.95, 0.35)
            * ramp((self.distance / wide).ln(), 0.024_f64.ln(), 0.0)
    }

    /// The share of what it sees that lies in `bounds`.
    pub(crate) fn share_within(&self, bounds: Bounds) -> f64 {
        let points = || self.points.iter().flatten();
        points().filter(|&&point| bounds.contains(point)).count() as f64 / points().count().max(1) as f64
    }

    /// How alike two pictures are, from 0 to 1: how much of each the other shows too, from a similar direction.
    pub fn likeness(&self, other: &Self) -> f64 {
        if self.coverage == 0.0 && other.coverage == 0.0 && self.distance > 0.0 {
            // Without rays there are only the poses to go by.
            let apart = self.camera.position.distance(other.camera.position) / self.distance.max(other.distance);
            return (1.0 - apart).max(0.0) * self.camera.forward().dot(other.camera.forward()).max(0.0);
        }
        let (a, b) = (self.shown_in(other), other.shown_in(self));
        0.5 * (a.min(b) + 0.5 * (a + b))
    }

    fn shown_in(&self, other: &Self) -> f64 {
        let rows = other.points.len() / other.columns;
        let weight = |point: &DVec3| {
            let (ours, theirs) = (*point - self.camera.position, *point - other.camera.position);
            let local = other.basis.transpose() * theirs;
            let place = local.truncate() / (-local.z * other.half_extent) * 0.5 + 0.5;
            if !(local.z < 0.0 && place.min_element() >= 0.0 && place.max_element() < 1.0) {
                return 0.0;
            }
            // The grid is coarse, so only a point far behind what the other camera sees there counts as hidden.
            let ray = (place.y * rows as f64) as usize * other.columns + (place.x * other.columns as f64) as usize;
            let hidden =
                other.points[ray].is_some_and(|seen| seen.distance(other.camera.position) * 1.6 < theirs.length());
            if hidden { 0.0 } else { (1.0 - ours.angle_between(theirs).to_degrees() / 120.0).max(0.0) }
        };
        let points = || self.points.iter().flatten();
        points().map(weight).sum::<f64>() / points().count().max(1) as f64
    }
}
