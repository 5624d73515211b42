//! Graphs with named types of node and named relations between them.

mod batch;
pub(crate) mod derived;
mod flat;
pub(crate) mod reverses;
mod schema;
mod subgraphs;
pub(crate) mod topology;

pub use derived::TypedDerived;
pub use flat::Flat;
pub use schema::{NodeTypeKey, Relation, RelationKey, Schema};
pub use topology::TypedTopology;
