//! Optimistic search over a k-d tree of cameras, in batches.
//!
//! This is hierarchical optimistic optimisation (Bubeck, Munos, Stoltz and Szepesvári 2011) with three changes. The
//! tree divides a pool of valid cameras, not space, so no cell is empty or inside a wall, and a flat world is never
//! split by height. A cell is evaluated by its most promising camera, not its centre. And a proposal counts as a visit
//! before its answer comes, which spreads a batch over the tree.

use std::ops::Range;

use belvedere_scene::Bounds;
use glam::DVec3;

use crate::scout::Prospect;

/// The weights of the confidence and smoothness terms, in standard deviations of the scores, and the latter's decay.
const CONFIDENCE: f64 = 1.0;
const SMOOTHNESS: f64 = 2.0;
const DECAY: f64 = 0.8;

struct Cell {
    /// Its part of the pool.
    range: Range<usize>,
    parent: Option<usize>,
    /// The first of two adjacent children.
    children: Option<usize>,
    /// Proposals made from it or below.
    visits: usize,
    answers: usize,
    sum: f64,
    best: f64,
}

pub struct Bandit {
    /// Each camera, and whether it has been proposed.
    pool: Vec<(Prospect, bool)>,
    cells: Vec<Cell>,
    sum_of_squares: f64,
}

impl Bandit {
    pub fn new(pool: Vec<Prospect>) -> Self {
        let mut bandit = Self {
            pool: pool.into_iter().map(|prospect| (prospect, false)).collect(),
            cells: vec![],
            sum_of_squares: 0.0,
        };
        bandit.add_cell(0..bandit.pool.len(), None);
        bandit
    }

    fn add_cell(&mut self, range: Range<usize>, parent: Option<usize>) {
        self.cells.push(Cell { range, parent, children: None, visits: 0, answers: 0, sum: 0.0, best: 0.0 });
    }

    /// The next camera, and the cell to [`Bandit::reward`] for it; `None` once the pool is used up.
    pub fn propose(&mut self) -> Option<(Prospect, usize)> {
        let mut cell = 0;
        let mut depth = 0;
        while let Some(left) = self.cells[cell].children {
            depth += 1;
            cell = left + usize::from(self.bound(left + 1, depth) > self.bound(left, depth));
        }
        let unused = self.pool[self.cells[cell].range.clone()].iter_mut().filter(|entry| !entry.1);
        let hope = |prospect: &Prospect| prospect.promise * prospect.appeal;
        let (prospect, used) = unused.max_by(|a, b| hope(&a.0).total_cmp(&hope(&b.0)))?;
        *used = true;
        let prospect = *prospect;
        self.upwards(cell, |cell| cell.visits += 1);
        self.split(cell);
        Some((prospect, cell))
    }

    pub fn reward(&mut self, cell: usize, reward: f64) {
        self.sum_of_squares += reward * reward;
        self.upwards(cell, |cell| {
            (cell.answers, cell.sum, cell.best) = (cell.answers + 1, cell.sum + reward, cell.best.max(reward))
        });
    }

    fn upwards(&mut self, cell: usize, update: impl Fn(&mut Cell)) {
        let mut next = Some(cell);
        while let Some(cell) = next {
            update(&mut self.cells[cell]);
            next = self.cells[cell].parent;
        }
    }

    /// An optimistic estimate of the best reward in a cell. Rewards are measured in their own spread, so the search
    /// behaves alike under any scorer.
    fn bound(&self, index: usize, depth: i32) -> f64 {
        let cell = &self.cells[index];
        let root = &self.cells[0];
        if cell.visits == cell.range.len() {
            return f64::NEG_INFINITY;
        }
        if cell.visits == 0 {
            return f64::INFINITY;
        }
        let mean = root.sum / root.answers.max(1) as f64;
        let spread = (self.sum_of_squares / root.answers.max(1) as f64 - mean * mean).max(1e-6).sqrt();
        let seen = if cell.answers == 0 { mean } else { 0.5 * (cell.sum / cell.answers as f64 + cell.best) };
        let confidence = (2.0 * (root.visits as f64 + 1.0).ln() / cell.visits as f64).sqrt();
        seen + spread * (CONFIDENCE * confidence + SMOOTHNESS * DECAY.powi(depth))
    }

    /// Halves a cell's unused cameras along the axis on which they differ most, in position or in what they look at.
    fn split(&mut self, cell: usize) {
        let range = self.cells[cell].range.clone();
        let entries = &mut self.pool[range.clone()];
        entries.sort_by_key(|entry| !entry.1);
        let Some(unused) = entries.get_mut(1..).filter(|unused| !unused.is_empty()) else { return };
        let places: [fn(&Prospect) -> DVec3; 2] =
            [|prospect| prospect.camera.position, |prospect| prospect.camera.target];
        let sizes = places.map(|place| Bounds::of(unused.iter().map(|entry| place(&entry.0))).size());
        let which = usize::from(sizes[1].max_element() > sizes[0].max_element());
        let along = |entry: &(Prospect, bool)| places[which](&entry.0)[sizes[which].max_position()];
        unused.sort_by(|a, b| along(a).total_cmp(&along(b)));

        let middle = range.start + 1 + unused.len() / 2;
        self.cells[cell].children = Some(self.cells.len());
        self.add_cell(range.start + 1..middle, Some(cell));
        self.add_cell(middle..range.end, Some(cell));
    }
}
