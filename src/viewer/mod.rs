//! The viewer: a window in which a person walks through a scene, searches it and saves shots.

mod atlas;
mod cameras;
mod collection;
mod controls;
mod darkroom;
mod display;
mod hud;
mod overlay;
mod recorder;
mod session;
mod shelf;
mod window;

use std::path::{Path, PathBuf};

use glam::DVec3;

use crate::renderer::{DistanceScale, Far, Policy};
use crate::scene::{self, Camera, Warning};
use crate::{Error, Mode, ShootOptions, Size, Viewfinder};
pub(crate) use cameras::{eyes, opening_camera};
use collection::Collection;

/// Everything that [`view`] can be told.
#[derive(Clone, Debug, Default)]
pub struct ViewOptions {
    /// How the scene is loaded, searched and photographed. An existing shots.json makes the choices that this does not.
    pub shoot: ShootOptions,
    /// The shots.json that is opened, if it exists, and that shots are added to. By default, that of a folder which is
    /// named after the scene.
    pub shots: Option<PathBuf>,
    /// The window's size before scaling for the display. By default it has the pictures' aspect.
    pub window: Option<Size>,
    /// Shows two eyes side by side.
    pub stereo: bool,
    /// The frames a second to hold. By default the display's, or 20 on a software device.
    pub rate: Option<f64>,
    /// How frame times steer the resolution.
    pub policy: Policy,
    /// How distance steers it.
    pub distance_scale: Option<DistanceScale>,
    /// The point whose distance counts, in place of the surface ahead.
    pub focus: Option<DVec3>,
    /// A new file for the camera's path, written when the window closes.
    pub record: Option<PathBuf>,
}

/// What the viewer has to say.
#[derive(Debug)]
pub enum Notice<'a> {
    /// The first frame is shown, by this renderer.
    Opened(&'a str),
    /// Something that the user should know.
    Warning(&'a Warning),
    /// A search has proposed this many shots.
    Found(usize),
    /// A picture has been written, and added to shots.json.
    Saved(&'a Path),
    /// A search or a save has failed. The window stays open.
    Failed(&'a Error),
}

/// Cameras a second in a recorded path.
pub(crate) const PATH_RATE: f64 = 30.0;

/// What stands in for the far part of the scene. The `stream` feature has the only one.
pub(crate) trait FarSource {
    /// Follows a camera whose frames have this `size`. Says whether the next frame would differ.
    fn follow(&mut self, camera: &Camera, size: [u32; 2]) -> bool;
    fn far(&self) -> Far<'_>;
    /// In stops.
    fn exposure(&self) -> f32;
    /// One line about the connection.
    fn status(&self) -> String;
}

/// Makes a [`FarSource`] for a budget of so many frames a second.
pub(crate) type Connect<'a> = &'a dyn Fn(&Viewfinder, f64) -> Result<Box<dyn FarSource>, Error>;

/// Shows the scene at `path` in a window until that is closed, or the search's [`crate::Stop`] is used. Call it once, on
/// the main thread.
pub fn view(path: &Path, options: &ViewOptions, notify: &mut dyn FnMut(Notice)) -> Result<(), Error> {
    run(path, options, None, notify)
}

pub(crate) fn run(
    path: &Path,
    options: &ViewOptions,
    connect: Option<Connect>,
    notify: &mut dyn FnMut(Notice),
) -> Result<(), Error> {
    options.check()?;
    let mut options = options.clone();
    let (collection, known) = Collection::open(path, &mut options)?;
    let events = window::connect()?;
    let scene = scene::load(path, &options.shoot.load)?;
    let mode = *options.shoot.mode.get_or_insert_with(|| Mode::of(&scene));
    if options.shoot.sizes.is_empty() {
        options.shoot.sizes.push(mode.default_size());
    }
    window::run(events, session::Start { scene, mode, collection, known, options, connect }, notify)
}

impl ViewOptions {
    pub(crate) fn check(&self) -> Result<(), Error> {
        self.shoot.search.check()?;
        let faults = [
            self.distance_scale.and_then(|distance_scale| distance_scale.fault()).map(String::from),
            self.rate
                .filter(|rate| !(1.0..=1000.0).contains(rate))
                .map(|_| "the frame rate must be from 1 to 1000".into()),
            self.record
                .as_ref()
                .filter(|path| path.exists())
                .map(|path| format!("{} exists already; name a new file", path.display())),
            (self.record.as_deref().and_then(Path::parent))
                .filter(|folder| !Path::new(".").join(folder).is_dir())
                .map(|folder| format!("there is no folder {} to record in", folder.display())),
        ];
        faults.into_iter().flatten().next().map_or(Ok(()), |fault| Err(Error::Usage(fault)))
    }
}
