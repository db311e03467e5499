//! The flags for catalogues and clips.

use std::time::Duration;

use belvedere::{ClipFormat, ClipOptions, Front, Size, ViewAngle};
use clap::Args;

use crate::values::{self, Auto, one_of};

pub const CLIP_FORMATS: &[(&str, ClipFormat)] = &[
    #[cfg(feature = "mp4")]
    ("mp4", ClipFormat::Mp4),
    ("webp", ClipFormat::WebP),
    ("gif", ClipFormat::Gif),
];
const FRONTS: &[(&str, Auto<Front>)] = &[
    ("auto", None),
    ("z", Some(Front::Z)),
    ("x", Some(Front::X)),
    ("-z", Some(Front::NegativeZ)),
    ("-x", Some(Front::NegativeX)),
];

#[derive(Args)]
#[command(next_help_heading = "Catalogue")]
pub struct CatalogueFlags {
    /// Show an object from here, standing on the bottom margin: degrees from its front towards your right, and up
    #[arg(long, value_name = "AZIMUTH,ELEVATION", allow_hyphen_values = true, value_parser = values::view)]
    pub view: Vec<ViewAngle>,
    /// The share of the picture to leave free on each side of an object, such as 0.1 or 10% [default: 0.07]
    #[arg(long, value_name = "SHARE", allow_hyphen_values = true, value_parser = values::share)]
    pub margin: Option<f64>,
    /// The side that an object faces, once it stands upright
    #[arg(long, default_value = "auto", allow_hyphen_values = true, ignore_case = true, value_parser = one_of(FRONTS))]
    pub front: Auto<Front>,
}

#[derive(Args)]
#[command(next_help_heading = "Clip")]
pub struct ClipFlags {
    /// Also write a turntable of an object, or a fly-through of a world; may be repeated
    #[arg(long, value_name = "FORMAT", value_delimiter = ',', ignore_case = true, value_parser = one_of(CLIP_FORMATS))]
    pub clip: Vec<ClipFormat>,
    /// Its length [default: 4 for a turntable, 4 to 12 for a fly-through]
    #[arg(long, value_name = "N", value_parser = values::duration)]
    pub clip_seconds: Option<Duration>,
    /// Its size [default: the first picture's shape, 512 pixels across an object and 640 across a world]
    #[arg(long, value_name = "N|WxH", value_parser = values::size_or_side)]
    pub clip_size: Option<Size>,
    /// Its frames a second [default: 24]
    #[arg(long, value_name = "N")]
    pub clip_fps: Option<u32>,
    /// Play the file's first animation in it. One that --animation names is always played
    #[arg(long)]
    pub animate: bool,
}

impl ClipFlags {
    pub fn options(self) -> ClipOptions {
        let Self { clip: formats, clip_seconds, clip_size: size, clip_fps: fps, animate: animates } = self;
        ClipOptions { formats, seconds: clip_seconds.map(|time| time.as_secs_f64()), size, fps, animates }
    }
}
