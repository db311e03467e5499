//! The transforms of COLLADA's nodes, at rest or as an animation has them.

use std::collections::HashMap;

use glam::{DAffine3, DMat3, DVec3};

use super::library::{Library, matrix};
use crate::load::formats::xml::{Element, numbers};

/// Values that replace some of a transform's.
struct Change {
    first: usize,
    values: Vec<f64>,
}

/// By a node's id, and its transform's sid.
#[derive(Default)]
pub struct Pose<'a>(HashMap<(&'a str, &'a str), Vec<Change>>);

impl<'a> Pose<'a> {
    /// As the `channels` have it at `time`. Between keys it is linear.
    pub fn at(library: &Library<'a>, channels: impl Iterator<Item = Element<'a>>, time: f64) -> Self {
        let mut pose = Self::default();
        for channel in channels {
            let Some((node, target)) = channel.attribute("target").and_then(|target| target.split_once('/')) else {
                continue;
            };
            let (sid, member) = target.split_at(target.find(['.', '(']).unwrap_or(target.len()));
            let change =
                first_value(member).zip(sample(library, channel, time)).map(|(first, values)| Change { first, values });
            pose.0.entry((node, sid)).or_default().extend(change);
        }
        pose
    }

    /// From a `node`'s space to its parent's.
    pub fn transform(&self, node: Element<'a>) -> DAffine3 {
        let step = |element: Element<'a>| {
            let mut values: Vec<f64> = numbers(element.text()).collect();
            let changes = node.attribute("id").zip(element.attribute("sid")).and_then(|key| self.0.get(&key));
            for change in changes.into_iter().flatten() {
                values.iter_mut().skip(change.first).zip(&change.values).for_each(|(value, new)| *value = *new);
            }
            let vector = |first: usize| DVec3::from_slice(&values[first..]);
            match (element.name(), values.len()) {
                ("matrix", _) => matrix(&values),
                ("translate", 3..) => DAffine3::from_translation(vector(0)),
                ("scale", 3..) => DAffine3::from_scale(vector(0)),
                ("rotate", 4..) if vector(0) != DVec3::ZERO => {
                    DAffine3::from_axis_angle(vector(0).normalize(), values[3].to_radians())
                }
                ("lookat", 9..) => {
                    let back = (vector(0) - vector(3)).normalize();
                    let right = vector(6).cross(back).normalize();
                    DAffine3::from_mat3_translation(DMat3::from_cols(right, back.cross(right), back), vector(0))
                }
                _ => DAffine3::IDENTITY,
            }
        };
        node.children().map(step).fold(DAffine3::IDENTITY, |outer, inner| outer * inner)
    }
}

/// The time of a `channel`'s last key.
pub fn last_key<'a>(library: &Library<'a>, channel: Element<'a>) -> Option<f64> {
    let sampler = library.follow(channel, "source", "sampler")?;
    library.source(library.input(sampler, "INPUT")?).values.last().copied()
}

/// The place among a transform's values of the `member` that a channel sets.
fn first_value(member: &str) -> Option<usize> {
    let subscripts: Vec<usize> = member.split(['(', ')']).filter_map(|subscript| subscript.parse().ok()).collect();
    match (member, &subscripts[..]) {
        ("" | ".X", _) => Some(0),
        (".Y", _) => Some(1),
        (".Z", _) => Some(2),
        (".ANGLE", _) => Some(3),
        (_, &[index]) => Some(index),
        (_, &[column @ 0..4, row @ 0..4]) => Some(4 * row + column),
        _ => None,
    }
}

fn sample<'a>(library: &Library<'a>, channel: Element<'a>, time: f64) -> Option<Vec<f64>> {
    let sampler = library.follow(channel, "source", "sampler")?;
    let times = &library.source(library.input(sampler, "INPUT")?).values;
    let keys = library.source(library.input(sampler, "OUTPUT")?);
    let next = times.partition_point(|&key| key <= time);
    let before = next.saturating_sub(1);
    let after = next.min(times.len().checked_sub(1)?);
    let span = times[after] - times[before];
    let share = if span > 0.0 { (time - times[before]) / span } else { 0.0 };
    let key = |index: usize| keys.values.chunks_exact(keys.stride).nth(index);
    Some(key(before)?.iter().zip(key(after)?).map(|(from, to)| from + (to - from) * share).collect())
}
