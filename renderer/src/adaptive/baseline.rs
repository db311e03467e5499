//! The rule of HoloToolkit's AdaptiveQuality.

use super::{FLOOR, TOP};

/// Shares of the budget.
const LIGHT: f64 = 0.75;
const HEAVY: f64 = 0.95;
/// Light frames in a row, all since the last change, that raise the level.
const RUN: u32 = 7;
/// The first frame after a change that may bring another.
const WAIT: u32 = 5;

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
        self.light_run = if load < LIGHT { self.light_run.saturating_add(1) } else { 0 };
        let drop = match load {
            _ if self.since_change < WAIT => self.drop,
            _ if load > HEAVY => (self.drop + 2).min(2 * TOP),
            _ if self.light_run >= RUN => (self.drop - 1).max(0),
            _ => self.drop,
        };
        if drop != self.drop {
            *self = Self { drop, ..Self::default() };
        }
        1.0 - (1.0 - FLOOR) * f64::from(drop) / f64::from(2 * TOP)
    }
}
