//! Belvedere finds the best views of a 3D scene.
//!
//! [`shoot()`] does the whole job, from a file to a folder of pictures:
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
//! | To | Use |
//! |---|---|
//! | Shoot a scene that is in memory | [`scene::SceneBuilder`], then a [`Viewfinder`] on a [`Machine`], with a [`Scorer`] |
//! | Have it stood up, and told from a mug, first | [`understand`] |
//! | Keep a frame loop running meanwhile | A [`Task`], and a [`Stop`] to end it early |
//! | Search a world that an engine draws by itself | A [`Director`] |
//! | Draw tiles, on our device or an engine's | [`renderer`] |
//! | Open a window, or hold a frame rate in your own | `view`, or [`renderer::Frames`] and [`renderer::AdaptiveQuality`] |
//! | Score pictures | A [`Scorer`], or [`inference`] |
//! | Steer cameras by scores of your own | [`search`] |
//! | Shoot many files, or speak PanoTree's protocol | `batch`, `panotree` |
//!
//! | Feature | Adds | Default |
//! |---|---|---|
//! | `avif` | AVIF pictures | Yes |
//! | `mp4` | MP4 clips, with H.264 | Yes |
//! | `batch` | The `batch` module | Yes |
//! | `panotree` | The `panotree` module, with an HTTP server | Yes |
//! | `stream` | The `stream` module, with H.264 and QUIC | Yes |
//! | `window` | `renderer::Surface::open`, for a window of your own | Yes |
//! | `viewer` | `view`, with winit | Yes |
//! | `cli` | The `belvedere` command, and all of these but `avif`, `mp4` and `stream` | Yes |
//!
//! Nothing here prints or exits, except `batch::work`, which is the whole of a worker process: it talks on standard
//! output, and ends the process when its standard input ends. Only [`Model::locate`] and the functions that take a
//! model's name download anything. Compiled kernels, pipelines and converted weights are kept in the user's cache
//! folder, or in `BELVEDERE_CACHE`. Parallel work runs on the current rayon pool, which a [`ThreadPool`] can cap.

#[cfg(feature = "batch")]
pub mod batch;
mod clips;
mod device;
mod error;
mod input;
mod inspect;
#[doc(hidden)]
pub mod internals;
mod job;
mod output;
#[cfg(feature = "panotree")]
pub mod panotree;
mod pictures;
mod render;
mod scene_setup;
mod scoring;
mod search_loop;
mod shoot;
#[cfg(feature = "stream")]
pub mod stream;
mod tiles;
mod understanding;
#[cfg(feature = "viewer")]
mod viewer;
pub mod warning_code;

pub use clips::options::ClipOptions;
pub use device::doctor::{Diagnosis, diagnose};
pub use device::machine::{Machine, MachineOptions};
pub use error::{Error, ErrorKind};
pub use input::pixels::{Channels, Pixels};
pub use inspect::{InspectOptions, InspectedNode, Inspection, inspect};
pub use job::progress::Progress;
pub use job::stop::Stop;
pub use job::task::Task;
pub use job::thread_pool::ThreadPool;
pub use output::clip::ClipFormat;
pub use output::clip::record::Clip;
pub use output::compression::Compression;
pub use output::encode::Format;
pub use output::recorded_light::RecordedLight;
pub use output::shots::{Choice, Chooser, ChosenView, Picture, Shot, Shots};
pub use pictures::size::Size;
pub use render::options::{Quality, RenderOptions};
pub use render::{Rendered, render};
pub use scene_setup::front::{Front, FrontChances};
pub use scene_setup::light::{LightName, LightOptions};
pub use scene_setup::look::LookOptions;
pub use scene_setup::mode::Mode;
pub use scene_setup::viewfinder::Viewfinder;
pub use scoring::images::ImageScore;
pub use scoring::model::Model;
pub use scoring::scorer::Scorer;
pub use scoring::train::{Training, train};
pub use search::ViewAngle;
pub use search_loop::director::Director;
pub use search_loop::director::physics::Physics;
pub use search_loop::director::stage::{Exchange, Stage};
pub use search_loop::options::{SearchOptions, StrategyKind};
pub use search_loop::result::{ScoredView, SearchResult, ViewCounts};
pub use shoot::options::ShootOptions;
pub use shoot::run::shoot;
pub use shoot::thumbnail::{ThumbnailOptions, thumbnail, thumbnail_with};
pub use understanding::decide::{understand, understand_by_shape};
pub use understanding::decision::{Basis, Decision, Given, Understanding};
#[cfg(feature = "viewer")]
pub use viewer::options::{ViewOptions, ViewerEvent};
#[cfg(feature = "viewer")]
pub use viewer::view;
pub use {
    belvedere_inference as inference, belvedere_renderer as renderer, belvedere_samples as samples,
    belvedere_scene as scene, belvedere_search as search, glam,
};
