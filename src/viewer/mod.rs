//! The viewer: a window in which a person walks through a scene, searches it and saves shots.

mod atlas;
mod background;
mod context;
mod controls;
mod display;
pub mod far_source;
mod hud;
pub mod options;
mod overlay;
mod path_recorder;
mod session;
mod shot_list;
mod shots_file;
pub mod stereo;
mod window;

use std::path::Path;

use self::far_source::Connect;
use self::shots_file::ShotsFile;
use crate::{Error, Mode, ViewOptions, ViewerEvent, scene};

/// Shows the scene at `path` in a window until that is closed, or the search's [`crate::Stop`] is used. Call it once,
/// on the main thread.
pub fn view(path: &Path, options: &ViewOptions, notify: &mut dyn FnMut(ViewerEvent)) -> Result<(), Error> {
    run(path, options, None, notify)
}

pub(crate) fn run(
    path: &Path,
    options: &ViewOptions,
    connect: Option<Connect>,
    notify: &mut dyn FnMut(ViewerEvent),
) -> Result<(), Error> {
    options.check()?;
    let mut options = options.clone();
    let (shots_file, known) = ShotsFile::open(path, &mut options)?;
    let events = window::connect()?;
    let mut scene = scene::load(path, &options.shoot.load)?;
    if known.is_some() {
        scene = scene.as_recorded(None);
    } else if scene.splat_count() > 0 {
        options.shoot.load.up = options.shoot.load.up.or(scene.up_guess().map(|guess| guess.up));
    }
    let mode = *options.shoot.mode.get_or_insert_with(|| Mode::likeliest(&scene));
    if options.shoot.sizes.is_empty() {
        options.shoot.sizes.push(mode.default_size());
    }
    window::run(events, session::Start { scene, mode, shots_file, known, options, connect }, notify)
}
