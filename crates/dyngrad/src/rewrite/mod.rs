//! Differentiation, and the rewrites that make a tape quicker to run and keep its meaning.
//!
//! A cell's trace is rewritten into a new tape, once. A graph's new nodes are lowered at each read.

mod cell_fusion;
mod differentiation;
mod formula;
mod in_place;
mod lowering;
mod products;
mod replacements;
mod rows;
#[cfg(test)]
mod tests;
mod trace;

pub(crate) use differentiation::{Differentiation, Variable};
pub(crate) use lowering::{Freedom, Lowering, Verbatim};
pub(crate) use replacements::Replacements;
pub(crate) use trace::Trace;

use crate::base::error::Result;

/// All the rewrites of a trace.
pub(crate) fn optimise(trace: &Trace) -> Result<Trace> {
    let merged = products::merge(trace.rewritten(&[])?)?;
    in_place::skip_slices(&cell_fusion::fuse(&merged)?)
}
