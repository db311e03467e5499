//! What a search had found after each number of inferences. Only views that are valid shots count.

use belvedere::scene::{Camera, Scene};
use belvedere::search::{Goal, ViewProbe};
use rayon::prelude::*;

/// Views that are more alike than this count as one.
const ALIKE: f64 = 0.5;
const TOP: usize = 6;

pub struct Curve {
    /// The best score after 1, 2, 3... inferences.
    pub best: Vec<f64>,
    /// At some numbers of inferences, the mean of the six best that differ from one another. A missing one counts 0.
    pub top_six: Vec<(usize, f64)>,
}

impl Curve {
    pub fn new(scene: &Scene, views: &[(Camera, f32)]) -> Self {
        let look = |(index, &(camera, score)): (usize, &(Camera, f32))| {
            let probe = ViewProbe::new(scene, camera, Goal::DEFAULT.aspect);
            probe.is_valid().then_some((index, f64::from(score), probe))
        };
        let mut valid: Vec<(usize, f64, ViewProbe)> = views.par_iter().enumerate().filter_map(look).collect();
        valid.sort_by(|a, b| b.1.total_cmp(&a.1));
        let within = |spent: usize| valid.iter().filter(move |view| view.0 < spent);
        let top_six = |spent: usize| {
            let mut picks: Vec<&(usize, f64, ViewProbe)> = Vec::new();
            for view in within(spent) {
                if picks.len() < TOP && picks.iter().all(|pick| pick.2.similarity(&view.2) < ALIKE) {
                    picks.push(view);
                }
            }
            (spent, picks.iter().map(|pick| pick.1).sum::<f64>() / TOP as f64)
        };
        let marks =
            std::iter::successors(Some(TOP), |spent| Some(spent * 5 / 4)).take_while(|&spent| spent < views.len());
        Self {
            best: (1..=views.len()).map(|spent| within(spent).next().map_or(0.0, |view| view.1)).collect(),
            top_six: marks.chain([views.len()]).map(top_six).collect(),
        }
    }

    pub fn best(&self) -> f64 {
        self.best.last().copied().unwrap_or(0.0)
    }

    pub fn top_six(&self) -> f64 {
        self.top_six.last().map_or(0.0, |mark| mark.1)
    }

    /// Infinite if it never got there.
    pub fn inferences_to(&self, score: f64) -> f64 {
        self.best.iter().position(|&best| best >= score).map_or(f64::INFINITY, |index| index as f64 + 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn views_from_inside_a_wall_and_repeats_do_not_count() {
        let view = |x: f64, score: f32| (Camera::looking_at([x, 2.0, 1.0].into(), [0.0, 1.0, 0.0].into(), 55.0), score);
        let views = [view(6.1, 1.0), view(5.5, 0.5), view(5.45, 0.25), view(-5.5, 0.625)];
        let curve = Curve::new(&belvedere::samples::room().scene(), &views);
        assert_eq!((&curve.best[..], curve.top_six()), (&[0.0, 0.5, 0.5, 0.625][..], 1.125 / 6.0));
        assert_eq!([0.5, 0.7].map(|score| curve.inferences_to(score)), [2.0, f64::INFINITY]);
    }
}
