//! What the networks for nodes and for whole graphs have in common.

use anyhow::Result;
use dyngrad::{Expr, Graph};

use super::inputs::Inputs;

pub trait Network {
    /// The outputs of some nodes or graphs. Training gives a `seed`, for a network that samples.
    fn outputs<'g>(
        &self,
        graph: &'g Graph,
        inputs: &Inputs,
        rows: &[usize],
        seed: Option<u64>,
    ) -> Result<Expr<'g>>;

    /// The vectors that the outputs of some nodes or graphs are read from.
    fn embeddings<'g>(&self, graph: &'g Graph, inputs: &Inputs, rows: &[usize]) -> Result<Expr<'g>>;
}
