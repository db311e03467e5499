//! Weighs a scene's shape, and what the scorer sees of it from outside.

use std::borrow::Cow;

use super::decision::{Basis, Decision, Given, Understanding};
use super::outside_views::{OutsideViews, Ring, Slant};
use crate::inference::{LinearHead, ShippedHeads};
use crate::renderer::Environment;
use crate::scene::{Scene, Up, UpGuess, Warning};
use crate::scene_setup::{fitted, shape_features};
use crate::search::linear::logistic;
use crate::{Error, Front, FrontChances, Mode, Scorer, Viewfinder, warning_code};

/// A scene is a world from this probability. A small world shown whole is still a thumbnail, and the inside of a van is
/// not, so doubt counts for an object.
const WORLD_BY_VIEWS: f64 = 0.55;
/// The same by the shape alone, which is wrong more often.
const WORLD_BY_SHAPE: f64 = 0.75;
/// The share of a capture's outside views that may be smears. An object's plinth reaches 0.4, and a room starts at 0.5.
const MAX_SMEARED_OBJECT: f64 = 0.45;
/// The log-odds of a world for each unit of that share above it.
const SMEAR_ODDS: f64 = 20.0;
/// The probability from which such views overrule the axis that is usual.
const SURE_UP_OF_SMEARS: f64 = 0.6;
/// An axis is looked at if the shape gives it at least this probability.
const PLAUSIBLE_UP: f64 = 0.004;

/// Decides what `uploaded` is, which way is up and which side is its front, from its shape and from a few views.
///
/// Only the default model has heads for such views. With any other `scorer` the shape alone decides.
pub fn understand<'a>(uploaded: &Viewfinder<'a>, scorer: &Scorer, given: Given) -> Result<Understanding<'a>, Error> {
    ShapeOdds::of(uploaded.scene, given).with_views(uploaded, scorer)
}

/// The same with no device and no scorer. It leans further towards an object.
pub fn understand_by_shape(scene: &Scene, given: Given) -> Understanding<'_> {
    ShapeOdds::of(scene, given).alone()
}

/// A warning if `uploaded` was kept on its axis for the sake of a camera or a region, and the views speak against that
/// axis. Those may then have been meant for the scene as it should stand.
pub fn kept_axis_warning(uploaded: &Viewfinder, scorer: &Scorer) -> Result<Option<Warning>, Error> {
    let Some(UpGuess { up: kept, .. }) = uploaded.scene.up_guess() else { return Ok(None) };
    let given = Given { mode: Some(Mode::World), ..Given::default() };
    let likeliest = understand(uploaded, scorer, given)?.up.map_or(kept, |up| up.value);
    let message = format!(
        "a given camera or region kept it with {} up, but it looks as if {} is; say which with --up, or with up in a \
         manifest",
        kept.name(),
        likeliest.name(),
    );
    Ok((likeliest != kept).then(|| Warning::new(warning_code::UP_AXIS, message)))
}

/// What the shape of a scene says, as that was loaded.
pub struct ShapeOdds<'a> {
    scene: &'a Scene,
    given: Given,
    /// Unless the mode is given, or the format settles it.
    world_odds: Option<f64>,
    /// If the axis is to be decided.
    up_odds: Option<[f64; 6]>,
}

impl<'a> ShapeOdds<'a> {
    pub fn of(scene: &'a Scene, given: Given) -> Self {
        let (world_odds, up_odds) = rayon::join(
            || given.mode.or(Mode::promised_by(scene)).is_none().then(|| shape_features::world_odds(scene)),
            || scene.up_guess().filter(|_| !given.keeps_axes).map(|guess| shape_features::up_odds(scene, guess)),
        );
        Self { scene, given, world_odds, up_odds }
    }

    /// The mode that views will most likely confirm.
    pub fn likely_mode(&self) -> Mode {
        self.given.mode.unwrap_or(if self.world_odds > Some(0.0) { Mode::World } else { Mode::Object })
    }

