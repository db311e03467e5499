//! Renders given cameras.

use std::path::Path;

use crate::output::camera_list::{self, ListedCamera};
use crate::output::folder::OutputFolder;
use crate::pictures::draw::PictureJob;
use crate::renderer::{Background, Exposure, TileOptions};
use crate::scene::{self, Camera, LoadOptions, Warning};
use crate::tiles::filter;
use crate::{
    Error, Format, LookOptions, Machine, MachineOptions, Mode, Progress, ScoredView, Size, Stop, Viewfinder,
    warning_code,
};

/// How well to draw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Quality {
    /// As `shoot` draws its pictures.
    #[default]
    Final,
    /// Exactly what a scorer is shown: the picture squeezed into a square tile with this side.
    Tile(u32),
}

/// Everything that [`render`] can be told.
#[derive(Clone, Debug, Default)]
pub struct RenderOptions {
    /// How the scene is loaded. A shots.json makes the choices that this does not.
    pub load: LoadOptions,
    /// The hardware.
    pub machine: MachineOptions,
    /// Chooses the built-in light. By default, that of the shots.json, or else the scene's shape decides.
    pub mode: Option<Mode>,
    /// By default, that of the shots.json, or else the mode's size.
    pub size: Option<Size>,
    /// Only this one of the cameras, counted from 1.
    pub shot: Option<usize>,
    /// How well to draw.
    pub quality: Quality,
    /// The light and the back end.
    pub look: LookOptions,
    /// The pictures' file format.
    pub format: Format,
}

/// What [`render`] did.
#[derive(Clone, Debug)]
pub struct Rendered {
    /// The names of the pictures in the folder, in the order of the cameras.
    pub files: Vec<String>,
    /// The device and the back end.
    pub renderer: String,
    /// What the user should know.
    pub warnings: Vec<Warning>,
}

/// Renders the scene at `path` from each camera in the file `cameras` into `folder`, as 0000.png and onward.
pub fn render(
    path: &Path,
    cameras: &Path,
    folder: &Path,
    options: &RenderOptions,
    progress: &mut dyn FnMut(Progress),
) -> Result<Rendered, Error> {
    let mut list = camera_list::read(cameras, options.size)?;
    if let Some(shot) = options.shot {
        let missing = || Error::Usage(format!("the shot must be from 1 to {}", list.cameras.len()));
        list.cameras = vec![*list.cameras.get(shot.wrapping_sub(1)).ok_or_else(missing)?];
    }
    let scene = scene::load(path, &options.load.clone().or(list.loading))?;
    let machine = Machine::open(&options.machine)?;
    let mode = options.mode.or(list.mode).unwrap_or_else(|| Mode::likeliest(&scene));
    let viewfinder = Viewfinder::facing(&machine, &scene, mode, list.front.map(Into::into), &options.look)?;
    let size = list.size.unwrap_or(viewfinder.mode.default_size());
    let files: Vec<String> = (options.shot.map_or(0, |shot| shot - 1)..)
        .take(list.cameras.len())
        .map(|index| format!("{index:04}.{}", options.format.extension()))
        .collect();
    let mut folder = OutputFolder::open(folder, files.iter().cloned())?;
    let total = files.len() as u64;
    let mut report = |done: usize| progress(Progress::Rendering { done: done as u64, total });
    let mut write = |index: usize, encoded: Vec<u8>| folder.write("render", &files[index], &encoded);

    // Tiles come first in any case: they meter the exposure, and show which cameras see nothing.
    let cameras: Vec<Camera> = list.cameras.iter().map(|listed| listed.camera).collect();
    let mut metered = Vec::new();
    let mut blank = Vec::new();
    let side = if let Quality::Tile(side) = options.quality { side } else { TileOptions::DEFAULT.size };
    viewfinder.for_each_tile(&cameras, size.aspect(), side, |index, pixels, statistics| {
        metered.push(statistics.exposure);
        blank.extend(filter::is_blank(statistics).then_some(index));
        match options.quality {
            Quality::Tile(_) => {
                report(index);
                write(index, options.format.encode(pixels, [side; 2], Background::Environment))
            }
            Quality::Final => Ok(()),
        }
    })?;
    if options.quality == Quality::Final {
        // A shot keeps its exposure for as long as it keeps its light.
        let keeps_exposure = options.look.exposure == Exposure::Auto
            && options.look.environment.is_none()
            && Some(viewfinder.mode) == list.mode;
        let view = |(listed, metered): (&ListedCamera, f32)| ScoredView {
            camera: listed.camera,
            score: 0.0,
            exposure: listed.exposure.filter(|_| keeps_exposure).unwrap_or(metered),
        };
        let views = Vec::from_iter(list.cameras.iter().zip(metered).map(view));
        let stop = Stop::default();
        let encode = |_, pixels: Vec<u8>| options.format.encode(&pixels, size.pixels(), options.look.background);
        let lens_shifts: Vec<bool> = list.cameras.iter().map(|listed| listed.lens_shift).collect();
        let job = PictureJob { lens_shifts: &lens_shifts, ..PictureJob::new(&views, size, &stop) };
        viewfinder.draw_pictures(job, &mut report, encode, write)?;
    }
    report(files.len());

    let renderer = viewfinder.describe();
    let mut warnings = viewfinder.warnings;
    if let Some(first) = blank.first() {
        let message = format!("{} of {total} cameras see none of the scene; the first is camera {first}", blank.len());
        warnings.push(Warning::new(warning_code::BLANK_PICTURE, message));
    }
    Ok(Rendered { files, renderer, warnings })
}
