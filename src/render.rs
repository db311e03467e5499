//! Renders given cameras.

use std::path::Path;

use crate::output::camera_list::{self, ListedCamera};
use crate::output::folder::OutputFolder;
use crate::pictures::draw::{Drawn, PictureJob, PictureRequest};
use crate::renderer::{Background, Exposure, PlannedView, TileOptions};
use crate::scene::{self, Camera, LoadOptions, Warning};
use crate::tiles::filter;
use crate::{
    Error, Format, LookOptions, Machine, MachineOptions, Mode, Progress, Size, Stop, Viewfinder, warning_code,
};

/// How well to draw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Quality {
    /// As `shoot` draws its pictures, which [`LookOptions::path_tracing`] decides.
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
    /// The light and the back end. A shots.json makes the choices about the light that this does not.
    pub look: LookOptions,
    /// Disregards the exposures in a shots.json.
    pub meters_afresh: bool,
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
    options.look.check()?;
    let mut list = camera_list::read(cameras, options.size)?;
    let is_in_motion = list.is_path();
    if let Some(shot) = options.shot {
        let missing = || Error::Usage(format!("the shot must be from 1 to {}", list.cameras.len()));
        list.cameras = vec![*list.cameras.get(shot.wrapping_sub(1)).ok_or_else(missing)?];
    }
    let mut scene = scene::load(path, &options.load.clone().or(list.loading))?;
    // Only a shots.json has a mode.
    if list.mode.is_some() {
        scene = scene.as_recorded(None);
    }
    let machine = Machine::open(&options.machine)?;
    let mode = options.mode.or(list.mode).unwrap_or_else(|| Mode::likeliest(&scene));
    let earlier = list.light.as_ref();
    let (look, light_warning) =
        earlier.map_or((options.look.clone(), None), |earlier| earlier.complete(&options.look, mode));
    let viewfinder = Viewfinder::facing(&machine, &scene, mode, list.front.map(Into::into), &look)?;
    let size = list.size.unwrap_or(viewfinder.mode.default_size());
    let files: Vec<String> = (options.shot.map_or(0, |shot| shot - 1)..)
        .take(list.cameras.len())
        .map(|index| format!("{index:04}.{}", options.format.extension()))
        .collect();
    let mut folder = OutputFolder::open(folder, files.iter().cloned())?;
    let total = files.len() as u64;
    let mut report = |done: usize| progress(Progress::Rendering { done: done as u64, total });
    let mut write = |index: usize, encoded: Vec<u8>| folder.write("render", &files[index], &encoded);

    // Tiles come first in any case: they meter an object, and show which cameras see nothing.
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
        // A shot keeps its sun and its exposure for as long as it keeps its light.
        let keeps_light = earlier.is_some_and(|earlier| earlier.lights_as(&look, mode));
        let keeps_exposure = keeps_light && look.exposure == Exposure::Auto && !options.meters_afresh;
        let request = |(listed, tile_exposure): (&ListedCamera, f32)| {
            let ListedCamera { camera, lens_shift, .. } = *listed;
            let lit_as = PlannedView {
                camera,
                aspect: size.aspect(),
                sun: listed.sun.filter(|_| keeps_light && !look.light.fixes_sun()),
                is_in_motion,
            };
            let by_plan = look.exposure == Exposure::Auto && viewfinder.renderer.look().meters_by_plan();
            let exposure = listed.exposure.filter(|_| keeps_exposure).or((!by_plan).then_some(tile_exposure));
            PictureRequest { camera, lens_shift, lit_as, exposure }
        };
        let requests = Vec::from_iter(list.cameras.iter().zip(metered).map(request));
        let stop = Stop::default();
        let encode = |drawn: Drawn| options.format.encode(&drawn.pixels, size.pixels(), look.background);
        let job = PictureJob::new(&requests, size, &stop);
        viewfinder.draw_pictures(job, &mut report, encode, write)?;
    }
    report(files.len());

    let renderer = viewfinder.describe();
    let mut warnings = viewfinder.warnings;
    warnings.extend(light_warning);
    if let Some(first) = blank.first() {
        let message = format!("{} of {total} cameras see none of the scene; the first is camera {first}", blank.len());
        warnings.push(Warning::new(warning_code::BLANK_PICTURE, message));
    }
    Ok(Rendered { files, renderer, warnings })
}
