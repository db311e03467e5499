//! Linear models over named measures.

/// A measure of a view or of a scene, or the weight of one, with its name.
pub type Term = (&'static str, f64);

/// The sum of each measure times its weight. Both lists are in the same order.
pub fn weigh(measures: &[Term], weights: &[Term]) -> f64 {
    debug_assert!(
        measures.iter().map(|term| term.0).eq(weights.iter().map(|term| term.0)),
        "the measures have changed; fit their weights again, as training/README.md says"
    );
    measures.iter().zip(weights).map(|(measure, weight)| measure.1 * weight.1).sum()
}

/// From log-odds to a probability.
pub fn logistic(log_odds: f64) -> f64 {
    (1.0 + (-log_odds).exp()).recip()
}

/// The inverse of [`logistic`], kept finite.
pub fn logit(probability: f64) -> f64 {
    const MARGIN: f64 = 1e-6;
    let probability = probability.clamp(MARGIN, 1.0 - MARGIN);
    (probability / (1.0 - probability)).ln()
}
