//! Selection by a mask.

use crate::base::error::{Result, fail};
use crate::graph::Expr;

impl Expr<'_> {
    /// The entries where `mask` is not zero, in row-major order. The mask has the shape of some leading axes, which
    /// become one: `[n, d]` and a mask of `[n]` give `[count, d]`.
    ///
    /// The result's shape depends on the mask, so that is *read*. Such reads batch in a [`map`](crate::Graph::map).
    /// Where zeros will do in place of the other entries, [`masked`](Self::masked) needs no read.
    ///
    /// Python: `x[mask]`.
    #[track_caller]
    pub fn filter(self, mask: Self) -> Self {
        let graph = self.graph();
        let flattened = || -> Result<Vec<usize>> {
            let (own, theirs) = (self.symbolic_shape()?, graph.check(mask)?.symbolic_shape()?);
            match own.strip_prefix(&theirs[..]) {
                Some(rest) => Ok([&[theirs.iter().product()], rest].concat()),
                None => fail!(Shape, "the mask is {theirs:?}, which are not the first axes of {own:?}"),
            }
        };
        // Other examples record while this one waits, so the read stays outside the call.
        let checked = match flattened() {
            Ok(shape) => mask.to_vec_as("filter").map(|values| (shape, values)),
            Err(error) => Err(error),
        };
        graph.compose("filter", || {
            let (shape, values) = checked?;
            let kept: Vec<usize> = (0..values.len()).filter(|&at| values[at] != 0.0).collect();
            Ok(self.reshape(&shape).take(0, &kept))
        })
    }
}
