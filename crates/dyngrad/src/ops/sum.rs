//! Sums and means: of many expressions, along an axis, or over everything.

use dyngrad_kernels::{LaneFunction, Write};
use smallvec::SmallVec;

use super::join::{common_shape, resolve_all};
use super::{Family, Primitive};
use crate::base::error::Result;
use crate::base::memory::List;
use crate::base::shape::{Shape, resolve_axis, rows_around};
use crate::graph::{Expr, Graph, Kind, NodeId, Operand, Recorder, Size, Tape, ToNode};
use crate::plan::{Backward, Planner, Region, Regions, Span, Step};

/// Each row of the result is a sum of rows; how many is not in the signature. A node with an axis in
/// its details sums along it, and one without sums its arguments.
struct SumRows {
    width: u32,
}

impl SumRows {
    fn record(tape: &mut Tape, size: Size, args: &[NodeId], details: &[u32]) -> Result<NodeId> {
        let width = tape[args[0]].width;
        let signature = tape.signatures.intern(&[Family::SumRows as u32, width], || Self { width });
        tape.push(Kind::Computed(signature), size, args, details)
    }

    /// For a sum along an axis: the blocks before it, its length, and the rows in each of its entries.
    fn along_axis(tape: &Tape, node: NodeId) -> Option<(u32, u32, u32)> {
        let (axis, shape) = (*tape.details(node).first()? as usize, tape.shape(tape.args(node)[0]));
        let (blocks, inner) = rows_around(shape, axis);
        Some((blocks, shape[axis] as u32, inner))
    }
}

