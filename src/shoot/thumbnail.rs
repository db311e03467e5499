//! One quick picture, as file managers and upload forms want.

use std::path::Path;

use crate::pictures::draw::{PictureJob, PictureRequest};
use crate::renderer::Background;
use crate::scene::{self, LoadOptions, Warning};
use crate::understanding::decide::ShapeOdds;
use crate::{
    Compression, Error, Format, Front, LookOptions, Machine, MachineOptions, Mode, Model, Scorer, SearchOptions,
    ShootOptions, Size, ViewAngle, Viewfinder,
};

const USUAL_SIZE: Size = Size([512, 512]);

/// Everything that [`thumbnail_with`] can be told.
#[derive(Clone, Debug, Default)]
pub struct ThumbnailOptions {
    /// How the scene is loaded.
    pub load: LoadOptions,
    /// The hardware.
    pub machine: MachineOptions,
    /// By default, the scene's shape decides.
    pub mode: Option<Mode>,
    /// The side that an object faces. By default, the scorer or the file's format decides.
    pub front: Option<Front>,
    /// A name for [`Model::locate`]. By default [`Model::Geometry`], which needs no weights.
    pub model: Option<String>,
    /// By default 512x512.
    pub size: Option<Size>,
    /// As [`SearchOptions::views`].
    pub view: Option<ViewAngle>,
    /// As [`SearchOptions::margin`].
    pub margin: Option<f64>,
    /// The light and the back end.
    pub look: LookOptions,
    /// An object has the background of `look` too. Otherwise it has a transparent one.
    pub keeps_background: bool,
    /// The picture's file format.
    pub format: Format,
    /// Its compression.
    pub compression: Compression,
}

/// One square PNG of the scene at `path`, with this many pixels a `side`, and any warnings. It needs no weights. An
/// object has a transparent background.
pub fn thumbnail(path: &Path, side: u32, machine: &MachineOptions) -> Result<(Vec<u8>, Vec<Warning>), Error> {
    let size = Some(Size::try_from([side; 2])?);
    thumbnail_with(path, &ThumbnailOptions { size, machine: machine.clone(), ..ThumbnailOptions::default() })
}

/// The same in any look, size and format.
pub fn thumbnail_with(path: &Path, options: &ThumbnailOptions) -> Result<(Vec<u8>, Vec<Warning>), Error> {
    let ThumbnailOptions { mode, front, view, margin, format, compression, .. } = *options;
    let search = SearchOptions { count: 1, views: view.into_iter().collect(), margin, ..SearchOptions::default() };
    let look = options.look.clone();
    let mut shoot = ShootOptions { mode, front, search, look, format, compression, ..ShootOptions::default() };
    shoot.look.light.pale_backdrop |= view.is_some();
    shoot.check()?;
    let (scene, machine) = rayon::join(|| scene::load(path, &options.load), || Machine::open(&options.machine));
    let scene = scene?;
    let machine = machine?;
    let model = options.model.as_deref().map_or(Ok(Model::Geometry), |name| Model::locate(name, &mut |_| {}))?;
    let scorer = Scorer::new(&machine, &model, &shoot.search.prompts)?;

    let shape_odds = ShapeOdds::of(&scene, shoot.given());
    let understanding = match model {
        Model::Geometry => shape_odds.alone(),
        _ => {
            let uploaded = Viewfinder::new(&machine, &scene, Some(shape_odds.likely_mode()), &shoot.look)?;
            shape_odds.with_views(&uploaded, &scorer)?
        }
    };
    if understanding.mode.value == Mode::Object && !options.keeps_background {
        shoot.look.background = Background::Transparent;
    }
    let viewfinder = understanding.viewfinder(&machine, &shoot.look)?;

    let size = options.size.unwrap_or(USUAL_SIZE);
    let result = viewfinder.find(&scorer, &shoot.search, size.aspect(), None, &mut |_| {})?;
    let view = result.views[0];
    let lens_shift = viewfinder.wants_lens_shift(&view.camera, size.aspect());
    let requests = [PictureRequest { lens_shift, ..PictureRequest::new(&view, size.aspect()) }];
    let job = PictureJob::new(&requests, size, &shoot.search.stop);
    let pixels = viewfinder.collect_pictures(job, |_| {}, |drawn| drawn.pixels)?.remove(0);

    let mut warnings = viewfinder.warnings;
    warnings.extend(result.warnings.into_iter().filter(|warning| warning.code == crate::warning_code::BLANK_PICTURE));
    Ok((shoot.encode(format, &pixels, size), warnings))
}
