//! Layers over a [`Topology`]. Each maps a row for each source node to a row for each target node.

mod features;
mod gat;
mod gated;
mod gcn;
mod gin;
mod mpnn;
mod relational;
mod relations;
mod sage;

use dyngrad_kernels::Place;
pub use features::Features;
pub use gat::Gat;
pub use gated::GatedGraph;
pub use gcn::Gcn;
pub use gin::{Gin, Gine};
pub use mpnn::DirectedMpnn;
pub use relational::RelationalGcn;
pub use relations::Relations;
pub use sage::GraphSage;

use crate::error::fail;
use crate::ops::check_rows;
use crate::topology::TopologyKind;
use crate::{Expr, Result, Topology};

/// The targets' own rows of `x`, which has one for each source.
fn at_own_nodes<'g>(topology: &Topology, x: Expr<'g>) -> Result<Expr<'g>> {
    check_rows(&x.dimensions()?, topology, Place::Source)?;
    Ok(match topology.kind() {
        TopologyKind::Ordinary => x,
        TopologyKind::Block if topology.graph_count() == 1 => x.slice(0, ..topology.target_count()),
        TopologyKind::Block => x.take(0, &topology.targets_as_sources()?),
        _ => {
            fail!(Usage, "the graph is bipartite and no block, so its targets have no features of their own")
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
