//! Many graphs side by side as one.

use crate::error::{Result, fail};
use crate::id::{all_checked, within_limit};
use crate::parts::{EDGES, Ids, Member, Parts, SOURCES, TARGETS};
use crate::{Topology, TopologyKind};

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

    /// The members of a batch, each with its ids from 0 again, in their order here. Any other graph is its own
    /// only member.
    pub fn unbatch(&self) -> Vec<Self> {
        let alone = |Member { sources, targets, edges }| {
            let own = |ends: &[u32], nodes: &Ids<'_>| {
                edges.clone().map(|edge| nodes.position_of(ends[edge as usize])).collect()
            };
            let counts = [sources.len(), targets.len()];
            Self::from_valid(counts, own(self.sources(), &sources), own(self.targets(), &targets))
                .with_kind(self.kind())
        };
        self.parts().members().map(alone).collect()
    }

    /// The number of members in a batch, or 1 for any other graph.
    pub fn graph_count(&self) -> usize {
        self.parts().count()
    }

    /// A bipartite graph with an edge from each node to the member of the batch that holds it. Edge `i`
    /// starts at node `i`. Of a bipartite graph's nodes it has the targets.
    pub fn node_membership(&self) -> &Self {
        self.parts().membership(TARGETS)
    }

    /// As [`node_membership`](Self::node_membership), with a source for each edge.
    pub fn edge_membership(&self) -> &Self {
        self.parts().membership(EDGES)
    }

    /// `child` as a batch of as many graphs as this one. Its nodes are these of this graph's targets or edges,
    /// and its targets are the first of its sources.
    pub(crate) fn passing_members(&self, child: Self, of: usize, ids: impl IntoIterator<Item = u32>) -> Self {
        if self.graph_count() == 1 {
            return child;
        }
        let sources = self.parts().owners(of, ids);
        let targets = sources[..child.target_count()].to_vec();
        child.with_owners(self.graph_count(), sources, targets)
    }

    /// The sources or the targets alone, as an ordinary graph without edges. A batch stays a batch.
    pub(crate) fn side(&self, of: usize) -> Self {
        let count = [self.source_count(), self.target_count()][of];
        self.passing_members(Self::from_valid([count; 2], Vec::new(), Vec::new()), of, 0..count as u32)
    }

    pub(crate) fn with_owners(&self, count: usize, sources: Vec<u32>, targets: Vec<u32>) -> Self {
        let edges = self.targets().iter().map(|&target| targets[target as usize]).collect();
        self.with_parts(Parts::of_owners(count, [sources, targets, edges]))
    }
}

/// The member of each source and each target, unless all nodes and edges go member by member.
pub fn mixed_members(topology: &Topology) -> Option<[Vec<u32>; 2]> {
    topology.parts().is_mixed().then(|| [SOURCES, TARGETS].map(|of| topology.parts().all_owners(of)))
}

/// The reverse of [`mixed_members`], for front ends that store a batch of `count` graphs and read it back.
pub fn with_members(topology: &Topology, count: usize, owners: [&[u32]; 2]) -> Result<Topology> {
    within_limit("batch", "member", count)?;
    let [sources, targets] = owners.map(|owners| all_checked("batch", "member", owners, count));
    let (sources, targets) = (sources?, targets?);
    let mut edges = topology.sources().iter().zip(topology.targets());
    if (sources.len(), targets.len()) != (topology.source_count(), topology.target_count())
        || (topology.kind() == TopologyKind::Ordinary && sources != targets)
        || edges.any(|(&source, &target)| sources[source as usize] != targets[target as usize])
    {
        fail!(Size, "batch: the members of the nodes do not fit {topology:?}");
    }
    Ok(topology.with_owners(count, sources, targets))
}
