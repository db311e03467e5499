//! PanoTree's search, exactly: hierarchical optimistic optimisation over camera position (arXiv 2405.17136).

use belvedere_scene::{Bounds, Camera};
use rand_mt::Mt;

use crate::sampling::fibonacci;
use crate::{Answer, Proposal, Strategy};

/// What PanoTree adds to a node's number to seed its draws.
const SEED: u64 = 42;

/// PanoTree's parameters. The defaults are its own.
#[derive(Clone, Copy, Debug)]
pub struct PanoTreeSettings {
    /// Views from each node.
    pub directions: usize,
    /// Vertical, in degrees.
    pub fov: f64,
    /// The weight of the confidence term.
    pub c: f64,
    /// The smoothness term at the root.
    pub v1: f64,
    /// Its decay with each level.
    pub rho: f64,
}

impl Default for PanoTreeSettings {
    fn default() -> Self {
        Self { directions: 21, fov: 60.0, c: 0.2, v1: 0.5, rho: 0.5 }
    }
}

/// A node's number: 1 for the root, 2k and 2k + 1 below k. It seeds the node's random draws, and outgrows any integer
/// type. Words run from the least significant, as CPython hands a seed to its generator.
#[derive(Clone)]
struct Id(Vec<u32>);

impl Id {
    fn times_plus(&self, factor: u64, addend: u64) -> Self {
        let mut carry = addend;
        let word = |&word: &u32| {
            let value = u64::from(word) * factor + carry;
            carry = value >> 32;
            value as u32
        };
        let mut words: Vec<u32> = self.0.iter().map(word).collect();
        words.extend((carry > 0).then_some(carry as u32));
        Self(words)
    }

    fn generator(&self) -> Mt {
        Mt::new_with_key(self.times_plus(1, SEED).0)
    }

    /// CPython's `random()`: 53 bits from two words.
    fn fraction(&self) -> f64 {
        let mut generator = self.generator();
        let (high, low) = (generator.next_u32() >> 5, generator.next_u32() >> 6);
        (f64::from(high) * 2f64.powi(26) + f64::from(low)) / 2f64.powi(53)
    }

    /// CPython's `randint(0, 1)`: two bits, drawn again until they are in range.
    fn coin(&self) -> usize {
        let mut generator = self.generator();
        std::iter::repeat_with(|| generator.next_u32() as usize >> 30).find(|&bits| bits < 2).unwrap_or(0)
    }
}

struct Node {
    id: Id,
    bounds: Bounds,
    /// The first of two adjacent children, once the node has been evaluated.
    children: Option<usize>,
    visits: f64,
    reward_sum: f64,
    bound: f64,
}

impl Node {
    fn new(id: Id, bounds: Bounds) -> Self {
        Self { id, bounds, children: None, visits: 0.0, reward_sum: 0.0, bound: f64::INFINITY }
    }
}

/// The node being evaluated.
struct Step {
    /// From the root to that node.
    path: Vec<usize>,
    /// Whether each direction that has been asked for has been answered.
    answered: Vec<bool>,
    reward: f64,
}

/// The `panotree` strategy. It evaluates one node at a time, so it proposes nothing while that node's answers are due.
pub struct PanoTree {
    settings: PanoTreeSettings,
    nodes: Vec<Node>,
    step: Option<Step>,
    finished_steps: u64,
}

impl PanoTree {
    /// A search inside `bounds`.
    pub fn new(bounds: Bounds, settings: PanoTreeSettings) -> Self {
        Self { settings, nodes: vec![Node::new(Id(vec![1]), bounds)], step: None, finished_steps: 0 }
    }

    fn descend(&mut self) -> Step {
        let mut path = vec![0];
        let mut node = 0;
        while let Some(left) = self.nodes[node].children {
            let (low, high) = (self.nodes[left].bound, self.nodes[left + 1].bound);
            node = left + if low == high { self.nodes[node].id.coin() } else { usize::from(high > low) };
            self.nodes[node].visits += 1.0;
            path.push(node);
        }
        Step { path, answered: Vec::new(), reward: 0.0 }
    }

    fn split(&mut self, node: usize) {
        let id = self.nodes[node].id.clone();
        let bounds = self.nodes[node].bounds;
        let weights = (bounds.size() / (bounds.size().length() + 1e-6)).exp();
        let shares = weights / weights.element_sum();
        let draw = id.fraction();
        let axis = [shares.x, shares.x + shares.y].iter().position(|&share| share >= draw).unwrap_or(2);
        let (mut low, mut high) = (bounds, bounds);
        low.max[axis] = bounds.center()[axis];
        high.min[axis] = bounds.center()[axis];
        self.nodes[node].children = Some(self.nodes.len());
        self.nodes.extend([Node::new(id.times_plus(2, 0), low), Node::new(id.times_plus(2, 1), high)]);
    }

