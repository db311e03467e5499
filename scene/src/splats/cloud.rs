//! Splats as a scene stores them: in chunks of neighbours, each of which also has coarser levels of detail.

use std::ops::Range;

use glam::{I16Vec4, Mat3, Vec3, Vec4};
use rayon::prelude::*;

use super::{SplatData, harmonics, percentile};

/// Splats in a chunk at full detail.
const CHUNK_SPLATS: usize = 256;
/// Each coarser level has one splat for this many.
const MERGED_SPLATS: usize = 4;
const LEVELS: usize = 4;
/// A splat is taken to end this many standard deviations from its centre.
const REACH: f32 = 3.4;
/// A stored coefficient is this many times the true one.
const COEFFICIENT_SCALE: f32 = 2048.0;

/// A splat that is ready to be projected.
#[derive(Clone, Copy, Debug)]
pub struct Gaussian {
    /// Its centre.
    pub position: Vec3,
    /// At its centre.
    pub opacity: f32,
    /// The diagonal of its covariance.
    pub variance: Vec3,
    /// The rest of that: yz, zx and xy.
    pub covariance: Vec3,
    /// In sRGB, before its harmonics are added.
    pub color: Vec3,
    /// Its row of the harmonics.
    harmonics: u32,
}

impl Gaussian {
    /// Its covariance.
    #[inline]
    pub fn matrix(&self) -> Mat3 {
        let Self { variance: v, covariance: c, .. } = *self;
        Mat3::from_cols_array(&[v.x, c.z, c.y, c.z, v.y, c.x, c.y, c.x, v.z])
    }

    /// Goes with the area that it covers from its widest side.
    fn area(&self) -> f32 {
        (self.variance.dot(rotated(self.variance)) - self.covariance.length_squared()).max(0.0).sqrt()
    }
}

fn rotated(vector: Vec3) -> Vec3 {
    Vec3::new(vector.y, vector.z, vector.x)
}

/// The products of a vector's components that [`Gaussian::covariance`] has.
fn cross_terms(vector: Vec3) -> Vec3 {
    rotated(vector) * rotated(rotated(vector))
}

/// Splats that lie together.
#[derive(Clone, Debug)]
pub struct SplatChunk {
    /// That of a sphere that holds all that they cover.
    pub center: Vec3,
    /// Its radius.
    pub radius: f32,
    /// Full detail first, and then each coarser level.
    pub gaussians: Vec<Gaussian>,
    /// Where each level lies in those, and how far it has moved a typical splat.
    levels: [(Range<u32>, f32); LEVELS],
}

impl SplatChunk {
    fn new(mut gaussians: Vec<Gaussian>) -> Self {
        let center = gaussians.iter().map(|gaussian| gaussian.position).sum::<Vec3>() / gaussians.len() as f32;
        let reach =
            |gaussian: &Gaussian| gaussian.position.distance(center) + REACH * gaussian.variance.element_sum().sqrt();
        let radius = gaussians.iter().map(reach).fold(0.0, f32::max);

        let mut levels = std::array::from_fn(|_| (0..gaussians.len() as u32, 0.0));
        for level in 1..LEVELS {
            let (finer, finer_error) = levels[level - 1].clone();
            let groups = gaussians[finer.start as usize..].chunks(MERGED_SPLATS);
            let (merged, spreads): (Vec<Gaussian>, Vec<f32>) = groups.map(merge).unzip();
            let error = finer_error + (spreads.iter().sum::<f32>() / spreads.len() as f32).sqrt();
            levels[level] = (finer.end..finer.end + merged.len() as u32, error);
            gaussians.extend(merged);
        }
        gaussians.shrink_to_fit();
        Self { center, radius, gaussians, levels }
    }

    /// The coarsest level whose splats have moved by less than `tolerance`. Zero gives full detail.
    pub fn level(&self, tolerance: f32) -> &[Gaussian] {
        let (range, _) = self.levels.iter().rfind(|(_, error)| *error < tolerance).unwrap_or(&self.levels[0]);
        &self.gaussians[range.start as usize..range.end as usize]
    }
}

/// One splat with the mean and the covariance of a `group`, and how much of its variance is the group's spread.
fn merge(group: &[Gaussian]) -> (Gaussian, f32) {
    let weight = |gaussian: &Gaussian| (gaussian.opacity * gaussian.area()).max(1e-30);
    let total: f32 = group.iter().map(weight).sum();
    let mean = |value: &dyn Fn(&Gaussian) -> Vec3| {
        group.iter().map(|gaussian| value(gaussian) * (weight(gaussian) / total)).sum::<Vec3>()
    };
    let position = mean(&|gaussian| gaussian.position);
    let spread = mean(&|gaussian| (gaussian.position - position) * (gaussian.position - position));
    let mut merged = Gaussian {
        position,
        variance: mean(&|gaussian| gaussian.variance) + spread,
        covariance: mean(&|gaussian| gaussian.covariance + cross_terms(gaussian.position - position)),
        color: mean(&|gaussian| gaussian.color),
        ..*group.iter().max_by(|a, b| weight(a).total_cmp(&weight(b))).expect("a group has splats")
    };
    merged.opacity = (total / merged.area()).min(1.0);
    (merged, spread.element_sum())
}

