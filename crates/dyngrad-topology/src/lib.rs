//! Graphs as data: nodes and edges, with queries, transforms, traversals and samplers.
//!
//! **Internal:** depend on `dyngrad`, whose `topology` module holds the stable part of this crate.

#![forbid(unsafe_code)]

mod adjacency;
mod batch;
mod error;
mod id;
mod reversal;
mod topology;
mod traversal;

pub use adjacency::Adjacency;
pub use error::{TopologyError, TopologyErrorKind};
pub use id::Id;
pub use topology::Topology;
pub use traversal::Frontiers;
