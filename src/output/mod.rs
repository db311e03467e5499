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
