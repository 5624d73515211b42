//! A topology's parts, for a front end that pickles it.

pub use dyngrad_topology::internal::{
    built_adjacencies, derived_from_parts, mixed_members, neighbors_from_parts, reversed_relation,
    typed_derived_from_parts, typed_from_nodes, with_members,
};
