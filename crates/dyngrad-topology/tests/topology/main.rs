//! Topologies against slow and obvious references, on seeded random multigraphs.

mod batches;
mod buckets;
mod builder;
mod construction;
mod geometry;
mod loaders;
mod negatives;
mod queries;
mod sampling;
mod support;
mod transforms;
mod traversal;
mod typed;
mod typed_sampling;
mod walks;
