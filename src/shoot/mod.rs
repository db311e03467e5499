//! The main job: a file goes in, and a folder of its best pictures comes out.

pub mod assemble;
mod clip;
pub mod job;
pub mod options;
pub mod output_builder;
pub mod render_command;
pub mod run;
pub mod thumbnail;
