//! Optimistic search over a k-d tree of cameras, in batches.
//!
//! This is hierarchical optimistic optimisation (Bubeck, Munos, Stoltz and Szepesvári 2011) with three changes. The
//! tree divides a pool of valid cameras, not space, so no cell is empty or inside a wall, and a flat world is never
//! split by height. A cell is evaluated by the camera with the best prior, not its centre. And a proposal counts as a
//! visit before its answer comes, which spreads a batch over the tree.

use std::ops::Range;

use belvedere_scene::Bounds;
use glam::DVec3;

use super::sample::CameraSample;
use crate::parameters::tree_search::{BEST_WEIGHT, CONFIDENCE, DECAY, MIN_VARIANCE, SMOOTHNESS};

struct Entry {
    sample: CameraSample,
    is_proposed: bool,
}

struct Cell {
    /// Its part of the pool.
    range: Range<usize>,
    parent: Option<usize>,
    /// The first of two adjacent children.
    children: Option<usize>,
    /// Proposals made from it or below.
    visits: usize,
    answers: usize,
    /// Of the rewards.
    sum: f64,
    best: f64,
}

pub struct TreeSearch {
    pool: Vec<Entry>,
    cells: Vec<Cell>,
    sum_of_squares: f64,
}

impl TreeSearch {
    pub fn new(pool: Vec<CameraSample>) -> Self {
        let mut tree = Self {
            pool: pool.into_iter().map(|sample| Entry { sample, is_proposed: false }).collect(),
            cells: vec![],
            sum_of_squares: 0.0,
        };
        tree.add_cell(0..tree.pool.len(), None);
        tree
    }

    fn add_cell(&mut self, range: Range<usize>, parent: Option<usize>) {
        self.cells.push(Cell { range, parent, children: None, visits: 0, answers: 0, sum: 0.0, best: 0.0 });
    }

    /// The next camera, and the cell to [`TreeSearch::reward`] for it; `None` once the pool is used up.
    pub fn propose(&mut self) -> Option<(CameraSample, usize)> {
        let mut cell = 0;
        let mut depth = 0;
        while let Some(left) = self.cells[cell].children {
            depth += 1;
            cell = left + usize::from(self.upper_bound(left + 1, depth) > self.upper_bound(left, depth));
        }

        let unused = self.pool[self.cells[cell].range.clone()].iter_mut().filter(|entry| !entry.is_proposed);
        let entry = unused.max_by(|a, b| a.sample.prior().total_cmp(&b.sample.prior()))?;
        entry.is_proposed = true;
        let sample = entry.sample;

        self.backpropagate(cell, |cell| cell.visits += 1);
        self.split(cell);
        Some((sample, cell))
    }

    pub fn reward(&mut self, cell: usize, reward: f64) {
        self.sum_of_squares += reward * reward;
        self.backpropagate(cell, |cell| {
            cell.answers += 1;
            cell.sum += reward;
            cell.best = cell.best.max(reward);
        });
    }

    /// Updates a cell and all its ancestors.
    fn backpropagate(&mut self, cell: usize, update: impl Fn(&mut Cell)) {
        let mut next = Some(cell);
        while let Some(cell) = next {
            update(&mut self.cells[cell]);
            next = self.cells[cell].parent;
        }
    }

    /// An optimistic estimate of the best reward in a cell. Rewards are measured in their own spread, so the search
    /// behaves alike under any scorer.
    fn upper_bound(&self, index: usize, depth: i32) -> f64 {
        let cell = &self.cells[index];
        let root = &self.cells[0];
        if cell.visits == cell.range.len() {
            return f64::NEG_INFINITY;
        }
        if cell.visits == 0 {
            return f64::INFINITY;
        }

        let mean = root.sum / root.answers.max(1) as f64;
        let spread = (self.sum_of_squares / root.answers.max(1) as f64 - mean * mean).max(MIN_VARIANCE).sqrt();
        let estimate = match cell.answers {
            0 => mean,
            answers => (1.0 - BEST_WEIGHT) * (cell.sum / answers as f64) + BEST_WEIGHT * cell.best,
        };
        let confidence = (2.0 * (root.visits as f64 + 1.0).ln() / cell.visits as f64).sqrt();
        estimate + spread * (CONFIDENCE * confidence + SMOOTHNESS * DECAY.powi(depth))
    }

    /// Halves a cell's unused cameras along the axis on which they differ most, in position or in what they look at.
    fn split(&mut self, cell: usize) {
        let range = self.cells[cell].range.clone();
        let entries = &mut self.pool[range.clone()];
        entries.sort_by_key(|entry| !entry.is_proposed);
        let Some(unused) = entries.get_mut(1..).filter(|unused| !unused.is_empty()) else { return };

        let position: fn(&Entry) -> DVec3 = |entry| entry.sample.camera.position;
        let target: fn(&Entry) -> DVec3 = |entry| entry.sample.camera.target;
        let extent = |point| Bounds::of(unused.iter().map(point)).size();
        let point = if extent(target).max_element() > extent(position).max_element() { target } else { position };
        let axis = extent(point).max_position();
        unused.sort_by(|a, b| point(a)[axis].total_cmp(&point(b)[axis]));

        let middle = range.start + 1 + unused.len() / 2;
        self.cells[cell].children = Some(self.cells.len());
        self.add_cell(range.start + 1..middle, Some(cell));
        self.add_cell(middle..range.end, Some(cell));
    }
}
