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
