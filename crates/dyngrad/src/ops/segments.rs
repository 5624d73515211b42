//! Reductions by an index for each row.

use std::panic::Location;

use dyngrad_kernels::{Binary, Reducer};

use super::{Indices, Reduce};
use crate::base::error::fail;
use crate::base::shape::Shape;
use crate::graph::{Expr, ToNode};
use crate::primitives::elementwise::binary;
use crate::primitives::segments::reduce_segments;

impl Expr<'_> {
    /// Reduces the rows that have the same index: `[n, ...]` and `n` indices below `count` give `[count, ...]`. The
    /// indices may come in any order, and may be computed. A row of the result that gets none is 0, or 1 for a
    /// product. Calls with any `n` and `count` batch together.
    ///
    /// Python: `scatter(x, indices, count, reduce="sum")`.
    #[track_caller]
    pub fn scatter(self, indices: impl Indices, count: usize, reduce: Reduce) -> Self {
        self.reduce_segments("scatter", indices, count, reduce)
    }

    /// Adds up the rows that have the same index, as [`scatter`](Self::scatter) does. An empty segment gives 0.
    #[track_caller]
    pub fn segment_sum(self, indices: impl Indices, count: usize) -> Self {
        self.reduce_segments("segment_sum", indices, count, Reduce::Sum)
    }

    /// The mean of the rows that have the same index. An empty segment gives 0.
    #[track_caller]
    pub fn segment_mean(self, indices: impl Indices, count: usize) -> Self {
        self.reduce_segments("segment_mean", indices, count, Reduce::Mean)
    }

    /// The largest elements of the rows that have the same index. NaN wins, the first of equals gets the gradient,
    /// and an empty segment gives 0.
    #[track_caller]
    pub fn segment_max(self, indices: impl Indices, count: usize) -> Self {
        self.reduce_segments("segment_max", indices, count, Reduce::Max)
    }

    /// The smallest elements of the rows that have the same index. An empty segment gives 0.
    #[track_caller]
    pub fn segment_min(self, indices: impl Indices, count: usize) -> Self {
        self.reduce_segments("segment_min", indices, count, Reduce::Min)
    }

    #[track_caller]
    fn reduce_segments(
        self,
        name: &'static str,
        indices: impl Indices,
        count: usize,
        reduce: Reduce,
    ) -> Self {
        let call = (name, Location::caller());
        self.graph().record(name, |recorder| {
            let (node, indices) = (recorder.resolve(self)?, indices.to_index_list(recorder)?);
            recorder.look_at_shape(node)?;
            let mut shape = Shape::from_slice(recorder.tape().shape(node));
            let rows = match (&shape[..], &indices.shape[..]) {
                (&[rows, ..], &([listed] | [listed, 1])) if listed == rows => rows,
                (_, listed) => {
                    fail!(Shape, "the expression is {shape:?} but the indices are {listed:?}; expected one for each row")
                }
            };
            shape[0] = count;
            recorder.tape().check_shape(&shape)?;
            let describe = |index| format!("index {index} is out of range for {count} segments");
            let indices = indices.below(recorder, call, count, describe)?;

            let tape = recorder.tape();
            let matrix = tape.reshape(node, &[rows, shape[1..].iter().product()])?;
            let mut reduced = reduce_segments(tape, matrix, &indices, count, reduce.reducer())?;
            if reduce == Reduce::Mean {
                let (one, tape) = (1.0.to_node(recorder)?, recorder.tape());
                let ones = tape.push_filled(&[rows, 1], 1.0)?;
                let sizes = reduce_segments(tape, ones, &indices, count, Reducer::Sum)?;
                let divisors = binary(tape, "maximum", Binary::Max, sizes, one)?;
                reduced = binary(tape, "div", Binary::Div, reduced, divisors)?;
            }
            recorder.tape().reshape(reduced, &shape)
        })
    }
}
