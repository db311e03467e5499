//! The ICC profile by which JPEG and WebP files say that they are sRGB.

use std::ops::Range;
use std::sync::LazyLock;

/// Where a profile's header has its year, month, day, hour, minute and second.
const DATE: Range<usize> = 24..36;
/// It replaces the present time, so that the same picture is always the same file.
const FIXED_DATE: [u16; 6] = [2000, 1, 1, 0, 0, 0];

pub fn profile() -> Vec<u8> {
    static PROFILE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut profile = moxcms::ColorProfile::new_srgb().encode().expect("the library's own profile is valid");
        profile[DATE].copy_from_slice(FIXED_DATE.map(u16::to_be_bytes).as_flattened());
        profile
    });
    PROFILE.clone()
}
