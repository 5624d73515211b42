//! What the library and its front ends need beyond the stable interface, such as other numberings of the same results.

pub use crate::batch::{mixed_members, with_members};
pub use crate::buckets::group_by_degree;
pub use crate::csr::from_numbered_rows;
pub use crate::derived::derived_from_parts;
pub use crate::geometry::neighbors::neighbors_from_parts;
pub use crate::numbering::number_nodes;
pub use crate::sampling::paths::{Hop, walk_edges};
pub use crate::sampling::stacked::{MOST_HOPS, Stack, stack_layer_draws, stack_neighbors};
pub use crate::topology::{attachments, built_adjacencies};
pub use crate::transforms::orders::{
    bidirected_by_pair, bidirected_by_target, edges_by_ends, node_subgraph_by_source,
};
pub use crate::traversal::depth_first_reports;
pub use crate::typed::derived::typed_derived_from_parts;
pub use crate::typed::reverses::reversed_relation;
pub use crate::typed::topology::typed_from_nodes;
