//! The registered functions. Each file lists its own.

mod adjacency;
mod batching;
mod bucketing;
mod construction;
mod flows;
mod kernels;
mod network;
mod queries;
mod runtime;
mod sampling;
mod transforms;
mod traversal;

use crate::abi::Registry;

const GRAPH_INDEX: &str = "graph_index.";

pub(crate) fn registry() -> Registry {
    let mut registry = Registry::default();
    let files = [
        adjacency::register,
        batching::register,
        bucketing::register,
        construction::register,
        flows::register,
        kernels::register,
        network::register,
        queries::register,
        runtime::register,
        sampling::register,
        transforms::register,
        traversal::register,
    ];
    files.into_iter().for_each(|register| register(&mut registry));
    registry
}
