//! One quick picture, as file managers want.

use std::path::Path;

use crate::pictures::draw::{PictureJob, PictureRequest};
use crate::renderer::Background;
use crate::scene::{self, LoadOptions, Warning};
use crate::{
    Error, Format, Given, LookOptions, Machine, MachineOptions, Mode, Model, Scorer, SearchOptions, Size,
    understand_by_shape,
};

/// One square PNG of the scene at `path`, with this many pixels a `side`, and any warnings. It needs no weights. An
/// object has a transparent background.
pub fn thumbnail(path: &Path, side: u32, machine: &MachineOptions) -> Result<(Vec<u8>, Vec<Warning>), Error> {
    let size = Size::try_from([side; 2])?;
    let search = SearchOptions { count: 1, ..SearchOptions::default() };
    let (scene, machine) = rayon::join(|| scene::load(path, &LoadOptions::default()), || Machine::open(machine));
    let scene = scene?;
    let machine = machine?;
    let understanding = understand_by_shape(&scene, Given::default());
    let mode = understanding.mode.value;
    let background = if mode == Mode::Object { Background::Transparent } else { Background::Environment };
    let viewfinder = understanding.viewfinder(&machine, &LookOptions { background, ..LookOptions::default() })?;
    let scorer = Scorer::new(&machine, &Model::Geometry, &search.prompts)?;
    let views = viewfinder.find(&scorer, &search, 1.0, None, &mut |_| {})?.views;
    let requests = [PictureRequest {
        lens_shift: viewfinder.wants_lens_shift(&views[0].camera, 1.0),
        ..PictureRequest::new(&views[0], 1.0)
    }];
    let job = PictureJob::new(&requests, size, &search.stop);
    let pixels = viewfinder.collect_pictures(job, |_| {}, |drawn| drawn.pixels)?.remove(0);
    Ok((Format::Png.encode(&pixels, size.pixels(), background), viewfinder.warnings))
}
