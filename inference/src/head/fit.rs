//! Logistic regression with a ridge penalty, and its accuracy by cross-validation.

use rayon::prelude::*;
use serde::Serialize;

use crate::model::dot;

pub const FOLDS: usize = 5;
/// The penalty on the weights, against the summed loss of all examples. It is fixed, so that no choice is made on the
/// held-out examples, and it keeps scores off 0 and 1, where a search would have no slope to climb.
const PENALTY: f32 = 0.25;
const STEPS: usize = 300;

/// How often a head is right about examples that it was not fitted to. Each example is held out once.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Accuracy {
    /// The mean of the next two, so that guessing gives 0.5 however unequal the kinds are.
    pub balanced: f64,
    /// The share of good examples that scored over 0.5.
    pub good: f64,
    /// The share of bad examples that did not.
    pub bad: f64,
}

pub struct Line {
    pub weights: Vec<f32>,
    pub bias: f32,
}

pub fn fit(good: &[Vec<f32>], bad: &[Vec<f32>]) -> (Line, Accuracy) {
    // Folds are runs of neighbours, since pictures with neighbouring names are often of one scene.
    let held = |examples: &[Vec<f32>], fold: usize| examples.len() * fold / FOLDS..examples.len() * (fold + 1) / FOLDS;
    let without = |fold: usize| {
        regress([good, bad].map(|examples| {
            let kept = examples.iter().enumerate().filter(|(index, _)| !held(examples, fold).contains(index));
            kept.map(|(_, example)| example.as_slice()).collect()
        }))
    };
    // The last fold is empty.
    let mut lines: Vec<Line> = (0..=FOLDS).into_par_iter().map(without).collect();
    let whole = lines.pop().expect("there are folds");
    let [good, bad] = [(good, true), (bad, false)].map(|(examples, wanted)| {
        let right = |(fold, line): (usize, &Line)| {
            let is_right = |example: &&Vec<f32>| (dot(&line.weights, example) + line.bias > 0.0) == wanted;
            examples[held(examples, fold)].iter().filter(is_right).count()
        };
        lines.iter().enumerate().map(right).sum::<usize>() as f64 / examples.len() as f64
    });
    (whole, Accuracy { balanced: 0.5 * (good + bad), good, bad })
}

/// Both kinds weigh the same, however many of each there are.
fn regress(kinds: [Vec<&[f32]>; 2]) -> Line {
    let width = kinds[0][0].len();
    let examples = || {
        let labelled = kinds.iter().zip([1.0_f32, 0.0]);
        labelled.flat_map(|(kind, label)| kind.iter().map(move |&example| (example, label, 0.5 / kind.len() as f32)))
    };
    // Embeddings crowd into a narrow cone. Centred and scaled to a mean square length of 1, any set is as well behaved.
    let mut mean = vec![0.0; width];
    examples().for_each(|(example, _, share)| add(&mut mean, example, share));
    let spread = examples().map(|(example, _, share)| share * dot(example, example)).sum::<f32>() - dot(&mean, &mean);
    let scale = spread.max(1e-6).sqrt().recip();
    let penalty = PENALTY / examples().count() as f32;

    // Nesterov's method. The loss then curves by at most a quarter plus the penalty, which gives the step.
    let step = (0.25 + penalty).recip();
    let mut last = vec![0.0; width + 1];
    let mut ahead = last.clone();
    for round in 0..STEPS {
        let mut next = ahead.clone();
        let offset = ahead[width] - scale * dot(&ahead, &mean);
        add(&mut next[..width], &ahead, -step * penalty);
        let mut total = 0.0;
        for (example, label, share) in examples() {
            let pull = step * share * (label - 1.0 / (1.0 + (-scale * dot(&ahead, example) - offset).exp()));
            add(&mut next, example, pull * scale);
            total += pull;
        }
        add(&mut next, &mean, -total * scale);
        next[width] += total;
        let momentum = round as f32 / (round as f32 + 3.0);
        ahead = next.iter().zip(&last).map(|(next, last)| next + momentum * (next - last)).collect();
        last = next;
    }
    let weights: Vec<f32> = last[..width].iter().map(|weight| weight * scale).collect();
    Line { bias: last[width] - dot(&weights, &mean), weights }
}

fn add(sum: &mut [f32], vector: &[f32], times: f32) {
    sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += times * value);
}

#[cfg(test)]
mod tests {
    use belvedere_samples::seeded::noise;

    use super::*;

    /// Points near one direction, moved by `shift` along another.
    fn cloud(seed: u64, count: usize, shift: f32) -> Vec<Vec<f32>> {
        let mut values = noise(seed);
        let point = |_| {
            let mut point: Vec<f32> = values.by_ref().take(64).map(|value| 0.05 * value).collect();
            (point[0], point[1]) = (point[0] + 1.0, point[1] + shift);
            point
        };
        (0..count).map(point).collect()
    }

    #[test]
    fn a_real_difference_is_learnt_even_from_unequal_kinds() {
        let (line, accuracy) = fit(&cloud(1, 20, 0.1), &cloud(2, 200, -0.1));
        assert!(accuracy.good > 0.94 && accuracy.bad > 0.94, "{accuracy:?}");
        assert!(line.weights[1] > 0.85 * dot(&line.weights, &line.weights).sqrt());
    }

    #[test]
    fn noise_is_not_reported_as_learnt() {
        // With more dimensions than examples, the training set itself can be split perfectly.
        let accuracy = fit(&cloud(1, 30, 0.0), &cloud(2, 30, 0.0)).1;
        assert!(accuracy.balanced < 0.68, "{accuracy:?}");
    }
}
