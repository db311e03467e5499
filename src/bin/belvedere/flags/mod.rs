//! The flags that several commands share, and the library's options that they give.

mod publishing;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use belvedere::inference::{DEFAULT_MODEL, Head, Precision, Prompts};
use belvedere::renderer::{Backend, Background, Exposure, PathTracing, SunPosition, Tonemap, Validation};
use belvedere::scene::{Bounds, LoadOptions, Up};
use belvedere::{
    ClipOptions, Compression, Error, Format, LightName, LightOptions, LookOptions, MachineOptions, Mode, SearchOptions,
    ShootOptions, Size, StrategyKind,
};
use clap::Args;

pub use self::publishing::{CLIP_FORMATS, CatalogueFlags, ClipFlags};
use crate::values::{self, Auto, one_of};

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

pub const FORMATS: &[(&str, Format)] = &[
    ("png", Format::Png),
    ("jpeg", Format::Jpeg),
    ("jpg", Format::Jpeg),
    ("webp", Format::WebP),
    #[cfg(feature = "avif")]
    ("avif", Format::Avif),
];
const LIGHTS: &[(&str, LightName)] = &[
    ("auto", LightName::Auto),
    ("day", LightName::Day),
    ("golden", LightName::Golden),
    ("overcast", LightName::Overcast),
    ("night", LightName::Night),
    ("studio", LightName::Studio),
];

/// How a scene is loaded and lit, and on what, for a command that does not search it.
#[derive(Args)]
pub struct SceneFlags {
    /// Light the scene with a sky, as a world, or in a studio, as an object
    #[arg(long, default_value = "auto", value_parser = one_of(MODES))]
    pub mode: Auto<Mode>,
    #[command(flatten)]
    pub loading: LoadFlags,
    #[command(flatten)]
    pub look: LookFlags,
    #[command(flatten)]
    pub hardware: HardwareFlags,
}

/// How a scene is shot.
#[derive(Args)]
pub struct ShootFlags {
    /// How many different shots to deliver, at most [default: 6, or one for each --view]
    #[arg(long, value_name = "N")]
    pub count: Option<usize>,
    /// Picture size; repeat it for more [default: 1280x720 for a world, 1024x1024 for an object]
    #[arg(long, value_name = "N|WxH", value_parser = values::size_or_side)]
    pub size: Vec<Size>,
    #[command(flatten)]
    pub scorer_flags: ScorerFlags,
    /// Views that the scorer sees [default: 210 for a world, 10 to 32 for an object; on CUDA 4200 and 256]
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
    pub catalogue: CatalogueFlags,
    #[command(flatten)]
    pub quality: QualityFlags,
    #[command(flatten)]
    pub loading: LoadFlags,
    #[command(flatten)]
    pub look: LookFlags,
}

#[derive(Args)]
pub struct QualityFlags {
    /// Photo traces paths, which on a CPU takes many times as long [default: final]
    #[arg(long, value_parser = ["final", "photo"], help_heading = "Look")]
    pub quality: Option<String>,
    #[command(flatten)]
    pub sampling: SamplingFlags,
}

#[derive(Args)]
pub struct SamplingFlags {
    /// Paths for each pixel of a photo [default: as many as it needs, up to 16 on a CPU and 64 on a GPU]
    #[arg(long, value_name = "N", value_parser = values::samples, help_heading = "Look")]
    pub samples: Option<NonZeroU32>,
}

#[derive(Args)]
pub struct ScorerFlags {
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

#[derive(Args, Clone)]
#[command(next_help_heading = "Loading")]
pub struct LoadFlags {
    /// The folder that side files may come from [default: the scene's own]
    #[arg(long, value_name = "DIR")]
    pub asset_root: Option<PathBuf>,
    /// The model in a zip archive [default: the largest of the best format]
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// One of a glTF file's scenes, or of a 3MF file's plates
    #[arg(long = "scene", value_name = "NAME|N")]
    pub part: Option<String>,
    /// A glTF material variant, or a USD variant as NAME or SET=NAME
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
    /// Draw the nodes whose names match, even if they look like collision proxies; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub show: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Look")]
pub struct LookFlags {
    /// Auto traces on datacentre cards and rasterises elsewhere
    #[arg(long, default_value = "auto", value_parser = one_of(BACKENDS))]
    pub backend: Auto<Backend>,
    /// The built-in light. Auto is day for a world, and studio for an object [default: auto]
    #[arg(long, value_parser = one_of(LIGHTS))]
    pub light: Option<LightName>,
    /// Where the sun stands, in degrees: round from +Z towards +X, and up [default: chosen for each picture]
    #[arg(long, value_name = "AZIMUTH,ELEVATION", allow_hyphen_values = true, value_parser = values::sun)]
    pub sun: Option<SunPosition>,
    /// An equirectangular .hdr or .exr map that replaces the built-in light
    #[arg(long, value_name = "FILE")]
    pub environment: Option<PathBuf>,
    /// Turn the environment, anticlockwise as seen from above
    #[arg(long, value_name = "DEGREES", allow_negative_numbers = true)]
    pub environment_rotation: Option<f32>,
    /// Blur what is out of focus, as a lens with this f-number would, such as 2.8
    #[arg(long, value_name = "F", value_parser = values::aperture)]
    pub aperture: Option<f32>,
    /// Cast no shadow on the ground under the scene
    #[arg(long)]
    pub no_shadow: bool,
    /// Add no fill light, ground, haze or bloom, and keep the sun in one place
    #[arg(long)]
    pub physical: bool,
    /// What shows behind the scene. In a JPEG or an MP4, transparent is white [default: environment, but
    /// transparent for an object's thumbnail]
    #[arg(long, value_name = "environment|transparent|#rrggbb", value_parser = values::background)]
    pub background: Option<Background>,
    /// The tone curve
    #[arg(long, default_value = "neutral", value_parser = one_of(&[("neutral", Tonemap::Neutral), ("aces", Tonemap::Aces)]))]
    pub tonemap: Tonemap,
    /// In stops; 0 leaves radiance unscaled [default: auto, or that of a shots.json]
    #[arg(long, value_name = "auto|EV", allow_negative_numbers = true, value_parser = values::exposure)]
    pub exposure: Option<Exposure>,
    /// The pictures' file format; except for a thumbnail, repeat it for more [default: png]
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = one_of(FORMATS))]
    pub format: Vec<Format>,
    /// From 1, the smallest file, to 100, the best picture. PNG is always lossless [default: 88 for WebP, 85 for AVIF,
    /// 92 for JPEG]
    #[arg(long, value_name = "1..100|lossless")]
    pub compression: Option<Compression>,
}

