//! Which way is up, in formats that do not say.

use glam::{DAffine3, DMat3, DVec3};

use crate::Bounds;

/// An axis of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "the usual meanings")]
pub enum Up {
    X,
    Y,
    Z,
    #[serde(rename = "-x")]
    NegativeX,
    #[serde(rename = "-y")]
    NegativeY,
    #[serde(rename = "-z")]
    NegativeZ,
}

impl Up {
    /// Every axis.
    pub const ALL: [Self; 6] = [Self::X, Self::Y, Self::Z, Self::NegativeX, Self::NegativeY, Self::NegativeZ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        ["x", "y", "z", "-x", "-y", "-z"][self as usize]
    }

    /// The rotation that takes it to +Y.
    pub(crate) fn rotation(self) -> DAffine3 {
        let (right, up) = match self {
            Self::X => (DVec3::NEG_Y, DVec3::X),
            Self::Y => (DVec3::X, DVec3::Y),
            Self::Z => (DVec3::X, DVec3::Z),
            Self::NegativeX => (DVec3::Y, DVec3::NEG_X),
            Self::NegativeY => (DVec3::X, DVec3::NEG_Y),
            Self::NegativeZ => (DVec3::X, DVec3::NEG_Z),
        };
        DAffine3::from_mat3(DMat3::from_cols(right, up, right.cross(up)).transpose())
    }
}

/// A sample of a surface: a point, and its normal times its share of the area. The normal may be zero.
pub(crate) type Sample = (DVec3, DVec3);

/// How much better Z is than Y as the way up. Under about 0.5 either way, the shape says little.
pub(crate) fn z_over_y(samples: &[Sample]) -> f64 {
    let bounds = Bounds::of(samples.iter().map(|sample| sample.0));
    let size = bounds.size();
    let area = samples.iter().map(|sample| sample.1.length()).sum::<f64>().max(f64::MIN_POSITIVE);
    let evidence = |axis: usize, across: usize| {
        let height = |point: DVec3| (point[axis] - bounds.min[axis]) / size[axis].max(f64::MIN_POSITIVE);
        // The share of the footprint that the lowest or the highest points span.
        let span = |level: f64| {
            let near = samples.iter().map(|sample| sample.0).filter(|&point| (height(point) - level).abs() < 0.02);
            let shares = Bounds::of(near).size() / size;
            if shares.x > 0.0 && shares[across] > 0.0 { (shares.x * shares[across]).sqrt() } else { 0.0 }
        };
        // Things stand on a base that is wider than their top, and authors put that base at zero.
        let stands = span(0.0) - 0.75 * span(1.0);
        let grounded = f64::from(bounds.min[axis].abs() < 0.01 * size[axis]);
        // Terrain and scans are open below, so on the whole they face up.
        let faces_up = samples.iter().map(|sample| sample.1[axis]).sum::<f64>() / area;
        // Nothing is its own mirror image from top to bottom, but most things are from side to side.
        let mean = samples.iter().map(|sample| height(sample.0)).sum::<f64>() / samples.len() as f64;
        let symmetric = f64::from((mean - 0.5).abs() < 0.01);
        1.5 * stands + 0.9 * grounded + 2.5 * faces_up - 0.6 * symmetric
    };
    if samples.is_empty() { 0.0 } else { evidence(2, 1) - evidence(1, 2) }
}
