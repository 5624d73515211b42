//! A topology as plain lists, which is how JSON and C give one.

use dyngrad::topology::TopologyKind;
use dyngrad::{Result, Topology, check_fits, fail, host};
use serde::Deserialize;

/// A count takes no room in a request, so without a limit a short one could ask for all memory.
const MOST_NODES: usize = 1 << 26;
/// The indexes of a graph, and the working space of a query.
const BYTES_PER_NODE: usize = 32;
const BYTES_PER_EDGE: usize = 16;

/// The parts of a [`Topology`]. Edge `i` runs from `sources[i]` to `targets[i]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with sources, targets and node_count")]
pub struct Edges {
    /// The node that each edge starts at.
    pub sources: Vec<u32>,
    /// The node that each edge ends at.
    pub targets: Vec<u32>,
    /// The number of nodes, or of a bipartite graph's sources. It is needed unless `node_counts` is given.
    #[serde(alias = "source_count")]
    pub node_count: Option<usize>,
    /// The number of a bipartite graph's targets, which it needs.
    pub target_count: Option<usize>,
    /// For a batch of ordinary graphs: the number of nodes in each.
    pub node_counts: Option<Vec<u32>>,
}

impl Edges {
    pub(crate) fn build(&self, kind: TopologyKind) -> Result<Topology> {
        let in_members = self.node_counts.as_ref().map(|counts| counts.iter().map(|&it| it as usize).sum());
        let Some(count) = self.node_count.or(in_members) else { fail!(Usage, "node_count is missing") };
        if let Some(sum) = in_members.filter(|&sum| sum != count) {
            fail!(Shape, "node_counts add up to {sum}, but node_count is {count}");
        }
        let most = count.max(self.target_count.unwrap_or(0));
        if most > MOST_NODES {
            fail!(Shape, "{most} nodes are more than the limit of {MOST_NODES}");
        }
        let Self { sources, targets, .. } = self;
        fitting(match (kind, self.target_count, &self.node_counts) {
            (TopologyKind::Ordinary, None, None) => Topology::new(count, sources, targets)?,
            (TopologyKind::Ordinary, None, Some(counts)) => {
                check_fits(count, BYTES_PER_NODE)?;
                let owners = (0..).zip(counts).flat_map(|(member, &count)| (0..count).map(move |_| member));
                let (owners, whole) = (Vec::from_iter(owners), Topology::new(count, sources, targets)?);
                host::topologies::with_members(&whole, counts.len(), [&owners, &owners])?
            }
            (TopologyKind::Ordinary, ..) => {
                fail!(Usage, "target_count is for bipartite graphs, and this is none")
            }
            (_, None, _) => fail!(Usage, "target_count is missing, which a bipartite graph needs"),
            (_, _, Some(_)) => fail!(Usage, "node_counts is for ordinary graphs, and this one is bipartite"),
            (_, Some(target_count), None) => {
                let bipartite = Topology::bipartite(count, target_count, sources, targets)?;
                if kind == TopologyKind::Block { bipartite.as_block()? } else { bipartite }
            }
        })
    }
}

/// Refuses a graph that is too large to index, as running out of memory there would end the process.
pub(crate) fn fitting(topology: Topology) -> Result<Topology> {
    check_fits(topology.node_count() * BYTES_PER_NODE + topology.edge_count() * BYTES_PER_EDGE, 1)?;
    Ok(topology)
}
