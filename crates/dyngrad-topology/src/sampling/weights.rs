//! Draws by weight without replacement, in time that follows the logarithm of the degree.
//!
//! Think of each edge as a clock that rings after an exponential time, at the rate of its weight: the first to ring are
//! such a draw. The first of a group rings at the rate of their sum, so only the groups that ring need be opened.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::draws::Draws;
use crate::Adjacency;
use crate::error::{Result, fail};

/// For each row of `n` edges, a tree of `2n` sums. Entry `i` adds `2i` and `2i + 1`, and the last `n` are the weights.
pub(super) struct SumTrees(Vec<f32>);

/// Entries of a tree, by the bits of the time when they ring. Those sort as positive floats do.
pub(super) type Clocks = BinaryHeap<Reverse<(u64, usize)>>;

impl SumTrees {
    pub(super) fn new(context: &str, incoming: &Adjacency, weights: &[f32]) -> Result<Self> {
        if let Some(edge) = weights.iter().position(|weight| !(0.0..f32::INFINITY).contains(weight)) {
            let weight = weights[edge];
            fail!(
                Usage,
                "{context}: edge {edge} has the weight {weight}; expected a finite number from 0 up"
            );
        }
        let mut sums = vec![0.0; 2 * weights.len()];
        for node in 0..incoming.offsets.len() as u32 - 1 {
            let row = incoming.row(node);
            let (tree, len) = (&mut sums[2 * row.start..2 * row.end], row.len());
            tree[len..]
                .iter_mut()
                .zip(&incoming.edges[row])
                .for_each(|(leaf, &edge)| *leaf = weights[edge as usize]);
            (1..len).rev().for_each(|at| tree[at] = tree[2 * at] + tree[2 * at + 1]);
            if tree.get(1).is_some_and(|total| total.is_infinite()) {
                fail!(Usage, "{context}: the weights into node {node} add up to more than {:e}", f32::MAX);
            }
        }
        Ok(Self(sums))
    }

    /// The weights that it was made from.
    pub(super) fn weights_by_edge(&self, incoming: &Adjacency) -> Vec<f32> {
        let mut weights = vec![0.0; incoming.edges.len()];
        for row in (0..incoming.offsets.len() as u32 - 1).map(|node| incoming.row(node)) {
            let leaves = &self.0[row.start + row.end..2 * row.end];
            incoming.edges[row]
                .iter()
                .zip(leaves)
                .for_each(|(&edge, &weight)| weights[edge as usize] = weight);
        }
        weights
    }

    /// The weight at a `place` of a `row`.
    pub(super) fn weight(&self, row: &Range<u32>, place: u32) -> f32 {
        self.0[row.end as usize + place as usize]
    }

    /// Appends `count` allowed places among the first `open` of a `row` in ascending order, or all that have a weight.
    pub(super) fn choose(
        &self,
        (row, open): (Range<u32>, usize),
        count: usize,
        is_allowed: impl Fn(u32) -> bool,
        (draws, clocks): (&mut Draws, &mut Clocks),
        chosen: &mut Vec<u32>,
    ) {
        let (tree, len) = (&self.0[2 * row.start as usize..2 * row.end as usize], row.len());
        let place = |leaf: usize| row.start + (leaf - len) as u32;
        if open <= count {
            return chosen.extend(
                (len..len + open).filter(|&leaf| tree[leaf] > 0.0).map(place).filter(|&at| is_allowed(at)),
            );
        }
        let start = |clocks: &mut Clocks, draws: &mut Draws, entry: usize, now: f64| {
            if tree[entry] > 0.0 {
                clocks.push(Reverse(((now + draws.exponential() / f64::from(tree[entry])).to_bits(), entry)));
            }
        };
        clocks.clear();
        let (mut low, mut high) = if open == len { (1, 2) } else { (len, len + open) };
        while low < high {
            if low % 2 == 1 {
                start(clocks, draws, low, 0.0);
            }
            if high % 2 == 1 {
                start(clocks, draws, high - 1, 0.0);
            }
            (low, high) = (low.div_ceil(2), high / 2);
        }
        let first = chosen.len();
        while chosen.len() - first < count
            && let Some(Reverse((now, mut entry))) = clocks.pop()
        {
            while entry < len {
                let [left, right] = [tree[2 * entry], tree[2 * entry + 1]].map(f64::from);
                entry = 2 * entry + usize::from(!draws.happens(left / (left + right)));
                start(clocks, draws, entry ^ 1, f64::from_bits(now));
            }
            chosen.extend(Some(place(entry)).filter(|&at| is_allowed(at)));
        }
        chosen[first..].sort_unstable();
    }
}
