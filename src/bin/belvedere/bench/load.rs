//! Loading alone: from a file to a scene with its levels of detail and its BVH.

use std::path::Path;

use belvedere::Error;
use belvedere::scene::{LoadOptions, load as load_scene};

use super::Report;
use super::report::Measurement;
use super::timing::rates;

pub fn load(path: &Path, options: &LoadOptions, repeats: usize) -> Result<Report, Error> {
    let mut counts = [0; 2];
    let rates = rates(repeats, 1, || {
        let scene = load_scene(path, options)?;
        counts = [scene.primitive_count(), scene.splat_count()];
        Ok(())
    })?;
    let result =
        Measurement::new("load", "files/s", rates).with("triangles", counts[0] as f64).with("splats", counts[1] as f64);
    Ok(Report::new("load", &[("scene", path.display().to_string())], vec![result]))
}
