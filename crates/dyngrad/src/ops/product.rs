//! Matrix products.

use crate::graph::{Expr, Operand};
use crate::primitives::product::product;

impl Expr<'_> {
    /// The matrix product, as in NumPy: `[..., k]` times `[k, n]` gives `[..., n]`, and times `[k]` gives
    /// `[...]`. A right operand with more axes is a stack of matrices, and the two stacks broadcast.
    #[track_caller]
    pub fn matmul(self, other: impl Operand) -> Self {
        let (graph, mut is_stack) = (self.graph(), false);
        let recorded = graph.record("matmul", |recorder| {
            let (input, weights) = (recorder.resolve(self)?, other.to_node(recorder)?);
            is_stack = recorder.tape().shape(weights).len() > 2;
            if is_stack { Ok(weights) } else { product(recorder.tape(), input, weights, None) }
        });
        if is_stack { graph.compose("matmul", || self.stacked_matmul(recorded)) } else { recorded }
    }

    /// `self.matmul(weight) + bias` in one pass, for a matrix or vector of weights. The bias must broadcast to the product's shape.
    #[track_caller]
    pub fn affine(self, weight: impl Operand, bias: impl Operand) -> Self {
        self.graph().record("affine", |recorder| {
            let (input, weights, bias) =
                (recorder.resolve(self)?, weight.to_node(recorder)?, bias.to_node(recorder)?);
            product(recorder.tape(), input, weights, Some(bias))
        })
    }
}
