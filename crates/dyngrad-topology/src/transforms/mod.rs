//! Graphs made from other graphs.

mod additions;
mod line_graph;
pub(crate) mod orders;
mod removals;
mod split;
mod subgraphs;
