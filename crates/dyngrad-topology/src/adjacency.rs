//! Edges grouped by one of their ends.

use std::ops::Range;
use std::sync::Arc;

use dyngrad_kernels::{ask_for_huge_pages, prefetch};

/// The edges at each node, in compressed sparse rows. Within a row they are in order of id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Adjacency {
    pub(crate) offsets: Vec<u32>,
    pub(crate) neighbors: Vec<u32>,
    pub(crate) edges: Arc<Vec<u32>>,
}

impl Adjacency {
    /// Groups edges by their `own` end, of which there are `count`.
    pub(crate) fn new(count: usize, own: &[u32], other: &[u32]) -> Self {
        // Entry `node + 1` is the next free place in the node's row, so it ends up as the row's end.
        let mut offsets = vec![0u32; count + 2];
        own.iter().for_each(|&node| offsets[node as usize + 2] += 1);
        (2..offsets.len()).for_each(|node| offsets[node] += offsets[node - 1]);
        offsets.pop();
        let (mut neighbors, mut edges) = (vec![0; own.len()], vec![0; own.len()]);
        ask_for_huge_pages(&neighbors);
        ask_for_huge_pages(&edges);
        for (edge, (&node, &neighbor)) in (0..).zip(own.iter().zip(other)) {
            let next = &mut offsets[node as usize + 1];
            (neighbors[*next as usize], edges[*next as usize]) = (neighbor, edge);
            *next += 1;
        }
        Self { offsets, neighbors, edges: edges.into() }
    }

    /// Where each node's row starts, and then where the last one ends.
    pub fn offsets(&self) -> &[u32] {
        &self.offsets
    }

    /// The other end of each edge, row after row.
    pub fn neighbors(&self) -> &[u32] {
        &self.neighbors
    }

    /// The id of each edge, row after row.
    pub fn edges(&self) -> &[u32] {
        &self.edges
    }

    /// Each node's places.
    pub(crate) fn rows_of(&self, nodes: &[u32]) -> Vec<Range<u32>> {
        nodes.iter().map(|&node| self.offsets[node as usize]..self.offsets[node as usize + 1]).collect()
    }

    /// Starts to bring the neighbours at these `places`, which are in order, into the cache.
    #[inline]
    pub(crate) fn prefetch(&self, places: &[u32]) {
        // Most rows are short, so these three are on all of their lines.
        for at in [0, places.len() / 2, places.len().wrapping_sub(1)] {
            if let Some(&place) = places.get(at) {
                prefetch(self.neighbors.as_ptr().wrapping_add(place as usize));
            }
        }
    }

    /// Adds the neighbours at these `places` to `found`.
    pub(crate) fn find_neighbors(&self, places: &[u32], found: &mut Vec<u32>) {
        // A loop that does nothing but look up keeps many cache misses in flight.
        let neighbors = self.neighbors();
        found.extend(places.iter().map(|&place| neighbors[place as usize]));
    }

    #[inline]
    pub(crate) fn row(&self, node: u32) -> Range<usize> {
        self.offsets[node as usize] as usize..self.offsets[node as usize + 1] as usize
    }
}
