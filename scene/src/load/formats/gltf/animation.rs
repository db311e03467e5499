//! Poses the nodes as an animation has them at one time.

use glam::DQuat;

use super::accessor::Accessors;
use super::schema::{Animation, AnimationSampler, Node};
use crate::Error;
use crate::error::indexed;

/// Before its first key and after its last, a channel holds still. Gives the time of the last key of all.
pub fn pose(accessors: &Accessors, animation: &Animation, time: f64, nodes: &mut [Node]) -> Result<f64, Error> {
    let mut end = 0.0;
    for channel in &animation.channels {
        let Some(node) = channel.target.node.and_then(|node| nodes.get_mut(node)) else { continue };
        let sampler = indexed(&animation.samplers, channel.sampler, "animation sampler")?;
        let path = &*channel.target.path;
        let times: Vec<f64> = accessors.floats::<1>(sampler.input)?.into_iter().map(|[time]| time.into()).collect();
        end = times.last().map_or(end, |last| last.max(end));
        let values = sample(accessors, sampler, &times, time, path)?;
        match (path, &values[..]) {
            ("translation", &[x, y, z, _]) => node.translation = [x, y, z],
            ("rotation", &[x, y, z, w]) => node.rotation = Some([x, y, z, w]),
            ("scale", &[x, y, z, _]) => node.scale = Some([x, y, z]),
            ("weights", _) => node.weights = Some(values.iter().map(|&weight| weight as f32).collect()),
            _ => {}
        }
    }
    Ok(end)
}

/// A weight for each morph target, or else four numbers.
fn sample(
    accessors: &Accessors,
    sampler: &AnimationSampler,
    times: &[f64],
    time: f64,
    path: &str,
) -> Result<Vec<f64>, Error> {
    // A key of a cubic spline holds an in-tangent, a value and an out-tangent.
    let parts = if sampler.interpolation == "CUBICSPLINE" { 3 } else { 1 };
    let Some(rows_per_value) = accessors.get(sampler.output)?.count.checked_div(times.len() * parts) else {
        return Ok(Vec::new());
    };
    let read = |key: usize, part: usize| -> Result<Vec<f64>, Error> {
        let first = (key * parts + part) * rows_per_value;
        let rows = accessors.floats_in::<4>(sampler.output, first..first + rows_per_value)?;
        Ok(rows
            .iter()
            .flat_map(|row| &row[..if path == "weights" { 1 } else { 4 }])
            .map(|&value| value.into())
            .collect())
    };

    let next = times.partition_point(|&key| key <= time);
    let before = next.saturating_sub(1);
    let after = next.min(times.len() - 1);
    let from = read(before, parts / 2)?;
    let to = read(after, parts / 2)?;
    let span = times[after] - times[before];
    let t = if span > 0.0 && sampler.interpolation != "STEP" { (time - times[before]) / span } else { 0.0 };

    if parts == 3 {
        let out_tangent = read(before, 2)?;
        let in_tangent = read(after, 0)?;
        let hermite = |i: usize| {
            let slopes = span * t * (1.0 - t) * ((1.0 - t) * out_tangent[i] - t * in_tangent[i]);
            from[i] + (to[i] - from[i]) * t * t * (3.0 - 2.0 * t) + slopes
        };
        return Ok((0..from.len()).map(hermite).collect());
    }
    if path == "rotation" && from.len() == 4 {
        let [from, to] = [from, to].map(|values| DQuat::from_slice(&values).normalize());
        return Ok(from.slerp(to, t).to_array().into());
    }
    Ok(from.iter().zip(to).map(|(from, to)| from + (to - from) * t).collect())
}
