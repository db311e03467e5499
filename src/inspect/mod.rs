//! Lists what a scene holds, and what `shoot` would decide about it.

mod text;

use std::path::Path;

use glam::DVec3;
use serde::Serialize;

use crate::inference::{DEFAULT_MODEL, Prompts};
use crate::scene::{
    self, Bounds, Camera, Contents, FileFormat, LeftOut, LoadOptions, Node, Scene, Up, Warning, visibility,
};
use crate::understanding::decide::ShapeOdds;
use crate::{
    Basis, Decision, Error, Front, Given, LookOptions, Machine, MachineOptions, Mode, Model, Progress, Scorer,
    Understanding, Viewfinder,
};

/// Everything that [`inspect`] can be told. Each means what it does in [`crate::ShootOptions`].
#[derive(Clone, Debug, Default)]
#[allow(missing_docs, reason = "as for a shoot")]
pub struct InspectOptions {
    pub load: LoadOptions,
    pub machine: MachineOptions,
    pub mode: Option<Mode>,
    pub model: Option<String>,
}

/// What a scene holds. Places are in the frame of its shots' cameras, with +Y up. It prints as a page of text.
#[derive(Clone, Debug, Serialize)]
pub struct Inspection {
    /// The file's format.
    pub format: Option<FileFormat>,
    /// The model that was taken, if an archive has several and none was named.
    pub entry: Option<String>,
    /// Triangles, lines and points, with every instance counted.
    pub triangles: u64,
    /// Gaussian splats, likewise.
    pub splats: u64,
    /// The subject's width, height and depth: in metres if the format has units, and otherwise as the file has them.
    pub dimensions: DVec3,
    /// The lowest and the highest corner of the box round the subject.
    pub subject: [DVec3; 2],
    /// Those of the box round all that is drawn.
    pub bounds: [DVec3; 2],
    /// World or object.
    pub mode: Decision<Mode>,
    /// The file's axis that points up.
    pub up: Decision<Up>,
    /// The side that an object faces, if anything tells.
    pub front: Option<Decision<Front>>,
    /// Each after its parent.
    pub nodes: Vec<InspectedNode>,
    /// The file's own.
    pub cameras: Vec<Camera>,
    /// How many lights it has.
    pub lights: usize,
    /// The names of its animations.
    pub animations: Vec<String>,
    /// Those of its material variants.
    pub variants: Vec<String>,
    /// Those of its scenes.
    pub scenes: Vec<String>,
    /// What the user should know.
    pub warnings: Vec<Warning>,
}

/// A node of the file.
#[derive(Clone, Debug, Serialize)]
pub struct InspectedNode {
    /// What `--hide` and `--show` match.
    pub name: String,
    /// An index into the nodes.
    pub parent: Option<usize>,
    /// Its own, without those of its children. A node that is left out may not have been read, and then has none.
    pub triangles: u64,
    /// The size of the box round those.
    pub dimensions: Option<DVec3>,
    /// Why it is not drawn, if it is not.
    pub left_out: Option<LeftOut>,
    /// Whether it is drawn but not framed, as a sky or a vast ground is.
    pub backdrop: bool,
}

/// Loads the scene at `path`, and decides about it as [`crate::shoot()`] would.
pub fn inspect(path: &Path, options: &InspectOptions, progress: &mut dyn FnMut(Progress)) -> Result<Inspection, Error> {
    let scene = scene::load(path, &options.load)?;
    let shape_odds = ShapeOdds::of(&scene, Given { mode: options.mode, ..Given::default() });
    let understanding = match Model::locate(options.model.as_deref().unwrap_or(DEFAULT_MODEL), progress)? {
        Model::Geometry => shape_odds.alone(),
        model => {
            let machine = Machine::open(&options.machine)?;
            let uploaded = Viewfinder::new(&machine, &scene, Some(shape_odds.likely_mode()), &LookOptions::default())?;
            shape_odds.with_views(&uploaded, &Scorer::new(&machine, &model, &Prompts::default())?)?
        }
    };
    Ok(Inspection::new(&understanding, options.load.up))
}

impl Inspection {
    fn new(understanding: &Understanding, given_up: Option<Up>) -> Self {
        let Understanding { ref scene, mode, up, front, .. } = *understanding;
        let Contents { format, nodes, animations, variants, scenes, .. } = scene.contents();
        let settled_up = Decision::settled(given_up.unwrap_or(Up::Y), given_up.map_or(Basis::Format, |_| Basis::Given));
        let corners = |bounds: Bounds| [bounds.min, bounds.max];
        Self {
            format: *format,
            entry: scene.chosen_entry().map(str::to_owned),
            triangles: scene.primitive_count(),
            splats: scene.splat_count(),
            dimensions: scene.subject().size(),
            subject: corners(scene.subject()),
            bounds: corners(scene.bounds()),
            mode,
            up: up.unwrap_or(settled_up),
            front,
            nodes: nodes.iter().map(|node| InspectedNode::new(scene, node)).collect(),
            cameras: scene.authored().cameras.clone(),
            lights: scene.authored().lights.len(),
            animations: animations.clone(),
            variants: variants.clone(),
            scenes: scenes.clone(),
            warnings: [scene.warnings(), &understanding.warnings()].concat(),
        }
    }
}

impl InspectedNode {
    fn new(scene: &Scene, node: &Node) -> Self {
        let rows = || node.instances.clone();
        let bounds = rows().fold(Bounds::EMPTY, |all, row| all.union(scene.instance_bounds()[row]));
        let is_backdrop = |row: usize| {
            scene.instances().masks()[row] & (visibility::CAMERA | visibility::SUBJECT) == visibility::CAMERA
        };
        Self {
            name: node.name.clone(),
            parent: node.parent,
            triangles: rows().map(|row| scene.primitive_count_of(row)).sum(),
            dimensions: (!bounds.is_empty()).then(|| bounds.size()),
            left_out: node.left_out,
            backdrop: rows().any(is_backdrop),
        }
    }
}
