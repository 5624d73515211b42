//! The graph of edges that follow one another.

use rustc_hash::FxHashMap;

use crate::Topology;
use crate::error::Result;
use crate::id::room_for;
use crate::parts::EDGES;

impl Topology {
    /// The graph whose node `i` is this one's edge `i`, with an edge from `i` to `j` wherever `j` starts at
    /// the target of `i`. Its edges are sorted by source and target, and a batch stays a batch.
    pub fn line_graph(&self) -> Result<Self> {
        self.one_sided("line_graph")?;
        let outgoing = self.outgoing();
        self.joining_edges("line_graph", self.two_hop_count(), |edge, next| {
            next.extend_from_slice(&outgoing.edges[outgoing.row(self.targets()[edge])]);
        })
    }

    /// The [`line_graph`](Self::line_graph) without the pairs in which `j` returns to the source of `i`.
    pub fn non_backtracking_line_graph(&self) -> Result<Self> {
        const OPERATION: &str = "non_backtracking_line_graph";
        self.one_sided(OPERATION)?;
        let outgoing = self.outgoing();
        // Parallel edges back are skipped as one run, so that the time follows the result.
        let mut run_ends = Vec::with_capacity(self.edge_count());
        for run in outgoing.neighbors.chunk_by(|a, b| a == b) {
            let end = run_ends.len() + run.len();
            run_ends.resize(end, end as u32);
        }
        self.joining_edges(OPERATION, self.two_hop_count() - self.backtrack_count(), |edge, next| {
            let mut row = outgoing.row(self.targets()[edge]);
            while let Some(place) = row.next() {
                if outgoing.neighbors[place] == self.sources()[edge] {
                    row.start = run_ends[place] as usize;
                } else {
                    next.push(outgoing.edges[place]);
                }
            }
        })
    }

    fn two_hop_count(&self) -> u64 {
        self.targets().iter().map(|&node| self.outgoing().row(node).len() as u64).sum()
    }

    fn backtrack_count(&self) -> u64 {
        let pairs = || self.sources().iter().copied().zip(self.targets().iter().copied());
        let mut counts = FxHashMap::<_, u64>::default();
        pairs().for_each(|pair| *counts.entry(pair).or_default() += 1);
        pairs().filter_map(|(source, target)| counts.get(&(target, source))).sum()
    }

    /// `append_next` lists the edges that may follow one, `count` in all.
    fn joining_edges(
        &self,
        operation: &str,
        count: u64,
        append_next: impl Fn(usize, &mut Vec<u32>),
    ) -> Result<Self> {
        let room = || room_for(operation, "edge", count.try_into().unwrap_or(usize::MAX));
        let (mut sources, mut targets, edges) = (room()?, room()?, 0..self.edge_count() as u32);
        for edge in edges.clone() {
            append_next(edge as usize, &mut targets);
            sources.resize(targets.len(), edge);
        }
        Ok(self.passing_members(Self::from_valid([self.edge_count(); 2], sources, targets), EDGES, edges))
    }
}
