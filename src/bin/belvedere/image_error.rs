//! How far two pictures differ.

/// The mean difference between the colours of two RGBA pictures, in levels of 255.
pub fn mean_error(a: &[u8], b: &[u8]) -> f64 {
    let colors = a.iter().zip(b).enumerate().filter(|(index, _)| index % 4 != 3);
    colors.map(|(_, (a, b))| f64::from(a.abs_diff(*b))).sum::<f64>() / (a.len() / 4 * 3) as f64
}
