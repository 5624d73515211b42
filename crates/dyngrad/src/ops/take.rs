//! Selection by index.

use super::Indices;
use crate::base::error::fail;
use crate::base::shape::{Shape, resolve_axis, split_rows};
use crate::graph::Expr;
use crate::primitives::join::take;

impl Expr<'_> {
    /// The listed entries of one axis, which the indices' own axes replace: NumPy's `take`. An index may repeat.
    ///
    /// Python: `x.take(indices, axis)`.
    #[track_caller]
    pub fn take(self, axis: isize, indices: impl Indices) -> Self {
        self.graph().record("take", |recorder| {
            let (node, indices) = (recorder.resolve(self)?, indices.to_index_list(recorder)?);
            let tape = recorder.tape();
            let old = tape.shape(node);
            let axis = resolve_axis(axis, old.len(), old)?;
            let shape: Shape =
                old[..axis].iter().chain(&indices.shape).chain(&old[axis + 1..]).copied().collect();
            match indices.below(old[axis]) {
                Ok(indices) => take(tape, node, axis, &indices, &shape),
                Err(index) => fail!(Index, "index {index} is out of range for axis {axis} of {old:?}"),
            }
        })
    }

    /// One element from each row, without the last axis. There is a label for each row, in row-major order.
    #[track_caller]
    pub fn pick(self, labels: impl Indices) -> Self {
        self.graph().record("pick", |recorder| {
            let (node, labels) = (recorder.resolve(self)?, labels.to_index_list(recorder)?);
            let tape = recorder.tape();
            let shape = Shape::from_slice(tape.shape(node));
            let (axis, (leading, width)) = (resolve_axis(-1, shape.len(), &shape)?, split_rows(&shape));
            if !labels.has_one_for_each(leading) {
                fail!(
                    Shape,
                    "the expression is {shape:?} but the indices are {:?}; expected {leading:?}",
                    labels.shape
                );
            }
            let elements: Vec<u32> = match labels.below(width) {
                Ok(columns) => (0..).zip(columns).map(|(row, column)| row * width as u32 + column).collect(),
                Err(index) => fail!(Index, "index {index} is out of range for axis {axis} of {shape:?}"),
            };
            let flat = tape.reshape(node, &[tape[node].len() as usize])?;
            take(tape, flat, 0, &elements, leading)
        })
    }
}
