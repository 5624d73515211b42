use dyngrad::host::graphs::view;
use dyngrad::{Expr, Result};

use crate::{Dim, fail};

/// An operand or a result, while a call is recorded.
#[derive(Clone, Copy, Debug)]
pub struct Value<'g> {
    /// It has the shape of `dim`, unless it has failed.
    pub(crate) expr: Expr<'g>,
    pub(crate) dim: Dim,
}

impl<'g> Value<'g> {
    /// The elements of `expr`, in their order, as `dim`.
    #[inline]
    pub(crate) fn new(expr: Expr<'g>, dim: Dim) -> Self {
        Self { expr: view(expr, &dim.shape()), dim }
    }

    /// The shape.
    pub fn dim(&self) -> Dim {
        self.dim
    }

    /// Applies a native function that keeps the shape.
    #[inline]
    pub fn map(self, function: impl FnOnce(Expr<'g>) -> Expr<'g>) -> Self {
        Self { expr: function(self.expr), ..self }
    }

    #[inline]
    pub(crate) fn reshaped(self, dim: Dim) -> Self {
        if dim == self.dim { self } else { Self::new(self.expr, dim) }
    }

    /// Each member as one vector.
    pub(crate) fn flattened(self) -> Self {
        self.reshaped(Dim::vector(self.dim.member().len() as u32).batched(self.dim.batch()))
    }

    /// Repeats a single member. Any other batch must be `batch`.
    #[inline]
    pub(crate) fn repeated(self, batch: u32) -> Self {
        let dim = self.dim.batched(batch);
        if dim == self.dim { self } else { Self { expr: self.expr.broadcast_to(&dim.shape()), dim } }
    }

    /// The elements with as few native axes as set `axis` apart, and its number among those.
    #[inline]
    pub(crate) fn around(self, axis: usize) -> (Expr<'g>, isize) {
        let [after, extent, before] = self.dim.around(axis);
        let shape = &[after, extent, before][usize::from(after == 1)..2 + usize::from(before != 1)];
        (view(self.expr, shape), if before == 1 { -1 } else { -2 })
    }

    /// The value, if it has this axis. Even a `{}` has its first.
    #[inline]
    pub(crate) fn with_axis(self, axis: u32) -> Result<(Self, usize)> {
        if axis as usize >= self.dim.rank().max(1) {
            fail!(Index, "axis {axis} is out of range for {}", self.dim);
        }
        Ok((self, axis as usize))
    }

    /// The value with exactly `rank` axes, if the others have extent 1. `name` says which operand it is.
    #[inline]
    pub(crate) fn of_rank(self, rank: usize, name: &str) -> Result<Self> {
        if self.dim.rank() == rank {
            return Ok(self);
        }
        if !self.dim.fits_rank(rank) {
            let expected = ["one element", "a vector", "a matrix", "three axes", "four axes"][rank];
            fail!(Shape, "{name} is {}; expected {expected}", self.dim);
        }
        Ok(self.reshaped(self.dim.resized(rank)?))
    }

    /// The value, if it has one member.
    pub(crate) fn unbatched(self, name: &str) -> Result<Self> {
        if self.dim.batch() != 1 {
            fail!(Shape, "{name} is {}; expected no batch", self.dim);
        }
        Ok(self)
    }
}