    /// See [`understand_by_shape`].
    pub fn alone(self) -> Understanding<'a> {
        let up = self.up_alone();
        let (scene, shape_odds) = self.stand_up(up);
        let mode = self.mode(shape_odds, None);
        let front = self.settled_front().filter(|_| mode.value == Mode::Object);
        Understanding { scene, mode, up, front, front_chances: front.map(|front| front.value.into()) }
    }

    /// See [`understand`].
    pub fn with_views(self, uploaded: &Viewfinder, scorer: &Scorer) -> Result<Understanding<'a>, Error> {
        let is_front_open = self.given.mode != Some(Mode::World) && self.settled_front().is_none();
        let is_any_open = self.world_odds.is_some() || self.up_odds.is_some() || is_front_open;
        let Some(heads) = scorer.shipped_heads().filter(|_| is_any_open) else { return Ok(self.alone()) };
        let mut views = OutsideViews::new(uploaded, scorer, Environment::light_tent())?;

        let up = self.up_odds.map(|odds| up_by_views(odds, &mut views, heads)).transpose()?;
        if let Some(mode) = self.captured_from_within(&views)? {
            // Views of smears seldom tell which way is up.
            let up = up.filter(|up| up.confidence > Some(SURE_UP_OF_SMEARS)).or(self.up_alone());
            return Ok(Understanding { scene: self.stand_up(up).0, mode, up, front: None, front_chances: None });
        }
        let axis = up.map(|up| up.value).or(self.scene.up_guess().map(|guess| guess.up)).unwrap_or(Up::Y);
        let (scene, shape_odds) = self.stand_up(up);

        let ring = views.rings(&[(axis, Slant::Left)])?.remove(0);
        let mode = self.mode(shape_odds, Some(mean(&heads.place, &ring)));

        let (front, front_chances) = match (mode.value, self.settled_front()) {
            (Mode::World, _) => None,
            (Mode::Object, Some(settled)) => Some((settled, settled.value.into())),
            (Mode::Object, None) => {
                let odds = front_odds(&views.rings(&[(axis, Slant::Left), (axis, Slant::Right)])?, heads);
                Some((likeliest(Front::ALL, odds, Basis::Views), FrontChances(softmax(odds))))
            }
        }
        .unzip();
        Ok(Understanding { scene, mode, up, front, front_chances })
    }

    fn up_alone(&self) -> Option<Decision<Up>> {
        self.up_odds.map(|odds| match self.scene.up_guess().filter(|_| self.scene.splat_count() > 0) {
            // A capture's rough surface says less than its format's custom.
            Some(assumed) => Decision::settled(assumed.up, Basis::Format),
            None => likeliest(Up::ALL, odds, Basis::Shape),
        })
    }

    /// A world, if the mode is open and the scene is splats that are mostly smears from outside.
    fn captured_from_within(&self, views: &OutsideViews) -> Result<Option<Decision<Mode>>, Error> {
        let Some(shape_odds) = self.world_odds.filter(|_| self.scene.splat_count() > 0) else { return Ok(None) };
        let odds = SMEAR_ODDS * (f64::from(views.smeared_share()?) - MAX_SMEARED_OBJECT);
        let [confidence, by_shape] = [odds, shape_odds].map(|odds| Some(logistic(odds)));
        Ok((odds > 0.0).then_some(Decision { value: Mode::World, basis: Basis::Views, confidence, by_shape }))
    }

    /// The scene as it stands on `up`, and the log-odds that that is a world.
    fn stand_up(&self, up: Option<Decision<Up>>) -> (Cow<'a, Scene>, Option<f64>) {
        let Some(Decision { value: up, .. }) = up else { return (Cow::Borrowed(self.scene), self.world_odds) };
        let scene = self.scene.stood_up(up);
        let has_turned = self.scene.up_guess().is_some_and(|UpGuess { up: before, .. }| before != up);
        let world_odds = self.world_odds.map(|odds| if has_turned { shape_features::world_odds(&scene) } else { odds });
        (Cow::Owned(scene), world_odds)
    }

    /// By the `shape_odds`, and the log-odds that the views add to them if there are any.
    fn mode(&self, shape_odds: Option<f64>, view_odds: Option<f64>) -> Decision<Mode> {
        let Some(shape_odds) = shape_odds else {
            return Decision::settled(
                self.likely_mode(),
                if self.given.mode.is_some() { Basis::Given } else { Basis::Format },
            );
        };
        let (odds, threshold, basis) = match view_odds {
            Some(view_odds) => (fitted::WORLD_SHAPE_WEIGHT * shape_odds + view_odds, WORLD_BY_VIEWS, Basis::Views),
            None => (shape_odds, WORLD_BY_SHAPE, Basis::Shape),
        };
        let (value, sign) = if logistic(odds) >= threshold { (Mode::World, 1.0) } else { (Mode::Object, -1.0) };
        Decision { value, basis, confidence: Some(logistic(sign * odds)), by_shape: Some(logistic(sign * shape_odds)) }
    }

    fn settled_front(&self) -> Option<Decision<Front>> {
        let promised = Front::promised_by(self.scene).map(|front| Decision::settled(front, Basis::Format));
        self.given.front.map(|front| Decision::settled(front, Basis::Given)).or(promised)
    }
}

