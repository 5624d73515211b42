//! How two elements make a term of a message or of a gradient.

use rten_simd::ops::{BitOps, FloatOps, NumOps};

use crate::simd::Vectors;

/// A function of elements `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    /// `a`
    First,
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a * b`
    Mul,
    /// `a / b`
    Div,
    /// `a * b`, but zero if `a` is: a gradient of zero hides an infinity.
    ChainMul,
    /// `a / b`, but zero if `a` is.
    ChainDiv,
}

impl Operator {
    /// The operator that it is, but for how it treats zero.
    pub fn plain(self) -> Self {
        match self {
            Self::ChainMul => Self::Mul,
            Self::ChainDiv => Self::Div,
            other => other,
        }
    }

    /// `total + function(a, b)`
    #[inline(always)]
    pub(super) fn add_vectors<I: Vectors>(self, isa: I, total: I::F32, a: I::F32, b: I::F32) -> I::F32 {
        let ops = isa.f32();
        match self {
            Self::First => ops.add(total, a),
            Self::Add => ops.add(total, ops.add(a, b)),
            Self::Sub => ops.add(total, ops.sub(a, b)),
            Self::Mul => ops.mul_add(a, b, total),
            Self::Div => ops.add(total, ops.div(a, b)),
            Self::ChainMul => ops.mul_add(a, ops.select(a, b, ops.eq(a, ops.zero())), total),
            Self::ChainDiv => ops.add(total, ops.select(a, ops.div(a, b), ops.eq(a, ops.zero()))),
        }
    }

    #[inline(always)]
    pub(super) fn apply(self, a: f32, b: f32) -> f32 {
        match self {
            Self::First => a,
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::ChainMul | Self::ChainDiv if a == 0.0 => 0.0,
            Self::Mul | Self::ChainMul => a * b,
            Self::Div | Self::ChainDiv => a / b,
        }
    }
}
