//! Where things lie in a picture: its floor, walls and sky, its depth, and the details of the scene that it shows.

use belvedere_scene::{Hit, RayQuery};
use glam::{DVec2, DVec3};

use super::ray_grid::{GridHit, RayGrid};
use super::skyline::Skyline;
use crate::parameters::WALKABLE_NORMAL_Y;
use crate::parameters::layout::*;

/// Shares are of the picture, unless they say otherwise.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub floor: f64,
    pub ceiling: f64,
    /// The share that shows upright surfaces.
    pub walls: f64,
    /// The share of the top row that shows geometry.
    pub top_edge: f64,
    /// The share of the bottom row that does.
    pub bottom_edge: f64,
    /// The logarithm of the median depth over that of the nearest things.
    pub foreground: f64,
    /// The logarithm of the depth of the furthest things over the median.
    pub background: f64,
    /// The mean logarithm of the depth in the middle of the picture over the median.
    pub opening: f64,
    pub details: Details,
    pub skyline: Skyline,
}

/// What a picture shows of the scene's detail points. Shares are of all those points.
#[derive(Clone, Debug, Default)]
pub struct Details {
    /// The share that lies within the picture, hidden or not.
    pub framed: f64,
    /// The share that shows.
    pub seen: f64,
    /// The share that lies just above the picture.
    pub cut_above: f64,
    pub cut_below: f64,
    pub cut_aside: f64,
    /// The mean place of those that show, from -1 to 1.
    pub middle: DVec2,
    /// Their standard deviation.
    pub spread: DVec2,
}

impl Layout {
    pub fn new(rays: &dyn RayQuery, grid: &RayGrid) -> Self {
        let share = |test: &dyn Fn(f64) -> bool| {
            grid.share(grid.hits.iter().flatten().filter(|cell| test(cell.hit.normal.y)).count())
        };
        let covered = |row: Option<&[Option<GridHit>]>| {
            row.map_or(0.0, |row| row.iter().flatten().count() as f64 / row.len() as f64)
        };
        let [near, median, far] = grid.quantiles([NEAR_QUANTILE, 0.5, FAR_QUANTILE]);
        let log_ratio =
            |a: f64, b: f64| if a > 0.0 && b > 0.0 { (a / b).ln().clamp(-MAX_LOG_DEPTH, MAX_LOG_DEPTH) } else { 0.0 };
        let opening = |place: DVec2| grid.at(place).map_or(0.0, |cell| log_ratio(cell.hit.distance, median));
        Self {
            floor: share(&|y| y > WALKABLE_NORMAL_Y),
            ceiling: share(&|y| y < -WALKABLE_NORMAL_Y),
            walls: share(&|y| y.abs() < WALL_NORMAL_Y),
            top_edge: covered(grid.rows().next_back()),
            bottom_edge: covered(grid.rows().next()),
            foreground: log_ratio(median, near),
            background: log_ratio(far, median),
            opening: MIDDLE_PLACES.map(DVec2::from).map(opening).iter().sum::<f64>() / MIDDLE_PLACES.len() as f64,
            details: Details::new(rays, grid),
            skyline: Skyline::new(rays, &grid.camera, grid.half_extent.x / grid.half_extent.y),
        }
    }
}

impl Details {
    fn new(rays: &dyn RayQuery, grid: &RayGrid) -> Self {
        let points = rays.detail_points();
        let mut in_sight = Vec::new();
        let mut details = Self::default();
        let mut squares = DVec2::ZERO;
        let one = (points.len() as f64).recip();
        let to_camera = grid.basis.transpose();
        for &point in points {
            let local = to_camera * (point - grid.camera.position);
            let place = local.truncate() / (-local.z * grid.half_extent);
            if !(local.z < 0.0 && place.abs().max_element() < CUT_REACH) {
                continue;
            }

            let is_framed = place.abs().max_element() < 1.0;
            details.framed += if is_framed { one } else { 0.0 };
            // For a point outside the picture, the nearest cell at its edge has to serve.
            if grid.at(place).is_some_and(|cell| cell.hit.distance * HIDDEN_DEPTH_RATIO < local.length()) {
                continue;
            }

            if is_framed {
                in_sight.push(point);
                details.seen += one;
                details.middle += place * one;
                squares += place * place * one;
            } else if place.x.abs() >= 1.0 {
                details.cut_aside += one;
            } else if place.y > 0.0 {
                details.cut_above += one;
            } else {
                details.cut_below += one;
            }
        }

        if details.seen > 0.0 {
            details.middle /= details.seen;
            details.spread = (squares / details.seen - details.middle * details.middle).max(DVec2::ZERO).map(f64::sqrt);
            details.seen *= unhidden_share(rays, grid.camera.position, &in_sight);
        }
        details
    }
}

/// The share of `points` that can be seen from `eye`, by a few of them.
fn unhidden_share(rays: &dyn RayQuery, eye: DVec3, points: &[DVec3]) -> f64 {
    let tested = points.iter().step_by(points.len().div_ceil(SIGHT_RAYS));
    let (directions, distances): (Vec<DVec3>, Vec<f64>) =
        tested.map(|point| (*point - eye).normalize_and_length()).unzip();
    let is_unhidden =
        |(hit, distance): &(Option<Hit>, f64)| hit.is_none_or(|hit| hit.distance > distance * SIGHT_REACH);
    rays.cast_fan(eye, &directions).into_iter().zip(distances).filter(is_unhidden).count() as f64
        / directions.len() as f64
}
