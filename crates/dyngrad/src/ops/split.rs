//! Splitting an axis.

use std::ops::Range;

use crate::base::error::{Result, fail};
use crate::base::memory::{NODE_BYTES, check_fits};
use crate::base::shape::resolve_axis;
use crate::graph::{Expr, Exprs};
use crate::tape::Nodes;

impl Expr<'_> {
    /// Splits an axis into `count` equal parts. A bad call gives one failed expression.
    ///
    /// Python: `x.split(count, axis)`.
    #[track_caller]
    pub fn split(self, axis: isize, count: usize) -> Vec<Self> {
        let parts = self.graph().try_compose("split", || {
            let len = self.length(axis)?;
            if len.checked_rem(count) != Some(0) {
                fail!(Shape, "axis {axis} of {:?} does not split into {count} equal parts", self.shape()?);
            }
            self.parts(axis, count, |index| index * (len / count)..(index + 1) * (len / count))
        });
        parts.unwrap_or_else(|failed| vec![failed])
    }

    /// Splits an axis before each of `indices`, into one part more. As in NumPy, an index past the end stands for
    /// the end, and a part that would end before it starts is empty.
    ///
    /// Python: `x.split(indices, axis)`.
    #[track_caller]
    pub fn split_at(self, axis: isize, indices: &[usize]) -> Vec<Self> {
        let parts = self.graph().try_compose("split_at", || {
            let len = self.length(axis)?;
            let end = |part: usize| indices.get(part).map_or(len, |&index| index.min(len));
            self.parts(axis, indices.len() + 1, |part| {
                let start = part.checked_sub(1).map_or(0, end);
                start..end(part).max(start)
            })
        });
        parts.unwrap_or_else(|failed| vec![failed; indices.len() + 1])
    }

    fn parts(self, axis: isize, count: usize, range: impl Fn(usize) -> Range<usize>) -> Result<Vec<Self>> {
        check_fits(count, NODE_BYTES)?;
        let parts = self.graph().record_list("split", |recorder| {
            let (node, tape) = (recorder.node(self)?, recorder.tape());
            let axis = resolve_axis(axis, tape[node].rank() as usize, tape.shape(node))?;
            let mut parts = Nodes::from_elem(node, count);
            for (part, range) in parts.iter_mut().zip((0..count).map(range)) {
                if range.len() != tape.shape(node)[axis] {
                    *part = tape.slice(node, axis, range.start, range.len())?;
                }
            }
            Ok(parts)
        });
        parts.map(Exprs::into_vec).or_else(|failed| self.graph().check(failed).map(|_| Vec::new()))
    }

    /// The length of an axis. Only that of the first of several keeps a cell from being compiled.
    pub(crate) fn length(self, axis: isize) -> Result<usize> {
        self.graph().with_recorder(|recorder| {
            let (node, tape) = (recorder.node(self)?, recorder.tape());
            let shape = tape.shape(node);
            let axis = resolve_axis(axis, shape.len(), shape)?;
            let (length, is_rows) = (shape[axis], axis == 0 && shape.len() > 1);
            if is_rows { recorder.look_at_shape(node).map(|()| length) } else { Ok(length) }
        })
    }
}
