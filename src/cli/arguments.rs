//! The command line's grammar.

use std::path::PathBuf;
use std::time::Duration;

use belvedere::inference::{DEFAULT_MODEL, Precision};
use belvedere::renderer::{Backend, Background, Exposure, Tonemap};
use belvedere::scene::{Bounds, Up};
use belvedere::{Format, Mode, Size, StrategyKind};
use clap::{Args, Parser, Subcommand};

use super::batch::Batch;
use super::bench::Bench;
use super::check::Check;
use super::sample::Sample;
use super::serve::Serve;
use super::values::{self, Auto, one_of};
use super::view::View;

const EXIT_STATUS: &str =
    "Exit status: 0 done; 1 an input could not be processed; 2 wrong usage; 3 this machine cannot do the job.";
pub const BACKENDS: &[(&str, Auto<Backend>)] =
    &[("auto", None), ("raster", Some(Backend::Raster)), ("trace", Some(Backend::Trace))];
pub const PRECISIONS: &[(&str, Precision)] =
    &[("auto", Precision::Auto), ("int8", Precision::Int8), ("f32", Precision::F32)];
const UPS: &[(&str, Auto<Up>)] = &[
    ("auto", None),
    ("x", Some(Up::X)),
    ("y", Some(Up::Y)),
    ("z", Some(Up::Z)),
    ("-x", Some(Up::NegativeX)),
    ("-y", Some(Up::NegativeY)),
    ("-z", Some(Up::NegativeZ)),
];
pub const MODES: &[(&str, Auto<Mode>)] =
    &[("auto", None), ("world", Some(Mode::World)), ("object", Some(Mode::Object))];

/// Finds the best views of a 3D scene.
#[derive(Parser)]
#[command(name = "belvedere", version, after_help = EXIT_STATUS)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Write a timeline that Perfetto opens
    #[arg(long, global = true, value_name = "FILE")]
    pub trace: Option<PathBuf>,
}

impl Arguments {
    /// In any one process.
    pub fn has_one_job_at_a_time(&self) -> bool {
        matches!(self.command, Command::Shoot(_) | Command::Batch(_))
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Find a scene's best views and write their pictures
    Shoot(Shoot),
    /// Shoot many uploads, unattended; run it again to resume
    Batch(Batch),
    /// Join the results of several batches, such as shards
    Merge {
        /// Their output folders
        #[arg(required = true, value_name = "DIR")]
        parts: Vec<PathBuf>,
        /// The folder for the joined results.jsonl and gallery
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
    },
    /// Write one square PNG quickly and with no weights, as file managers want
    Thumbnail {
        /// A glTF, VRM, FBX, OBJ, PLY or STL file, or a zip archive with one
        scene: PathBuf,
        /// The PNG to write. Any file there must be empty
        output: PathBuf,
        /// Its side in pixels
        #[arg(long, value_name = "N", default_value_t = 512)]
        size: u32,
        #[command(flatten)]
        hardware: Hardware,
    },
    /// Render a scene from given cameras
    Render(Render),
    /// Score images as the search does, one JSON line each
    Score(Score),
    /// Walk through a scene in a window, search it, and save shots
    View(View),
    /// Split rendering: a client draws what is near, and a server streams the rest
    #[cfg(feature = "stream")]
    #[command(subcommand)]
    Stream(super::stream::Stream),
    /// Stand in for PanoTree's Unity render server
    Serve(Serve),
    /// Fit a head to your own good and bad pictures, for --head
    Train(Train),
    /// Measure speed, or the quality of the search
    Bench(Bench),
    /// Check that this machine's drivers compute what they should, one JSON line each
    Check(Check),
    /// Write a generated scene or model to try things on
    Sample(Sample),
    /// Show what this machine can do, and how to fix what it cannot
    Doctor {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        hardware: Hardware,
    },
    /// Print a script that completes commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Fetch a model's weights for offline use, and print their folder
    Download {
        /// A Hugging Face hub id
        #[arg(long, value_name = "ID", default_value = DEFAULT_MODEL)]
        model: String,
    },
}

#[derive(Args)]
pub struct Shoot {
    /// A glTF, VRM, FBX, OBJ, PLY or STL file, or a zip archive with one
    #[arg(required_unless_present = "remote")]
    pub scene: Option<PathBuf>,
    /// Search the world of a PanoTree server, such as http://localhost:8080, in place of a file
    #[arg(long, value_name = "URL", conflicts_with = "scene")]
    pub remote: Option<String>,
    /// The folder for the pictures, shots.json and index.html
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    #[command(flatten)]
    pub settings: Settings,
    #[command(flatten)]
    pub hardware: Hardware,
}

/// How a scene is shot.
#[derive(Args)]
pub struct Settings {
    /// How many different shots to deliver
    #[arg(long, value_name = "N", default_value_t = 6)]
    pub count: usize,
    /// Picture size; repeat it for more [default: 1280x720 for a world, 1024x1024 for an object]
    #[arg(long, value_name = "WxH")]
    pub size: Vec<Size>,
    #[command(flatten)]
    pub taste: Taste,
    /// Views that the scorer sees [default: 210 for a world, 32 for an object; on CUDA 4200 and 256]
    #[arg(long, value_name = "N")]
    pub budget: Option<usize>,
    /// Stop searching after this long, such as 30s or 2m, and deliver the best so far
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    pub time_limit: Option<Duration>,
    /// The same seed on the same machine gives the same shots
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Search inside a world, or round an object
    #[arg(long, default_value = "auto", value_parser = one_of(MODES))]
    pub mode: Auto<Mode>,
    /// How cameras are proposed
    #[arg(long, default_value = "default", value_parser = one_of(&[
        ("default", StrategyKind::Default), ("panotree", StrategyKind::PanoTree), ("random", StrategyKind::Random),
    ]))]
    pub strategy: StrategyKind,
    /// A box that cameras must stand in; of an object, the part to show
    #[arg(long, value_name = "X,Y,Z,X,Y,Z", allow_hyphen_values = true, value_parser = values::region)]
    pub region: Option<Bounds>,
    #[command(flatten)]
    pub loading: Loading,
    #[command(flatten)]
    pub look: Look,
}

