//! Graphs as data: nodes and edges, with queries, transforms, traversals and samplers.
//!
//! A [`Topology`] holds no features. Those are ordinary expressions, with a row for each node or edge.

pub use dyngrad_topology::{
    Adjacency, DegreeBucket, DepthFirstEvent, Derived, Frontiers, Id, Neighbors, Points, Queries, Restarts,
    Sample, Topology, TopologyBuilder, TopologyError, TopologyErrorKind, TopologyKind, Walks,
};
