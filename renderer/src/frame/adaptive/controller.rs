//! The controller, which joins a policy for frame times with one for distance.

use std::time::Duration;

use super::baseline::Baseline;
use super::distance_scale::DistanceScale;
use super::levels::{MAX_LEVEL, MIN_SCALE};
use super::predictive::Predictive;

/// How frame times steer the scale.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    /// Predicts a frame's cost from its pixel count, and goes straight to the scale that fits.
    #[default]
    Predictive,
    /// HoloToolkit's rule: a frame over 95% of the budget drops two levels, seven under 75% raise one, and nothing
    /// changes until the fifth frame after a change.
    Baseline,
    /// They do not.
    Fixed,
}

/// A quality to draw at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Setting {
    /// The share of the full width and height to draw.
    pub scale: f64,
}

impl Setting {
    /// The nearest level: -5 at half scale or less, and 5 at full scale.
    pub fn level(self) -> i32 {
        (((self.scale - MIN_SCALE) / (1.0 - MIN_SCALE) * f64::from(2 * MAX_LEVEL)).round() as i32 - MAX_LEVEL)
            .max(-MAX_LEVEL)
    }
}

/// The event that [`AdaptiveQuality`] gives for each change.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the usual meanings")]
pub struct Change {
    pub before: Setting,
    pub after: Setting,
}

#[derive(Clone, Debug)]
enum Rule {
    Predictive(Predictive),
    Baseline(Baseline),
    Fixed,
}

/// A controller. Its scale is the lower of two: one that follows frame times, and one that follows a distance.
#[derive(Clone, Debug)]
pub struct AdaptiveQuality {
    budget: Duration,
    rule: Rule,
    distance_scale: Option<DistanceScale>,
    by_time: f64,
    by_distance: f64,
}

impl AdaptiveQuality {
    /// Starts at full scale.
    pub fn new(budget: Duration, policy: Policy, distance_scale: Option<DistanceScale>) -> Self {
        let rule = match policy {
            Policy::Predictive => Rule::Predictive(Predictive::default()),
            Policy::Baseline => Rule::Baseline(Baseline::default()),
            Policy::Fixed => Rule::Fixed,
        };
        Self { budget, rule, distance_scale, by_time: 1.0, by_distance: 1.0 }
    }

    /// What to draw the next frame at.
    pub fn setting(&self) -> Setting {
        Setting { scale: self.by_time.min(self.by_distance) }
    }

    /// Takes the `time` of a frame that was drawn at `scale`. Reports come in order, and may be some frames late. A
    /// time of zero is one that was not measured.
    pub fn observe(&mut self, time: Duration, scale: f64) -> Option<Change> {
        let before = self.setting();
        let load = time.div_duration_f64(self.budget);
        self.by_time = match &mut self.rule {
            _ if !(load.is_normal() && scale > 0.0 && scale <= 1.0) => self.by_time,
            Rule::Predictive(rule) => rule.observe(load, scale, self.by_time),
            Rule::Baseline(rule) => rule.observe(load),
            Rule::Fixed => 1.0,
        };
        self.change(before)
    }

    /// Takes, once a frame, the `distance` that [`DistanceScale::distance`] describes.
    pub fn approach(&mut self, distance: f64) -> Option<Change> {
        let before = self.setting();
        self.by_distance =
            self.distance_scale.map_or(1.0, |distance_scale| distance_scale.follow(self.by_distance, distance));
        self.change(before)
    }

    fn change(&self, before: Setting) -> Option<Change> {
        (before != self.setting()).then(|| Change { before, after: self.setting() })
    }
}