/// Looks at the scene on each axis that its `shape_odds` leave plausible.
fn up_by_views(shape_odds: [f64; 6], views: &mut OutsideViews, heads: &ShippedHeads) -> Result<Decision<Up>, Error> {
    let probabilities = softmax(shape_odds);
    let plausible = Up::ALL.into_iter().filter(|&up| probabilities[up as usize] >= PLAUSIBLE_UP);
    let wanted: Vec<(Up, Slant)> = plausible.map(|up| (up, Slant::Left)).collect();

    let mut odds = [f64::NEG_INFINITY; 6];
    for (&(up, _), ring) in wanted.iter().zip(views.rings(&wanted)?) {
        odds[up as usize] = fitted::UP_SHAPE_WEIGHT * shape_odds[up as usize] + mean(&heads.upright, &ring);
    }
    let up = likeliest(Up::ALL, odds, Basis::Views);
    Ok(Decision { by_shape: Some(probabilities[up.value as usize]), ..up })
}

/// A side is the front if it looks like one, and the opposite side like a back.
fn front_odds(rings: &[Ring], heads: &ShippedHeads) -> [f64; 4] {
    std::array::from_fn(|side| {
        let opposite = (side + 2) % Front::ALL.len();
        let of_ring = |ring: &Ring| heads.front.log_odds(&ring[side]) + heads.rear.log_odds(&ring[opposite]);
        fitted::FRONT[side] + rings.iter().map(of_ring).sum::<f64>() / rings.len() as f64
    })
}

fn mean(head: &LinearHead, ring: &Ring) -> f64 {
    ring.iter().map(|embedding| head.log_odds(embedding)).sum::<f64>() / ring.len() as f64
}

fn softmax<const N: usize>(log_odds: [f64; N]) -> [f64; N] {
    let greatest = log_odds.into_iter().fold(f64::NEG_INFINITY, f64::max);
    let odds = log_odds.map(|value| (value - greatest).exp());
    odds.map(|value| value / odds.iter().sum::<f64>())
}

fn likeliest<T, const N: usize>(choices: [T; N], log_odds: [f64; N], basis: Basis) -> Decision<T> {
    let ranked = choices.into_iter().zip(softmax(log_odds));
    let (value, probability) = ranked.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there are choices");
    Decision { value, basis, confidence: Some(probability), by_shape: (basis == Basis::Shape).then_some(probability) }
}
