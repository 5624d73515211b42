//! A k-d tree, which finds the nearest points however unevenly they are spread.

use std::collections::BinaryHeap;
use std::ops::Range;

use super::squared_distance;

const LEAF: usize = 16;

/// The bits of a squared distance, which sort as it does, and the id that breaks a tie.
pub(super) type Candidate = (u64, u32);

pub(super) struct KdTree {
    dimensions: usize,
    /// The points' ids, leaf after leaf.
    ids: Vec<u32>,
    /// In the order of `ids`.
    positions: Vec<f64>,
    nodes: Vec<Node>,
    /// For each node, the least and the greatest of each coordinate.
    boxes: Vec<[f64; 2]>,
}

struct Node {
    span: Range<usize>,
    /// It lets a search skip points that only tie, of which there may be very many.
    least_id: u32,
    children: Option<[usize; 2]>,
}

impl KdTree {
    pub(super) fn new(positions: &[f64], dimensions: usize) -> Self {
        let ids: Vec<u32> = (0..(positions.len() / dimensions) as u32).collect();
        let mut tree = Self { dimensions, ids, positions: Vec::new(), nodes: Vec::new(), boxes: Vec::new() };
        tree.add_node(positions, 0..tree.ids.len());
        let point = |&id: &u32| &positions[id as usize * dimensions..][..dimensions];
        tree.positions = tree.ids.iter().flat_map(point).copied().collect();
        tree
    }

    /// Halves the points along their longest side.
    fn add_node(&mut self, positions: &[f64], span: Range<usize>) -> usize {
        let (node, dimensions, ids) = (self.nodes.len(), self.dimensions, &mut self.ids[span.clone()]);
        let coordinate = |id: u32, axis: usize| positions[id as usize * dimensions + axis];
        self.boxes.extend((0..dimensions).map(|axis| {
            let values = ids.iter().map(|&id| coordinate(id, axis));
            values.fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)])
        }));
        let least_id = ids.iter().copied().min().unwrap_or(0);
        self.nodes.push(Node { span: span.clone(), least_id, children: None });
        if ids.len() > LEAF {
            let sides = self.boxes[node * dimensions..].iter().map(|[low, high]| high - low);
            let axis = sides.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(axis, _)| axis);
            let half = ids.len() / 2;
            ids.select_nth_unstable_by(half, |&a, &b| {
                coordinate(a, axis).total_cmp(&coordinate(b, axis)).then(a.cmp(&b))
            });
            let halves = [span.start..span.start + half, span.start + half..span.end];
            self.nodes[node].children = Some(halves.map(|half| self.add_node(positions, half)));
        }
        node
    }

    /// Each point and its id, with close ones after each other.
    pub(super) fn points(&self) -> impl Iterator<Item = (u32, &[f64])> {
        self.ids.iter().copied().zip(self.positions.chunks(self.dimensions))
    }

    /// Fills `best` with the `count` others that are nearest to one of the points, or with all if there are fewer.
    pub(super) fn nearest(&self, point: (u32, &[f64]), count: usize, best: &mut BinaryHeap<Candidate>) {
        best.clear();
        self.visit(0, point, count, best);
    }

    fn visit(
        &self,
        node: usize,
        (own, point): (u32, &[f64]),
        count: usize,
        best: &mut BinaryHeap<Candidate>,
    ) {
        let Some(children) = self.nodes[node].children else {
            for at in self.nodes[node].span.clone().filter(|&at| self.ids[at] != own) {
                let other = &self.positions[at * self.dimensions..][..self.dimensions];
                let candidate = (squared_distance(point, other).to_bits(), self.ids[at]);
                if best.len() < count {
                    best.push(candidate);
                } else if let Some(mut worst) = best.peek_mut().filter(|worst| candidate < **worst) {
                    *worst = candidate;
                }
            }
            return;
        };
        let [a, b] = children.map(|child| (self.bound(child, point), child));
        for (bound, child) in [a.min(b), a.max(b)] {
            if best.len() < count || best.peek().is_some_and(|&worst| bound < worst) {
                self.visit(child, (own, point), count, best);
            }
        }
    }

    /// No point of `node` is a better candidate than this.
    fn bound(&self, node: usize, point: &[f64]) -> Candidate {
        let sides = self.boxes[node * self.dimensions..].iter().zip(point);
        let gaps = sides.map(|(&[low, high], &value)| (low - value).max(value - high).max(0.0));
        (gaps.map(|gap| gap * gap).sum::<f64>().to_bits(), self.nodes[node].least_id)
    }
}
