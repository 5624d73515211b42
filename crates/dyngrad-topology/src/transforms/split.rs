//! A graph cut into graphs that no edge joins.

use std::iter::repeat_n;

use crate::error::{Result, fail};
use crate::{Derived, Topology};

impl Topology {
    /// Cuts the graph into pieces, each with the next of `node_counts` nodes. Edges keep their order
    /// within a piece, and one that joins two pieces is an error.
    pub fn split(&self, node_counts: &[usize]) -> Result<Vec<Derived>> {
        let count = self.one_sided("split")?;
        let total: u128 = node_counts.iter().map(|&count| count as u128).sum();
        if total != count as u128 {
            fail!(Size, "split: the pieces have {total} nodes in all; the node count is {count}");
        }
        let owners: Vec<usize> =
            node_counts.iter().enumerate().flat_map(|(piece, &count)| repeat_n(piece, count)).collect();
        let mut edges = vec![Vec::new(); node_counts.len()];
        for (edge, (&source, &target)) in (0u32..).zip(self.sources().iter().zip(self.targets())) {
            let (from, to) = (owners[source as usize], owners[target as usize]);
            if from != to {
                fail!(
                    Usage,
                    "split: edge {edge} runs from node {source} in piece {from} to node {target} in piece {to}"
                );
            }
            edges[from].push(edge);
        }
        let mut end = 0;
        let pieces = node_counts.iter().zip(edges).map(|(&count, parent_edges)| {
            let first = end;
            end += count as u32;
            let [sources, targets] = [self.sources(), self.targets()]
                .map(|ends| parent_edges.iter().map(|&edge| ends[edge as usize] - first).collect());
            let topology = Self::from_valid([count; 2], sources, targets);
            Derived { topology, parent_nodes: (first..end).collect(), parent_edges: parent_edges.into() }
        });
        Ok(pieces.collect())
    }
}