/// The splats of one mesh, in that mesh's space.
#[derive(Clone, Debug)]
pub struct SplatCloud {
    /// All of its splats.
    pub chunks: Vec<SplatChunk>,
    /// How many there are at full detail.
    pub count: usize,
    /// Half of them lie on each side of it, along each axis.
    pub middle: Vec3,
    /// See [`SplatData::is_antialiased`].
    pub is_antialiased: bool,
    /// In the chunks' order. Each entry has the red, the green and the blue of four coefficients.
    harmonics: Vec<[[i16; 4]; 3]>,
    /// How many entries each splat has.
    entries: usize,
}

impl SplatCloud {
    /// Of those splats whose indices are `visible`.
    pub(crate) fn new(data: &SplatData, visible: &[u32]) -> Self {
        let mut order: Vec<(Vec3, u32)> =
            visible.iter().map(|&index| (data.splats[index as usize].position, index)).collect();
        sort_spatially(&mut order);
        let gaussian = |(row, &(position, index)): (usize, &(Vec3, u32))| {
            let splat = &data.splats[index as usize];
            let axes = splat.axes();
            Gaussian {
                position,
                opacity: splat.opacity.min(1.0),
                variance: axes.map(|axis| axis * axis).iter().sum(),
                covariance: axes.map(cross_terms).iter().sum(),
                color: splat.color,
                harmonics: row as u32,
            }
        };
        let (coefficients, entries) = (data.coefficients(), data.coefficients().div_ceil(4));
        let mut harmonics = vec![[[0; 4]; 3]; order.len() * entries];
        harmonics.par_chunks_mut(entries.max(1)).zip(&order).for_each(|(row, &(_, index))| {
            for (place, coefficient) in
                data.harmonics[index as usize * coefficients..][..coefficients].iter().enumerate()
            {
                for (channel, value) in row[place / 4].iter_mut().zip(coefficient.to_array()) {
                    channel[place % 4] = (value * COEFFICIENT_SCALE) as i16;
                }
            }
        });
        let median =
            |axis: usize| percentile(order.iter().step_by(MERGED_SPLATS).map(|splat| splat.0[axis]).collect(), 0.5);
        let chunk = |(index, splats): (usize, &[(Vec3, u32)])| {
            SplatChunk::new((index * CHUNK_SPLATS..).zip(splats).map(gaussian).collect())
        };
        Self {
            chunks: order.par_chunks(CHUNK_SPLATS).enumerate().map(chunk).collect(),
            count: order.len(),
            middle: Vec3::from([0, 1, 2].map(median)),
            is_antialiased: data.is_antialiased,
            harmonics,
            entries,
        }
    }

    /// The sRGB colour of one of its splats, as seen from `eye`.
    #[inline]
    pub fn color(&self, gaussian: &Gaussian, eye: Vec3) -> Vec3 {
        let row = &self.harmonics[gaussian.harmonics as usize * self.entries..][..self.entries];
        if row.is_empty() {
            return gaussian.color.max(Vec3::ZERO);
        }
        let mut sums = [Vec4::ZERO; 3];
        for (entry, &values) in
            row.iter().zip(harmonics::basis((gaussian.position - eye).normalize_or_zero()).as_chunks().0)
        {
            for (sum, &channel) in sums.iter_mut().zip(entry) {
                *sum += I16Vec4::from(channel).as_vec4() * Vec4::from(values);
            }
        }
        let gained = Vec3::from(sums.map(Vec4::element_sum));
        (gaussian.color + gained / COEFFICIENT_SCALE).max(Vec3::ZERO)
    }
}

/// Orders `points` as the leaves of a k-d tree, so that every aligned run of a power of two lies together.
fn sort_spatially(points: &mut [(Vec3, u32)]) {
    const MIN_PARALLEL: usize = 1 << 14;
    /// Of a run, to find its longest axis.
    const SAMPLES: usize = 64;
    if points.len() <= MERGED_SPLATS {
        return;
    }
    let sampled = points.iter().step_by(points.len().div_ceil(SAMPLES)).map(|point| point.0);
    let (min, max) =
        sampled.fold((Vec3::INFINITY, Vec3::NEG_INFINITY), |(min, max), point| (min.min(point), max.max(point)));
    let axis = (max - min).max_position();
    let middle = points.len().next_power_of_two() / 2;
    points.select_nth_unstable_by(middle, |a, b| a.0[axis].total_cmp(&b.0[axis]));
    let (low, high) = points.split_at_mut(middle);
    if middle < MIN_PARALLEL {
        [low, high].into_iter().for_each(sort_spatially);
    } else {
        rayon::join(|| sort_spatially(low), || sort_spatially(high));
    }
}
