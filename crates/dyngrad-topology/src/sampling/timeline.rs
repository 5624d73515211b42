//! The edges into each node, in order of time.

use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use crate::{Adjacency, Topology};

pub(super) struct Timeline {
    /// Edges of equal times are in order of id.
    pub(super) incoming: Adjacency,
    /// By place in `incoming`.
    pub(super) times: Vec<i64>,
}

impl Timeline {
    pub(super) fn new(topology: &Topology, times_by_edge: &[i64]) -> Self {
        let mut incoming = Adjacency::new(topology.target_count(), topology.targets(), topology.sources());
        let mut times: Vec<_> = incoming.edges.iter().map(|&edge| times_by_edge[edge as usize]).collect();
        let (mut sorted, mut edges) = (Vec::new(), Arc::unwrap_or_clone(take(&mut incoming.edges)));
        for node in 0..topology.target_count() as u32 {
            let row = incoming.row(node);
            if times[row.clone()].is_sorted() {
                continue;
            }
            sorted.extend(row.clone().map(|at| (times[at], edges[at], incoming.neighbors[at])));
            sorted.sort_unstable();
            for (at, entry) in row.zip(sorted.drain(..)) {
                (times[at], edges[at], incoming.neighbors[at]) = entry;
            }
        }
        Self { incoming: Adjacency { edges: edges.into(), ..incoming }, times }
    }

    /// The start of a `row`, up to its last edge that is no later than `time`.
    pub(super) fn until(&self, row: &Range<u32>, time: i64) -> Range<u32> {
        let times = &self.times[row.start as usize..row.end as usize];
        row.start..row.start + times.partition_point(|&own| own <= time) as u32
    }

    pub(super) fn times_by_edge(&self) -> Vec<i64> {
        let mut by_edge = vec![0; self.times.len()];
        self.incoming.edges.iter().zip(&self.times).for_each(|(&edge, &time)| by_edge[edge as usize] = time);
        by_edge
    }
}
