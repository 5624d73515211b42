//! Products of elements, and the cross product.

use smallvec::SmallVec;

use crate::base::error::{Result, fail};
use crate::base::shape::{broadcast, resolve_axis};
use crate::graph::{Expr, Operand};

/// They make one formula. With only two, the partial products would take as much memory again.
const PARTS: usize = 4;

impl Expr<'_> {
    /// The product of all elements, as a scalar. That of none is 1, and the gradient is right with zeros too.
    ///
    /// Python: `x.prod()`.
    #[track_caller]
    pub fn prod(self) -> Self {
        self.graph().compose("prod", || {
            // As in a sum, a column keeps the lengths out of the signatures.
            let partial = if self.symbolic_shape()?.len() > 1 { self.products_along(-1)? } else { self };
            let column = partial.reshape(&[partial.shape()?.iter().product(), 1]);
            Ok(column.products_along(0)?.reshape(&[]))
        })
    }

    /// The products along one axis, without that axis.
    ///
    /// Python: `x.prod(axis)`.
    #[track_caller]
    pub fn prod_axis(self, axis: isize) -> Self {
        self.graph().compose("prod_axis", || Ok(self.products_along(axis)?.squeeze(axis)))
    }

    /// Multiplies the [`PARTS`] of the axis together until it has length 1. So the gradient divides by nothing.
    fn products_along(mut self, axis: isize) -> Result<Self> {
        let (mut len, mut odd_ones) = (self.length(axis)?, SmallVec::<[Self; 8]>::new());
        if len == 0 {
            return Ok(self.sums_along(axis) + 1);
        }
        while len > 1 {
            let parts = PARTS.min(len);
            odd_ones.extend((len - len % parts..len).map(|at| self.slice(axis, at..=at)));
            len /= parts;
            let part = |index: usize| self.slice(axis, index * len..(index + 1) * len);
            self = (1..parts).fold(part(0), |product, index| product * part(index));
        }
        Ok(odd_ones.into_iter().reduce(|product, odd| product * odd).map_or(self, |odd| self * odd))
    }

    /// The cross product of vectors of three elements, which lie along `axis` of both operands and of the result.
    /// The other axes broadcast.
    ///
    /// Python: `cross(x, other, *, axis=-1)`.
    #[track_caller]
    pub fn cross(self, other: impl Operand, axis: isize) -> Self {
        self.graph().compose("cross", || {
            let other = self.graph().record("operand", |recorder| other.to_own_node(recorder));
            let (a, b) = (self.moving_axis(axis, -1)?, other.moving_axis(axis, -1)?);
            let (own, theirs) = (a.symbolic_shape()?, b.symbolic_shape()?);
            if a.width()? != 3 || b.width()? != 3 || broadcast(&own, &theirs).is_none() {
                fail!(
                    Shape,
                    "the operands are {:?} and {:?}; expected 3 elements along axis {axis}, and other axes that broadcast",
                    self.symbolic_shape()?,
                    other.symbolic_shape()?
                );
            }
            let rotated = |x: Self| self.graph().concat([x.slice(-1, 1..), x.slice(-1, ..1)], -1);
            rotated(a * rotated(b) - rotated(a) * b).moving_axis(-1, axis)
        })
    }

    fn moving_axis(self, from: isize, to: isize) -> Result<Self> {
        let shape = self.symbolic_shape()?;
        let mut order: SmallVec<[isize; 8]> = (0..shape.len() as isize).collect();
        let moved = order.remove(resolve_axis(from, shape.len(), &shape)?);
        order.insert(resolve_axis(to, shape.len(), &shape)?, moved);
        Ok(if order.is_sorted() { self } else { self.transpose(&order) })
    }
}
