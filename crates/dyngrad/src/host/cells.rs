//! Cells whose function is written in another language.

pub use crate::graph::cell::{Body, Compiler};
use crate::tape::operations::ScanOutput;
use crate::{Direction, Expr, Exprs, Graph, Result};

/// Tells any profiler that a cell's function has been called as it is, and why.
pub fn note_plain_cell(graph: &Graph, describe: impl FnOnce() -> String) {
    graph.note_plain_cell(describe);
}

/// The cell whose function is running will learn nothing from this call.
pub fn count_failure(graph: &Graph) {
    graph.workspace().observed.failures += 1;
}

/// [`Cell::scan`](crate::Cell::scan) for any `step`, within a composed call. `is_cell` says that it only calls a cell.
pub fn scan<'g>(
    graph: &'g Graph,
    [sequences, state]: [&[Expr<'g>]; 2],
    direction: Direction,
    is_cell: bool,
    step: &mut dyn FnMut(&[Expr<'g>]) -> Result<Exprs<'g>>,
) -> Result<Exprs<'g>> {
    graph.scan(sequences, state, (direction, ScanOutput::All), is_cell, step)
}
