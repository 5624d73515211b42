//! Graphs made from other graphs.

mod additions;
mod line_graph;
mod removals;
mod split;
mod subgraphs;
