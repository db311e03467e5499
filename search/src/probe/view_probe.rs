//! The measures that follow from a grid of rays, whether its view is valid, and how much two views overlap.

use belvedere_scene::{Bounds, Camera, RayQuery};
use glam::{DMat3, DVec2, DVec3};

use super::layout::Layout;
use super::planes::Planes;
use super::ray_grid::{GridHit, RayGrid};
use crate::parameters::probe::*;
use crate::parameters::selection::{HIDDEN_DEPTH_RATIO, LESSER_OVERLAP_WEIGHT, MAX_OVERLAP_ANGLE};
use crate::parameters::{BACK_FACE_REACH, BOUNDS_TOLERANCE, lens_shift, validity};
use crate::sampling::yaw_and_pitch;

/// A coarse depth picture and what follows from it. Shares are of the whole picture.
#[derive(Clone, Debug)]
pub struct ViewProbe {
    /// The camera.
    pub camera: Camera,
    /// The share that shows geometry.
    pub coverage: f64,
    /// The share that looks through the back of one-sided faces: the camera is inside something, or behind the set.
    pub inside: f64,
    /// The share that shows the back of two-sided faces, which is often but not always a fault.
    pub back_faces: f64,
    /// The share hidden by something upright that is much nearer than the rest. The middle counts most.
    pub blocked: f64,
    /// The share of neighbouring rays that hit different planes.
    pub edge_density: f64,
    /// The largest share that any one plane takes.
    pub largest_plane: f64,
    /// The share that looks down into nothing, past the edge of the world.
    pub void: f64,
    /// The share that shows the subject, and not a ground that runs on past it.
    pub subject: f64,
    /// The share of the picture's border that does.
    pub border: f64,
    /// There is something above the camera and nothing below it: it is under the ground.
    pub is_underground: bool,
    /// Between a floor and a ceiling, the camera's height as a share of the way up.
    pub indoor_height: Option<f64>,
    /// How far the middle of what it shows of the subject lies to one side, as a share of the picture's width.
    pub off_center: f64,
    /// The median distance to what it sees, or zero. Without rays, that to its target.
    pub distance: f64,
    pub(crate) layout: Layout,
    basis: DMat3,
    half_extent: DVec2,
    columns: usize,
    /// Where each ray hit, row by row.
    points: Vec<Option<DVec3>>,
}

impl ViewProbe {
    /// Casts the grid for a picture whose width over its height is `aspect`.
    pub fn new(rays: &dyn RayQuery, camera: Camera, aspect: f64) -> Self {
        let grid = RayGrid::cast(rays, camera, aspect);
        Self::of_shares(rays, &grid).with_inside(rays, &grid).with_layout(rays, &grid)
    }

    /// The same if it [is valid](Self::is_valid). Most that are not cost much less.
    pub(crate) fn if_valid(rays: &dyn RayQuery, camera: Camera, aspect: f64) -> Option<Self> {
        let grid = RayGrid::cast(rays, camera, aspect);
        let probe = Some(Self::of_shares(rays, &grid)).filter(Self::is_valid)?;
        let probe = Some(probe.with_inside(rays, &grid)).filter(Self::is_valid)?;
        Some(probe.with_layout(rays, &grid))
    }

