//! Random walks of a given length.

use std::iter::{repeat_n, successors};

use super::draws::{Draws, Purpose};
use crate::error::Result;
use crate::id::{all_checked, room_for};
use crate::{Adjacency, Frontiers, Id, Topology, TopologyKind};

const OPERATION: &str = "random_walks";

/// Random walks, start by start. Each lists its nodes, beginning with its start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Walks {
    pub(super) nodes: Frontiers,
    pub(super) counts: Vec<usize>,
}

impl Walks {
    /// Each walk's nodes. One that met a dead end is shorter.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> + DoubleEndedIterator {
        self.nodes.iter()
    }

    /// All nodes, walk after walk.
    pub fn nodes(&self) -> &[u32] {
        self.nodes.ids()
    }

    /// The number of walks from each start.
    pub fn counts(&self) -> &[usize] {
        &self.counts
    }
}

impl Topology {
    /// Makes `walk_count` walks of `hop_count` hops from each of the `starts`.
    ///
    /// A hop follows an outgoing edge chosen uniformly, so parallel edges add weight. A walk stops early
    /// at a node that has none. In a bipartite graph it starts at a source, and every other hop goes against an edge.
    pub fn random_walks(
        &self,
        starts: &[impl Id],
        hop_count: usize,
        walk_count: usize,
        seed: u64,
    ) -> Result<Walks> {
        let (starts, ways) =
            (all_checked(OPERATION, "node", starts, self.source_count())?, self.ways(OPERATION)?);
        let (total, longest) = (starts.len().saturating_mul(walk_count), hop_count.saturating_add(1));
        let mut ids = room_for(OPERATION, "visit", total.saturating_mul(longest))?;
        let mut ends = room_for(OPERATION, "walk", total)?;
        for (walk, start) in starts.iter().flat_map(|&start| repeat_n(start, walk_count)).enumerate() {
            let (mut draws, mut ways) = (Draws::new(seed, Purpose::Walks, walk), ways.iter().cycle());
            ids.extend(successors(Some(start), |&node| hop(ways.next()?, node, &mut draws)).take(longest));
            ends.push(ids.len());
        }
        Ok(Walks { nodes: Frontiers { ids, ends }, counts: vec![walk_count; starts.len()] })
    }

    /// The edges for a walk's first hop and for its second, which then take turns.
    pub(super) fn ways(&self, operation: &str) -> Result<[&Adjacency; 2]> {
        match self.kind() {
            TopologyKind::Bipartite => Ok([self.outgoing(), self.incoming()]),
            _ => self.one_sided(operation).map(|_| [self.outgoing(); 2]),
        }
    }
}

#[inline]
pub(super) fn hop(outgoing: &Adjacency, node: u32, draws: &mut Draws) -> Option<u32> {
    let next = &outgoing.neighbors[outgoing.row(node)];
    (!next.is_empty()).then(|| next[draws.below(next.len() as u32) as usize])
}
