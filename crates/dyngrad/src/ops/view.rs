//! Slices and reshapes. They are views of their argument's rows, unless those cannot be evenly spaced.

use std::ops::{Bound, RangeBounds};

use super::join::{copy, copy_strided, row_strides};
use crate::base::error::{Result, fail};
use crate::base::shape::{Shape, checked_len, resolve_axis, rows_around, split_rows};
use crate::graph::{Expr, Home, Kind, NodeId, Tape};
use crate::plan::Region;

/// `node` with another shape of as many elements.
pub(crate) fn reshape(tape: &mut Tape, mut node: NodeId, shape: &[usize]) -> Result<NodeId> {
    let size = tape.size(shape)?;
    let (old, width) = (tape[node], split_rows(shape).1 as u32);
    if old.width != width && old.rows > 1 && old.home.stride != old.width {
        node = copy(tape, node)?;
    }
    let home = tape[node].home;
    let stride = if old.width == width { home.stride } else { width };
    tape.push_at(Home { stride, ..home }, Kind::Reshape, size, &[node], &[])
}

/// `len` entries of `axis` from `start`, which must be in range.
#[inline]
pub(crate) fn slice(tape: &mut Tape, node: NodeId, axis: usize, start: usize, len: usize) -> Result<NodeId> {
    let size = tape.size_of_slice(node, axis, len);
    let rank = tape.shape(node).len();
    let (mut home, start) = (tape[node].home, start as u32);
    if axis + 1 == rank {
        home.offset += start;
    } else {
        let (blocks, rows_per_entry) = rows_around(tape.shape(node), axis);
        if blocks > 1 {
            let strides = row_strides(tape.shape(node));
            return copy_strided(tape, node, size, start as usize * strides[axis], &strides);
        }
        home.offset += if len == 0 { 0 } else { start * rows_per_entry * home.stride };
    }
    tape.push_at(home, Kind::Slice, size, &[node], &[axis as u32, start])
}

/// The result in a fused node that starts at `column`.
pub(crate) fn part(tape: &mut Tape, node: NodeId, column: u32, shape: &[usize]) -> Result<NodeId> {
    let size = tape.size(shape)?;
    tape.push_at(Home { offset: column, ..tape[node].home }, Kind::Part(column), size, &[node], &[])
}

/// The rows of its argument that a slice or reshape shows, and their width.
pub(crate) fn view_source(tape: &Tape, view: NodeId) -> (Region, u32) {
    let source = tape.args(view)[0];
    let &[axis, start] = tape.details(view) else { return (Region::whole(tape, source), tape[source].width) };
    let shape = tape.shape(view);
    let region = match axis as usize + 1 == shape.len() {
        true => Region { column: start, ..Region::whole(tape, source) },
        false => Region::rows(source, start * rows_around(shape, axis as usize).1, tape[view].rows),
    };
    (region, tape[view].width)
}

impl Expr<'_> {
    /// The same elements in another shape.
    #[track_caller]
    pub fn reshape(self, shape: &[usize]) -> Self {
        self.graph().record("reshape", |recorder| {
            let node = recorder.resolve(self)?;
            let tape = recorder.tape();
            let (old_len, new_len) = (tape[node].len() as usize, checked_len(shape)?);
            if old_len != new_len {
                fail!(Shape, "{:?} has {old_len} elements, but {shape:?} has {new_len}", tape.shape(node));
            }
            reshape(tape, node, shape)
        })
    }

    /// Inserts an axis of length 1, so that it is axis number `axis` of the result.
    #[track_caller]
    pub fn expand_dims(self, axis: isize) -> Self {
        self.graph().record("expand_dims", |recorder| {
            let node = recorder.resolve(self)?;
            let mut shape = Shape::from_slice(recorder.tape().shape(node));
            shape.insert(resolve_axis(axis, shape.len() + 1, &shape)?, 1);
            reshape(recorder.tape(), node, &shape)
        })
    }

    /// Removes an axis of length 1.
    #[track_caller]
    pub fn squeeze(self, axis: isize) -> Self {
        self.graph().compose("squeeze", || {
            let mut shape = self.dimensions()?;
            let axis = resolve_axis(axis, shape.len(), &shape)?;
            if shape[axis] != 1 {
                fail!(Shape, "axis {axis} of {shape:?} does not have length 1");
            }
            shape.remove(axis);
            Ok(self.reshape(&shape))
        })
    }

    /// A range of one axis. As everywhere, a negative axis counts from the last.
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
            let node = recorder.resolve(self)?;
            let shape = recorder.tape().shape(node);
            let axis = resolve_axis(axis, shape.len(), shape)?;
            let end = end.unwrap_or(shape[axis]);
            if start > end || end > shape[axis] {
                fail!(Index, "{start}..{end} is out of range for axis {axis} of {shape:?}");
            }
            if end - start == shape[axis] {
                Ok(node)
            } else {
                slice(recorder.tape(), node, axis, start, end - start)
            }
        })
    }

    /// One entry of an axis, without that axis: `x.select(0, i)` is NumPy's `x[i]`.
    #[track_caller]
    pub fn select(self, axis: isize, index: usize) -> Self {
        self.graph().record("select", |recorder| {
            let node = recorder.resolve(self)?;
            let tape = recorder.tape();
            let mut shape = Shape::from_slice(tape.shape(node));
            let axis = resolve_axis(axis, shape.len(), &shape)?;
            if index >= shape[axis] {
                fail!(Index, "index {index} is out of range for axis {axis} of {shape:?}");
            }
            shape.remove(axis);
            let entry = slice(tape, node, axis, index, 1)?;
            reshape(tape, entry, &shape)
        })
    }

    /// Splits the last axis into `N` equal parts: `let [i, f, o, u] = gates.chunks();`
    #[track_caller]
    pub fn chunks<const N: usize>(self) -> [Self; N] {
        self.graph().record_all("chunks", |recorder| {
            let node = recorder.resolve(self)?;
            let tape = recorder.tape();
            let shape = tape.shape(node);
            let (axis, width) = (resolve_axis(-1, shape.len(), shape)?, tape[node].width as usize);
            if width.checked_rem(N) != Some(0) {
                fail!(Shape, "the last axis of {shape:?} does not split into {N} equal parts");
            }
            let mut chunks = [0; N];
            for (index, chunk) in chunks.iter_mut().enumerate() {
                *chunk = slice(tape, node, axis, index * (width / N), width / N)?;
            }
            Ok(chunks)
        })
    }
}
