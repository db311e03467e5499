//! What a scene's geometry, units and format say about its mode and its up axis, before any view of it is drawn.

use super::fitted;
use crate::scene::{FileFormat, RayQuery, Scene, Stance, Up, UpGuess};
use crate::search::SceneShape;
use crate::search::linear::{Term, weigh};

/// Limits on the size in metres that counts. Beyond them a file is in other units.
const METRES: (f64, f64) = (0.1, 100.0);
/// Limits on the height over the width that counts.
const HEIGHT: (f64, f64) = (0.05, 4.0);
/// The most instances, and the most materials, that count.
const MAX_PARTS: f64 = 200.0;
/// The most that a model's tallness counts, either way.
const MAX_TALLNESS: f64 = 2.0;

/// The log-odds that `scene` is a world.
pub fn world_odds(scene: &Scene) -> f64 {
    weigh(&world_measures(scene), fitted::WORLD)
}

/// The log-odds, up to a constant, that each axis of [`Up::ALL`] is the file's up.
pub fn up_odds(scene: &Scene, guess: UpGuess) -> [f64; 6] {
    up_measures(scene, guess).map(|measures| weigh(&measures, fitted::UP))
}

/// What the odds of a world go by.
pub fn world_measures(scene: &Scene) -> Vec<Term> {
    let _span = tracing::info_span!("world or object").entered();
    let shape = SceneShape::new(scene);
    let format = scene.contents().format;
    let has_units = matches!(format, Some(FileFormat::Gltf | FileFormat::Fbx | FileFormat::Usd | FileFormat::Collada));
    // A capture is given one.
    let has_cameras = !scene.cameras().is_empty() && scene.splat_count() == 0;
    let size = scene.subject().size();
    let metres = if has_units { size.max_element().clamp(METRES.0, METRES.1).ln() } else { 0.0 };
    let parts = |count: usize| (count as f64).clamp(1.0, MAX_PARTS).ln();
    let height = shape.height.clamp(HEIGHT.0, HEIGHT.1);
    vec![
        ("constant", 1.0),
        ("rays' verdict", f64::from(shape.is_world())),
        ("rooms", shape.rooms.sqrt()),
        // From outside, a closed room looks like a box. So does a printed case, but its format has no units.
        ("closed room", f64::from(has_units) * shape.rooms.powi(2)),
        ("ground", shape.ground),
        ("silhouette edges", shape.silhouette_edges.ln_1p()),
        ("height", if height.is_nan() { 0.0 } else { height.ln() }),
        ("squareness", size.x.min(size.z) / size.x.max(size.z).max(f64::MIN_POSITIVE)),
        ("has units", f64::from(has_units)),
        ("metres", metres),
        ("STL", f64::from(format == Some(FileFormat::Stl))),
        ("instances", parts(scene.instances().len())),
        ("materials", parts(scene.materials().len())),
        ("lamps or cameras", f64::from(!scene.authored().lights.is_empty() || has_cameras)),
    ]
}

/// What the odds of each axis go by.
pub fn up_measures(scene: &Scene, guess: UpGuess) -> [Vec<Term>; 6] {
    let stances = scene.stances();
    Up::ALL.map(|up| stance_measures(&stances[up as usize], up, guess))
}

fn stance_measures(stance: &Stance, up: Up, guess: UpGuess) -> Vec<Term> {
    let tallness = stance.tallness.clamp(-MAX_TALLNESS, MAX_TALLNESS);
    vec![
        ("usual axis", f64::from(up == guess.usual)),
        ("Y or Z", f64::from(matches!(up, Up::Y | Up::Z) || up == guess.usual)),
        ("X", f64::from(matches!(up, Up::X | Up::NegativeX))),
        ("grounded", f64::from(stance.is_grounded)),
        ("centred", f64::from(stance.is_centred)),
        ("base span", stance.base_span),
        ("flat base", stance.flat_base.sqrt()),
        ("balanced", f64::from(stance.is_balanced)),
        ("centroid height", stance.centroid_height),
        ("facing up", stance.facing_up),
        ("level", stance.level),
        ("mirror symmetry", stance.mirror_symmetry.powi(2)),
        ("turn symmetry", stance.turn_symmetry.powi(2)),
        ("tallness", tallness),
        ("tallness squared", tallness * tallness),
    ]
}
