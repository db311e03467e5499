//! Chooses a picture's exposure from the light on its subject.

use glam::Vec3;

use super::survey::Survey;
use crate::lighting::color::luminance;

/// The light that falls on the subject is first brought to this level, as an incident meter would bring it.
const INCIDENT: f32 = 0.92;
/// Light counts only within this many stops of the median, so that a window or a dark corner does not decide.
const INCIDENT_STOPS: f32 = 2.5;
/// The median counts as no dimmer than the highlights over this, in case most of a view is black.
const MAX_CONTRAST: f32 = 100.0;
/// The geometric mean of luminance that the meter then aims at.
const KEY: f32 = 0.28;
/// It goes only this share of the way: down, so that a pale model stays pale, and up, so that dark paint stays dark.
const ADAPTATION: [f32; 2] = [0.3, 0.6];
/// Black paint and lamps count as no darker and no brighter than this.
const LUMINANCE_RANGE: [f32; 2] = [0.015, 1.5];
/// This share of the picture should stay under that level. The rest may burn out.
const HIGHLIGHT_SHARE: f32 = 0.9;
const HIGHLIGHT: f32 = 0.95;
/// The most stops that the subject gives up for that.
const HIGHLIGHT_STOPS: f32 = 0.9;

/// In stops, for the `light` on each of a survey's receivers. `None` if there is no light to meter.
pub fn meter(survey: &Survey, light: &[Vec3]) -> Option<f32> {
    let levels = || light.iter().map(|&light| luminance(light));
    let median = survey.percentile(levels(), 0.5).max(survey.percentile(levels(), HIGHLIGHT_SHARE) / MAX_CONTRAST);
    let median = Some(median).filter(|median| median.is_normal())?.log2();
    let mean = |values: &mut dyn Iterator<Item = f32>| {
        values.zip(&survey.weights).map(|(value, weight)| value * weight).sum::<f32>()
    };
    let incident =
        mean(&mut levels().map(|level| level.log2().clamp(median - INCIDENT_STOPS, median + INCIDENT_STOPS)));
    let stops = INCIDENT.log2() - incident;

    let shown = || {
        survey
            .iter()
            .zip(light)
            .map(|((receiver, _), &light)| (receiver.albedo * light + receiver.emission) * stops.exp2())
    };
    let [darkest, brightest] = LUMINANCE_RANGE;
    let to_key = KEY.log2() - mean(&mut shown().map(|color| luminance(color).clamp(darkest, brightest).log2()));
    let adapted = to_key * ADAPTATION[usize::from(to_key > 0.0)];
    let headroom = (HIGHLIGHT / survey.percentile(shown().map(Vec3::max_element), HIGHLIGHT_SHARE)).log2();
    Some(stops + headroom.clamp(adapted - HIGHLIGHT_STOPS, adapted))
}
