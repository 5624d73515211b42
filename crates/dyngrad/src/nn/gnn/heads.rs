//! What the layers with several heads of attention along the edges share.

use crate::{Expr, Messages, Parameter, Reduce, Result, Topology, fail};

#[derive(Clone, Copy, Debug)]
pub(super) struct Heads {
    pub count: usize,
    /// Of one head.
    pub width: usize,
    /// Whether their results lie side by side, or else are averaged.
    concat: bool,
}

impl Heads {
    pub(super) fn new(layer: &str, count: usize, width: usize, concat: bool) -> Result<Self> {
        if count == 0 {
            fail!(Usage, "layer {layer:?} has no heads; expected at least one");
        }
        Ok(Self { count, width, concat })
    }

    pub(super) fn total_width(self) -> usize {
        self.width.saturating_mul(self.count)
    }

    pub(super) fn output_width(self) -> usize {
        if self.concat { self.total_width() } else { self.width }
    }

    /// `[rows, heads · width]` as `[rows, heads, width]`.
    pub(super) fn split(self, x: Expr<'_>) -> Result<Expr<'_>> {
        Ok(x.reshape(&[x.symbolic_shape()?[0], self.count, self.width]))
    }

    /// Each head's part of each row, dotted with its row of `vectors`: `[rows, heads]`.
    pub(super) fn dot<'g>(self, x: Expr<'g>, vectors: &Parameter) -> Result<Expr<'g>> {
        // As one row for all heads, the vectors repeat over the rows without a copy.
        Ok(self.split(x * x.graph().parameter(vectors).flatten())?.sum_axis(-1))
    }

    /// `Σⱼ αᵢⱼ vᵢⱼ` with the heads joined, for [split](Self::split) `values` and `weights` of `[edges, heads]`.
    pub(super) fn mix<'g, 't>(
        self,
        topology: &'t Topology,
        values: Messages<'g, 't>,
        weights: Expr<'g>,
    ) -> Expr<'g> {
        let sums = (values * weights.expand_dims(-1).at_edges(topology)).reduce(Reduce::Sum);
        if self.concat {
            sums.reshape(&[topology.target_count(), self.total_width()])
        } else {
            sums.mean_axis(1)
        }
    }
}
