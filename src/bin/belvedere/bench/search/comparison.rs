//! One scene's curves for each strategy, as figures and as a plot.

use plotters::style::BLACK;

use super::curve::Curve;
use crate::bench::plot::{BLUE, Chart, Figure, GREY, Line, ORANGE};
use crate::bench::report::Measurement;

/// Charts in a row of the plot, and the size of each.
const MIN_COLUMNS: usize = 3;
const MAX_COLUMNS: usize = 5;
const CHART_SIZE: [u32; 2] = [260, 220];

/// One scene's curves.
pub struct Comparison {
    pub name: String,
    /// One for each seed.
    pub default: Vec<Curve>,
    pub panotree: Curve,
    pub random: Curve,
}

impl Comparison {
    pub fn measure(&self) -> Measurement {
        let median =
            |of: &dyn Fn(&Curve) -> f64| Measurement::new("", "", self.default.iter().map(of).collect()).median;
        let mut result = Measurement::new(&self.name, "best score", self.default.iter().map(Curve::best).collect())
            .with("default, top six", median(&Curve::top_six));
        for (name, curve) in [("panotree", &self.panotree), ("random", &self.random)] {
            result =
                result.with(&format!("{name}, best"), curve.best()).with(&format!("{name}, top six"), curve.top_six());
        }
        match median(&|curve| curve.inferences_to(self.panotree.best())) {
            f64::INFINITY => result,
            inferences => result.with("inferences to reach panotree's best", inferences),
        }
    }

    fn chart(&self) -> Chart {
        let default = self.default.iter().map(|curve| (curve, ORANGE));
        let curves: Vec<_> = default.chain([(&self.panotree, BLUE), (&self.random, GREY)]).collect();
        let inferences = curves.iter().map(|(curve, _)| curve.best.len()).fold(10, usize::max);

        let lines = curves.into_iter().flat_map(|(curve, color)| {
            let best = steps((1..).zip(curve.best.iter().copied()));
            let top_six = steps(curve.top_six.iter().copied());
            [Line { points: best, color, is_dashed: false }, Line { points: top_six, color, is_dashed: true }]
        });
        Chart {
            title: self.name.clone(),
            x: 1.0..inferences as f64,
            is_x_logarithmic: true,
            y: 0.0..1.0,
            lines: lines.collect(),
        }
    }
}

/// Score against inferences as SVG, with a chart for each scene.
pub fn plot(comparisons: &[Comparison]) -> String {
    let heading = "Score against inferences. Solid is the best view, dashed the mean of six different ones.";
    let legend = [(heading, BLACK), ("default", ORANGE), ("panotree", BLUE), ("random", GREY)];
    Figure {
        legend: legend.map(|(text, color)| (text.into(), color)).into(),
        charts: comparisons.iter().map(Comparison::chart).collect(),
        columns: comparisons.len().clamp(MIN_COLUMNS, MAX_COLUMNS),
        chart_size: CHART_SIZE,
    }
    .to_svg()
}

/// The corners of a staircase through `scores`, each of which has its number of inferences.
fn steps(scores: impl Iterator<Item = (usize, f64)>) -> Vec<(f64, f64)> {
    let scores: Vec<(usize, f64)> = scores.collect();
    let mut corners = Vec::new();
    let mut runs = scores.chunk_by(|a, b| a.1 == b.1).peekable();
    while let Some(run) = runs.next() {
        let (start, score) = run[0];
        let end = runs.peek().map_or(run[run.len() - 1].0, |next| next[0].0);
        corners.extend([(start as f64, score), (end as f64, score)]);
    }
    corners
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_run_has_a_solid_line_and_a_dashed_one() {
        let curve = || Curve { best: vec![0.1, 0.1, 0.5, 0.5], top_six: vec![(2, 0.05), (4, 0.2)] };
        let comparison =
            Comparison { name: "room".into(), default: vec![curve(), curve()], panotree: curve(), random: curve() };
        let lines = comparison.chart().lines;

        let styles: Vec<_> = lines.iter().map(|line| (line.color, line.is_dashed)).collect();
        assert_eq!(styles, [ORANGE, ORANGE, BLUE, GREY].map(|color| [(color, false), (color, true)]).concat());
        assert_eq!(lines[0].points, [(1.0, 0.1), (3.0, 0.1), (3.0, 0.5), (4.0, 0.5)]);
        assert_eq!(lines[1].points, [(2.0, 0.05), (4.0, 0.05), (4.0, 0.2), (4.0, 0.2)]);
    }
}