    /// With what one look at each cell tells, and zero for the rest.
    fn of_shares(rays: &dyn RayQuery, grid: &RayGrid) -> Self {
        let RayGrid { camera, basis, half_extent, columns, above, below, .. } = *grid;
        let [median, background] = grid.quantiles([0.5, BACKGROUND_QUANTILE]);
        let blocker_depth = background * BLOCKER_DEPTH;
        let subject = rays.subject().grown(rays.subject().radius() * BOUNDS_TOLERANCE);
        let rows = grid.rows().len();

        let mut covered = 0;
        let mut back_faces = 0;
        let mut voids = 0;
        let mut shown = 0;
        let mut shown_on_border = 0;
        let mut blocked = 0.0;
        let mut sideways = 0.0;
        for (row, (hits, directions)) in grid.rows().zip(grid.directions.chunks(columns)).enumerate() {
            for (column, (cell_hit, direction)) in hits.iter().zip(directions).enumerate() {
                let Some(GridHit { hit, point }) = cell_hit else {
                    voids += usize::from(direction.y < VOID_DIRECTION_Y);
                    continue;
                };
                let across = (column as f64 + 0.5) / columns as f64 - 0.5;
                covered += 1;
                back_faces += usize::from(hit.back);
                if hit.distance < blocker_depth && hit.normal.y < BLOCKER_NORMAL_Y {
                    blocked += BLOCKER_CENTER_WEIGHT - BLOCKER_WEIGHT_SLOPE * across.abs();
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
            coverage: grid.share(covered),
            inside: 0.0,
            back_faces: grid.share(back_faces),
            blocked: blocked / grid.hits.len() as f64,
            subject: grid.share(shown),
            border: shown_on_border as f64 / (2 * (rows + columns) - 4) as f64,
            is_underground: above.is_some() && below.is_none(),
            indoor_height: below.zip(above).map(|(below, above)| below / (below + above)),
            off_center: (sideways / shown.max(1) as f64).abs(),
            edge_density: 0.0,
            largest_plane: 0.0,
            void: grid.share(voids),
            distance: if rays.has_bounds_only() { camera.position.distance(camera.target) } else { median },
            layout: Layout::default(),
            basis,
            half_extent,
            columns,
            points: Vec::new(),
        }
    }

    /// Casts some of the rays again, for the backs of faces.
    fn with_inside(self, rays: &dyn RayQuery, grid: &RayGrid) -> Self {
        let reach = |cell_hit: &Option<GridHit>| {
            cell_hit.map_or(f64::INFINITY, |cell_hit| cell_hit.hit.distance * BACK_FACE_REACH)
        };
        let probes: Vec<_> =
            grid.directions.iter().copied().zip(grid.hits.iter().map(reach)).step_by(BACK_FACE_STRIDE).collect();
        Self { inside: rays.count_leaving(self.camera.position, &probes) as f64 / probes.len() as f64, ..self }
    }

    /// Compares the cells with one another, and with the scene's landmarks.
    fn with_layout(self, rays: &dyn RayQuery, grid: &RayGrid) -> Self {
        let planes = Planes::new(grid, self.distance);
        Self {
            edge_density: grid.share(planes.edges()) / 2.0,
            largest_plane: grid.share(planes.largest()),
            layout: Layout::new(rays, grid),
            points: grid.hits.iter().map(|cell_hit| cell_hit.map(|cell_hit| cell_hit.point)).collect(),
            ..self
        }
    }

    /// Whether it shows the world whole, with sky or bare ground all round.
    pub fn is_overview(&self) -> bool {
        self.border <= MAX_OVERVIEW_BORDER && self.subject >= MIN_OVERVIEW_SUBJECT
    }

    /// Whether the picture could be a shot at all: not from inside geometry or under the ground, not blocked, and not
    /// mostly void.
    pub fn is_valid(&self) -> bool {
        let is_filled = self.coverage >= validity::MIN_COVERAGE && self.void <= validity::MAX_VOID;
        (is_filled || self.is_overview())
            && self.inside <= validity::MAX_INSIDE * self.coverage
            && self.blocked <= validity::MAX_BLOCKED
            && !self.is_underground
    }

    /// Whether it is a view of architecture, whose verticals would lean and can be set upright by shifting the lens.
    pub fn wants_lens_shift(&self) -> bool {
        let (_, pitch) = yaw_and_pitch(self.camera.forward());
        !self.is_overview() && self.layout.walls >= lens_shift::MIN_WALLS && lens_shift::PITCH.contains(&pitch.abs())
    }

    /// The share of what it sees that lies in `bounds`.
    pub(crate) fn share_within(&self, bounds: Bounds) -> f64 {
        let points = || self.points.iter().flatten();
        points().filter(|&&point| bounds.contains(point)).count() as f64 / points().count().max(1) as f64
    }

    /// How alike two pictures are, from 0 to 1: how much of each the other shows too, from a similar direction.
    pub fn similarity(&self, other: &Self) -> f64 {
        if self.coverage == 0.0 && other.coverage == 0.0 && self.distance > 0.0 {
            // Without rays there are only the poses to go by.
            let apart = self.camera.position.distance(other.camera.position) / self.distance.max(other.distance);
            return (1.0 - apart).max(0.0) * self.camera.forward().dot(other.camera.forward()).max(0.0);
        }
        let (a, b) = (self.shown_in(other), other.shown_in(self));
        LESSER_OVERLAP_WEIGHT * a.min(b) + (1.0 - LESSER_OVERLAP_WEIGHT) * (a + b) / 2.0
    }

    /// The share of its points that `other` sees too, each weighted by how near the two directions are.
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

            let ray = (place.y * rows as f64) as usize * other.columns + (place.x * other.columns as f64) as usize;
            let hidden = other.points[ray]
                .is_some_and(|seen| seen.distance(other.camera.position) * HIDDEN_DEPTH_RATIO < theirs.length());
            if hidden { 0.0 } else { (1.0 - ours.angle_between(theirs).to_degrees() / MAX_OVERLAP_ANGLE).max(0.0) }
        };
        let points = || self.points.iter().flatten();
        points().map(weight).sum::<f64>() / points().count().max(1) as f64
    }
}
