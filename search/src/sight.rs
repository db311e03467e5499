//! What a camera sees, judged from a coarse grid of rays at a thousandth of the cost of scoring it.

use belvedere_scene::{Bounds, Camera, RayQuery};
use glam::{DMat3, DVec2, DVec3};

use crate::grid::{Grid, Landing};
use crate::planes::Planes;
use crate::sampling::yaw_and_pitch;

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
        let grid = Grid::cast(rays, camera, aspect);
        Self::of_shares(rays, &grid).with_inside(rays, &grid).with_planes(&grid)
    }

    /// The same if it [is valid](Self::is_valid). Most that are not cost much less.
    pub(crate) fn if_valid(rays: &dyn RayQuery, camera: Camera, aspect: f64) -> Option<Self> {
        let grid = Grid::cast(rays, camera, aspect);
        let sight = Some(Self::of_shares(rays, &grid)).filter(Self::is_valid)?;
        let sight = Some(sight.with_inside(rays, &grid)).filter(Self::is_valid)?;
        Some(sight.with_planes(&grid))
    }

    /// With what one look at each cell tells, and zero for the rest.
    fn of_shares(rays: &dyn RayQuery, grid: &Grid) -> Self {
        let Grid { camera, basis, half_extent, columns, above, below, .. } = *grid;
        let [median, far] = grid.quantiles([0.5, 0.8]);
        let against_lens = far * 0.25;
        let subject = rays.subject().grown(rays.subject().radius() * 0.01);
        let rows = grid.rows().len();

        let [mut hits, mut backs, mut voids, mut shown, mut shown_on_border] = [0; 5];
        let mut blocked = 0.0;
        let mut sideways = 0.0;
        for (row, (landings, directions)) in grid.rows().zip(grid.directions.chunks(columns)).enumerate() {
            for (column, (landing, direction)) in landings.iter().zip(directions).enumerate() {
                let Some(Landing { hit, point }) = landing else {
                    voids += usize::from(direction.y < -0.1);
                    continue;
                };
                let across = (column as f64 + 0.5) / columns as f64 - 0.5;
                hits += 1;
                backs += usize::from(hit.back);
                if hit.distance < against_lens && hit.normal.y < 0.7 {
                    // A post in the middle spoils a picture, while one at the side frames it. The weights average 1.
                    blocked += 1.6 - 2.4 * across.abs();
                }
                if subject.contains(*point) {
                    shown += 1;
                    shown_on_border += usize::from(row == 0 || row + 1 == rows || column == 0 || column + 1 == columns);
                    sideways += across;
                }
            }
        }
        Self {
            camera,
            coverage: grid.share(hits),
            inside: 0.0,
            backs: grid.share(backs),
            blocked: blocked / grid.landings.len() as f64,
            subject: grid.share(shown),
            border: shown_on_border as f64 / (2 * (rows + columns) - 4) as f64,
            underneath: above.is_some() && below.is_none(),
            indoors: below.zip(above).map(|(below, above)| below / (below + above)),
            lopsided: (sideways / shown.max(1) as f64).abs(),
            richness: 0.0,
            flat: 0.0,
            void: grid.share(voids),
            distance: if rays.is_blind() { camera.position.distance(camera.target) } else { median },
            basis,
            half_extent,
            columns,
            points: Vec::new(),
        }
    }

    /// Casts every third ray again, for the backs of faces.
    fn with_inside(self, rays: &dyn RayQuery, grid: &Grid) -> Self {
        // A back face just in front of a visible one is no fault: toon outlines are drawn that way.
        let reach = |landing: &Option<Landing>| landing.map_or(f64::INFINITY, |landing| landing.hit.distance * 0.85);
        let probes: Vec<_> = grid.directions.iter().copied().zip(grid.landings.iter().map(reach)).step_by(3).collect();
        Self { inside: rays.count_leaving(self.camera.position, &probes) as f64 / probes.len() as f64, ..self }
    }

    /// Compares the cells with one another.
    fn with_planes(self, grid: &Grid) -> Self {
        let planes = Planes::new(grid, self.distance);
        Self {
            richness: grid.share(planes.edges()) / 2.0,
            flat: grid.share(planes.largest()),
            points: grid.landings.iter().map(|landing| landing.map(|landing| landing.point)).collect(),
            ..self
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
            let ours = *point - self.camera.position;
            let theirs = *point - other.camera.position;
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
