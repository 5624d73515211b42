//! What front ends need of topologies beyond the stable interface, such as their parts for a pickle.

pub use dyngrad_topology::internal::{
    Hop, built_adjacencies, derived_from_parts, mixed_members, neighbors_from_parts, number_nodes,
    reversed_relation, typed_derived_from_parts, typed_from_nodes, walk_edges, with_members,
};
