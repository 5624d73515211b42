//! Integers, and whole division.

use dyngrad_kernels::{Binary, Integer};

use crate::base::error::fail;
use crate::base::shape::checked_len;
use crate::graph::{Expr, Graph, Operand};
use crate::primitives::elementwise::convert;
use crate::tape::Dtype;

impl Graph {
    /// A copy of `data`, in row-major order, as integers of the given shape.
    ///
    /// Python: `dg.array(values, dtype="int32")`.
    #[track_caller]
    pub fn integers(&self, data: &[i32], shape: &[usize]) -> Expr<'_> {
        self.record("integers", |recorder| {
            let len = checked_len(shape)?;
            if data.len() != len {
                fail!(Shape, "{shape:?} has {len} elements, but the data has {}", data.len());
            }
            recorder.tape().push_integers(shape, data.iter().copied())
        })
    }
}

impl Expr<'_> {
    /// The elements as another type. A float is rounded towards zero, and stops at the ends of the integers' range; NaN
    /// gives 0. No gradient passes through integers.
    #[track_caller]
    pub fn astype(self, dtype: Dtype) -> Self {
        self.graph().record("astype", |recorder| {
            let node = recorder.node(self)?;
            convert(recorder.tape(), node, dtype)
        })
    }

    pub(super) fn are_integers(self, other: impl Operand) -> bool {
        self.graph().with_recorder(|recorder| recorder.is_integer(self) && other.holds_integers(recorder))
    }

    /// The quotient rounded down, which is Python's `//`. As in NumPy, an integer over the integer 0 gives 0.
    #[track_caller]
    pub fn floor_divide(self, other: impl Operand) -> Self {
        self.graph().compose("floor_divide", || {
            Ok(match self.are_integers(other) {
                true => self.binary("floor_divide", Binary::Integer(Integer::FloorDiv), self, other),
                false => (self / other).floor(),
            })
        })
    }

    /// `x - floor_divide(x, y) · y`, which is Python's `%` and has the sign of `y`. An integer over the integer 0 leaves 0.
    #[track_caller]
    pub fn remainder(self, other: impl Operand) -> Self {
        self.graph().compose("remainder", || {
            Ok(match self.are_integers(other) {
                true => self.binary("remainder", Binary::Integer(Integer::Rem), self, other),
                false => self - self.floor_divide(other) * other,
            })
        })
    }
}
