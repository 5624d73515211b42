//! Extremes and sorting. Indices are expressions of integers, so that nothing has to be read in mid-graph.

use dyngrad_kernels::AxisFunction::{self, Gather, Largest, Smallest};

use super::IndexList;
use crate::base::error::{Result, fail};
use crate::base::shape::{broadcast, resolve_axis};
use crate::graph::Expr;
use crate::primitives::sum::is_long_and_narrow;

impl Expr<'_> {
    /// The indices of the first `count` elements in some order, or of all.
    fn ranked(self, order: AxisFunction, axis: isize, count: Option<usize>) -> Self {
        self.along_axis(order, None, axis, |len| match count {
            Some(count) if count > len => {
                fail!(Shape, "axis {axis} has {len} entries; expected at least {count}")
            }
            _ => Ok(count.unwrap_or(len)),
        })
    }

    /// [`take_along_axis`](Self::take_along_axis), for integers that are known to be in range.
    pub(super) fn gathered(self, axis: isize, indices: Self) -> Self {
        let count =
            indices.symbolic_shape().and_then(|shape| Ok(shape[resolve_axis(axis, shape.len(), &shape)?]));
        self.along_axis(Gather, Some(indices), axis, |_| count)
    }

    /// The extremes along an axis, which stays with length 1.
    fn extremes_along(self, order: AxisFunction, axis: isize) -> Self {
        self.gathered(axis, self.ranked(order, axis, Some(1)))
    }

    fn extreme(self, order: AxisFunction) -> Result<Self> {
        if self.symbolic_shape()?.contains(&0) {
            fail!(Shape, "the expression is {:?}; expected at least one element", self.symbolic_shape()?);
        }
        // As in a sum, a column keeps the lengths out of the signatures. Rows go first, to keep each search short.
        let shape = self.symbolic_shape()?;
        let column = if shape.len() > 1 && !is_long_and_narrow(&shape) {
            self.extremes_along(order, -1)
        } else {
            self
        };
        Ok(column
            .reshape(&[column.symbolic_shape()?.iter().product(), 1])
            .extremes_along(order, 0)
            .reshape(&[]))
    }

    /// The largest element, as a scalar. As in all of these, NaN wins, and the first of equals gets the gradient.
    ///
    /// Python: `x.max()`.
    #[track_caller]
    pub fn max(self) -> Self {
        self.graph().compose("max", || self.extreme(Largest))
    }

    /// The smallest element, as a scalar.
    ///
    /// Python: `x.min()`.
    #[track_caller]
    pub fn min(self) -> Self {
        self.graph().compose("min", || self.extreme(Smallest))
    }

    /// The largest elements along one axis, without that axis.
    ///
    /// Python: `x.max(axis)`.
    #[track_caller]
    pub fn max_axis(self, axis: isize) -> Self {
        self.graph().compose("max_axis", || Ok(self.extremes_along(Largest, axis).squeeze(axis)))
    }

    /// The smallest elements along one axis, without that axis.
    ///
    /// Python: `x.min(axis)`.
    #[track_caller]
    pub fn min_axis(self, axis: isize) -> Self {
        self.graph().compose("min_axis", || Ok(self.extremes_along(Smallest, axis).squeeze(axis)))
    }

    /// The index of the first largest element along one axis, without that axis. Any operation takes it as an index, and
    /// [`to_indices`](Self::to_indices) reads it.
    ///
    /// Python: `x.argmax(axis)`.
    #[track_caller]
    pub fn argmax(self, axis: isize) -> Self {
        self.graph().compose("argmax", || Ok(self.ranked(Largest, axis, Some(1)).squeeze(axis)))
    }

    /// The same for the smallest.
    ///
    /// Python: `x.argmin(axis)`.
    #[track_caller]
    pub fn argmin(self, axis: isize) -> Self {
        self.graph().compose("argmin", || Ok(self.ranked(Smallest, axis, Some(1)).squeeze(axis)))
    }

    /// 1 at each row's [`argmax`](Self::argmax), and 0 elsewhere. It has no gradient.
    #[track_caller]
    pub fn hardmax(self) -> Self {
        self.graph().compose("hardmax", || {
            let best = self.graph().check(self.ranked(Largest, -1, Some(1)))?;
            Ok(best.equal(self.graph().arange(0, self.width()? as i32, 1)))
        })
    }

    /// The `count` largest elements along an axis, largest first, and their indices.
    ///
    /// Python: `top_k(x, count, axis=-1)`.
    #[track_caller]
    pub fn top_k(self, axis: isize, count: usize) -> (Self, Self) {
        let graph = self.graph();
        let pair = graph.try_compose("top_k", || {
            let indices = self.ranked(Largest, axis, Some(count));
            Ok((graph.check(self.gathered(axis, indices))?, indices))
        });
        pair.unwrap_or_else(|failed| (failed, failed))
    }

    /// The `count` largest elements along an axis, in the order that they had (Kalchbrenner et al., 2014).
    ///
    /// Python: `k_max_pool(x, count, axis=-2)`.
    #[track_caller]
    pub fn k_max_pool(self, axis: isize, count: usize) -> Self {
        let places = || self.ranked(Largest, axis, Some(count)).sort(axis);
        self.graph().compose("k_max_pool", || Ok(self.gathered(axis, places())))
    }

    /// The indices that would [`sort`](Self::sort) an axis. Equal elements keep their order.
    ///
    /// Python: `argsort(x, axis=-1)`.
    #[track_caller]
    pub fn argsort(self, axis: isize) -> Self {
        self.graph().compose("argsort", || Ok(self.ranked(Smallest, axis, None)))
    }

    /// The elements along an axis, smallest first. NaN comes before all numbers.
    ///
    /// Python: `sort(x, axis=-1)`.
    #[track_caller]
    pub fn sort(self, axis: isize) -> Self {
        self.graph().compose("sort", || Ok(self.gathered(axis, self.argsort(axis))))
    }

    /// For each element of `indices`, the element at that index along `axis` and at the same place along
    /// the other axes, which broadcast.
    ///
    /// A negative index counts from the end.
    ///
    /// Python: `x.take_along_axis(indices, axis)`.
    #[track_caller]
    pub fn take_along_axis(self, axis: isize, indices: Self) -> Self {
        self.graph().compose("take_along_axis", || {
            let (own, listed) = (self.symbolic_shape()?, indices.symbolic_shape()?);
            let at = resolve_axis(axis, own.len(), &own)?;
            let with_length = |shape: &[usize], length| [&shape[..at], &[length], &shape[at + 1..]].concat();
            let joint = (listed.len() == own.len())
                .then(|| broadcast(&with_length(&own, 1), &with_length(&listed, 1)));
            let Some(joint) = joint.flatten() else {
                fail!(Shape, "shapes {own:?} and {listed:?} do not broadcast, apart from axis {at}");
            };
            let shape = with_length(&joint, listed[at]);
            // Indices that all lines share take whole entries, which is much faster.
            if shape[..] != listed[..] && with_length(&listed, 1).iter().all(|&extent| extent == 1) {
                return Ok(self.take(axis, IndexList::of(indices.flatten(), true)?));
            }
            let describe = |index| format!("index {index} is out of range for axis {axis} of {own:?}");
            let checked = match indices.is_known_below(own[at])? {
                true => indices,
                false => self.graph().checked_indices(IndexList::of(indices, true)?, own[at], describe),
            };
            Ok(self.broadcast_to(&with_length(&joint, own[at])).gathered(axis, checked.broadcast_to(&shape)))
        })
    }
}
