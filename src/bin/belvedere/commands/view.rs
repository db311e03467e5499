//! `belvedere view`.

use std::path::PathBuf;

use belvedere::glam::DVec3;
use belvedere::renderer::{DistanceScale, Policy, Validation};
use belvedere::{Error, Size, ViewOptions, ViewerEvent};
use clap::Args;

use crate::console::{self, note};
use crate::flags::{HardwareFlags, ShootFlags};
use crate::process::CommandResult;
use crate::values::{self, one_of};

#[derive(Args)]
pub struct View {
    /// A glTF, FBX, USD, COLLADA, OBJ, PLY, STL, 3MF, STEP, voxel or splat file, or an archive with one
    scene: PathBuf,
    /// The folder that shots are saved in. A shots.json there is opened [default: SCENE-shots]
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// The same, by naming the shots.json itself
    #[arg(long, value_name = "FILE", conflicts_with = "output")]
    shots: Option<PathBuf>,
    /// The window's size, before scaling for the display
    #[arg(long, value_name = "WxH")]
    window: Option<Size>,
    /// Show both eyes, side by side
    #[arg(long)]
    stereo: bool,
    /// The frame rate to hold [default: the display's, or 20 with no GPU]
    #[arg(long, value_name = "N")]
    fps: Option<f64>,
    /// How frame times steer the resolution
    #[arg(long, default_value = "default", value_parser = one_of(&[
        ("default", Policy::Predictive), ("baseline", Policy::Baseline), ("off", Policy::Fixed),
    ]))]
    adaptive: Policy,
    /// Also lower the resolution as the surface ahead comes from FAR to NEAR, down to FLOOR [default floor: 0.45]
    #[arg(long, value_name = "NEAR,FAR[,FLOOR]", value_parser = distance_scale)]
    distance_scale: Option<DistanceScale>,
    /// For that, go by this point while it is in view
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, requires = "distance_scale", value_parser = point)]
    focus: Option<DVec3>,
    /// Write the camera's path to this new file, 30 cameras to the second
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    #[command(flatten)]
    settings: ShootFlags,
    #[command(flatten)]
    hardware: HardwareFlags,
}

fn distance_scale(text: &str) -> Result<DistanceScale, &'static str> {
    match values::numbers(text).as_deref() {
        Some(&[near, far]) => Ok(DistanceScale { near, far, floor: DistanceScale::FLOOR }),
        Some(&[near, far, floor]) => Ok(DistanceScale { near, far, floor }),
        _ => Err("give two distances in the scene's units, such as 0.5,4"),
    }
}

fn point(text: &str) -> Result<DVec3, &'static str> {
    let coordinates = values::numbers(text).and_then(|numbers| <[f64; 3]>::try_from(numbers).ok());
    coordinates.map(DVec3::from).ok_or("give three coordinates, such as 0,1.5,-2")
}

impl View {
    pub fn options(self, validation: &Validation) -> Result<(PathBuf, ViewOptions), Error> {
        if let Some(file) = self.shots.as_ref().filter(|file| !file.is_file()) {
            return Err(Error::Usage(format!(
                "{} is not a file; name a shots.json, or a folder with -o",
                file.display()
            )));
        }
        if let Some(file) = self.output.as_ref().filter(|folder| folder.is_file()) {
            return Err(Error::Usage(format!("{} is a file; name a folder, or use --shots", file.display())));
        }
        let options = ViewOptions {
            shoot: self.settings.options(self.hardware.options(validation))?,
            shots: self.shots.or(self.output.map(|folder| folder.join("shots.json"))),
            window: self.window,
            stereo: self.stereo,
            rate: self.fps,
            policy: self.adaptive,
            distance_scale: self.distance_scale,
            focus: self.focus,
            record: self.record,
        };
        Ok((self.scene, options))
    }
}

pub fn run(arguments: View, validation: &Validation) -> CommandResult {
    let (scene, options) = arguments.options(validation)?;
    with_viewer_events(&options, |notify| belvedere::view(&scene, &options, notify))
}

/// Prints what a `viewer` has to say. A search or a save that failed decides the exit status.
pub fn with_viewer_events(
    options: &ViewOptions,
    viewer: impl FnOnce(&mut dyn FnMut(ViewerEvent)) -> Result<(), Error>,
) -> CommandResult {
    let mut failure = None;
    viewer(&mut |event| match event {
        ViewerEvent::Opened(renderer) => {
            crate::signals::finish_on_signal(&options.shoot.search.stop);
            note(format_args!("renderer: {renderer}"));
        }
        ViewerEvent::Warning(warning) => console::warnings(std::slice::from_ref(warning)),
        ViewerEvent::Found(count) => note(format_args!("found {count} shots")),
        ViewerEvent::Saved(path) => drop(console::result(path.display())),
        ViewerEvent::Failed(error) => {
            note(format_args!("error: {error}"));
            failure = Some(error.kind());
        }
    })?;
    Ok(failure)
}
