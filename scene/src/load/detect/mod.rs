//! Tells what a file is, by its name and by its first bytes.

pub mod file_kind;
pub mod foreign;
pub mod format;
mod sniff;
pub mod stl_header;
