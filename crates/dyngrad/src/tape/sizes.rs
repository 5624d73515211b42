//! The shapes of nodes.

use std::ops::Range;

use super::node::ShapeRef;
use super::{Dtype, Node, NodeId, Size, Tape};
use crate::base::error::{Error, Result, fail};
use crate::base::shape::{MAX_ELEMENTS, ROWS, checked_len, counted};

impl Tape {
    #[inline]
    pub(crate) fn shape(&self, node: NodeId) -> &[usize] {
        let ShapeRef { first, rank, is_lowered, .. } = self[node].shape;
        if is_lowered {
            &self.matrices[first as usize].1
        } else {
            &self.extents[first as usize..][..rank as usize]
        }
    }

    #[inline(always)]
    pub(crate) fn same_shape(&self, a: NodeId, b: NodeId) -> bool {
        let (a_node, b_node) = (&self[a], &self[b]);
        (a_node.shape.rank, a_node.rows, a_node.width) == (b_node.shape.rank, b_node.rows, b_node.width)
            && (a_node.shape.rank <= 2 && !self.is_trace || self.same_extents(a, b))
    }

    #[inline(never)]
    fn same_extents(&self, a: NodeId, b: NodeId) -> bool {
        self.shape(a).iter().eq(self.shape(b))
    }

    #[inline(always)]
    pub(crate) fn size(&mut self, shape: &[usize]) -> Result<Size> {
        self.check_shape(shape)?;
        let first = self.extents.len();
        shape.iter().for_each(|&extent| self.extents.push(extent));
        Ok(self.size_from(first))
    }

    /// A size for the elements of `node` in another shape.
    #[inline(always)]
    pub(crate) fn size_like(&mut self, node: NodeId, shape: &[usize]) -> Result<Size> {
        Ok(self.size(shape)?.of_type(self[node].dtype()))
    }

    /// The size whose shape is the extents from `first` on.
    #[inline(always)]
    fn size_from(&self, first: usize) -> Size {
        self.size_at(first..self.extents.len())
    }

    #[inline(always)]
    fn size_at(&self, extents: Range<usize>) -> Size {
        let shape = ShapeRef {
            first: extents.start as u32,
            rank: extents.len() as u8,
            dtype: Dtype::Float32,
            is_lowered: false,
        };
        let (rows, width) = match self.extents[extents] {
            [] => (1, 1),
            [width] => (1, width),
            [rows, width] => (counted(rows), width),
            [ref leading @ .., width] => (product_of(leading), width),
        };
        Size { shape, rows: rows as u32, width: counted(width) as u32 }
    }

    #[inline]
    pub(crate) fn size_of(&self, node: NodeId) -> Size {
        let Node { shape, rows, width, .. } = self[node];
        Size { shape, rows, width }
    }

    /// The size of `node` with one axis cut to `len`, which needs no check.
    #[inline(always)]
    pub(crate) fn size_of_slice(&mut self, node: NodeId, axis: usize, len: usize) -> Size {
        let (old, first) = (self[node].shape, self.extents.len());
        match (old.rank, axis) {
            (1, _) => self.extents.push(len),
            (2, 0) => self.extents.extend([len, self[node].width as usize]),
            (rank, _) => {
                (0..rank as usize).for_each(|at| self.extents.push(self.extents[old.first as usize + at]));
                self.extents[first + axis] = len;
            }
        }
        self.size_from(first).of_type(old.dtype)
    }

    /// The size of `node` without an axis. Without the first or the last, it shares the node's extents.
    #[inline(always)]
    pub(crate) fn size_without(&mut self, node: NodeId, axis: usize) -> Size {
        let old = self[node].shape;
        let (first, rank) = (old.first as usize, old.rank as usize);
        let first = match axis {
            _ if axis + 1 == rank => first,
            0 => first + 1,
            _ => {
                self.extents.extend_from_within(first..first + axis);
                self.extents.extend_from_within(first + axis + 1..first + rank);
                self.extents.len() + 1 - rank
            }
        };
        self.size_at(first..first + rank - 1).of_type(old.dtype)
    }

    /// The size of floats that have the rows of `node`, which must have an axis, and another `width`.
    #[inline(always)]
    pub(crate) fn size_with_width(&mut self, node: NodeId, width: u32) -> Result<Size> {
        let size =
            self.size_of_slice(node, self[node].rank() as usize - 1, width as usize).of_type(Dtype::Float32);
        if size.rows == 0 || u64::from(size.rows) * u64::from(width) > MAX_ELEMENTS as u64 {
            self.check_shape(&self.extents[size.shape.first as usize..])?;
        }
        Ok(size)
    }

    #[inline(always)]
    pub(crate) fn check_shape(&self, shape: &[usize]) -> Result<()> {
        checked_len(shape).map(drop).or_else(|error| self.check_symbolic(shape, error))
    }

    /// Only a trace may have the symbol for the number of rows, and only as a first extent.
    #[cold]
    fn check_symbolic(&self, shape: &[usize], error: Error) -> Result<()> {
        match shape {
            [ROWS, rest @ ..] if self.is_trace => checked_len(&[&[1], rest].concat()).map(drop),
            _ => Err(error),
        }
    }

    /// For what needs a node's first extent as a number.
    #[inline]
    pub(crate) fn check_rows_known(&self, node: NodeId) -> Result<()> {
        if self.has_symbolic_rows(node) {
            fail!(Shape, "the number of rows is not known while a cell is traced");
        }
        Ok(())
    }

    /// Whether a node's first axis is the number of rows of a trace.
    #[inline]
    pub(crate) fn has_symbolic_rows(&self, node: NodeId) -> bool {
        self.is_trace && self.shape(node).first() == Some(&ROWS)
    }
}

/// Inlined, its vector loop would cost more to enter than short shapes take.
#[inline(never)]
fn product_of(extents: &[usize]) -> usize {
    extents.iter().copied().map(counted).product()
}
