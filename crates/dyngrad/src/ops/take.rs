//! Selection by index.

use std::panic::Location;

use dyngrad_kernels::AxisFunction;

use super::Indices;
use crate::base::error::fail;
use crate::base::shape::{Shape, resolve_axis, split_rows};
use crate::graph::Expr;
use crate::primitives::along_axis::along_axis;
use crate::primitives::indices::Checked;
use crate::primitives::join::take;

impl Expr<'_> {
    /// The listed entries of one axis, which the indices' own axes replace: NumPy's `take`. An index may repeat.
    ///
    /// Python: `x.take(indices, axis)`.
    #[track_caller]
    pub fn take(self, axis: isize, indices: impl Indices) -> Self {
        let call = ("take", Location::caller());
        self.graph().record(call.0, |recorder| {
            let (node, indices) = (recorder.node(self)?, indices.to_index_list(recorder)?);
            let old = Shape::from_slice(recorder.tape().shape(node));
            let axis = resolve_axis(axis, old.len(), &old)?;
            let shape: Shape =
                old[..axis].iter().chain(&indices.shape).chain(&old[axis + 1..]).copied().collect();
            let indices = indices.below(recorder, call, old[axis], out_of_range(axis, &old))?;
            take(recorder.tape(), node, axis, &indices, &shape)
        })
    }

    /// One element from each row, without the last axis. There is a label for each row, in row-major order.
    #[track_caller]
    pub fn pick(self, labels: impl Indices) -> Self {
        let call = ("pick", Location::caller());
        self.graph().record(call.0, |recorder| {
            let (node, labels) = (recorder.node(self)?, labels.to_index_list(recorder)?);
            let shape = Shape::from_slice(recorder.tape().shape(node));
            let (axis, (leading, width)) = (resolve_axis(-1, shape.len(), &shape)?, split_rows(&shape));
            if !labels.has_one_for_each(leading) {
                fail!(
                    Shape,
                    "the expression is {shape:?} but the indices are {:?}; expected {leading:?}",
                    labels.shape
                );
            }
            let (labels, tape) =
                (labels.below(recorder, call, width, out_of_range(axis, &shape))?, recorder.tape());
            let Checked::Listed(columns) = labels else {
                let column = labels.to_node(tape, &[leading, &[1]].concat())?;
                let picked = along_axis(tape, AxisFunction::Gather, &[node, column], -1, |_| Ok(1))?;
                return tape.reshape(picked, leading);
            };
            // As rows of one element, arrays of any width batch together.
            let elements = (0..).zip(columns).map(|(row, column)| row * width as u32 + column).collect();
            let flat = tape.reshape(node, &[tape[node].len() as usize])?;
            take(tape, flat, 0, &Checked::Listed(elements), leading)
        })
    }
}

fn out_of_range(axis: usize, shape: &[usize]) -> impl FnOnce(usize) -> String {
    move |index| format!("index {index} is out of range for axis {axis} of {shape:?}")
}
