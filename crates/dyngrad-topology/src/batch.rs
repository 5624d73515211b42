//! Many graphs side by side as one.

use std::ops::Range;
use std::sync::OnceLock;

use crate::error::Result;
use crate::id::within_limit;
use crate::{Topology, TopologyKind};

const SOURCES: usize = 0;
const TARGETS: usize = 1;
const EDGES: usize = 2;

/// The members of a batch. A graph that was not batched is its own only member.
pub(crate) struct Parts {
    /// The sources, targets and edges before each member, and then their totals.
    bounds: Vec<[u32; 3]>,
    memberships: [OnceLock<Topology>; 2],
}

/// The ids that belong to one member.
#[derive(Clone)]
pub(crate) struct Member {
    pub(crate) sources: Range<u32>,
    pub(crate) targets: Range<u32>,
    pub(crate) edges: Range<u32>,
}

impl Parts {
    pub(crate) fn new(bounds: Vec<[u32; 3]>) -> Self {
        Self { bounds, memberships: Default::default() }
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = Member> {
        self.bounds.windows(2).map(|pair| {
            let [sources, targets, edges] = [SOURCES, TARGETS, EDGES].map(|of| pair[0][of]..pair[1][of]);
            Member { sources, targets, edges }
        })
    }

    pub(crate) fn bounds(&self) -> &[[u32; 3]] {
        &self.bounds
    }

    pub(crate) fn reversed(&self) -> Self {
        Self::new(self.bounds.iter().map(|&[sources, targets, edges]| [targets, sources, edges]).collect())
    }

    fn membership(&self, of: usize) -> Topology {
        let members = (0..).zip(self.bounds.windows(2));
        let owners: Vec<u32> =
            members.flat_map(|(member, pair)| (pair[0][of]..pair[1][of]).map(move |_| member)).collect();
        let counts = [owners.len(), self.bounds.len() - 1];
        Topology::from_valid(counts, (0..counts[0] as u32).collect(), owners)
            .with_kind(TopologyKind::Bipartite)
    }
}

impl Topology {
    /// The graphs side by side. The ids of each follow those of the one before, so their features are
    /// joined along the first axis in the same order.
    pub fn batch<'a>(members: impl IntoIterator<Item = &'a Self>) -> Result<Self> {
        let members: Vec<&Self> = members.into_iter().collect();
        let (mut bounds, mut totals) = (vec![[0u32; 3]], [0; 3]);
        for member in &members {
            let counts = [member.source_count(), member.target_count(), member.edge_count()];
            for ((total, count), noun) in totals.iter_mut().zip(counts).zip(["node", "node", "edge"]) {
                *total = within_limit("batch", noun, *total + count)?;
            }
            bounds.push(totals.map(|total| total as u32));
        }
        let joined = |ends: fn(&Self) -> &[u32], side: usize| {
            let mut all = Vec::with_capacity(totals[EDGES]);
            for (member, before) in members.iter().zip(&bounds) {
                all.extend(ends(member).iter().map(|node| node + before[side]));
            }
            all
        };
        let (sources, targets) = (joined(Self::sources, SOURCES), joined(Self::targets, TARGETS));
        let kind =
            members.iter().map(|member| member.kind()).fold(TopologyKind::Ordinary, TopologyKind::joint);
        Ok(Self::from_valid([totals[SOURCES], totals[TARGETS]], sources, targets)
            .with_parts(Parts::new(bounds))
            .with_kind(kind))
    }

    /// The members of a batch, each with its ids from 0 again. Any other graph is its own only member.
    pub fn unbatch(&self) -> Vec<Self> {
        let alone = |Member { sources, targets, edges }| {
            let own = |ends: &[u32], first: u32| {
                ends[edges.start as usize..edges.end as usize].iter().map(|node| node - first).collect()
            };
            let counts = [sources.len(), targets.len()];
            Self::from_valid(counts, own(self.sources(), sources.start), own(self.targets(), targets.start))
                .with_kind(self.kind())
        };
        self.parts().members().map(alone).collect()
    }

    /// The number of members in a batch, or 1 for any other graph.
    pub fn graph_count(&self) -> usize {
        self.parts().bounds.len() - 1
    }

    /// A bipartite graph with an edge from each node to the member of the batch that holds it. Edge `i`
    /// starts at node `i`. Of a bipartite graph's nodes it has the targets.
    pub fn node_membership(&self) -> &Self {
        self.parts().memberships[0].get_or_init(|| self.parts().membership(TARGETS))
    }

    /// As [`node_membership`](Self::node_membership), with a source for each edge.
    pub fn edge_membership(&self) -> &Self {
        self.parts().memberships[1].get_or_init(|| self.parts().membership(EDGES))
    }
}
