//! Predicts a frame's cost as a fixed part plus a part that grows with its pixels.
//!
//! The fixed share is never known, so each move assumes the share that is safe for it. A fall after a miss assumes a
//! large one, and lands within the budget at once. A rise assumes none, and so never overshoots.

use super::levels::MIN_SCALE;

/// Fixed shares of a frame at full scale: the usual one, and the one that is assumed after a miss.
const USUAL_FIXED_SHARE: f64 = 0.3;
const WORST_FIXED_SHARE: f64 = 0.7;
/// Frames aim this far under the budget, and further by their jitter.
const MARGIN: f64 = 0.13;
/// The scale falls once the cost is this share over the aim.
const FALL_HYSTERESIS: f64 = 0.02;
/// The scale rises once it could rise by this much.
const RISE_HYSTERESIS: f64 = 0.01;
/// The weight of a new frame in the cost, if it is dearer than expected and if it is cheaper, and in the jitter.
const DEARER_GAIN: f64 = 0.55;
const CHEAPER_GAIN: f64 = 0.27;
const JITTER_GAIN: f64 = 0.13;
/// A change in cost is noise up to this share, plus this multiple of the jitter.
const NOISE_FLOOR: f64 = 0.04;
const NOISE_PER_JITTER: f64 = 3.5;
/// No frame counts for more jitter than this, and a spike counts for as much.
const MAX_JITTER: f64 = 0.42;
/// Frames in a row that must have room before it rises.
const FRAMES_TO_RISE: u32 = 2;
/// A jump within this many frames of a spike is taken to be real.
const SPIKE_MEMORY: u32 = 3;

#[derive(Clone, Debug, Default)]
pub struct Predictive {
    /// The share of the budget that full scale would take.
    full_scale_load: Option<f64>,
    /// The mean relative difference between one frame and the next at the same scale.
    jitter: f64,
    /// The last frame's share of the budget, and its scale.
    last_load: f64,
    last_scale: f64,
    /// After a jump in cost, the scale to go back to if it proves to be one frame's spike.
    scale_before_jump: Option<f64>,
    /// Frames left in which a jump is taken to be real.
    spike_memory: u32,
    /// Frames in a row that had room to rise.
    frames_with_room: u32,
}

/// The cost at `scale` over that at full scale.
fn cost(scale: f64, fixed: f64) -> f64 {
    fixed + (1.0 - fixed) * scale * scale
}

/// The scale that costs `ratio` times what `scale` does.
fn rescale(scale: f64, ratio: f64, fixed: f64) -> f64 {
    ((ratio * cost(scale, fixed) - fixed) / (1.0 - fixed)).clamp(MIN_SCALE * MIN_SCALE, 1.0).sqrt()
}

impl Predictive {
    /// Takes the share of the budget that a frame at `scale` took, and gives what the `current` scale should become.
    pub fn observe(&mut self, load: f64, scale: f64, current: f64) -> f64 {
        let seen = load / cost(scale, USUAL_FIXED_SHARE);
        let aim = 1.0 / (1.0 + MARGIN + self.jitter);
        let full_scale_load = self.full_scale_load.get_or_insert(seen);
        let error = seen / *full_scale_load - 1.0;
        let fallen = current.min(rescale(scale, aim / load, WORST_FIXED_SHARE));
        let noise = NOISE_FLOOR + NOISE_PER_JITTER * self.jitter;
        let last_load = std::mem::replace(&mut self.last_load, load);
        let last_scale = std::mem::replace(&mut self.last_scale, scale);
        let has_jumped = error > noise;
        self.spike_memory = self.spike_memory.saturating_sub(1);
        match self.scale_before_jump.take() {
            // A frame at a lower scale cannot tell, since the fixed share is not known.
            Some(scale_before_jump) if !has_jumped && scale >= scale_before_jump => {
                self.spike_memory = SPIKE_MEMORY;
                self.jitter += JITTER_GAIN * (MAX_JITTER - self.jitter);
                return scale_before_jump;
            }
            None if has_jumped && self.spike_memory == 0 => self.scale_before_jump = Some(current),
            _ if has_jumped => *full_scale_load = seen,
            _ => {
                if last_scale == scale {
                    self.jitter += JITTER_GAIN * ((load / last_load - 1.0).abs().min(MAX_JITTER) - self.jitter);
                }
                let gain = if error < -noise {
                    1.0
                } else if error < 0.0 {
                    CHEAPER_GAIN
                } else {
                    DEARER_GAIN
                };
                *full_scale_load *= 1.0 + error * gain;
            }
        }
        let expected = *full_scale_load * cost(current, USUAL_FIXED_SHARE);
        let risen = rescale(current, aim / expected, 0.0).min(rescale(scale, aim / load, 0.0));
        let has_room = !has_jumped && (risen > current + RISE_HYSTERESIS || risen == 1.0);
        self.frames_with_room = if has_room { self.frames_with_room + 1 } else { 0 };
        if has_jumped && load > 1.0 {
            fallen
        } else if expected > aim * (1.0 + FALL_HYSTERESIS) {
            rescale(current, aim / expected, USUAL_FIXED_SHARE)
        } else if self.frames_with_room >= FRAMES_TO_RISE {
            self.frames_with_room = 0;
            risen
        } else {
            current
        }
    }
}
