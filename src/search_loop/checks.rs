//! Warnings about what a search found: too little, a poor first shot, or nothing that was asked for.

use super::evaluator::{EarlyEnd, StrategyRun};
use crate::inference::Prompts;
use crate::scene::Warning;
use crate::search::Goal;
use crate::{Error, Mode, ScoredView, Scorer, warning_code};

/// A world whose first shot the default ranking rates under this seldom has a good picture.
const DOUBTFUL_RATING: f32 = 0.55;
/// With any other ranking, the same for the best score of a tile.
const DOUBTFUL_SCORE: f32 = 0.4;
/// A view shows what a prompt names if the cosine between their embeddings, by the default model, reaches this.
const MIN_PROMPT_COSINE: f32 = 0.072;

/// What the result of one search is held to.
pub struct Checks {
    /// The user's wanted prompts with their embeddings, if the model is one whose cosines are known.
    wanted: Vec<(String, Vec<f32>)>,
    mode: Mode,
    is_default_model: bool,
}

impl Checks {
    pub fn new(scorer: &Scorer, prompts: &Prompts, mode: Mode) -> Result<Self, Error> {
        let prompts = mode.prompts(prompts);
        let is_default_model = scorer.traits().is_default_model;
        let embeddings = if is_default_model { scorer.prompt_notes(&prompts)?.wanted_embeddings } else { Vec::new() };
        Ok(Self { wanted: prompts.wanted.into_iter().zip(embeddings).collect(), mode, is_default_model })
    }

    /// For the `shots` that were picked from the `outcome`, by the fitted ranking if it `is_fitted`.
    pub fn warnings(&self, outcome: &StrategyRun, shots: &[ScoredView], goal: Goal, is_fitted: bool) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if let Some(cause) = outcome.cut_short {
            let (code, what) = match cause {
                EarlyEnd::TimeLimit => (warning_code::TIME_LIMIT, "the time limit"),
                EarlyEnd::NoAnswers => (warning_code::NO_ANSWERS, "a lack of answers"),
            };
            let message = format!("{what} stopped the search after {} of {} views", outcome.scored.len(), goal.budget);
            warnings.push(Warning::new(code, message));
        }

        if shots.len() < goal.count {
            let message =
                format!("only {} of {} shots were found that differ from one another", shots.len(), goal.count);
            warnings.push(Warning::new(warning_code::FEW_SHOTS, message));
        }

        let (best, least) = match shots.first() {
            Some(first) if is_fitted && self.is_default_model => (first.score, DOUBTFUL_RATING),
            _ => (outcome.best, DOUBTFUL_SCORE),
        };
        if self.mode == Mode::World && best < least {
            let message = format!("the best view scores only {best:.2}; look at it before it is published");
            warnings.push(Warning::new(warning_code::DOUBTFUL_SHOT, message));
        }

        for (prompt, wanted) in &self.wanted {
            let cosine = |embedding: &[f32]| embedding.iter().zip(wanted).map(|(a, b)| a * b).sum::<f32>();
            if outcome.scored.iter().all(|view| cosine(&view.embedding) < MIN_PROMPT_COSINE) {
                let message =
                    format!("no view seems to show {prompt:?}; if it is there, try other words or a larger budget");
                warnings.push(Warning::new(warning_code::PROMPT_NOT_FOUND, message));
            }
        }
        warnings
    }
}
