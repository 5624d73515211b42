//! Comparisons, choices, and control over where gradients flow.

use dyngrad_kernels::{Binary, Unary};

use crate::base::error::fail;
use crate::graph::{Expr, Operand};

impl Expr<'_> {
    /// 1 where `self > other`, and 0 elsewhere. It has no gradient.
    ///
    /// Python: `x > other`.
    #[track_caller]
    pub fn greater(self, other: impl Operand) -> Self {
        self.binary("greater", Binary::Greater, self, other)
    }

    /// 1 where `self < other`, and 0 elsewhere. It has no gradient.
    ///
    /// Python: `x < other`.
    #[track_caller]
    pub fn less(self, other: impl Operand) -> Self {
        self.graph().compose("less", || Ok(self.binary("greater", Binary::Greater, other, self)))
    }

    /// 1 where `self == other`, and 0 elsewhere. It has no gradient.
    ///
    /// Python: `x == other`.
    #[track_caller]
    pub fn equal(self, other: impl Operand) -> Self {
        self.binary("equal", Binary::Equal, self, other)
    }

    /// 1 where `self >= other`, and 0 elsewhere. It has no gradient.
    ///
    /// Python: `x >= other`.
    #[track_caller]
    pub fn greater_equal(self, other: impl Operand) -> Self {
        match self.are_integers(other) {
            true => self.graph().compose("greater_equal", || Ok(self.less(other).equal(0.0))),
            false => self.binary("greater_equal", Binary::GreaterEqual, self, other),
        }
    }

    /// 1 where `self <= other`, and 0 elsewhere. It has no gradient.
    ///
    /// Python: `x <= other`.
    #[track_caller]
    pub fn less_equal(self, other: impl Operand) -> Self {
        self.graph().compose("less_equal", || {
            Ok(match self.are_integers(other) {
                true => self.greater(other).equal(0.0),
                false => self.binary("greater_equal", Binary::GreaterEqual, other, self),
            })
        })
    }

    /// 0 where `self == other`, and 1 elsewhere. It has no gradient.
    ///
    /// Python: `x != other`.
    #[track_caller]
    pub fn not_equal(self, other: impl Operand) -> Self {
        match self.are_integers(other) {
            true => self.graph().compose("not_equal", || Ok(self.equal(other).equal(0.0))),
            false => self.binary("not_equal", Binary::NotEqual, self, other),
        }
    }

    /// `self` where `mask` is not zero, and 0 elsewhere. Unlike a product, it also hides NaN and
    /// infinity, from the value and from the gradient; so it suits the losses of padding.
    #[track_caller]
    pub fn masked(self, mask: impl Operand) -> Self {
        self.binary("masked", Binary::Keep, self, mask)
    }

    /// `yes` where `self` is not zero, and `no` elsewhere: NumPy's `where(self, yes, no)`.
    ///
    /// Python: `dg.where(x, yes, no)`.
    #[track_caller]
    pub fn if_else(self, yes: impl Operand, no: impl Operand) -> Self {
        self.graph().compose("if_else", || {
            Ok(self.binary("masked", Binary::Keep, yes, self) + self.binary("else", Binary::Drop, no, self))
        })
    }

    /// The same value, through which no gradient flows.
    #[track_caller]
    pub fn stop_gradient(self) -> Self {
        self.unary("stop_gradient", Unary::Identity)
    }

    /// The same value, whose gradient is multiplied by `factor` on its way back. -1 reverses it.
    #[track_caller]
    pub fn scale_gradient(self, factor: f32) -> Self {
        self.binary("scale_gradient", Binary::FirstScalingGradient, self, factor)
    }

    /// The value of `self`, whose gradient goes unchanged to `other` instead. The shapes must agree.
    ///
    /// `x.round().with_gradient_of(x)` is the straight-through estimator.
    #[track_caller]
    pub fn with_gradient_of(self, other: Self) -> Self {
        self.graph().compose("with_gradient_of", || {
            let (own, theirs) = (self.symbolic_shape()?, other.symbolic_shape()?);
            if own != theirs {
                fail!(Shape, "shapes {own:?} and {theirs:?} differ");
            }
            Ok(self.binary("with_gradient_of", Binary::FirstRedirectingGradient, self.stop_gradient(), other))
        })
    }
}
