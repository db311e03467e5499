//! The scenes that benchmarks draw, and their export for other renderers.

use std::path::Path;

use belvedere::Error;
use belvedere::internals::{OutputFolder, sample_cameras};
use belvedere::scene::{self, LoadOptions, Scene};

/// A file, or else one of the generated scenes: `island`, `forest`, `foliage`, `instances`, `materials`, `triangles`,
/// or one of the last five with a count, such as `triangles:1000000`.
pub fn scene(name: &Path) -> Result<Scene, Error> {
    use belvedere::samples::stress;
    let text = name.to_str().filter(|_| !name.exists()).unwrap_or_default();
    let (kind, count) = text.split_once(':').map_or((text, None), |(kind, count)| (kind, Some(count)));
    let count = |usual: u32, max: u32| match count.map_or(Ok(usual), str::parse) {
        Ok(count) if (1..=max).contains(&count) => Ok(count),
        _ => Err(Error::Usage(format!("the count of {kind} must be from 1 to {max}"))),
    };
    Ok(match kind {
        "island" => belvedere::samples::island().scene(),
        "forest" => stress::forest(count(12_000, 50_000)?, stress::Leaves::Solid),
        "foliage" => stress::forest(count(12_000, 50_000)?, stress::Leaves::CutOut),
        "instances" => stress::blocks(count(100_000, 5_000_000)?, 8),
        "materials" => stress::blocks(10_000, count(1000, 10_000)?),
        "triangles" => stress::triangles(count(10_000_000, 50_000_000)?.into()),
        _ => scene::load(name, &LoadOptions::default())?,
    })
}

/// Writes scene.glb, a plain copy that other renderers can read, and its first cameras as cameras.json.
pub fn export(scene: &Scene, views: usize, folder: &Path) -> Result<(), Error> {
    let cameras = serde_json::to_vec(&sample_cameras(scene, views)).expect("cameras are plain data");
    let files =
        [("scene.glb".into(), belvedere::samples::to_core_gltf(scene).to_glb()), ("cameras.json".into(), cameras)];
    OutputFolder::open(folder, [])?.replace("export", &files)
}
