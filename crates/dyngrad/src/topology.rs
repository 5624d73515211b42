//! Graphs as data: nodes and edges, with queries, transforms, traversals and samplers.
//!
//! A [`Topology`] holds no features. Those are ordinary expressions, with a row for each node or edge.

pub use dyngrad_topology::{
    Adjacency, DegreeBucket, DepthFirstEvent, Derived, Flat, Frontiers, Id, Neighbors, NodeTypeKey, Points,
    Queries, Relation, RelationKey, Restarts, Sample, Schema, Topology, TopologyBuilder, TopologyError,
    TopologyErrorKind, TopologyKind, TypedDerived, TypedTopology, Walks,
};
