//! The main job: a file goes in, and a folder of its best pictures comes out.

pub mod assemble;
pub mod job;
pub mod options;
pub mod render_command;
pub mod run;
pub mod thumbnail;
