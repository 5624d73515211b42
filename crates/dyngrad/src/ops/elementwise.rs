//! The arithmetic operators, and the calls behind all functions of elements.

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use dyngrad_kernels::{Binary, Unary};

use crate::graph::{Expr, Operand};
use crate::primitives::elementwise::{binary, unary};

impl Expr<'_> {
    #[track_caller]
    pub(super) fn unary(self, name: &'static str, function: Unary) -> Self {
        self.graph().record(name, |recorder| {
            let a = recorder.resolve(self)?;
            unary(recorder.tape(), name, function, a)
        })
    }

    #[track_caller]
    pub(super) fn binary(
        self,
        name: &'static str,
        function: Binary,
        a: impl Operand,
        b: impl Operand,
    ) -> Self {
        self.graph().record(name, |recorder| {
            let (a, b) = (a.to_node(recorder)?, b.to_node(recorder)?);
            binary(recorder.tape(), name, function, a, b)
        })
    }
}

impl Neg for Expr<'_> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        self.unary("neg", Unary::Neg)
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident, $assigning:ident::$assign:ident;)*) => {$(
        impl<T: Operand> $operator<T> for Expr<'_> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: T) -> Self {
                self.binary(stringify!($method), Binary::$operator, self, other)
            }
        }

        impl<'g> $operator<Expr<'g>> for f32 {
            type Output = Expr<'g>;

            #[track_caller]
            fn $method(self, other: Expr<'g>) -> Expr<'g> {
                other.binary(stringify!($method), Binary::$operator, self, other)
            }
        }

        impl<T: Operand> $assigning<T> for Expr<'_> {
            #[track_caller]
            fn $assign(&mut self, other: T) {
                *self = self.$method(other);
            }
        }
    )*};
}

operators! {
    Add::add, AddAssign::add_assign;
    Sub::sub, SubAssign::sub_assign;
    Mul::mul, MulAssign::mul_assign;
    Div::div, DivAssign::div_assign;
}
