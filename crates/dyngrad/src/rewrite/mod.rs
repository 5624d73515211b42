//! Rewrites that make a tape quicker to run and keep its meaning.
//!
//! A cell's trace is rewritten into a new tape, once. A graph's own tape stays as it is, and gets an overlay.

mod cell_fusion;
mod formula;
mod graph_fusion;
mod in_place;
mod products;
#[cfg(test)]
mod tests;
mod trace;

pub(crate) use graph_fusion::Fusion;
pub(crate) use trace::Trace;

use crate::base::error::Result;

/// All the rewrites of a trace.
pub(crate) fn optimise(trace: &Trace) -> Result<Trace> {
    let merged = products::merge(trace.rewritten(&[])?)?;
    in_place::skip_slices(&cell_fusion::fuse(&merged)?)
}
