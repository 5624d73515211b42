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
use crate::{Expr, Result, Topology};

/// The targets' own rows of `x`, which has one for each source. In a block the targets come first.
fn at_own_nodes<'g>(topology: &Topology, x: Expr<'g>) -> Result<Expr<'g>> {
    let (sources, targets) = (topology.source_count(), topology.target_count());
    check_rows(&x.dimensions()?, topology, Place::Source)?;
    if targets > sources {
        fail!(
            Usage,
            "the graph has {targets} targets but only {sources} sources, so the targets are not among them"
        );
    }
    Ok(x.slice(0, ..targets))
}

/// For a layer that sends messages on from the nodes that they reach.
fn check_one_sided(topology: &Topology) -> Result<()> {
    let (sources, targets) = (topology.source_count(), topology.target_count());
    if sources != targets {
        fail!(Usage, "the graph is bipartite, with {sources} sources and {targets} targets");
    }
    Ok(())
}
