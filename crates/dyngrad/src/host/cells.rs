//! Cells whose function is written in another language.

use crate::Graph;
pub use crate::graph::cell::{Body, Compiler};

/// Tells any profiler that a cell's function has been called as it is, and why.
pub fn note_plain_cell(graph: &Graph, describe: impl FnOnce() -> String) {
    graph.note_plain_cell(describe);
}

/// The cell whose function is running will learn nothing from this call.
pub fn count_failure(graph: &Graph) {
    graph.workspace().observed.failures += 1;
}
