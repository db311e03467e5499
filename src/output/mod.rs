//! The files that a job leaves behind.

mod again;
mod encode;
mod folder;
mod map;
mod sheet;
mod shots;

pub use encode::Format;
pub(crate) use folder::{Folder, LEDGER};
pub(crate) use map::map;
pub(crate) use sheet::{Sheet, preview};
pub use shots::{Choice, Chooser, ChosenView, Picture, Shot, Shots, ViewCounts};
