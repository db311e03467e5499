//! The rule of HoloToolkit's AdaptiveQuality.

use super::levels::{MAX_LEVEL, MIN_SCALE};

/// Shares of the budget.
const LIGHT_LOAD: f64 = 0.75;
const HEAVY_LOAD: f64 = 0.95;
/// Light frames in a row, all since the last change, that raise the level.
const LIGHT_FRAMES_TO_RISE: u32 = 7;
/// The first frame after a change that may bring another.
const COOLDOWN_FRAMES: u32 = 5;

#[derive(Clone, Debug, Default)]
pub struct Baseline {
    /// Levels below the top.
    drop: i32,
    since_change: u32,
    light_run: u32,
}

impl Baseline {
    /// Takes a frame's share of the budget, and gives the scale.
    pub fn observe(&mut self, load: f64) -> f64 {
        self.since_change = self.since_change.saturating_add(1);
        self.light_run = if load < LIGHT_LOAD { self.light_run.saturating_add(1) } else { 0 };
        let drop = match load {
            _ if self.since_change < COOLDOWN_FRAMES => self.drop,
            _ if load > HEAVY_LOAD => (self.drop + 2).min(2 * MAX_LEVEL),
            _ if self.light_run >= LIGHT_FRAMES_TO_RISE => (self.drop - 1).max(0),
            _ => self.drop,
        };
        if drop != self.drop {
            *self = Self { drop, ..Self::default() };
        }
        1.0 - (1.0 - MIN_SCALE) * f64::from(drop) / f64::from(2 * MAX_LEVEL)
    }
}
