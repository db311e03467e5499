//! The files that a job leaves behind.

pub mod camera_list;
pub mod contact_sheet;
pub mod encode;
pub mod folder;
pub mod names;
pub mod recorded_light;
pub mod search_map;
pub mod shots;