impl Primitive for SumRows {
    fn name(&self, _: &[u32]) -> &'static str {
        "sum"
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let (tape, mut terms, mut ends, mut end) = (planner.tape, Regions::new(), List::new(), 0);
        for &node in batch {
            let (args, axis) = (tape.args(node), Self::along_axis(tape, node));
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
            terms.extend(tape.args(node).iter().map(|&arg| Region::whole(tape, arg)));
            match Self::along_axis(tape, node) {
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

/// Sums each row of `width`.
struct SumColumns {
    width: u32,
}

impl Primitive for SumColumns {
    fn name(&self, _: &[u32]) -> &'static str {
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

/// Sums the last axis into a node of `shape`.
pub(super) fn sum_columns(tape: &mut Tape, node: NodeId, shape: &[usize]) -> Result<NodeId> {
    let width = tape[node].width;
    let signature = tape.signatures.intern(&[Family::SumColumns as u32, width], || SumColumns { width });
    let size = tape.size(shape)?;
    tape.push(Kind::Computed(signature), size, &[node], &[])
}

fn total_along(recorder: &mut Recorder<'_, '_>, expr: Expr<'_>, axis: isize) -> Result<NodeId> {
    let node = recorder.resolve(expr)?;
    let tape = recorder.tape();
    let mut shape = Shape::from_slice(tape.shape(node));
    let axis = resolve_axis(axis, shape.len(), &shape)?;
    shape.remove(axis);
    if axis == shape.len() {
        return sum_columns(tape, node, &shape);
    }
    let size = tape.size(&shape)?;
    SumRows::record(tape, size, &[node], &[axis as u32])
}

fn total_within(recorder: &mut Recorder<'_, '_>, expr: Expr<'_>) -> Result<NodeId> {
    let node = recorder.resolve(expr)?;
    let tape = recorder.tape();
    let len = tape[node].len() as usize;
    // A column of partial sums keeps the number of rows, or a vector's length, out of the signatures.
    let column = match tape.shape(node).len() {
        0 => return Ok(node),
        1 => super::view::reshape(tape, node, &[len, 1])?,
        _ => sum_columns(tape, node, &[tape[node].rows as usize, 1])?,
    };
    let size = tape.size(&[])?;
    SumRows::record(tape, size, &[column], &[0])
}

fn total_of(recorder: &mut Recorder<'_, '_>, terms: &[Expr<'_>]) -> Result<NodeId> {
    let terms = resolve_all(recorder, terms)?;
    let tape = recorder.tape();
    common_shape(tape, &terms, "term")?;
    SumRows::record(tape, tape.size_of(terms[0]), &terms, &[])
}

impl Graph {
    /// Adds up expressions of one shape. The sum of none is the scalar zero.
    #[track_caller]
    pub fn sum<'g>(&'g self, terms: impl IntoIterator<Item = Expr<'g>>) -> Expr<'g> {
        let terms: SmallVec<[_; 8]> = terms.into_iter().collect();
        self.record(
            "sum",
            |recorder| {
                if terms.is_empty() { 0.0.to_node(recorder) } else { total_of(recorder, &terms) }
            },
        )
    }

    /// The mean of one or more expressions of one shape.
    #[track_caller]
    pub fn mean<'g>(&'g self, terms: impl IntoIterator<Item = Expr<'g>>) -> Expr<'g> {
        let terms: SmallVec<[_; 8]> = terms.into_iter().collect();
        let total = || self.record("sum", |recorder| total_of(recorder, &terms));
        self.compose("mean", || Ok(total() / terms.len() as f32))
    }
}

impl Expr<'_> {
    /// The sum of all elements, as a scalar.
    #[track_caller]
    pub fn sum(self) -> Self {
        self.graph().record("sum", |recorder| total_within(recorder, self))
    }

    /// The mean of all elements, as a scalar. The mean of none is NaN.
    #[track_caller]
    pub fn mean(self) -> Self {
        self.graph().compose("mean", || Ok(self.sum() / self.dimensions()?.iter().product::<usize>() as f32))
    }

    /// The population's variance of all elements, as a scalar.
    #[track_caller]
    pub fn var(self) -> Self {
        self.graph().compose("var", || Ok((self - self.mean()).square().mean()))
    }

    /// The population's standard deviation of all elements, as a scalar.
    #[track_caller]
    pub fn std(self) -> Self {
        self.graph().compose("std", || Ok(self.var().sqrt()))
    }

    /// The running sums along one axis.
    #[track_caller]
    pub fn cumsum(self, axis: isize) -> Self {
        self.graph().compose("cumsum", || Ok(self.map_lanes(LaneFunction::Cumsum, None, axis, Ok)))
    }

    /// The sums along one axis, without that axis.
    #[track_caller]
    pub fn sum_axis(self, axis: isize) -> Self {
        self.graph().record("sum_axis", |recorder| total_along(recorder, self, axis))
    }

    /// The means along one axis, without that axis.
    #[track_caller]
    pub fn mean_axis(self, axis: isize) -> Self {
        self.reduce_with("mean_axis", axis, || self.means_along(axis))
    }

    /// The population's variances along one axis, without that axis: the mean of `(x - mean)²`.
    #[track_caller]
    pub fn var_axis(self, axis: isize) -> Self {
        self.reduce_with("var_axis", axis, || self.variances_along(axis))
    }

    /// The population's standard deviations along one axis, without that axis.
    #[track_caller]
    pub fn std_axis(self, axis: isize) -> Self {
        self.reduce_with("std_axis", axis, || Ok(self.variances_along(axis)?.sqrt()))
    }

    /// Drops `axis` only at the end: a column of results batches whatever its length, and a vector does not.
    #[track_caller]
    fn reduce_with(
        self,
        operation: &'static str,
        axis: isize,
        keeping_axis: impl FnOnce() -> Result<Self>,
    ) -> Self {
        self.graph().compose(operation, || Ok(keeping_axis()?.squeeze(axis)))
    }

    /// The sums of products along the last axis, without that axis. The operands broadcast.
    #[track_caller]
    pub fn vecdot(self, other: impl Operand) -> Self {
        self.graph().compose("vecdot", || Ok((self * other).sum_axis(-1)))
    }

    /// The sums along an axis, which stays with length 1.
    pub(super) fn sums_along(self, axis: isize) -> Self {
        self.sum_axis(axis).expand_dims(axis)
    }

    pub(super) fn means_along(self, axis: isize) -> Result<Self> {
        let shape = self.dimensions()?;
        let len = shape[resolve_axis(axis, shape.len(), &shape)?];
        Ok(self.sums_along(axis) / len as f32)
    }

    fn variances_along(self, axis: isize) -> Result<Self> {
        (self - self.means_along(axis)?).square().means_along(axis)
    }
}
