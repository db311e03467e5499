//! One quick picture, as file managers want.

use std::path::Path;

use crate::renderer::Background;
use crate::scene::{self, LoadOptions, Warning};
use crate::{
    Error, Format, LookOptions, Machine, MachineOptions, Mode, Model, Scorer, SearchOptions, Size, Viewfinder,
};

/// One square PNG of the scene at `path`, with this many pixels a `side`, and any warnings. It needs no weights. An
/// object has a transparent background.
pub fn thumbnail(path: &Path, side: u32, machine: &MachineOptions) -> Result<(Vec<u8>, Vec<Warning>), Error> {
    let size = Size::try_from([side; 2])?;
    let search = SearchOptions { count: 1, ..SearchOptions::default() };
    let (scene, machine) = rayon::join(|| scene::load(path, &LoadOptions::default()), || Machine::open(machine));
    let scene = scene?;
    let machine = machine?;
    let mode = Mode::of(&scene);
    let background = if mode == Mode::Object { Background::Transparent } else { Background::Environment };
    let viewfinder =
        Viewfinder::new(&machine, &scene, Some(mode), &LookOptions { background, ..LookOptions::default() })?;
    let scorer = Scorer::new(&machine, &Model::Geometry, &search.prompts)?;
    let view = viewfinder.find(&scorer, &search, 1.0, None, &mut |_| {})?.views[0];
    let pixels = viewfinder.photograph(&[view], size, &search.stop, &mut |_| {})?.remove(0);
    Ok((Format::Png.encode(&pixels, size.pixels(), background), viewfinder.warnings))
}
