//! Renders given cameras.

mod clip;
pub mod options;
mod pictures;

use std::ops::Range;
use std::path::Path;

use self::options::{Quality, RenderOptions};
use crate::output::camera_list::{self, CameraList};
use crate::output::folder::OutputFolder;
use crate::output::names::numbered_names;
use crate::renderer::{Background, Exposure};
use crate::scene::{self, LoadOptions, Warning};
use crate::{Error, Format, LookOptions, Machine, Mode, Progress, Size, Viewfinder};

/// The name under which its files are in a folder's ledger.
const COMMAND: &str = "render";

/// What [`render`] did.
#[derive(Clone, Debug)]
pub struct Rendered {
    /// The names of the pictures in the folder, in the order of the cameras, or else those of the clips.
    pub files: Vec<String>,
    /// The device and the back end.
    pub renderer: String,
    /// What the user should know.
    pub warnings: Vec<Warning>,
}

/// Renders the scene at `path` from each camera in the file `cameras` into `folder`: as 0000.png and onward, or as a
/// clip.
pub fn render(
    path: &Path,
    cameras: &Path,
    folder: &Path,
    options: &RenderOptions,
    progress: &mut dyn FnMut(Progress),
) -> Result<Rendered, Error> {
    options.check()?;
    let is_clip = !options.clip_formats.is_empty();
    let list = (if is_clip { camera_list::read_clip } else { camera_list::read })(cameras, options.size)?;
    let wanted = match options.shot {
        None => 0..list.cameras.len(),
        Some(shot) if (1..=list.cameras.len()).contains(&shot) => shot - 1..shot,
        Some(_) => return Err(Error::Usage(format!("the shot must be from 1 to {}", list.cameras.len()))),
    };
    let load = options.load.clone().or(list.loading.clone());
    let mut scene = scene::load(path, &load)?;
    // Only a file that we wrote has a mode.
    if list.mode.is_some() {
        scene = scene.as_recorded(None);
    }
    let machine = Machine::open(&options.machine)?;
    let mode = options.mode.or(list.mode).unwrap_or_else(|| Mode::likeliest(&scene));
    let earlier = list.light.as_ref();
    let (look, light_warning) =
        earlier.map_or((options.look.clone(), None), |earlier| earlier.complete(&options.look, mode));
    let viewfinder = Viewfinder::facing(&machine, &scene, mode, list.front.map(Into::into), &look)?;

    let job = RenderJob {
        path,
        load,
        viewfinder: &viewfinder,
        options,
        size: list.size.unwrap_or(mode.default_size()),
        keeps_light: earlier.is_some_and(|earlier| earlier.lights_as(&look, mode)),
        look: &look,
        list: &list,
        wanted,
    };
    let mut warnings = viewfinder.warnings.clone();
    warnings.extend(light_warning);
    let files = match is_clip {
        true => job.write_clips(folder, progress)?,
        false => {
            let files = Vec::from_iter(numbered_names(job.wanted.clone(), &options.formats()));
            let folder = &mut OutputFolder::open(folder, files.iter().cloned())?;
            let report =
                &mut |done: usize| progress(Progress::Rendering { done: done as u64, total: job.wanted.len() as u64 });
            match list.clip.is_some() && options.quality == Quality::Final {
                true => job.write_frames(folder, report)?,
                false => warnings.extend(job.write_pictures(folder, report)?),
            }
            files
        }
    };
    Ok(Rendered { files, renderer: viewfinder.describe(), warnings })
}

struct RenderJob<'a> {
    path: &'a Path,
    load: LoadOptions,
    viewfinder: &'a Viewfinder<'a>,
    options: &'a RenderOptions,
    /// That of the options, with what they leave open taken from the list.
    look: &'a LookOptions,
    /// A shot keeps its sun and its exposure for as long as it keeps its light.
    keeps_light: bool,
    list: &'a CameraList,
    /// The cameras of the list that are drawn.
    wanted: Range<usize>,
    size: Size,
}

impl RenderJob<'_> {
    fn keeps_sun(&self) -> bool {
        self.keeps_light && !self.look.light.fixes_sun()
    }

    fn keeps_exposure(&self) -> bool {
        self.keeps_light && self.look.exposure == Exposure::Auto && !self.options.meters_afresh
    }

    /// A picture's file in each format.
    fn encode(&self, pixels: &[u8], size: [u32; 2], background: Background) -> Vec<Vec<u8>> {
        let encode = |format: Format| format.encode_with(self.options.compression, pixels, size, background);
        self.options.formats().into_iter().map(encode).collect()
    }

    /// Writes the `files` of the list's `camera`.
    fn write(&self, folder: &mut OutputFolder, camera: usize, files: Vec<Vec<u8>>) -> Result<(), Error> {
        let formats = self.options.formats();
        numbered_names(camera..camera + 1, &formats)
            .zip(files)
            .try_for_each(|(name, file)| folder.write(COMMAND, &name, &file))
    }
}
