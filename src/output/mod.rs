//! The files that a job leaves behind.

#[cfg(feature = "avif")]
mod avif;
pub mod camera_list;
pub mod clip;
pub mod compression;
pub mod contact_sheet;
pub mod encode;
pub mod folder;
pub mod names;
pub mod previews;
pub mod recorded_light;
pub mod search_map;
pub mod shots;
mod srgb;

/// Each of a job's sizes or formats once, in the order in which they were first given.
pub fn distinct<T: PartialEq>(given: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in given {
        kept.extend((!kept.contains(&item)).then_some(item));
    }
    kept
}