#[derive(Args)]
#[command(next_help_heading = "Hardware")]
pub struct HardwareFlags {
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

impl ShootFlags {
    pub fn options(self, machine: MachineOptions) -> Result<ShootOptions, Error> {
        let Self { count, budget, seed, strategy, region, scorer_flags, .. } = self;
        let CatalogueFlags { view: views, margin, front } = self.catalogue;
        if count.is_some_and(|count| (1..views.len()).contains(&count)) {
            return Err(Error::Usage(format!("{} views need a count of at least that; drop --count", views.len())));
        }
        let count = count.unwrap_or(if views.is_empty() { SearchOptions::default().count } else { views.len() });
        let mut look = LookOptions { path_tracing: self.quality.path_tracing()?, ..self.look.options() };
        look.light.pale_backdrop = !views.is_empty();
        look.check()?;
        let (format, more_formats) = self.look.formats();
        Ok(ShootOptions {
            load: self.loading.options(),
            machine,
            mode: self.mode,
            front,
            search: SearchOptions {
                count,
                prompts: scorer_flags.prompts()?,
                region,
                budget,
                seed,
                strategy,
                views,
                margin,
                ..SearchOptions::default()
            },
            model: Some(scorer_flags.model),
            time_limit: self.time_limit,
            sizes: self.size,
            look,
            format,
            more_formats,
            compression: self.look.compression.unwrap_or_default(),
            clip: ClipOptions::default(),
        })
    }
}

impl QualityFlags {
    pub fn path_tracing(&self) -> Result<Option<PathTracing>, Error> {
        self.sampling.path_tracing(self.quality.as_deref())
    }
}

impl SamplingFlags {
    /// For the `quality` that was named, if one was. To give samples is to ask for a photo.
    pub fn path_tracing(&self, quality: Option<&str>) -> Result<Option<PathTracing>, Error> {
        match (quality, self.samples) {
            (Some("photo"), samples) | (None, samples @ Some(_)) => Ok(Some(PathTracing { samples })),
            (Some(other), Some(_)) => Err(Error::Usage(format!("--samples is for --quality photo, not {other}"))),
            (_, None) => Ok(None),
        }
    }
}

impl ScorerFlags {
    pub fn prompts(&self) -> Result<Prompts, Error> {
        let head = self.head.as_deref().map(Head::read).transpose()?;
        Ok(Prompts { wanted: self.prompt.clone(), avoid: self.avoid.clone(), head, ..Prompts::default() })
    }
}

impl LoadFlags {
    pub fn options(self) -> LoadOptions {
        let Self { asset_root, entry, part, variant, time, animation, up, hide, show } = self;
        LoadOptions {
            asset_root,
            entry,
            scene: part,
            variant,
            time: time.map(|time| time.as_secs_f64()),
            animation,
            up,
            hide,
            show,
        }
    }
}

impl LookFlags {
    /// The first, and the rest.
    pub fn formats(&self) -> (Format, Vec<Format>) {
        self.format.split_first().map_or_else(Default::default, |(first, rest)| (*first, rest.into()))
    }

    pub fn options(&self) -> LookOptions {
        let Self { backend, sun, aperture, no_shadow, physical, tonemap, .. } = *self;
        LookOptions {
            backend,
            environment: self.environment.clone(),
            light: LightOptions {
                name: self.light,
                sun,
                rotation: self.environment_rotation,
                aperture,
                no_shadow,
                physical,
                pale_backdrop: false,
            },
            background: self.background.unwrap_or(Background::Environment),
            tonemap,
            exposure: self.exposure.unwrap_or(Exposure::Auto),
            path_tracing: None,
        }
    }
}

impl HardwareFlags {
    pub fn options(&self, validation: &Validation) -> MachineOptions {
        MachineOptions {
            device: self.device.clone(),
            require_gpu: self.require_gpu,
            validation: self.validate.then(|| validation.clone()),
            memory_limit: None,
        }
    }
}
