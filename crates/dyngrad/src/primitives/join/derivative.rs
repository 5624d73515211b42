//! The derivatives of operations that move rows.

use std::cmp::Reverse;

use super::take;
use crate::base::error::Result;
use crate::base::memory::check_fits;
use crate::base::shape::{Shape, rows_around, split_rows};
use crate::primitives::indices::Checked;
use crate::primitives::pullback::Pullback;
use crate::tape::operations::GatherRows;
use crate::tape::{NodeId, row_strides};

pub(crate) fn derive_columns(pullback: &mut Pullback<'_>, node: NodeId, gradient: NodeId) -> Result<()> {
    split(pullback, node, pullback.tape[node].rank() as usize - 1, gradient)
}

/// For a node that joins or stacks its arguments along `axis`.
fn split(pullback: &mut Pullback<'_>, node: NodeId, axis: usize, gradient: NodeId) -> Result<()> {
    let mut start = 0;
    for arg in pullback.args(node) {
        let tape = &*pullback.tape;
        let len = if tape[arg].rank() < tape[node].rank() { 1 } else { tape.shape(arg)[axis] };
        if pullback.wants(arg) {
            let part = pullback.tape.slice(gradient, axis, start, len)?;
            pullback.give(arg, part)?;
        }
        start += len;
    }
    Ok(())
}

impl GatherRows {
    pub(in crate::primitives) fn derive(
        self,
        pullback: &mut Pullback<'_>,
        node: NodeId,
        gradient: NodeId,
    ) -> Result<()> {
        let source = pullback.tape.args(node)[0];
        match *pullback.tape.attributes(node) {
            [Self::STRIDED, first, ref strides @ ..] => {
                let strides = Vec::from(strides);
                self.unstride(pullback, source, first, &strides, gradient)
            }
            [Self::TAKE, axis, ref listed @ ..] => {
                let (indices, shape) = (Checked::of(pullback.tape, node, listed), pullback.shape(source));
                let (blocks, rows) = rows_around(&shape, axis as usize);
                let indices = indices.repeated(pullback.tape, blocks as usize, shape[axis as usize])?;
                pullback.give_rows(source, indices, rows * self.width, gradient)
            }
            [Self::PICK, ref places @ ..] => {
                let mut places = Vec::from_iter(places.as_chunks().0.iter().copied().zip(0..));
                places.sort_unstable();
                for own in places.chunk_by(|([a, _], _), ([b, _], _)| a == b) {
                    let arg = pullback.tape.args(node)[own[0].0[0] as usize];
                    if pullback.wants(arg) {
                        let positions = Checked::Listed(own.iter().map(|&(_, position)| position).collect());
                        let rows =
                            take(pullback.tape, gradient, 0, &positions, &[own.len(), self.width as usize])?;
                        let indices = Checked::Listed(own.iter().map(|&([_, row], _)| row).collect());
                        pullback.give_rows(arg, indices, self.width, rows)?;
                    }
                }
                Ok(())
            }
            ref interleave => {
                let axis = interleave[1] as usize;
                split(pullback, node, axis, gradient)
            }
        }
    }

    /// Sums along the axes that repeat. What is left is a transpose to undo, or else rows to scatter.
    fn unstride(
        self,
        pullback: &mut Pullback<'_>,
        source: NodeId,
        first: u32,
        strides: &[u32],
        gradient: NodeId,
    ) -> Result<()> {
        let mut shape = pullback.shape(gradient);
        shape.iter_mut().zip(strides).filter(|&(_, &stride)| stride == 0).for_each(|(extent, _)| *extent = 1);
        let gradient = pullback.sum_to(gradient, &shape)?;
        let (leading, width) = split_rows(&shape);
        let mut axes = Vec::from_iter((0..leading.len()).filter(|&axis| leading[axis] > 1));
        axes.sort_by_key(|&axis| Reverse(strides[axis]));
        let turned: Shape = axes.iter().map(|&axis| leading[axis]).chain([width]).collect();
        let covers_all = pullback.tape[gradient].len() == pullback.tape[source].len()
            && axes.iter().map(|&axis| strides[axis] as usize).eq(row_strides(&turned));
        if covers_all && axes.is_sorted() {
            return pullback.give(source, gradient);
        }
        if covers_all {
            let (size, own) = (pullback.tape.size(&turned)?, row_strides(&shape));
            let strides = Shape::from_iter(axes.iter().map(|&axis| own[axis]));
            let turned = pullback.tape.copy_strided(gradient, size, 0, &strides)?;
            return pullback.give(source, turned);
        }
        let count = pullback.tape[gradient].rows;
        check_fits(count as usize, size_of::<u32>())?;
        let row = |mut line: u32| {
            leading.iter().zip(strides).rev().fold(first, |row, (&extent, stride)| {
                let entry = line % extent as u32;
                line /= extent as u32;
                row.wrapping_add(stride.wrapping_mul(entry))
            })
        };
        pullback.give_rows(source, Checked::Listed((0..count).map(row).collect()), self.width, gradient)
    }
}
