//! What the library and `libdgl` need beyond the stable interface: other numberings of the same results.

pub use crate::buckets::group_by_degree;
pub use crate::csr::from_numbered_rows;
pub use crate::sampling::stacked::{MOST_HOPS, Stack, stack_layer_draws, stack_neighbors};
pub use crate::topology::renumbered_by_target;
pub use crate::transforms::orders::{
    bidirected_by_pair, bidirected_by_target, edges_by_ends, node_subgraph_by_source,
};
pub use crate::traversal::depth_first_reports;
