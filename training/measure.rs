//! Draws and measures views for `fit.py`. Each line of its input is a request in JSON, and gets one line in answer.

use std::error::Error;
use std::io::BufRead;
use std::path::{Path, PathBuf};

use belvedere::glam::{DVec3, Quat, Vec3};
use belvedere::inference::{DEFAULT_MODEL, Prompts};
use belvedere::internals::{OutsideViews, Slant, up_measures, world_measures};
use belvedere::renderer::Environment;
use belvedere::scene::{self, Camera, LoadOptions, Scene, Up, UpGuess};
use belvedere::search::{self, CameraPool, Candidate, Goal, ViewProbe, composition_measures};
use belvedere::{LookOptions, Machine, Mode, Model, Scorer, SearchOptions, Viewfinder};
use serde::Deserialize;
use serde_json::{Value, json};

type Answer = Result<Value, Box<dyn Error>>;

const ASPECT: f64 = Goal::DEFAULT.aspect;
/// The side of a tile that is drawn to be labelled.
const LABELLED_SIDE: u32 = 400;
/// That of the search whose best views are labelled.
const PROPOSING_BUDGET: usize = 120;

#[derive(Deserialize)]
struct Request {
    scene: PathBuf,
    /// The file's true up axis, where its format does not say.
    up: Option<Up>,
    #[serde(flatten)]
    task: Task,
}

#[derive(Deserialize)]
#[serde(tag = "task", rename_all = "lowercase")]
enum Task {
    /// The measures of the shape.
    Shape,
    /// Embeddings from outside, with the light tent turned this many thirds of the way round its diagonal.
    Outside { thirds: u8, picture: PathBuf },

    /// Cameras that are worth labelling: some from the pool, and the best of a search.
    Propose { seed: u64, pooled: usize, best: usize },
    /// Tiles of these views of a world, to be labelled.
    Draw { cameras: Vec<Camera>, picture: PathBuf },
    /// Their embeddings.
    Embed { cameras: Vec<Camera> },
    /// The measures of their composition.
    Compose { cameras: Vec<Camera> },
}

fn main() -> Result<(), Box<dyn Error>> {
    let machine = Machine::open(&Default::default())?;
    let model = Model::locate(DEFAULT_MODEL, &mut |_| {})?;
    let scorer = Scorer::new(&machine, &model, &Prompts::default())?;
    let Model::Weights(files) = &model else { unreachable!("the default model has weights") };
    println!("{}", json!({"fingerprint": format!("{:016x}", files.fingerprint()?)}));

    for line in std::io::stdin().lock().lines() {
        let answer = answer(&machine, &scorer, serde_json::from_str(&line?)?);
        println!("{}", answer.unwrap_or_else(|error| json!({"error": error.to_string()})));
    }
    Ok(())
}

fn answer(machine: &Machine, scorer: &Scorer, request: Request) -> Answer {
    let mut scene = scene::load(&request.scene, &LoadOptions::default())?;
    if let Some(up) = request.up {
        scene = scene.stood_up(up);
    }
    let upload = || Viewfinder::new(machine, &scene, Some(Mode::World), &LookOptions::default());
    match request.task {
        Task::Shape => Ok(shape(&scene)),
        Task::Outside { thirds, picture } => outside(&upload()?, scorer, thirds, &picture),
        Task::Propose { seed, pooled, best } => propose(&upload()?, scorer, seed, pooled, best),
        Task::Draw { cameras, picture } => {
            save(&picture, &tiles(&upload()?, &cameras, LABELLED_SIDE)?, LABELLED_SIDE)?;
            Ok(json!({}))
        }
        Task::Embed { cameras } => {
            let tiles = tiles(&upload()?, &cameras, scorer.tile_size())?;
            let scores = scorer.score_pixels(&tiles, &Vec::from_iter(0..cameras.len() as u32))?;
            Ok(json!({"embeddings": Vec::from_iter(scores.embeddings.chunks(scores.dimension))}))
        }
        Task::Compose { cameras } => {
            let measures = |&camera: &Camera| composition_measures(&scene, &ViewProbe::new(&scene, camera, ASPECT));
            Ok(json!({"composition": Vec::from_iter(cameras.iter().map(measures))}))
        }
    }
}

fn shape(scene: &Scene) -> Value {
    let guess = scene.up_guess().unwrap_or(UpGuess { up: Up::Y, usual: Up::Y });
    let stands_on = scene.up_guess().map(|guess| guess.up);
    json!({"world": world_measures(scene), "up": up_measures(scene, guess), "guess": stands_on})
}

/// A ring for each axis, and then the other ring for the axis that is up.
fn outside(viewfinder: &Viewfinder, scorer: &Scorer, thirds: u8, picture: &Path) -> Answer {
    // Turning the tent keeps the heads from learning which axis it lights most.
    let turn = Quat::from_axis_angle(Vec3::ONE.normalize(), f32::from(thirds) * std::f32::consts::TAU / 3.0);
    let mut views = OutsideViews::new(viewfinder, scorer, Environment::light_tent().rotated(turn))?;
    let up = viewfinder.scene.up_guess().map_or(Up::Y, |guess| guess.up);
    let rings: Vec<_> = Up::ALL.into_iter().map(|up| (up, Slant::Left)).chain([(up, Slant::Right)]).collect();
    save(picture, &views.tiles(&rings[..Up::ALL.len()])?, scorer.tile_size())?;
    Ok(json!({"rings": views.rings(&rings)?}))
}

fn propose(viewfinder: &Viewfinder, scorer: &Scorer, seed: u64, pooled: usize, best: usize) -> Answer {
    let goal = Goal { seed, count: best, fitted_ranking: best > 0, ..Goal::DEFAULT };
    let mut cameras = Vec::new();
    if pooled > 0 {
        cameras.extend(CameraPool::new(viewfinder.scene, goal).cameras().into_iter().take(pooled));
    }
    if best > 0 {
        let options = SearchOptions { seed, budget: Some(PROPOSING_BUDGET), ..SearchOptions::default() };
        let scored = viewfinder.find(scorer, &options, ASPECT, None, &mut |_| {})?.scored;
        let candidates: Vec<Candidate> =
            scored.iter().map(|view| Candidate { camera: view.camera, score: view.score, embedding: &[] }).collect();
        cameras.extend(
            search::select(viewfinder.scene, &candidates, goal, true).into_iter().map(|pick| scored[pick].camera),
        );
    }
    cameras.retain(|camera| camera.up == DVec3::Y);
    Ok(json!({"cameras": cameras}))
}

fn tiles(viewfinder: &Viewfinder, cameras: &[Camera], side: u32) -> Result<Vec<u8>, belvedere::Error> {
    let mut tiles = Vec::new();
    viewfinder.for_each_tile(cameras, ASPECT, side, |_, pixels, _| {
        tiles.extend_from_slice(pixels);
        Ok(())
    })?;
    Ok(tiles)
}

/// Writes square `tiles` one above another.
fn save(path: &Path, tiles: &[u8], side: u32) -> image::ImageResult<()> {
    image::save_buffer(path, tiles, side, tiles.len() as u32 / (4 * side), image::ColorType::Rgba8)
}