#[derive(Args)]
pub struct Render {
    /// A glTF, VRM, FBX, OBJ, PLY or STL file, or a zip archive with one
    pub scene: PathBuf,
    /// A JSON array of cameras, or a shots.json
    #[arg(long, value_name = "FILE")]
    pub cameras: PathBuf,
    /// The folder for 0000.png and onward
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    /// Picture size [default: that of the shots.json, or as for shoot]
    #[arg(long, value_name = "WxH")]
    pub size: Option<Size>,
    /// Render only this one of them, counted from 1
    #[arg(long, value_name = "N")]
    pub shot: Option<usize>,
    /// A tile is exactly what the scorer is shown: the picture squeezed to a square
    #[arg(long, default_value = "final", value_parser = ["final", "tile"])]
    pub quality: String,
    /// A tile's side, for a model that takes another
    #[arg(long, value_name = "N", default_value_t = 224, value_parser = clap::value_parser!(u32).range(1..=1024))]
    pub tile_size: u32,
    /// Light the scene with a sky, as a world, or in a studio, as an object
    #[arg(long, default_value = "auto", value_parser = one_of(MODES))]
    pub mode: Auto<Mode>,
    #[command(flatten)]
    pub loading: Loading,
    #[command(flatten)]
    pub look: Look,
    #[command(flatten)]
    pub hardware: Hardware,
}

#[derive(Args)]
pub struct Score {
    /// PNG, JPEG or WebP files
    #[arg(required = true, value_name = "IMAGE")]
    pub images: Vec<PathBuf>,
    #[command(flatten)]
    pub taste: Taste,
    /// Which default prompts to use
    #[arg(long, default_value = "world", value_parser = one_of(&[("world", Mode::World), ("object", Mode::Object)]))]
    pub mode: Mode,
    /// Auto is 8-bit integers with merged tokens, as in a search on the CPU
    #[arg(long, default_value = "auto", value_parser = one_of(PRECISIONS))]
    pub precision: Precision,
    /// Also print each image's unit embedding
    #[arg(long)]
    pub embedding: bool,
    /// Score on CUDA, which takes seconds to start, or fail with status 3
    #[arg(long, conflicts_with = "precision")]
    pub require_gpu: bool,
}

