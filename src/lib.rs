//! Belvedere finds the best views of a 3D scene.
//!
//! [`shoot`] does the whole job, from a file to a folder of pictures:
//!
//! ```no_run
//! use std::path::Path;
//!
//! let options = belvedere::ShootOptions::default();
//! let shots = belvedere::shoot(Path::new("inn.glb"), Path::new("out"), &options, &mut |_| {})?;
//! println!("the best view scored {}", shots.shots[0].score);
//! # Ok::<(), belvedere::Error>(())
//! ```
//!
//! A [`Viewfinder`] does the same for a scene in memory, and the parts can be used alone: [`scene`], [`renderer`],
//! [`inference`] and [`search`].

mod album;
pub mod batch;
pub mod bench;
mod cameras;
pub mod check;
mod doctor;
mod error;
mod feed;
mod find;
mod gate;
mod look;
mod machine;
mod memory;
mod mode;
mod model;
mod output;
mod pipeline;
mod progress;
mod render;
mod score;
mod scorer;
mod search_options;
mod shoot;
mod size;
mod text;
mod train;
mod viewfinder;

pub use doctor::{Diagnosis, diagnose};
pub use error::{Error, ErrorKind};
pub use find::{Findings, Found};
pub use look::LookOptions;
pub use machine::{Machine, MachineOptions};
pub use mode::Mode;
pub use model::Model;
pub use output::{Choice, Chooser, ChosenView, Format, Picture, Shot, Shots, ViewCounts};
pub use progress::Progress;
pub use render::{Quality, RenderOptions, Rendered, render};
pub use score::ImageScore;
pub use scorer::Scorer;
pub use search_options::{SearchOptions, StrategyKind};
pub use shoot::{ShootOptions, shoot, thumbnail};
pub use size::Size;
pub use train::{Training, train};
pub use viewfinder::Viewfinder;
pub use {
    belvedere_inference as inference, belvedere_renderer as renderer, belvedere_scene as scene,
    belvedere_search as search,
};
