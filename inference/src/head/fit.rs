//! Logistic regression with a ridge penalty, and its accuracy by cross-validation.

use std::ops::Range;

use rayon::prelude::*;
use serde::Serialize;

use crate::math::dot;

pub const FOLDS: usize = 5;
/// The penalty on the weights, against the summed loss of all examples. It is fixed, so that no choice is made on the
/// held-out examples, and it keeps scores off 0 and 1, where a search would have no slope to climb.
const PENALTY: f32 = 0.25;
const ITERATIONS: usize = 300;
/// Keeps the scale finite when all examples are alike.
const MIN_VARIANCE: f32 = 1e-6;

/// How often a head is right about examples that it was not fitted to. Each example is held out once.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Accuracy {
    /// The mean of the next two, so that guessing gives 0.5 however unequal the classes are.
    pub balanced: f64,
    /// The share of good examples that scored over 0.5.
    pub good: f64,
    /// The share of bad examples that did not.
    pub bad: f64,
}

/// Says "good" where `weights · example + bias` is positive.
pub struct LinearClassifier {
    pub weights: Vec<f32>,
    pub bias: f32,
}

impl LinearClassifier {
    fn predicts_good(&self, example: &[f32]) -> bool {
        dot(&self.weights, example) + self.bias > 0.0
    }
}

/// The classifier of all the examples, and its cross-validated accuracy.
pub fn fit(good: &[Vec<f32>], bad: &[Vec<f32>]) -> (LinearClassifier, Accuracy) {
    let fit_without = |fold| logistic_regression(&training_set(good, fold), &training_set(bad, fold));
    // The fold after the last is empty, so its classifier sees every example.
    let mut by_fold: Vec<_> = (0..=FOLDS).into_par_iter().map(fit_without).collect();
    let classifier = by_fold.pop().expect("there are folds");

    let recall = |examples: &[Vec<f32>], is_good: bool| {
        let correct = |(fold, classifier): (usize, &LinearClassifier)| {
            let held_out = &examples[fold_range(examples.len(), fold)];
            held_out.iter().filter(|example| classifier.predicts_good(example) == is_good).count()
        };
        by_fold.iter().enumerate().map(correct).sum::<usize>() as f64 / examples.len() as f64
    };
    let good = recall(good, true);
    let bad = recall(bad, false);
    (classifier, Accuracy { balanced: 0.5 * (good + bad), good, bad })
}

/// Folds are runs of neighbours, since pictures with neighbouring names are often of one scene.
fn fold_range(count: usize, fold: usize) -> Range<usize> {
    count * fold / FOLDS..count * (fold + 1) / FOLDS
}

/// The examples outside a fold.
fn training_set(examples: &[Vec<f32>], fold: usize) -> Vec<&[f32]> {
    let held_out = fold_range(examples.len(), fold);
    let kept = examples.iter().enumerate().filter(|(index, _)| !held_out.contains(index));
    kept.map(|(_, example)| example.as_slice()).collect()
}

#[derive(Clone, Copy)]
struct Sample<'a> {
    features: &'a [f32],
    label: f32,
    /// Its share of the loss.
    weight: f32,
}

/// Both classes weigh the same, however many examples each has.
fn logistic_regression(good: &[&[f32]], bad: &[&[f32]]) -> LinearClassifier {
    let width = good[0].len();
    let mut samples = Vec::new();
    for (class, label) in [(good, 1.0), (bad, 0.0)] {
        samples.extend(class.iter().map(|&features| Sample { features, label, weight: 0.5 / class.len() as f32 }));
    }

    // Embeddings crowd into a narrow cone. Centred and scaled to a mean square length of 1, any set is as well behaved.
    let mut mean = vec![0.0; width];
    samples.iter().for_each(|sample| add_scaled(&mut mean, sample.features, sample.weight));
    let mean_square: f32 = samples.iter().map(|sample| sample.weight * dot(sample.features, sample.features)).sum();
    let variance = mean_square - dot(&mean, &mean);
    let scale = variance.max(MIN_VARIANCE).sqrt().recip();

    // Nesterov's method. The loss then curves by at most a quarter plus the penalty, which gives the step.
    let penalty = PENALTY / samples.len() as f32;
    let step = (0.25 + penalty).recip();
    // The weights, and then the bias.
    let mut parameters = vec![0.0; width + 1];
    let mut lookahead = parameters.clone();
    for iteration in 0..ITERATIONS {
        let mut next = lookahead.clone();
        add_scaled(&mut next[..width], &lookahead, -step * penalty);

        let offset = lookahead[width] - scale * dot(&lookahead, &mean);
        let mut bias_update = 0.0;
        for &Sample { features, label, weight } in &samples {
            let probability = 1.0 / (1.0 + (-scale * dot(&lookahead, features) - offset).exp());
            let update = step * weight * (label - probability);
            add_scaled(&mut next, features, update * scale);
            bias_update += update;
        }
        add_scaled(&mut next, &mean, -bias_update * scale);
        next[width] += bias_update;

        let momentum = iteration as f32 / (iteration as f32 + 3.0);
        lookahead = next.iter().zip(&parameters).map(|(next, last)| next + momentum * (next - last)).collect();
        parameters = next;
    }

    // Undo the centring and the scaling.
    let weights: Vec<f32> = parameters[..width].iter().map(|weight| weight * scale).collect();
    LinearClassifier { bias: parameters[width] - dot(&weights, &mean), weights }
}

fn add_scaled(sum: &mut [f32], vector: &[f32], factor: f32) {
    sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += factor * value);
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
            point[0] += 1.0;
            point[1] += shift;
            point
        };
        (0..count).map(point).collect()
    }

    #[test]
    fn a_real_difference_is_learnt_even_from_unequal_classes() {
        let (classifier, accuracy) = fit(&cloud(1, 20, 0.1), &cloud(2, 200, -0.1));
        assert!(accuracy.good > 0.94 && accuracy.bad > 0.94, "{accuracy:?}");
        assert!(classifier.weights[1] > 0.85 * dot(&classifier.weights, &classifier.weights).sqrt());
    }

    #[test]
    fn noise_is_not_reported_as_learnt() {
        // With more dimensions than examples, the training set itself can be split perfectly.
        let accuracy = fit(&cloud(1, 30, 0.0), &cloud(2, 30, 0.0)).1;
        assert!(accuracy.balanced < 0.68, "{accuracy:?}");
    }
}
