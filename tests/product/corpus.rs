//! Other people's files, in the folder that BELVEDERE_CORPUS names. docs/testing.md describes it.

use std::path::{Path, PathBuf};

use crate::common::*;

/// The models at or below a folder of the corpus, in order.
fn models(folder: &str) -> Vec<PathBuf> {
    fn walk(path: &Path) -> Vec<PathBuf> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match path.read_dir() {
            Ok(entries) => entries.flat_map(|entry| walk(&entry.unwrap().path())).collect(),
            Err(_) if ["glb", "gltf", "vrm", "obj", "stl", "ply", "fbx"].contains(&&*extension) => vec![path.into()],
            Err(_) => Vec::new(),
        }
    }
    let root = std::fs::canonicalize(std::env::var_os("BELVEDERE_CORPUS").expect("BELVEDERE_CORPUS is set")).unwrap();
    let mut models = walk(&root.join(folder));
    assert!(!models.is_empty(), "the corpus has no models in {folder}");
    models.sort();
    models
}

#[test]
#[ignore = "needs BELVEDERE_CORPUS"]
fn the_back_ends_agree_on_every_world() {
    let sandbox = Sandbox::new();
    for world in models("worlds") {
        let run = Run::of(sandbox.command("check pictures").arg(&world));
        assert!(run.status == 0 && run.out.lines().count() == 2, "{world:?}: {}{}", run.out, run.err);
    }
}

/// Shoots each model, with a scorer that makes that quick.
#[test]
#[ignore = "needs BELVEDERE_CORPUS"]
fn every_model_gives_a_picture_and_the_same_one_in_each_encoding() {
    let sandbox = Sandbox::new();
    let mut first = None::<(PathBuf, image::RgbaImage)>;
    for model in ["worlds", "khronos", "formats"].into_iter().flat_map(models) {
        let run = |words: &str| Run::of(sandbox.command(words).arg(&model).args(["--background", "transparent"])).ok();
        // The encodings of a Khronos model lie in folders such as glTF-Draco, side by side.
        let is_encoding = model.parent().unwrap().file_name().unwrap().to_string_lossy().starts_with("glTF");
        let family = model.ancestors().nth(if is_encoding { 2 } else { 0 }).unwrap().to_owned();
        if let Some((_, expected)) = first.as_ref().filter(|first| first.0 == family) {
            run("render --cameras out/shots.json -o again");
            let error = mean_error(expected, &sandbox.image("again/0000.png"));
            assert!(error < 2.0, "{model:?} is off by {error}");
            continue;
        }
        run("shoot -o out --model geometry --count 1 --size 128x128");
        let picture = sandbox.image("out/01.png");
        assert!(picture.pixels().filter(|pixel| pixel[3] > 0).count() > 100, "{model:?} is all but blank");
        first = Some((family, picture));
    }
}
