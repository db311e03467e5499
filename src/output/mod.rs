//! The files that a job leaves behind.

mod encode;
mod folder;
mod sheet;
mod shots;

pub use encode::Format;
pub(crate) use folder::Folder;
pub(crate) use sheet::contact_sheet;
pub use shots::{Picture, Shot, Shots, ViewCounts};
