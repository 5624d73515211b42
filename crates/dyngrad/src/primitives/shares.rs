//! What a node's readers contribute to its gradient, and the nodes that add that up.
//!
//! A reader of a few rows, or of a matrix for one vector, contributes no array of the node's size. So a loop over a
//! sequence costs in its derivative what it costs in a backward pass.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use dyngrad_kernels::{Binary, Reducer};
use smallvec::SmallVec;

use super::elementwise::binary;
use super::indices::Checked;
use super::join::concatenate;
use super::product::product;
use super::segments::reduce_segments;
use super::sum::total_of;
use super::transpose::transpose;
use crate::base::error::Result;
use crate::base::shape::Shape;
use crate::tape::{Kind, NodeId, Nodes, Operation, Tape};

/// So many terms are added in pairs, which fuse with their neighbours.
const FEW_TERMS: usize = 4;

pub(crate) enum Share {
    Whole(NodeId),
    Range(Range),
    Rows(Rows),
    Outer(Outer),
}

/// For the entries of an axis from `start` on.
#[derive(Clone, Copy)]
pub(crate) struct Range {
    pub axis: usize,
    pub start: usize,
    pub gradient: NodeId,
}

/// For some rows, with the node seen as a matrix that is as wide as `gradient`.
pub(crate) struct Rows {
    pub indices: Checked,
    pub gradient: NodeId,
}

/// `leftᵀ right`, for a block from the row and column `first` on, with the node seen as a matrix of `width`.
#[derive(Clone, Copy)]
pub(crate) struct Outer {
    pub width: u32,
    pub first: [u32; 2],
    pub left: NodeId,
    pub right: NodeId,
}

pub(crate) type Shares = SmallVec<[Share; 2]>;

impl Share {
    /// Makes it a share of the argument of `node`, if that only rearranges its elements and no work is needed.
    pub(crate) fn pass_through(&mut self, tape: &Tape, node: NodeId) -> bool {
        let is_matrix = |outer: &Outer| (tape[node].rank(), tape[node].width) == (2, outer.width);
        match (tape[node].kind, self) {
            (Kind::Reshape, Self::Rows(_) | Self::Outer(_)) => {}
            (Kind::Slice, Self::Range(range)) if range.axis == tape.attributes(node)[0] as usize => {
                range.start += tape.attributes(node)[1] as usize;
            }
            (Kind::Slice, Self::Outer(outer)) if is_matrix(outer) => {
                let attributes = tape.attributes(node);
                outer.first[attributes[0] as usize] += attributes[1];
                outer.width = tape[tape.args(node)[0]].width;
            }
            (_, Self::Outer(outer))
                if is_matrix(outer) && matches!(tape.operation(node), Some(Operation::Transpose(_))) =>
            {
                let Outer { first: [row, column], left, right, .. } = *outer;
                *outer = Outer { width: tape[node].rows, first: [column, row], left: right, right: left };
            }
            _ => return false,
        }
        true
    }
}

/// The gradient of a node of `shape`.
pub(crate) fn total(tape: &mut Tape, shape: &[usize], shares: Shares) -> Result<NodeId> {
    let (mut terms, mut ranges, mut rows, mut outers) = (Nodes::new(), Vec::new(), Vec::new(), Vec::new());
    for share in shares {
        match share {
            Share::Whole(gradient) => terms.push(gradient),
            Share::Range(range) => ranges.push(range),
            Share::Rows(own) => rows.push(own),
            Share::Outer(outer) => outers.push(outer),
        }
    }
    join_ranges(tape, shape, ranges, &mut terms)?;
    scatter_rows(tape, shape, rows, &mut terms)?;
    multiply_outers(tape, shape, outers, &mut terms)?;
    if terms.is_empty() { tape.push_filled(shape, 0.0) } else { add_up(tape, &terms) }
}

fn add_up(tape: &mut Tape, terms: &[NodeId]) -> Result<NodeId> {
    if terms.len() > FEW_TERMS {
        return total_of(tape, terms);
    }
    terms[1..].iter().try_fold(terms[0], |sum, &term| binary(tape, "add", Binary::Add, sum, term))
}

