//! Layers over a [`Topology`]. Each maps a row for each source node to a row for each target node.

mod attention_pooling;
mod decoders;
mod edge_conv;
mod edges;
mod features;
mod gat;
mod gat_options;
mod gat_v2;
mod gated;
mod gcn;
mod gin;
mod gine;
mod gps;
mod heads;
mod mpnn;
mod painn;
mod per_relation;
mod pna;
mod pna_options;
mod relational;
mod relations;
mod root;
mod sage;
mod schnet;
mod top_k_pooling;
mod transformer;

pub use attention_pooling::AttentionPooling;
pub use decoders::{DistMult, DotProduct};
pub use edge_conv::EdgeConv;
pub use features::Features;
pub use gat::Gat;
pub use gat_options::GatOptions;
pub use gat_v2::GatV2;
pub use gated::{GatedGraph, GatedGraphOptions};
pub use gcn::Gcn;
pub use gin::Gin;
pub use gine::Gine;
pub use gps::Gps;
pub use mpnn::DirectedMpnn;
pub use painn::Painn;
pub use per_relation::{PerRelation, RelationInput};
pub use pna::Pna;
pub use pna_options::{Aggregator, PnaOptions, Scaler};
pub use relational::{RelationalGcn, RelationalGcnOptions};
pub use relations::Relations;
pub use sage::{GraphSage, GraphSageOptions};
pub use schnet::SchNetInteraction;
pub use top_k_pooling::TopKPooling;
pub use transformer::{GraphTransformer, GraphTransformerOptions};

use crate::topology::TopologyKind;
use crate::{Expr, Graph, Result, Topology, fail};

/// The targets' own rows of `x`, which has one for each source. In an ordinary graph that is all of them.
pub fn target_rows<'g>(topology: &Topology, x: Expr<'g>) -> Result<Expr<'g>> {
    check_source_rows(topology, &x.symbolic_shape()?)?;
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

fn check_source_rows(topology: &Topology, shape: &[usize]) -> Result<()> {
    let count = topology.source_count();
    let noun = if topology.kind() == TopologyKind::Ordinary { "nodes" } else { "source nodes" };
    match shape.first() {
        Some(&rows) if rows == count => Ok(()),
        Some(rows) => {
            fail!(Shape, "the features are {shape:?}, with {rows} rows, but the graph has {count} {noun}")
        }
        None => fail!(Shape, "the features are a scalar; expected {count} rows"),
    }
}

/// [`Graph::compose`] for two results.
#[track_caller]
fn compose_pair<'g>(
    graph: &'g Graph,
    name: &'static str,
    build: impl FnOnce() -> Result<(Expr<'g>, Expr<'g>)>,
) -> (Expr<'g>, Expr<'g>) {
    let pair = graph.try_compose(name, || {
        let (first, second) = build()?;
        Ok((graph.check(first)?, graph.check(second)?))
    });
    pair.unwrap_or_else(|failed| (failed, failed))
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

/// A function of each degree, as `[nodes, 1]`.
fn degree_column<'g>(graph: &'g Graph, degrees: &[u32], function: impl Fn(f32) -> f32) -> Expr<'g> {
    let values: Vec<_> = degrees.iter().map(|&degree| function(degree as f32)).collect();
    graph.input(&values, &[values.len(), 1])
}
