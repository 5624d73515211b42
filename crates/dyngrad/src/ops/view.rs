//! Slices and reshapes.

use std::ops::{Bound, RangeBounds};

use crate::base::error::fail;
use crate::base::shape::{Shape, resolve_axis};
use crate::graph::Expr;

impl Expr<'_> {
    /// The same elements in another shape.
    ///
    /// Python: `x.reshape(*shape)`.
    #[track_caller]
    pub fn reshape(self, shape: &[usize]) -> Self {
        self.graph().record("reshape", |recorder| {
            let node = recorder.node(self)?;
            let tape = recorder.tape();
            tape.check_shape(shape)?;
            let [old_len, new_len] = [tape.shape(node), shape].map(|shape| shape.iter().product::<usize>());
            if old_len != new_len {
                fail!(Shape, "{:?} has {old_len} elements, but {shape:?} has {new_len}", tape.shape(node));
            }
            tape.reshape(node, shape)
        })
    }

    /// Inserts an axis of length 1, so that it is axis number `axis` of the result.
    #[track_caller]
    pub fn expand_dims(self, axis: isize) -> Self {
        self.graph().record("expand_dims", |recorder| {
            let node = recorder.node(self)?;
            let mut shape = Shape::from_slice(recorder.tape().shape(node));
            shape.insert(resolve_axis(axis, shape.len() + 1, &shape)?, 1);
            recorder.tape().reshape(node, &shape)
        })
    }

    /// Removes an axis of length 1.
    ///
    /// Python: `x.squeeze(axis)`.
    #[track_caller]
    pub fn squeeze(self, axis: isize) -> Self {
        self.graph().record("squeeze", |recorder| {
            let (node, tape) = (recorder.node(self)?, recorder.tape());
            let shape = tape.shape(node);
            let axis = resolve_axis(axis, shape.len(), shape)?;
            if shape[axis] != 1 {
                fail!(Shape, "axis {axis} of {shape:?} does not have length 1");
            }
            tape.squeeze(node, axis)
        })
    }

    /// A range of one axis. As everywhere, a negative axis counts from the last.
    ///
    /// Python: `x[start:stop]`.
    #[track_caller]
    pub fn slice(self, axis: isize, range: impl RangeBounds<usize>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => Some(last.saturating_add(1)),
            Bound::Excluded(&end) => Some(end),
            Bound::Unbounded => None,
        };
        self.graph().record("slice", |recorder| {
            let node = recorder.node(self)?;
            let shape = recorder.tape().shape(node);
            let axis = resolve_axis(axis, shape.len(), shape)?;
            let end = end.unwrap_or(shape[axis]);
            if start > end || end > shape[axis] {
                fail!(Index, "{start}..{end} is out of range for axis {axis} of {shape:?}");
            }
            if end - start == shape[axis] {
                Ok(node)
            } else {
                recorder.tape().slice(node, axis, start, end - start)
            }
        })
    }

    /// One entry of an axis, without that axis: `x.select(0, i)` is NumPy's `x[i]`.
    ///
    /// Python: `x[index]`.
    #[track_caller]
    pub fn select(self, axis: isize, index: usize) -> Self {
        self.graph().record("select", |recorder| {
            let node = recorder.node(self)?;
            let tape = recorder.tape();
            let shape = tape.shape(node);
            let axis = resolve_axis(axis, shape.len(), shape)?;
            if index >= shape[axis] {
                fail!(Index, "index {index} is out of range for axis {axis} of {shape:?}");
            }
            let entry = tape.slice(node, axis, index, 1)?;
            tape.squeeze(entry, axis)
        })
    }

    /// Splits the last axis into `N` equal parts: `let [i, f, o, u] = gates.chunks();`
    ///
    /// Python: `x.chunks(count)`.
    #[track_caller]
    pub fn chunks<const N: usize>(self) -> [Self; N] {
        self.graph().record_all("chunks", |recorder| {
            let node = recorder.node(self)?;
            let tape = recorder.tape();
            let shape = tape.shape(node);
            let (axis, width) = (resolve_axis(-1, shape.len(), shape)?, tape[node].width as usize);
            if width.checked_rem(N) != Some(0) {
                fail!(Shape, "the last axis of {shape:?} does not split into {N} equal parts");
            }
            let mut chunks = [0; N];
            for (index, chunk) in chunks.iter_mut().enumerate() {
                *chunk = tape.slice(node, axis, index * (width / N), width / N)?;
            }
            Ok(chunks)
        })
    }
}
