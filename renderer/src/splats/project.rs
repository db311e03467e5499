//! Projects splats to ellipses in a view. Zwicker and others, "EWA Volume Splatting" (2001), with the constants that
//! splats are trained under.

use belvedere_scene::{Gaussian, Splat, SplatChunk, SplatCloud, visibility};
use glam::{DAffine3, Vec2, Vec3, Vec4, Vec4Swizzles};
use rayon::prelude::*;

use crate::View;
use crate::draw::job::DrawJob;
use crate::view::cut::Cut;

/// In square pixels. It keeps every splat about a pixel wide.
const DILATION: f32 = 0.3;
/// The projection's slope is taken no further out than this many half pictures, beyond which it would smear a splat.
const MAX_SLOPE_PLACE: f32 = 1.3;
/// A splat whose centre is nearer, in render units, would fill the view.
const NEAR: f32 = 0.01;
/// A view that allows levels of detail also cuts splats off here, which spares a third of the blending.
const MIN_COARSE_OPACITY: f32 = 4.0 / 255.0;
/// A splat shows as a smear if it is wider than this share of the picture, and nearer than this in render units or
/// than the capture's middle. Its sky is wide splats too, but far off and behind the rest.
const SMEAR_WIDTH: f32 = 0.03;
const SMEAR_DEPTH: f32 = 0.7;

/// A splat in a view. Its opacity at an offset from its centre is `exp(peak - sharpness · (x - shear y, y)²)`.
#[derive(Clone, Copy)]
pub struct Ellipse {
    /// In pixels, whose middles lie at whole numbers.
    pub center: Vec2,
    pub sharpness: Vec2,
    pub shear: f32,
    pub peak: f32,
    /// The logarithm of the opacity at which it is cut off.
    pub faintest: f32,
    /// The half size of the box outside which it is too faint to show.
    pub reach: Vec2,
    pub color: Vec3,
    pub depth: f32,
    /// Whether it is seen from so near, or from such a side, that the capture has no detail to show.
    pub is_smear: bool,
}

/// One placed cloud in one view.
struct Projection<'a> {
    cloud: &'a SplatCloud,
    /// From the cloud's space to pixels times depth, and to depth.
    rows: [Vec4; 3],
    /// Those of the view's sides, facing in, with unit normals.
    planes: [Vec4; 4],
    eye: Vec3,
    size: Vec2,
    /// The corners of where [`MAX_SLOPE_PLACE`] reaches.
    slope_limits: [Vec2; 2],
    /// The error that a level of detail may have at unit depth, in the cloud's units.
    tolerance: f32,
    /// See [`Ellipse::faintest`].
    faintest: f32,
    smear_area: f32,
    smear_depth: f32,
}

/// The splats that can show, in lists of no order. A panorama for split rendering has none, since it has one depth in
/// each direction.
pub fn project(job: &DrawJob, view: &View) -> Vec<Vec<Ellipse>> {
    let seen = job
        .scene
        .instances()
        .iter()
        .filter(|instance| instance.mask & visibility::CAMERA != 0 && !matches!(view.cut, Cut::Far(_)));
    let projections = seen.filter_map(|instance| {
        let cloud = job.scene.geometry().meshes[instance.mesh as usize].splats.as_deref()?;
        Some(Projection::new(cloud, &instance.transform, job, view))
    });
    let mut lists = Vec::new();
    for projection in projections {
        lists.par_extend(projection.cloud.chunks.par_iter().map(|chunk| projection.chunk(chunk)));
    }
    lists
}

impl<'a> Projection<'a> {
    fn new(cloud: &'a SplatCloud, transform: &DAffine3, job: &DrawJob, view: &View) -> Self {
        let clip = view.clip_from_relative * view.relative_from(transform);
        let [x, y, depth] = [0, 1, 3].map(|row| clip.row(row).as_vec4());
        let size = Vec2::from(job.size.map(|side| side as f32));
        let picture = size / job.window.size.as_vec2();
        let middle = picture * (0.5 - job.window.offset.as_vec2()) - 0.5;
        Self {
            cloud,
            rows: [(x + depth) * size.x / 2.0 - depth * 0.5, (y + depth) * size.y / 2.0 - depth * 0.5, depth],
            planes: [depth + x, depth - x, depth + y, depth - y].map(|plane| plane / plane.xyz().length()),
            eye: transform.inverse().transform_point3(view.eye).as_vec3(),
            size,
            slope_limits: [-0.5, 0.5].map(|side| middle + picture * side * MAX_SLOPE_PLACE),
            tolerance: view.tolerance as f32 / depth.xyz().length(),
            faintest: if view.tolerance > 0.0 { MIN_COARSE_OPACITY } else { Splat::MIN_OPACITY }.ln(),
            smear_area: picture.element_product() * SMEAR_WIDTH * SMEAR_WIDTH,
            smear_depth: depth.dot(cloud.middle.extend(1.0)).max(SMEAR_DEPTH),
        }
    }

    fn chunk(&self, chunk: &SplatChunk) -> Vec<Ellipse> {
        let center = chunk.center.extend(1.0);
        let depth = self.rows[2].dot(center);
        // Dilation reaches two pixels further.
        let radius = chunk.radius + 4.0 * chunk.center.distance(self.eye) / self.size.min_element();
        if self.planes.iter().any(|plane| plane.dot(center) < -radius) {
            return Vec::new();
        }
        let level = chunk.level(self.tolerance * depth);
        let mut ellipses = Vec::with_capacity(level.len());
        ellipses.extend(level.iter().filter_map(|gaussian| self.ellipse(gaussian)));
        ellipses
    }

    #[inline]
    fn ellipse(&self, gaussian: &Gaussian) -> Option<Ellipse> {
        let [x, y, depth] = self.rows.map(|row| row.dot(gaussian.position.extend(1.0)));
        if depth < NEAR {
            return None;
        }
        let center = Vec2::new(x, y) / depth;
        let slope_place = center.max(self.slope_limits[0]).min(self.slope_limits[1]);
        let [across, down] = [0, 1].map(|axis| ((self.rows[axis] - self.rows[2] * slope_place[axis]) / depth).xyz());
        let covariance = gaussian.matrix();
        let spread_down = covariance * down;
        let variance = Vec2::new(across.dot(covariance * across), down.dot(spread_down)) + DILATION;
        let shear = across.dot(spread_down) / variance.y;
        // Within one row. Rounding can take a needle's below the dilation.
        let row_variance = (variance.x - shear * shear * variance.y).max(DILATION);

        let mut opacity = gaussian.opacity;
        if self.cloud.is_antialiased {
            let undilated = (variance - DILATION).element_product() - (shear * variance.y).powi(2);
            opacity *= (undilated / (row_variance * variance.y)).clamp(0.0, 1.0).sqrt();
        }
        let peak = opacity.ln();
        let reach = (2.0 * (peak - self.faintest) * variance).map(f32::sqrt);
        let is_seen = peak >= self.faintest
            && (center + reach).cmpge(Vec2::ZERO).all()
            && (center - reach).cmple(self.size - 1.0).all()
            && reach.is_finite();
        is_seen.then(|| Ellipse {
            center,
            sharpness: 0.5 / Vec2::new(row_variance, variance.y),
            shear,
            peak,
            faintest: self.faintest,
            reach,
            color: self.cloud.color(gaussian, self.eye),
            depth,
            is_smear: depth < self.smear_depth && row_variance * variance.y > self.smear_area * self.smear_area,
        })
    }
}