/// Sorts `items` by a key, and gives those of each key.
fn grouped<T, K: Ord>(mut items: Vec<T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    items.sort_by_key(&key);
    let mut groups = Vec::<Vec<T>>::new();
    for item in items {
        match groups.last_mut() {
            Some(group) if key(&group[0]) == key(&item) => group.push(item),
            _ => groups.push(vec![item]),
        }
    }
    groups
}

/// Ranges that do not overlap are joined into one term.
fn join_ranges(tape: &mut Tape, shape: &[usize], ranges: Vec<Range>, terms: &mut Nodes) -> Result<()> {
    for ranges in grouped(ranges, |range| range.axis) {
        let (axis, mut layers, mut ends) = (ranges[0].axis, Vec::<Vec<_>>::new(), BinaryHeap::new());
        for equal in grouped(ranges, |range| (range.start, tape.shape(range.gradient)[axis])) {
            let start = equal[0].start;
            let gradient = add_up(tape, &Nodes::from_iter(equal.iter().map(|range| range.gradient)))?;
            let layer = match ends.peek() {
                Some(&Reverse((end, layer))) if end <= start => {
                    ends.pop();
                    layer
                }
                _ => {
                    layers.push(Vec::new());
                    layers.len() - 1
                }
            };
            layers[layer].push((start, gradient));
            ends.push(Reverse((start + tape.shape(gradient)[axis], layer)));
        }
        for layer in layers {
            terms.push(with_gaps(tape, axis, shape[axis], &layer)?);
        }
    }
    Ok(())
}

/// An `axis` of `len` that has each of the `pieces` at its start, and zeros between.
fn with_gaps(tape: &mut Tape, axis: usize, len: usize, pieces: &[(usize, NodeId)]) -> Result<NodeId> {
    let (mut parts, mut end, mut gap) = (Nodes::new(), 0, Shape::from_slice(tape.shape(pieces[0].1)));
    for (start, piece) in pieces.iter().map(|&(start, piece)| (start, Some(piece))).chain([(len, None)]) {
        if start > end {
            gap[axis] = start - end;
            parts.push(tape.push_filled(&gap, 0.0)?);
        }
        parts.extend(piece);
        end = start + piece.map_or(0, |piece| tape.shape(piece)[axis]);
    }
    concatenate(tape, &parts, axis as isize)
}

fn scatter_rows(tape: &mut Tape, shape: &[usize], rows: Vec<Rows>, terms: &mut Nodes) -> Result<()> {
    let key = |rows: &Rows| (tape[rows.gradient].width, matches!(rows.indices, Checked::Listed(_)));
    for alike in grouped(rows, key) {
        let matrix = concatenate(tape, &Nodes::from_iter(alike.iter().map(|rows| rows.gradient)), 0)?;
        let count = shape.iter().product::<usize>() / tape[matrix].width as usize;
        let indices = Checked::joined(tape, alike.into_iter().map(|rows| rows.indices).collect(), count)?;
        let sums = reduce_segments(tape, matrix, &indices, count, Reducer::Sum)?;
        terms.push(tape.reshape(sums, shape)?);
    }
    Ok(())
}

/// All the outer products for one block make one matrix product.
fn multiply_outers(tape: &mut Tape, shape: &[usize], outers: Vec<Outer>, terms: &mut Nodes) -> Result<()> {
    let key = |outer: &Outer| (outer.width, outer.first, tape[outer.left].width, tape[outer.right].width);
    for alike in grouped(outers, key) {
        let mut stacked = |side: fn(&Outer) -> NodeId| {
            let matrix =
                |node: NodeId| tape.reshape(node, &[tape[node].rows as usize, tape[node].width as usize]);
            let matrices = alike.iter().map(side).map(matrix).collect::<Result<Nodes>>()?;
            concatenate(tape, &matrices, 0)
        };
        let (left, right) = (stacked(|outer| outer.left)?, stacked(|outer| outer.right)?);
        let (left, Outer { width, first, .. }) = (transpose(tape, left)?, alike[0]);
        let mut block = product(tape, left, right, None)?;
        for (axis, len) in [(1, width as usize), (0, shape.iter().product::<usize>() / width as usize)] {
            block = with_gaps(tape, axis, len, &[(first[axis] as usize, block)])?;
        }
        terms.push(tape.reshape(block, shape)?);
    }
    Ok(())
}
