//! Real spherical harmonics up to degree 3, with the signs that splats are trained with.

use glam::Vec3;

const DEGREE_0: f32 = 0.282_094_8;

/// The colour that a splat's first `coefficient` gives it from every side.
pub fn color_of(coefficient: Vec3) -> Vec3 {
    0.5 + DEGREE_0 * coefficient
}

/// The functions of degrees 1 to 3, for a unit direction from the eye to the splat. A zero makes up groups of four.
#[inline]
pub fn basis(Vec3 { x, y, z }: Vec3) -> [f32; 16] {
    let [xx, yy, zz] = [x * x, y * y, z * z];
    [
        -0.488_602_5 * y,
        0.488_602_5 * z,
        -0.488_602_5 * x,
        1.092_548_4 * x * y,
        -1.092_548_4 * y * z,
        0.315_391_57 * (2.0 * zz - xx - yy),
        -1.092_548_4 * x * z,
        0.546_274_2 * (xx - yy),
        -0.590_043_6 * y * (3.0 * xx - yy),
        2.890_611_4 * x * y * z,
        -0.457_045_8 * y * (4.0 * zz - xx - yy),
        0.373_176_33 * z * (2.0 * zz - 3.0 * xx - 3.0 * yy),
        -0.457_045_8 * x * (4.0 * zz - xx - yy),
        1.445_305_7 * z * (xx - yy),
        -0.590_043_6 * x * (xx - 3.0 * yy),
        0.0,
    ]
}
