//! Graphs as data: nodes and edges, with queries, transforms, traversals, samplers and loaders.
//!
//! A [`Topology`] holds no features. Those are ordinary expressions, with a row for each node or edge.

pub use dyngrad_topology::{
    Adjacency, Batching, Corrupt, DegreeBucket, DepthFirstEvent, Derived, Flat, Frontiers, GraphBatch,
    GraphItems, Id, Items, LinkBatch, LinkItems, LinkSample, Links, Loader, Negatives, NeighborSampler,
    Neighbors, NodeBatch, NodeItems, NodeTypeKey, Pairs, Points, Prefetch, Queries, Relation, RelationKey,
    Restarts, Sample, Schema, Seeds, Selection, Topology, TopologyBuilder, TopologyError, TopologyErrorKind,
    TopologyKind, TypedDerived, TypedSample, TypedTopology, Walks,
};
