//! Graphs as data: nodes and edges, with queries, transforms, traversals, samplers and loaders.
//!
//! **Internal:** depend on `dyngrad`, whose `topology` module holds the stable part of this crate.

#![forbid(unsafe_code)]

mod adjacency;
mod batch;
mod block;
mod buckets;
mod builder;
mod csr;
mod derived;
mod error;
mod geometry;
mod id;
pub mod internal;
mod kind;
mod loading;
mod numbering;
mod parent_edges;
mod parts;
mod queries;
mod reversal;
mod sampling;
mod topology;
mod transforms;
mod traversal;
mod typed;

pub use adjacency::Adjacency;
pub use buckets::DegreeBucket;
pub use builder::TopologyBuilder;
pub use derived::Derived;
pub use error::{TopologyError, TopologyErrorKind};
pub use geometry::{Neighbors, Points};
pub use id::Id;
pub use kind::TopologyKind;
pub use loading::{
    Batching, Corrupt, GraphBatch, GraphItems, Items, LinkBatch, LinkItems, Loader, Negatives, NodeBatch,
    NodeItems, Pairs, Prefetch, Selection,
};
pub use queries::Queries;
pub use sampling::{LinkSample, Links, NeighborSampler, Restarts, Sample, Seeds, TypedSample, Walks};
pub use topology::Topology;
pub use traversal::{DepthFirstEvent, Frontiers};
pub use typed::{Flat, NodeTypeKey, Relation, RelationKey, Schema, TypedDerived, TypedTopology};
