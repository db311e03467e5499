//! What the viewer is told, and what it tells.

use std::path::{Path, PathBuf};

use glam::DVec3;

use crate::renderer::{DistanceScale, Policy};
use crate::scene::Warning;
use crate::{Error, ShootOptions, Size};

/// Everything that [`crate::view()`] can be told.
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
pub enum ViewerEvent<'a> {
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

impl ViewOptions {
    pub(crate) fn check(&self) -> Result<(), Error> {
        self.shoot.check()?;
        let faults = [
            self.distance_scale.and_then(|distance_scale| distance_scale.validation_error()).map(String::from),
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
