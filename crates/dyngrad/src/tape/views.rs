//! Slices and reshapes. They are views of their argument's rows, unless those cannot be evenly spaced.

use smallvec::SmallVec;

use super::operations::GatherRows;
use super::{Group, Kind, NodeId, Size, Tape, View};
use crate::base::error::Result;
use crate::base::shape::{Shape, rows_around, split_rows};

/// For each axis but the last, the rows between its entries.
pub(crate) fn row_strides(shape: &[usize]) -> Shape {
    let leading = split_rows(shape).0;
    (1..=leading.len()).map(|next| leading[next..].iter().product()).collect()
}

impl Tape {
    /// `node` with another shape of as many elements.
    pub(crate) fn reshape(&mut self, node: NodeId, shape: &[usize]) -> Result<NodeId> {
        let size = self.size_like(node, shape)?;
        self.resize(node, size)
    }

    /// `node` without an axis, which must have length 1.
    pub(crate) fn squeeze(&mut self, node: NodeId, axis: usize) -> Result<NodeId> {
        let size = self.size_without(node, axis);
        self.resize(node, size)
    }

    #[inline(always)]
    fn resize(&mut self, mut node: NodeId, size: Size) -> Result<NodeId> {
        let old = self[node];
        if old.width != size.width && old.rows > 1 && old.view.stride != old.width {
            node = self.gather_rows(self.size_of(node), &[node], &[GatherRows::INTERLEAVE, 0])?;
        }
        let view = self[node].view;
        let stride = if old.width == size.width { view.stride } else { size.width };
        self.push_at(View { stride, ..view }, Kind::Reshape, size, &[node], &[])
    }

    /// A view of all of `node`, which has a gradient of its own.
    pub(crate) fn alias(&mut self, node: NodeId) -> Result<NodeId> {
        self.push_at(self[node].view, Kind::Reshape, self.size_of(node), &[node], &[])
    }

    /// `len` entries of `axis` from `start`, which must be in range.
    #[inline]
    pub(crate) fn slice(&mut self, node: NodeId, axis: usize, start: usize, len: usize) -> Result<NodeId> {
        if axis == 0 {
            self.check_rows_known(node)?;
        }
        let size = self.size_of_slice(node, axis, len);
        let (mut view, start) = (self[node].view, start as u32);
        if axis + 1 == self[node].rank() as usize {
            view.offset += start;
        } else {
            let (blocks, rows_per_entry) =
                if self[node].rank() == 2 { (1, 1) } else { rows_around(self.shape(node), axis) };
            if blocks > 1 {
                let strides = row_strides(self.shape(node));
                return self.copy_strided(node, size, start as usize * strides[axis], &strides);
            }
            view.offset += if len == 0 { 0 } else { start * rows_per_entry * view.stride };
        }
        self.push_at(view, Kind::Slice, size, &[node], &[axis as u32, start])
    }

    /// The result in a fused node that starts at `column`.
    pub(crate) fn part(&mut self, node: NodeId, column: u32, shape: &[usize]) -> Result<NodeId> {
        let (size, view) = (self.size_like(node, shape)?, self[node].view);
        self.push_at(View { offset: view.offset + column, ..view }, Kind::Part(column), size, &[node], &[])
    }

    /// If `node` is a range of its argument's columns: that argument, and the first of them.
    #[inline]
    pub(crate) fn columns_behind(&self, node: NodeId) -> Option<(NodeId, u32)> {
        match (self[node].kind, self.attributes(node)) {
            (Kind::Part(first), _) => Some((self.args(node)[0], first)),
            (Kind::Slice, &[axis, first]) if axis + 1 == self[node].rank() => {
                Some((self.args(node)[0], first))
            }
            _ => None,
        }
    }

    /// Rows of `node` from row `first` on, as a node of `size` with these [`row_strides`]. They may repeat.
    pub(crate) fn copy_strided(
        &mut self,
        node: NodeId,
        size: Size,
        first: usize,
        strides: &[usize],
    ) -> Result<NodeId> {
        let strides = strides.iter().map(|&stride| stride as u32);
        let attributes: SmallVec<[u32; 9]> =
            [GatherRows::STRIDED, first as u32].into_iter().chain(strides).collect();
        self.gather_rows(size, &[node], &attributes)
    }

    /// A copy of the rows that `attributes` describe.
    pub(crate) fn gather_rows(&mut self, size: Size, args: &[NodeId], attributes: &[u32]) -> Result<NodeId> {
        let source = self[args[0]];
        self.record(
            GatherRows { width: source.width },
            Group::Any,
            size.of_type(source.dtype()),
            args,
            attributes,
        )
    }
}
