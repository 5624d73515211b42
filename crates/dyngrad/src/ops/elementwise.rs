//! The arithmetic operators, and the calls behind all functions of elements.

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, Sub, SubAssign};

use dyngrad_kernels::{Binary, Integer, Unary};

use crate::base::error::Result;
use crate::graph::{Expr, Operand, Recorder};
use crate::primitives::elementwise::{binary, convert, unary};
use crate::tape::{Dtype, NodeId, Tape};

#[cold]
fn of_integers(tape: &mut Tape, name: &'static str, function: Unary, a: NodeId) -> Result<NodeId> {
    let negative = |tape: &mut Tape| {
        let zero = tape.push_integers(&[], [0].into_iter())?;
        binary(tape, name, Binary::Integer(Integer::Sub), zero, a)
    };
    match function {
        Unary::Identity | Unary::Round | Unary::Floor | Unary::Ceil => Ok(a),
        Unary::Neg => negative(tape),
        Unary::Sign => {
            let sign = convert(tape, a, Dtype::Float32).and_then(|a| unary(tape, name, function, a))?;
            convert(tape, sign, Dtype::Int32)
        }
        Unary::Abs => negative(tape).and_then(|b| binary(tape, name, Binary::Integer(Integer::Max), a, b)),
        _ => convert(tape, a, Dtype::Float32).and_then(|a| unary(tape, name, function, a)),
    }
}

/// As in NumPy, the results of comparisons count as integers beside those.
#[cold]
fn with_integers(
    recorder: &mut Recorder<'_, '_>,
    name: &'static str,
    function: Binary,
    a: impl Operand,
    b: impl Operand,
) -> Result<NodeId> {
    let (own, tape) = ([a.to_own_node(recorder)?, b.to_own_node(recorder)?], recorder.tape());
    let [is_whole, other_is_whole] = own.map(|node| tape[node].is_integer() || tape.is_comparison(node));
    let (function, dtypes) = match for_integers(function) {
        Some(masking @ (Integer::Keep | Integer::Drop)) if tape[own[0]].is_integer() => {
            (Binary::Integer(masking), [Dtype::Int32, Dtype::Float32])
        }
        Some(Integer::Keep | Integer::Drop) | None => (function, [Dtype::Float32; 2]),
        Some(exact) if is_whole && other_is_whole => (Binary::Integer(exact), [Dtype::Int32; 2]),
        Some(_) => (function, [Dtype::Float32; 2]),
    };
    let (a, b) = (convert(tape, own[0], dtypes[0])?, convert(tape, own[1], dtypes[1])?);
    binary(tape, name, function, a, b)
}

fn for_integers(function: Binary) -> Option<Integer> {
    Some(match function {
        Binary::Add => Integer::Add,
        Binary::Sub => Integer::Sub,
        Binary::Mul => Integer::Mul,
        Binary::Max => Integer::Max,
        Binary::Min => Integer::Min,
        Binary::Greater => Integer::Greater,
        Binary::Equal => Integer::Equal,
        Binary::Keep => Integer::Keep,
        Binary::Drop => Integer::Drop,
        Binary::Integer(function) => function,
        _ => return None,
    })
}

impl Expr<'_> {
    #[track_caller]
    pub(super) fn unary(self, name: &'static str, function: Unary) -> Self {
        self.graph().record(name, |recorder| {
            let (a, tape) = (recorder.node(self)?, recorder.tape());
            if tape[a].is_integer() {
                of_integers(tape, name, function, a)
            } else {
                unary(tape, name, function, a)
            }
        })
    }

    #[inline]
    #[track_caller]
    pub(super) fn binary(
        self,
        name: &'static str,
        function: Binary,
        a: impl Operand,
        b: impl Operand,
    ) -> Self {
        self.graph().record(name, |recorder| {
            if a.holds_integers(recorder) || b.holds_integers(recorder) {
                return with_integers(recorder, name, function, a, b);
            }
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

/// [`Expr::remainder`], which has the sign of the divisor.
impl<T: Operand> Rem<T> for Expr<'_> {
    type Output = Self;

    #[track_caller]
    fn rem(self, other: T) -> Self {
        self.remainder(other)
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

        impl<'g> $operator<Expr<'g>> for i32 {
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
