//! Lends a topology's edges to the kernels.

#![allow(unsafe_code, reason = "threads write the rows of edges, and so rely on each being listed once")]

use dyngrad_kernels::{Domain, Edges, Order};
use dyngrad_topology::Topology;
use dyngrad_topology::internal::built_adjacencies;

use crate::base::error::Result;
use crate::base::memory::check_fits;

/// Fails if [`edges`] would have to group them, and there is no memory for that.
pub(super) fn check_room(topology: &Topology, by: Domain) -> Result<()> {
    match (by, built_adjacencies(topology)) {
        (Domain::Target, [false, _]) | (Domain::Source, [_, false]) => {
            check_fits(topology.node_count() + topology.edge_count(), 3 * size_of::<u32>())
        }
        _ => Ok(()),
    }
}

/// The edges grouped `by` one end, or listed.
pub fn edges(topology: &Topology, by: Domain) -> Edges<'_> {
    let rows = match by {
        Domain::Source => Some(topology.outgoing()),
        Domain::Target => Some(topology.incoming()),
        Domain::Edge => None,
    };
    let order = match rows {
        Some(rows) => {
            Order::Grouped { by, offsets: rows.offsets(), neighbors: rows.neighbors(), edges: rows.edges() }
        }
        None => Order::Listed { sources: topology.sources(), targets: topology.targets() },
    };
    // SAFETY: a topology's lists and compressed rows each hold every edge once.
    unsafe { Edges::new([topology.source_count(), topology.target_count(), topology.edge_count()], order) }
}

/// Some of a topology's edges, grouped `by` one end. They have no ids, so nothing can have a row for each.
pub(super) fn some_edges<'a>(
    topology: &Topology,
    by: Domain,
    offsets: &'a [u32],
    neighbors: &'a [u32],
) -> Edges<'a> {
    assert!(
        offsets.first() == Some(&0)
            && offsets.is_sorted()
            && offsets.last() == Some(&(neighbors.len() as u32))
    );
    let counts = [topology.source_count(), topology.target_count(), neighbors.len()];
    // SAFETY: the offsets were just checked, and no edge is listed twice, since none is.
    unsafe { Edges::new(counts, Order::Grouped { by, offsets, neighbors, edges: &[] }) }
}
