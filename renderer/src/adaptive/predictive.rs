//! Predicts a frame's cost as a fixed part plus a part that grows with its pixels.
//!
//! The fixed share is never known, so each move assumes the share that is safe for it. A fall after a miss assumes a
//! large one, and lands within the budget at once. A rise assumes none, and so never overshoots.

use super::FLOOR;

/// Fixed shares of a frame at full scale: the usual one, and the one that is assumed after a miss.
const USUAL: f64 = 0.3;
const WORST: f64 = 0.7;
/// Frames aim this far under the budget, and further by their jitter.
const MARGIN: f64 = 0.13;
/// The scale stays as it is until the cost is this share over the aim, or the scale could rise by this much.
const SLACK: [f64; 2] = [0.02, 0.01];
/// The weight of a new frame in the cost, if it is dearer than expected and if it is cheaper, and in the jitter.
const GAINS: [f64; 3] = [0.55, 0.27, 0.13];
/// No frame counts for more jitter than this, and a spike counts for as much.
const MAX_JITTER: f64 = 0.42;
/// Frames in a row that must have room before it rises.
const PATIENCE: u32 = 2;
/// A jump within this many frames of a spike is taken to be real.
const MEMORY: u32 = 3;

#[derive(Clone, Debug, Default)]
pub struct Predictive {
    /// The share of the budget that full scale would take.
    full: Option<f64>,
    /// The mean relative difference between one frame and the next at the same scale.
    jitter: f64,
    /// The last frame's share of the budget, and its scale.
    last: (f64, f64),
    /// After a jump in cost, the scale to go back to if it proves to be one frame's spike.
    retreat: Option<f64>,
    wary: u32,
    roomy: u32,
}

/// The cost at `scale` over that at full scale.
fn cost(scale: f64, fixed: f64) -> f64 {
    fixed + (1.0 - fixed) * scale * scale
}

/// The scale that costs `ratio` times what `scale` does.
fn rescale(scale: f64, ratio: f64, fixed: f64) -> f64 {
    ((ratio * cost(scale, fixed) - fixed) / (1.0 - fixed)).clamp(FLOOR * FLOOR, 1.0).sqrt()
}

impl Predictive {
    /// Takes the share of the budget that a frame at `scale` took, and gives what the `current` scale should become.
    pub fn observe(&mut self, load: f64, scale: f64, current: f64) -> f64 {
        let seen = load / cost(scale, USUAL);
        let aim = 1.0 / (1.0 + MARGIN + self.jitter);
        let full = self.full.get_or_insert(seen);
        let error = seen / *full - 1.0;
        let fallen = current.min(rescale(scale, aim / load, WORST));
        let noise = 0.04 + 3.5 * self.jitter;
        let last = std::mem::replace(&mut self.last, (load, scale));
        let has_jumped = error > noise;
        self.wary = self.wary.saturating_sub(1);
        match self.retreat.take() {
            // A frame at a lower scale cannot tell, since the fixed share is not known.
            Some(retreat) if !has_jumped && scale >= retreat => {
                self.wary = MEMORY;
                self.jitter = self.jitter + GAINS[2] * (MAX_JITTER - self.jitter);
                return retreat;
            }
            None if has_jumped && self.wary == 0 => self.retreat = Some(current),
            _ if has_jumped => *full = seen,
            _ => {
                if last.1 == scale {
                    self.jitter += GAINS[2] * ((load / last.0 - 1.0).abs().min(MAX_JITTER) - self.jitter);
                }
                *full *= 1.0 + error * if error < -noise { 1.0 } else { GAINS[usize::from(error < 0.0)] };
            }
        }
        let expected = *full * cost(current, USUAL);
        let risen = rescale(current, aim / expected, 0.0).min(rescale(scale, aim / load, 0.0));
        let has_room = !has_jumped && (risen > current + SLACK[1] || risen == 1.0);
        self.roomy = if has_room { self.roomy + 1 } else { 0 };
        if has_jumped && load > 1.0 {
            fallen
        } else if expected > aim * (1.0 + SLACK[0]) {
            rescale(current, aim / expected, USUAL)
        } else if self.roomy >= PATIENCE {
            self.roomy = 0;
            risen
        } else {
            current
        }
    }
}
