//! Sums: of many nodes, along an axis, or over everything.

use dyngrad_kernels::{Axis, Pattern, Write};

use super::join::common_shape;
use super::patterns::{self, MANY_ROWS, is_better_merged, merged};
use super::pullback::Pullback;
use crate::base::error::Result;
use crate::base::memory::List;
use crate::base::shape::{Shape, resolve_axis, rows_around, split_rows};
use crate::plan::{Backward, Planner, Primitive, Region, Regions, Span, Step};
use crate::tape::operations::{SumColumns, SumRows};
use crate::tape::{Group, NodeId, Size, Tape};

impl SumRows {
    fn record(tape: &mut Tape, size: Size, args: &[NodeId], attributes: &[u32]) -> Result<NodeId> {
        tape.record(Self { width: tape[args[0]].width }, Group::Any, size, args, attributes)
    }

    /// For a sum along an axis: the blocks before it, its length, and the rows in each of its entries.
    fn along_axis(tape: &Tape, node: NodeId) -> Option<(u32, u32, u32)> {
        let (axis, shape) = (*tape.attributes(node).first()? as usize, tape.shape(tape.args(node)[0]));
        let (blocks, inner) = rows_around(shape, axis);
        Some((blocks, shape[axis] as u32, inner))
    }
}

impl Primitive for SumRows {
    fn name(&self, _: &Tape, _: NodeId) -> &'static str {
        "sum"
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let (tape, mut terms, mut ends, mut end) = (planner.tape, Regions::new(), List::new(), 0);
        for &node in batch {
            let (args, axis) = (tape.args(node), Self::along_axis(tape, node));
            if let Some((blocks, len, 1)) = axis {
                terms.push(Region::whole(tape, args[0]));
                ends.extend((1..=blocks).map(|block| end + block * len));
                end += blocks * len;
                continue;
            }
            for row in 0..tape[node].rows {
                match axis {
                    None => terms.extend(args.iter().map(|&arg| Region::rows(arg, row, 1))),
                    Some((_, len, inner)) => {
                        let first = row / inner * len * inner + row % inner;
                        terms.push(Region { step: inner, ..Region::rows(args[0], first, len) });
                    }
                }
                end += axis.map_or(args.len() as u32, |(_, len, _)| len);
                ends.push(end);
            }
        }
        let (from, to) = (planner.read(&terms, self.width), planner.results(batch, self.width));
        let ends = Span::of(&mut planner.plan.indices, ends.iter().copied());
        planner.push(Step::SumSegments { from, ends, to });
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let (tape, mut totals, mut terms) = (backward.tape, Regions::new(), Regions::new());
        for &node in batch {
            let axis = Self::along_axis(tape, node);
            if let Some((blocks @ 2.., len, 1)) = axis.filter(|(blocks, len, _)| blocks * len >= MANY_ROWS) {
                let axes = vec![
                    Axis::strided(blocks as usize, [1, len as usize]),
                    Axis::strided(len as usize, [0, 1]),
                ];
                patterns::backward(backward, tape.args(node)[0], node, Pattern { first: [0, 0], axes });
                continue;
            }
            terms.extend(tape.args(node).iter().map(|&arg| Region::whole(tape, arg)));
            match axis {
                None => totals.extend(tape.args(node).iter().map(|_| Region::whole(tape, node))),
                Some((blocks, len, 1)) => {
                    totals.extend(
                        (0..blocks).map(|block| Region { step: 0, ..Region::rows(node, block, len) }),
                    );
                }
                Some((blocks, len, inner)) => {
                    totals.extend(
                        (0..blocks * len).map(|entry| Region::rows(node, entry / len * inner, inner)),
                    );
                }
            }
        }
        let from = backward.incoming_regions(&totals, self.width);
        backward.accumulate(from, &terms, self.width);
    }
}

impl Primitive for SumColumns {
    fn name(&self, _: &Tape, _: NodeId) -> &'static str {
        "sum"
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let from = planner.read_arguments(batch, 0, self.width);
        let to = planner.results(batch, 1);
        planner.push(Step::Copy { from, to, write: Write::Set, overlapping: false });
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let from = backward.incoming(batch, 1);
        backward.accumulate(from, &Region::arguments(backward.tape, batch, 0), self.width);
    }
}

pub(super) fn derive_rows(pullback: &mut Pullback<'_>, node: NodeId, gradient: NodeId) -> Result<()> {
    let args = pullback.args(node);
    let gradient = match *pullback.tape.attributes(node) {
        [axis] => pullback.repeat(gradient, axis as usize, &pullback.shape(args[0]))?,
        _ => gradient,
    };
    args.into_iter().try_for_each(|arg| pullback.give(arg, gradient))
}

pub(super) fn derive_columns(pullback: &mut Pullback<'_>, node: NodeId, gradient: NodeId) -> Result<()> {
    let arg = pullback.tape.args(node)[0];
    let shape = pullback.shape_with_width(arg, pullback.tape[arg].width);
    let spread = pullback.repeat(gradient, shape.len() - 1, &shape)?;
    pullback.give(arg, spread)
}

/// Sums the last axis into a node of `shape`.
pub(crate) fn sum_columns(tape: &mut Tape, node: NodeId, shape: &[usize]) -> Result<NodeId> {
    let size = tape.size(shape)?;
    tape.record(SumColumns { width: tape[node].width }, Group::Any, size, &[node], &[])
}

pub(crate) fn total_along(tape: &mut Tape, node: NodeId, axis: isize) -> Result<NodeId> {
    let mut shape = Shape::from_slice(tape.shape(node));
    let axis = resolve_axis(axis, shape.len(), &shape)?;
    shape.remove(axis);
    if axis == shape.len() {
        return sum_columns(tape, node, &shape);
    }
    if is_better_merged(tape, node, axis) {
        let node = merged(tape, node, axis)?;
        let sums = total_along(tape, node, axis as isize)?;
        return tape.reshape(sums, &shape);
    }
    let size = tape.size(&shape)?;
    SumRows::record(tape, size, &[node], &[axis as u32])
}

/// Whether a reduction of all the elements would gain little by reducing each row first.
pub(crate) fn is_long_and_narrow(shape: &[usize]) -> bool {
    let (leading, width) = split_rows(shape);
    width < 16 && leading.iter().product::<usize>() >= MANY_ROWS as usize
}

pub(crate) fn total_within(tape: &mut Tape, node: NodeId) -> Result<NodeId> {
    let len = tape[node].len() as usize;
    // A column of partial sums keeps the number of rows, or a vector's length, out of the signatures.
    let column = match tape.shape(node).len() {
        0 => return Ok(node),
        rank if rank == 1 || is_long_and_narrow(tape.shape(node)) => tape.reshape(node, &[len, 1])?,
        _ => sum_columns(tape, node, &[tape[node].rows as usize, 1])?,
    };
    let size = tape.size(&[])?;
    SumRows::record(tape, size, &[column], &[0])
}

pub(crate) fn total_of(tape: &mut Tape, terms: &[NodeId]) -> Result<NodeId> {
    common_shape(tape, terms, "term")?;
    SumRows::record(tape, tape.size_of(terms[0]), terms, &[])
}
