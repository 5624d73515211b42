//! Layers over a [`Topology`]. Each maps a row for each source node to a row for each target node.

mod features;
mod gat;
mod gat_v2;
mod gated;
mod gcn;
mod gin;
mod mpnn;
mod painn;
mod per_relation;
mod relational;
mod relations;
mod sage;
mod schnet;

pub use features::Features;
pub use gat::Gat;
pub use gat_v2::GatV2;
pub use gated::GatedGraph;
pub use gcn::Gcn;
pub use gin::{Gin, Gine};
pub use mpnn::DirectedMpnn;
pub use painn::Painn;
pub use per_relation::{PerRelation, RelationInput};
pub use relational::RelationalGcn;
pub use relations::Relations;
pub use sage::GraphSage;
pub use schnet::SchNetInteraction;

use crate::topology::TopologyKind;
use crate::{Expr, Result, Topology, fail};

/// The targets' own rows of `x`, which has one for each source. In an ordinary graph that is all of them.
pub fn target_rows<'g>(topology: &Topology, x: Expr<'g>) -> Result<Expr<'g>> {
    let (shape, count) = (x.symbolic_shape()?, topology.source_count());
    let noun = if topology.kind() == TopologyKind::Ordinary { "nodes" } else { "source nodes" };
    match shape.first() {
        Some(&rows) if rows == count => {}
        Some(rows) => {
            fail!(Shape, "the features are {shape:?}, with {rows} rows, but the graph has {count} {noun}")
        }
        None => fail!(Shape, "the features are a scalar; expected {count} rows"),
    }
    Ok(match topology.kind() {
        TopologyKind::Ordinary => x,
        TopologyKind::Block if topology.graph_count() == 1 => x.slice(0, ..topology.target_count()),
        TopologyKind::Block => x.take(0, &topology.targets_as_sources()?),
        _ => {
            fail!(
                Usage,
                "the graph is bipartite and no block, so its targets have no features of their own; give a pair, for the sources and the targets"
            )
        }
    })
}

/// For a layer that sends messages on from the nodes that they reach.
fn check_one_sided(topology: &Topology) -> Result<()> {
    if topology.kind() != TopologyKind::Ordinary {
        fail!(Usage, "{topology:?} is a block or bipartite; expected an ordinary graph");
    }
    Ok(())
}

/// For an input that would otherwise broadcast in silence.
fn check_shape(value: Expr<'_>, name: &str, expected: &[usize]) -> Result<()> {
    match value.symbolic_shape()? {
        shape if shape[..] == *expected => Ok(()),
        shape => fail!(Shape, "{name} is {shape:?}; expected {expected:?}"),
    }
}

/// For a layer whose caller never sees the edges' order. By target, all passes but those to sources read in a stream.
fn in_fastest_order(topology: &Topology) -> &Topology {
    /// From this many edges on, their rows outgrow the cache.
    const MANY_EDGES: usize = 1 << 15;
    if topology.edge_count() < MANY_EDGES { topology } else { topology.renumbered_by_target() }
}