#[derive(Args)]
pub struct Taste {
    /// What a good picture shows, in place of the default prompts; may be repeated
    #[arg(long, value_name = "TEXT")]
    pub prompt: Vec<String>,
    /// What it does not show, as well as the defaults; may be repeated
    #[arg(long, value_name = "TEXT")]
    pub avoid: Vec<String>,
    /// A file from `belvedere train`, which judges in place of prompts
    #[arg(long, value_name = "FILE", conflicts_with_all = ["prompt", "avoid"])]
    pub head: Option<PathBuf>,
    /// A Hugging Face hub id, a folder, PanoTree's .pth.tar, or geometry, which needs no weights
    #[arg(long, value_name = "ID|PATH|geometry", default_value = DEFAULT_MODEL)]
    pub model: String,
}

#[derive(Args)]
pub struct Train {
    /// A folder of pictures that you would publish
    #[arg(long, value_name = "DIR")]
    pub good: PathBuf,
    /// A folder of pictures that you would not
    #[arg(long, value_name = "DIR")]
    pub bad: PathBuf,
    /// The head to write
    #[arg(short, long, value_name = "FILE", default_value = "head.safetensors")]
    pub output: PathBuf,
    /// The model whose embeddings it judges: a Hugging Face hub id, or a path
    #[arg(long, value_name = "ID|PATH", default_value = DEFAULT_MODEL)]
    pub model: String,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Loading")]
pub struct Loading {
    /// The folder that side files may come from [default: the scene's own]
    #[arg(long, value_name = "DIR")]
    pub asset_root: Option<PathBuf>,
    /// The model in a zip archive [default: the largest of the best format]
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// One of a glTF file's scenes
    #[arg(long = "scene", value_name = "NAME|N")]
    pub part: Option<String>,
    /// A glTF material variant
    #[arg(long, value_name = "NAME|N")]
    pub variant: Option<String>,
    /// Take the pose from an animation at this time, such as 1.5s
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    pub time: Option<Duration>,
    /// That animation [default: the first]
    #[arg(long, value_name = "NAME|N")]
    pub animation: Option<String>,
    /// The file's axis that points up
    #[arg(long, default_value = "auto", allow_hyphen_values = true, ignore_case = true, value_parser = one_of(UPS))]
    pub up: Auto<Up>,
    /// Leave out the nodes whose names match, such as 'trigger*'; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub hide: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Look")]
pub struct Look {
    /// Auto traces on datacentre cards and rasterises elsewhere
    #[arg(long, default_value = "auto", value_parser = one_of(BACKENDS))]
    pub backend: Auto<Backend>,
    /// An equirectangular map that replaces the built-in light
    #[arg(long, value_name = "FILE.hdr")]
    pub environment: Option<PathBuf>,
    /// What shows behind the scene. In a JPEG, transparent is white
    #[arg(long, value_name = "environment|transparent|#rrggbb", default_value = "environment", value_parser = values::background)]
    pub background: Background,
    /// The tone curve
    #[arg(long, default_value = "neutral", value_parser = one_of(&[("neutral", Tonemap::Neutral), ("aces", Tonemap::Aces)]))]
    pub tonemap: Tonemap,
    /// In stops; 0 leaves radiance unscaled
    #[arg(long, value_name = "auto|EV", default_value = "auto", allow_negative_numbers = true, value_parser = values::exposure)]
    pub exposure: Exposure,
    /// The pictures' file format
    #[arg(long, default_value = "png", value_parser = one_of(&[("png", Format::Png), ("jpeg", Format::Jpeg), ("jpg", Format::Jpeg), ("webp", Format::WebP)]))]
    pub format: Format,
}

#[derive(Args)]
#[command(next_help_heading = "Hardware")]
pub struct Hardware {
    /// A CUDA ordinal, a UUID, or part of a Vulkan device's name
    #[arg(long, value_name = "DEVICE")]
    pub device: Option<String>,
    /// Fail with status 3 rather than render or score on the CPU
    #[arg(long)]
    pub require_gpu: bool,
    /// Run under the Vulkan validation layers, and fail on any message
    #[arg(long, env = "BELVEDERE_VALIDATE", value_parser = clap::builder::FalseyValueParser::new())]
    pub validate: bool,
}
