//! Gaussian splats: as an importer hands them over, as a scene stores them, and the surface that stands in for them.
//!
//! Kerbl and others, "3D Gaussian Splatting for Real-Time Radiance Field Rendering" (2023).

pub mod cloud;
mod harmonics;
pub mod surface;

use glam::{Quat, Vec3};

pub use self::harmonics::color_of;
use crate::Error;

/// An ellipsoid that fades from its centre as a Gaussian does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Splat {
    /// Its centre.
    pub position: Vec3,
    /// The standard deviation along each of its axes.
    pub scale: Vec3,
    /// From its axes to the mesh's. It need not be normalised.
    pub rotation: Quat,
    /// In sRGB, as splats are trained and blended. It is shown as it is, and answers no light.
    pub color: Vec3,
    /// At its centre, from 0 to 1.
    pub opacity: f32,
}

/// The splats of one capture.
#[derive(Clone, Debug, Default)]
pub struct SplatData {
    /// In any order.
    pub splats: Vec<Splat>,
    /// What each splat's colour gains from each direction: 0, 3, 8 or 15 coefficients of spherical harmonics for each,
    /// from the first of degree 1.
    pub harmonics: Vec<Vec3>,
    /// Whether they were trained with anti-aliasing, under which a splat that is widened to a pixel gets fainter.
    pub is_antialiased: bool,
}

impl Splat {
    /// A splat that is fainter changes no pixel.
    pub const MIN_OPACITY: f32 = 1.0 / 255.0;

    fn is_valid(&self) -> bool {
        // Lengths are squared twice, in f32.
        let is_usable = |vector: Vec3| vector.abs().cmplt(Vec3::splat(1e9)).all();
        is_usable(self.position)
            && is_usable(self.scale)
            && is_usable(self.color)
            && self.rotation.is_finite()
            && !self.opacity.is_nan()
    }

    /// Its axes, each as long as its standard deviation.
    fn axes(&self) -> [Vec3; 3] {
        let rotation = Quat::from_vec4(glam::Vec4::from(self.rotation).normalize_or(glam::Vec4::W));
        let axes = glam::Mat3::from_quat(rotation);
        [axes.x_axis * self.scale.x, axes.y_axis * self.scale.y, axes.z_axis * self.scale.z]
    }
}

impl SplatData {
    /// How many of so many `stored` coefficients make whole degrees that are drawn.
    pub(crate) fn coefficients_within(stored: usize) -> usize {
        [15, 8, 3].into_iter().find(|&count| count <= stored).unwrap_or(0)
    }

    /// For each splat.
    fn coefficients(&self) -> usize {
        self.harmonics.len() / self.splats.len().max(1)
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        let (splats, harmonics) = (self.splats.len(), self.harmonics.len());
        match Self::coefficients_within(self.coefficients()) * splats == harmonics {
            true => Ok(()),
            false => Err(Error::Damaged(format!("{splats} splats cannot have {harmonics} coefficients of harmonics"))),
        }
    }

    /// How many have a value that is not a usable number.
    pub(crate) fn invalid_count(&self) -> usize {
        self.splats.iter().filter(|splat| !splat.is_valid()).count()
    }

    /// The indices of those that can show.
    pub(crate) fn visible(&self) -> Vec<u32> {
        (0..)
            .zip(&self.splats)
            .filter(|(_, splat)| splat.is_valid() && splat.opacity >= Splat::MIN_OPACITY)
            .map(|(index, _)| index)
            .collect()
    }
}

/// Zero if there are no `values`.
fn percentile(mut values: Vec<f32>, share: f32) -> f32 {
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by((last as f32 * share).round() as usize, f32::total_cmp).1
}
