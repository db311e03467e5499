//! Colours and finishes as formats store them.

use glam::Vec4;

use crate::srgb_to_linear;

/// A Phong exponent says little without its highlight's strength, so it never gives a mirror.
pub const MIN_PHONG_ROUGHNESS: f32 = 0.35;

/// Alpha stays as it is.
pub fn from_srgb(color: Vec4) -> Vec4 {
    color.truncate().map(srgb_to_linear).extend(color.w)
}

/// `#RRGGBB` or `#RRGGBBAA`, as a linear colour.
pub fn from_hex(text: &str) -> Option<Vec4> {
    let digits = text.trim().strip_prefix('#')?;
    let value = u32::from_str_radix(digits, 16).ok()?;
    let rgba = match digits.len() {
        6 => value << 8 | 0xff,
        8 => value,
        _ => return None,
    };
    Some(from_srgb(Vec4::from(rgba.to_be_bytes().map(f32::from)) / 255.0))
}

/// Exporters write black for vertex colours that were never set.
pub fn drop_if_black(colors: &mut Vec<Vec4>) {
    if colors.iter().all(|color| color.truncate().max_element() <= 0.0) {
        colors.clear();
    }
}

/// Nobody means a material to be invisible: some exporters write the value the wrong way round.
pub fn visible_opacity(opacity: f32) -> f32 {
    const MIN_OPACITY: f32 = 0.01;
    if (MIN_OPACITY..1.0).contains(&opacity) { opacity } else { 1.0 }
}
