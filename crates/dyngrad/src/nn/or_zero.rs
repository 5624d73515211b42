//! Terms that vanish when there is no state or input yet, so that each equation is written once.

use std::ops::{Add, Mul};

use crate::{Expr, Operand};

/// An expression, or a zero that costs nothing.
#[derive(Clone, Copy)]
pub struct OrZero<'g>(pub Option<Expr<'g>>);

impl<'g> OrZero<'g> {
    pub(super) fn map(self, function: impl FnOnce(Expr<'g>) -> Expr<'g>) -> Self {
        Self(self.0.map(function))
    }

    pub(super) fn matmul(self, weight: impl Operand) -> Self {
        self.map(|input| input.matmul(weight))
    }

    pub(super) fn affine(self, weight: impl Operand, bias: Expr<'g>) -> Expr<'g> {
        self.0.map_or(bias, |input| input.affine(weight, bias))
    }

    pub(super) fn dropout(self, rate: f32) -> Self {
        if rate == 0.0 { self } else { self.map(|value| value.dropout(rate)) }
    }

    /// Applies a dropout mask, if there is one.
    pub(super) fn masked(self, mask: Option<Expr<'g>>) -> Self {
        self.map(|value| masked(value, mask))
    }
}

pub(super) fn masked<'g>(value: Expr<'g>, mask: Option<Expr<'g>>) -> Expr<'g> {
    mask.map_or(value, |mask| value * mask)
}

impl<'g> Add<OrZero<'g>> for Expr<'g> {
    type Output = Self;

    fn add(self, other: OrZero<'g>) -> Self {
        other.0.map_or(self, |other| self + other)
    }
}

impl<'g> Mul<OrZero<'g>> for Expr<'g> {
    type Output = OrZero<'g>;

    fn mul(self, other: OrZero<'g>) -> OrZero<'g> {
        other.map(|other| self * other)
    }
}