    fn finish_step(&mut self) {
        let Some(Step { path, reward, .. }) = self.step.take() else { return };
        self.finished_steps += 1;
        self.split(path[path.len() - 1]);
        let PanoTreeSettings { c, v1, rho, .. } = self.settings;
        let time = (self.finished_steps as f64 + 1.0).ln();
        for (depth, &index) in path.iter().enumerate().skip(1).rev() {
            let children =
                self.nodes[index].children.map(|left| self.nodes[left].bound.max(self.nodes[left + 1].bound));
            let node = &mut self.nodes[index];
            node.reward_sum += reward;
            let upper =
                node.reward_sum / node.visits + c * (2.0 * time / node.visits).sqrt() + v1 * rho.powi(depth as i32);
            node.bound = upper.min(children.unwrap_or(f64::INFINITY));
        }
    }

    fn first_id(&self) -> u64 {
        self.finished_steps * self.settings.directions as u64
    }
}

impl Strategy for PanoTree {
    fn ask(&mut self, max_count: usize) -> Vec<Proposal> {
        let mut step = self.step.take().unwrap_or_else(|| self.descend());
        let position = self.nodes[step.path[step.path.len() - 1]].bounds.center();
        let reach = self.nodes[0].bounds.radius();
        let PanoTreeSettings { directions, fov, .. } = self.settings;
        let range = step.answered.len()..directions.min(step.answered.len().saturating_add(max_count));
        step.answered.resize(range.end, false);
        self.step = Some(step);
        let camera = |index| Camera::looking_at(position, position + fibonacci(index, directions) * reach, fov);
        range.map(|index| Proposal { id: self.first_id() + index as u64, camera: camera(index) }).collect()
    }

    fn tell(&mut self, id: u64, answer: Answer) {
        let (Some(index), Some(step)) = (id.checked_sub(self.first_id()), &mut self.step) else { return };
        let Some(answered @ false) = step.answered.get_mut(index as usize) else { return };
        *answered = true;
        step.reward = step.reward.max(answer.score().unwrap_or(0.0).into());
        if step.answered.len() == self.settings.directions && step.answered.iter().all(|&answered| answered) {
            self.finish_step();
        }
    }

    fn abandon(&mut self) {
        self.finish_step();
    }
}

#[cfg(test)]
mod tests {
    use glam::DVec3;

    use super::*;

    #[test]
    fn reproduces_the_published_search() {
        let bounds = Bounds { min: DVec3::new(-10.0, 0.0, -10.0), max: DVec3::new(10.0, 4.0, 10.0) };
        let mut search = PanoTree::new(bounds, PanoTreeSettings::default());
        let mut visited = Vec::new();
        for _ in 0..300 {
            let proposals = search.ask(100);
            assert_eq!(proposals.len(), 21);
            assert!(search.ask(100).is_empty());
            let position = proposals[0].camera.position;
            let reward = 1.0 / (1.0 + position.distance_squared(DVec3::new(3.0, 1.5, -4.0)) / 16.0);
            let node = *search.step.as_ref().unwrap().path.last().unwrap();
            visited.push((search.nodes[node].id.0.clone(), position, reward));
            for proposal in proposals.iter().rev() {
                search.tell(proposal.id, Answer::Scored(reward as f32));
            }
        }
        let order =
            [1, 2, 3, 7, 6, 13, 14, 15, 12, 24, 25, 50, 51, 103, 101, 48, 102, 205, 204, 408, 411, 100, 207, 201];
        assert_eq!(visited[..24].iter().map(|visit| visit.0[0]).collect::<Vec<_>>(), order);
        let (id, position, reward) = visited.into_iter().max_by(|a, b| a.2.total_cmp(&b.2)).unwrap();
        assert_eq!((id, position), (vec![209_054], DVec3::new(2.96875, 1.375, -3.984375)));
        assert!((reward - 0.998_948_250_9).abs() < 1e-10);
    }

    #[test]
    fn ids_past_64_bits_draw_as_cpython_does() {
        let id = (0..70).fold(Id(vec![1]), |id, _| id.times_plus(2, 1));
        assert_eq!(id.0, [u32::MAX, u32::MAX, 127]);
        // random.seed(2**71 - 1 + 42); random.random()
        assert_eq!(id.fraction(), 0.9202051332512395);
    }
}
