//! One file for each subcommand, with its flags. Each turns them into library calls, and the results into output.

pub mod batch;
pub mod bench;
pub mod bench_shots;
pub mod check;
pub mod doctor;
pub mod download;
pub mod inspect;
pub mod render;
pub mod sample;
pub mod score;
pub mod serve;
pub mod shoot;
#[cfg(feature = "stream")]
pub mod stream;
pub mod thumbnail;
pub mod train;
pub mod view;
