//! Terms that vanish when there is no state or input yet, so that each equation is written once.

use std::ops::{Add, Mul};

use crate::{Expr, Operand};

/// An expression, or a zero that costs nothing, such as the state before a first step. It can be added to an
/// expression, and multiplied by one.
#[derive(Clone, Copy, Debug)]
pub struct OrZero<'g>(pub Option<Expr<'g>>);

impl<'g> OrZero<'g> {
    /// Applies a function that keeps zero at zero.
    #[must_use]
    pub fn map(self, function: impl FnOnce(Expr<'g>) -> Expr<'g>) -> Self {
        Self(self.0.map(function))
    }

    /// [`Expr::matmul`]
    #[must_use]
    pub fn matmul(self, weight: impl Operand) -> Self {
        self.map(|input| input.matmul(weight))
    }

    /// [`Expr::affine`], which for zero is the bias.
    pub fn affine(self, weight: impl Operand, bias: Expr<'g>) -> Expr<'g> {
        self.0.map_or(bias, |input| input.affine(weight, bias))
    }

    /// [`Expr::dropout`]
    #[must_use]
    pub fn dropout(self, rate: f32) -> Self {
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
