//! Sums and means: of many expressions, along an axis, or over everything.

use dyngrad_kernels::AxisFunction;
use smallvec::SmallVec;

use crate::base::error::Result;
use crate::base::shape::resolve_axis;
use crate::graph::{Expr, Graph, Operand, Recorder, ToNode};
use crate::primitives::sum::{total_along, total_of, total_within};
use crate::tape::{Dtype, NodeId};

fn total(recorder: &mut Recorder<'_, '_>, terms: &[Expr<'_>]) -> Result<NodeId> {
    let terms = recorder.resolve_all(terms)?;
    total_of(recorder.tape(), &terms)
}

impl Graph {
    /// Adds up expressions of one shape. The sum of none is the scalar zero.
    ///
    /// Python: `dg.sum(terms, axis=0)`.
    #[track_caller]
    pub fn sum<'g>(&'g self, terms: impl IntoIterator<Item = Expr<'g>>) -> Expr<'g> {
        let terms: SmallVec<[_; 8]> = terms.into_iter().collect();
        if !terms.is_empty() && terms.iter().all(|term| term.is_integer()) {
            return self.compose("sum", || Ok(self.stack(terms, 0).sum_axis(0)));
        }
        self.record(
            "sum",
            |recorder| {
                if terms.is_empty() { 0.0.to_node(recorder) } else { total(recorder, &terms) }
            },
        )
    }

    /// The mean of one or more expressions of one shape.
    ///
    /// Python: `dg.mean(terms, axis=0)`.
    #[track_caller]
    pub fn mean<'g>(&'g self, terms: impl IntoIterator<Item = Expr<'g>>) -> Expr<'g> {
        let terms: SmallVec<[_; 8]> = terms.into_iter().collect();
        let sum = || self.record("sum", |recorder| total(recorder, &terms));
        self.compose("mean", || Ok(sum() / terms.len() as f32))
    }
}

impl Expr<'_> {
    /// The sum of all elements, as a scalar.
    ///
    /// Python: `x.sum()`.
    #[track_caller]
    pub fn sum(self) -> Self {
        match self.is_integer() {
            true => {
                self.graph().compose("sum", || Ok(self.flatten().expand_dims(1).sum_axis(0).reshape(&[])))
            }
            false => self.record("sum", total_within),
        }
    }

    /// The mean of all elements, as a scalar. The mean of none is NaN.
    ///
    /// Python: `x.mean()`.
    #[track_caller]
    pub fn mean(self) -> Self {
        self.graph().compose("mean", || {
            Ok(self.record("sum", total_within) / self.symbolic_shape()?.iter().product::<usize>() as f32)
        })
    }

    /// The population's variance of all elements, as a scalar.
    ///
    /// Python: `x.var()`.
    #[track_caller]
    pub fn var(self) -> Self {
        self.graph().compose("var", || Ok((self - self.mean()).square().mean()))
    }

    /// The population's standard deviation of all elements, as a scalar.
    ///
    /// Python: `x.std()`.
    #[track_caller]
    pub fn std(self) -> Self {
        self.graph().compose("std", || Ok(self.var().deviation()))
    }

    /// The running sums along one axis.
    ///
    /// Python: `x.cumsum(axis)`.
    #[track_caller]
    pub fn cumsum(self, axis: isize) -> Self {
        self.graph().compose("cumsum", || Ok(self.along_axis(AxisFunction::Cumsum, None, axis, Ok)))
    }

    /// The sums along one axis, without that axis.
    ///
    /// Python: `x.sum(axis)`.
    #[track_caller]
    pub fn sum_axis(self, axis: isize) -> Self {
        if self.is_integer() {
            return self.reduce_with("sum_axis", axis, || {
                Ok(self.along_axis(AxisFunction::IntegerSum, None, axis, |_| Ok(1)))
            });
        }
        self.record("sum_axis", |tape, node| total_along(tape, node, axis))
    }

    /// The means along one axis, without that axis.
    ///
    /// Python: `x.mean(axis)`.
    #[track_caller]
    pub fn mean_axis(self, axis: isize) -> Self {
        self.reduce_with("mean_axis", axis, || self.means_along(axis))
    }

    /// The population's variances along one axis, without that axis: the mean of `(x - mean)²`.
    ///
    /// Python: `x.var(axis)`.
    #[track_caller]
    pub fn var_axis(self, axis: isize) -> Self {
        self.reduce_with("var_axis", axis, || self.variances_along(axis))
    }

    /// The population's standard deviations along one axis, without that axis.
    ///
    /// Python: `x.std(axis)`.
    #[track_caller]
    pub fn std_axis(self, axis: isize) -> Self {
        self.reduce_with("std_axis", axis, || Ok(self.variances_along(axis)?.deviation()))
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
        self.graph().compose("vecdot", || {
            let other = self.graph().record("vecdot", |recorder| other.to_own_node(recorder));
            let (shape, theirs) = (self.symbolic_shape()?, other.symbolic_shape()?);
            // Weights for each head multiply as one long row, where they would be repeated row by row.
            if theirs.len() > 1
                && shape.len() > theirs.len()
                && shape.ends_with(&theirs)
                && other.is_weights()
            {
                let rows = [&shape[..shape.len() - theirs.len()], &[theirs.iter().product()]].concat();
                return Ok((self.reshape(&rows) * other.flatten()).reshape(&shape).sum_axis(-1));
            }
            Ok((self * other).sum_axis(-1))
        })
    }

    /// The sums along an axis, which stays with length 1.
    pub(super) fn sums_along(self, axis: isize) -> Self {
        self.sum_axis(axis).expand_dims(axis)
    }

    pub(super) fn means_along(self, axis: isize) -> Result<Self> {
        let shape = self.symbolic_shape()?;
        let len = shape[resolve_axis(axis, shape.len(), &shape)?];
        Ok(self.astype(Dtype::Float32).sums_along(axis) / len as f32)
    }

    fn variances_along(self, axis: isize) -> Result<Self> {
        (self - self.means_along(axis)?).square().means_along(axis)
    }

    /// The root of a variance. Where that is zero, so is every derivative.
    pub(crate) fn deviation(self) -> Self {
        (self + self.equal(0.0)).sqrt().masked(self)
    }
}
