//! What was decided about a scene, and why.

use std::borrow::Cow;

use serde::Serialize;

use crate::scene::{Scene, Up, Warning};
use crate::{Error, Front, FrontChances, LookOptions, Machine, Mode, Viewfinder, warning_code};

/// A mode or an up axis that is less sure than this gets a warning.
const SURE_MODE: f64 = 0.6;
const SURE_UP: f64 = 0.6;

/// What is settled beforehand, and is not to be decided.
#[derive(Clone, Copy, Debug, Default)]
pub struct Given {
    /// The mode.
    pub mode: Option<Mode>,
    /// The scene stays as it was loaded, as it must if there are cameras or a region for it already.
    pub keeps_axes: bool,
    /// The front.
    pub front: Option<Front>,
}

/// What a decision rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// The caller said so.
    Given,
    /// The file's format says so, or that is its custom.
    Format,
    /// The geometry, the units and the format.
    Shape,
    /// Those, and what the scorer saw from outside.
    Views,
}

/// One thing that was decided.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Decision<T> {
    /// The answer.
    pub value: T,
    /// What it rests on.
    pub basis: Basis,
    /// The estimated probability that it is right, if it was a guess.
    pub confidence: Option<f64>,
    /// The probability that the shape, the units and the format alone give it.
    pub by_shape: Option<f64>,
}

impl<T> Decision<T> {
    pub(crate) fn settled(value: T, basis: Basis) -> Self {
        Self { value, basis, confidence: None, by_shape: None }
    }

    fn is_doubtful(&self, sure: f64) -> bool {
        self.confidence.is_some_and(|confidence| confidence < sure)
    }
}

/// A scene that has been stood up, and what was decided about it.
pub struct Understanding<'a> {
    /// The scene, upright.
    pub scene: Cow<'a, Scene>,
    /// World or object.
    pub mode: Decision<Mode>,
    /// The file's axis that points up, if neither its format nor the user said.
    pub up: Option<Decision<Up>>,
    /// Only an object has one, and only if something tells which it is.
    pub front: Option<Decision<Front>>,
    pub(super) front_chances: Option<FrontChances>,
}

impl Understanding<'_> {
    /// Uploads the scene, in the light that suits it.
    pub fn viewfinder<'b>(&'b self, machine: &'b Machine, look: &LookOptions) -> Result<Viewfinder<'b>, Error> {
        let mut viewfinder = Viewfinder::facing(machine, &self.scene, self.mode.value, self.front_chances, look)?;
        viewfinder.warnings.extend(self.warnings());
        Ok(viewfinder)
    }

    /// The same, with what has been `uploaded` of the scene as it was loaded, under this same `look`.
    pub fn restage<'b>(&'b self, uploaded: &Viewfinder<'b>, look: &LookOptions) -> Result<Viewfinder<'b>, Error> {
        let scene = &*self.scene;
        let (mode, front) = (self.mode.value, self.front_chances);
        let side = |front: Option<FrontChances>| front.map(FrontChances::likeliest).unwrap_or_default();
        // A user's map lights every front alike, and would have to be read again.
        let has_same_light =
            mode == uploaded.mode && (look.environment.is_some() || side(front) == side(uploaded.front));
        let renderer = match has_same_light && scene.revision() == uploaded.scene.revision() {
            true => uploaded.renderer.clone(),
            false => uploaded.renderer.relit(scene, look.resolve(mode, front)?)?,
        };
        let warnings = [scene.warnings(), &self.warnings()].concat();
        Ok(Viewfinder { machine: uploaded.machine, scene, mode, front, renderer, warnings })
    }

    /// One for each decision that was close.
    pub fn warnings(&self) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if self.mode.is_doubtful(SURE_MODE) {
            let message = match self.mode.value {
                Mode::World => "it was taken for a world, but may be one thing; if so, shoot it with --mode object",
                Mode::Object => {
                    "it is shown whole, but may be a place to look round in; if so, shoot it with --mode world"
                }
            };
            warnings.push(Warning::new(warning_code::DOUBTFUL_MODE, message));
        }
        if let Some(up) = self.up.filter(|up| up.is_doubtful(SURE_UP)) {
            let guess = up.value.name();
            let message = format!(
                "the file does not say which way is up, and {guess} was guessed; if that is wrong, shoot it with --up"
            );
            warnings.push(Warning::new(warning_code::UP_AXIS, message));
        }
        warnings
    }
}
