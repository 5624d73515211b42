//! The functions of elementwise programs, each applied to a whole register.

use std::f32::consts::FRAC_1_SQRT_2;

use rten_simd::SimdUnaryOp;
use rten_simd::ops::{BitOps, FloatOps, MaskOps, NumOps};
use rten_vecmath::{Cos, Erf, Exp, Ln, Ln1p, Sin};

use crate::activations::{Group, INTERLEAVED, log_add_exp, sigmoid, tanh};
use crate::elementary;
use crate::gamma::{digamma, ln_gamma};
use crate::integers::{self, Integer, integer_in, word_of};
use crate::power;
use crate::simd::{Vectors, end_block};

/// Floats in a register.
pub(crate) const TILE: usize = 384;
/// An instruction may go on to the end of a block of this many.
pub(crate) const BLOCK: usize = 64;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Register {
    pub values: [f32; TILE],
    /// Apart from the values, since an instruction may write those while it reads this.
    constant: [f32; BLOCK],
}

impl Register {
    pub(crate) const ZERO: Self = Self { values: [0.0; TILE], constant: [0.0; BLOCK] };

    #[inline(always)]
    pub(crate) fn repeat(&mut self, value: f32) -> Source {
        self.constant = [value; BLOCK];
        Source { start: self.constant.as_ptr(), step: 0 }
    }

    /// For a function of constants, which is one too.
    #[inline(always)]
    pub(crate) fn constant_place(&mut self) -> (*mut f32, Source) {
        let start = self.constant.as_mut_ptr();
        (start, Source { start, step: 0 })
    }
}

/// Where the values of a register are. Those of a constant are one block, which is read again and again.
#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub start: *const f32,
    step: usize,
}

impl Source {
    #[inline(always)]
    pub(crate) fn at(start: *const f32) -> Self {
        Self { start, step: 1 }
    }

    #[inline(always)]
    pub(crate) fn is_constant(self) -> bool {
        self.step == 0
    }

    #[inline(always)]
    fn after(self, floats: usize) -> *const f32 {
        self.start.wrapping_add(floats * self.step)
    }
}

/// A function of one float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Unary {
    /// The value itself, as a constant.
    Identity,
    Neg,
    Abs,
    Square,
    Sqrt,
    Exp,
    Ln,
    Tanh,
    Sigmoid,
    Relu,
    Softplus,
    Gelu,
    ExpM1,
    Ln1p,
    Erf,
    LnGamma,
    /// The derivative of `LnGamma`.
    Digamma,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Asinh,
    Acosh,
    Atanh,
    /// Ties go to the even number.
    Round,
    Floor,
    Ceil,
    /// -1, 0 or 1. NaN stays.
    Sign,
    /// The nearest float to an integer.
    ToFloat,
    /// Rounds towards zero, and stops at the ends of the range. NaN gives 0.
    ToInteger,
}

impl Unary {
    /// The rough cost for a vector.
    pub(crate) fn cycles(self) -> usize {
        use Unary::*;
        match self {
            Identity | Neg | Abs | Square | Sqrt | Relu | Round | Floor | Ceil | Sign | ToFloat
            | ToInteger => 2,
            Exp | Ln | Tanh | Sigmoid | Softplus | Ln1p | Erf | Sin | Cos => 12,
            LnGamma | Digamma => 80,
            _ => 20,
        }
    }
}

/// A function of two floats, `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a * b`
    Mul,
    /// `a / b`
    Div,
    /// The larger, or NaN if either is.
    Max,
    /// The smaller, or NaN if either is.
    Min,
    /// `aᵇ`
    Pow,
    /// The angle of the point `(b, a)`.
    Atan2,
    /// `ln(eᵃ + eᵇ)`
    LogAddExp,
    /// `a` if it is positive, else `a * b`.
    LeakyRelu,
    /// `a² / 2` while `|a|` is below `b`, and straight lines from there.
    Huber,
    /// 1 if `a > b`, else 0.
    Greater,
    /// 1 if `a >= b`, else 0.
    GreaterEqual,
    /// 1 if `a == b`, else 0.
    Equal,
    /// 0 if `a == b`, else 1.
    NotEqual,
    /// `a` if `b` is not zero, else 0.
    Keep,
    /// `a` if `b` is zero, else 0.
    Drop,
    /// `a`, whose slope counts as `b`.
    FirstScalingGradient,
    /// `a`, whose gradient goes to `b`.
    FirstRedirectingGradient,
    /// The chain rule for gradient `a` and slope `b`: `a * b`, but zero if either is, even beside an infinity.
    Chain,
    /// `Chain(a, 1 - b²)`
    ChainTanh,
    /// `Chain(a, b (1 - b))`
    ChainSigmoid,
    /// A function of integers.
    Integer(Integer),
}

/// Where one instruction writes and reads, which may be the same place.
#[derive(Clone, Copy)]
pub(crate) struct Sweep {
    to: *mut f32,
    from: [Source; 2],
    len: usize,
}

impl Sweep {
    /// # Safety
    /// For as long as it is used, each place but a constant's must have `len` floats, rounded up to a multiple of
    /// [`BLOCK`]. The caller must have `to` to itself.
    #[inline(always)]
    pub(crate) unsafe fn new(to: *mut f32, from: [Source; 2], len: usize) -> Self {
        Self { to, from, len }
    }

    /// The second operand, if it is one number.
    #[inline(always)]
    pub(crate) fn constant_second(self) -> Option<f32> {
        // SAFETY: the contract of `new`.
        self.from[1].is_constant().then(|| unsafe { *self.from[1].start })
    }

    /// Copies of both operands' blocks, which tell the compiler that the result overlaps neither.
    #[inline(always)]
    pub(crate) fn apply_to_blocks<const N: usize>(
        self,
        function: impl Fn(&[f32; N], &[f32; N], &mut [f32; N]),
    ) {
        const { assert!(BLOCK.is_multiple_of(N)) };
        let [a, b] = self.from;
        for block in 0..self.len.div_ceil(N) {
            // SAFETY: the contract of `new`.
            unsafe {
                let (a, b) = (*a.after(block * N).cast(), *b.after(block * N).cast());
                function(&a, &b, &mut *self.to.cast::<[f32; N]>().add(block));
            }
            end_block();
        }
    }

    #[inline(always)]
    pub(crate) fn apply_to_each(self, function: impl Fn(f32, f32) -> f32) {
        self.apply_to_blocks::<{ BLOCK / 2 }>(
            #[inline(always)]
            |a, b, to| {
                for lane in 0..to.len() {
                    to[lane] = function(a[lane], b[lane]);
                }
            },
        );
    }

    #[inline(always)]
    fn apply<I: Vectors>(self, isa: I, function: impl Fn(I::F32, I::F32) -> I::F32) {
        let (ops, [a, b]) = (isa.f32(), self.from);
        for vector in 0..self.len.div_ceil(I::LANES) {
            let at = vector * I::LANES;
            // SAFETY: the contract of `new`, and a block is whole vectors.
            unsafe {
                ops.store_ptr(function(ops.load_ptr(a.after(at)), ops.load_ptr(b.after(at))), self.to.add(at))
            };
        }
    }

    #[inline(always)]
    fn apply_to_groups<I: Vectors>(self, isa: I, function: impl Fn(Group<I>, Group<I>) -> Group<I>) {
        let (ops, len) = (isa.f32(), INTERLEAVED * I::LANES);
        for first in (0..self.len.div_ceil(len)).map(|group| group * len) {
            // SAFETY: the contract of `new`, and a block is whole groups.
            unsafe {
                let [a, b] = self.from.map(|from| std::slice::from_raw_parts(from.after(first), len));
                let results = function(ops.load_many(a), ops.load_many(b));
                for (index, result) in results.into_iter().enumerate() {
                    ops.store_ptr(result, self.to.add(first + index * I::LANES));
                }
            }
        }
    }
}

macro_rules! sweep {
    ($sweep:ident, $isa:ident, |$a:pat_param, $b:pat_param| $body:expr) => {
        $sweep.apply(
            $isa,
            #[inline(always)]
            |$a, $b| $body,
        )
    };
}

/// The same for a function that costs no more than a turn of the loop.
macro_rules! unrolled {
    ($sweep:ident, $isa:ident, |$a:pat_param, $b:pat_param| $body:expr) => {
        $sweep.apply_to_groups(
            $isa,
            #[inline(always)]
            |mut firsts, seconds| {
                for at in 0..INTERLEAVED {
                    let ($a, $b) = (firsts[at], seconds[at]);
                    firsts[at] = $body;
                }
                firsts
            },
        )
    };
}

/// The same for a function of single floats, which the compiler vectorises.
macro_rules! each {
    ($sweep:ident, |$a:pat_param, $b:pat_param| $body:expr) => {
        $sweep.apply_to_each(
            #[inline(always)]
            |$a, $b| $body,
        )
    };
}

#[inline(always)]
pub(crate) fn unary<I: Vectors>(isa: I, function: Unary, sweep: Sweep) {
    let ops = isa.f32();
    let zero = ops.zero();
    match function {
        Unary::Neg => unrolled!(sweep, isa, |a, _| ops.neg(a)),
        Unary::Abs => unrolled!(sweep, isa, |a, _| ops.abs(a)),
        Unary::Square => unrolled!(sweep, isa, |a, _| ops.mul(a, a)),
        Unary::Gelu => sweep!(sweep, isa, |a, _| {
            let (erf, half) = (Erf::apply(isa, ops.mul(a, ops.splat(FRAC_1_SQRT_2))), ops.splat(0.5));
            ops.mul(a, ops.mul_add(erf, half, half))
        }),
        Unary::Exp => sweep!(sweep, isa, |a, _| Exp::apply(isa, a)),
        Unary::Ln => sweep!(sweep, isa, |a, _| Ln::apply(isa, a)),
        Unary::Tanh => sweep.apply_to_groups(
            isa,
            #[inline(always)]
            |a, _| tanh(isa, a),
        ),
        Unary::Sigmoid => sweep.apply_to_groups(
            isa,
            #[inline(always)]
            |a, _| sigmoid(isa, a),
        ),
        Unary::Relu => unrolled!(sweep, isa, |a, _| ops.select(zero, a, ops.le(a, zero))),
        Unary::Identity => unrolled!(sweep, isa, |a, _| a),
        Unary::Ln1p => sweep!(sweep, isa, |a, _| Ln1p::apply(isa, a)),
        Unary::Erf => sweep!(sweep, isa, |a, _| Erf::apply(isa, a)),
        Unary::Sin => sweep!(sweep, isa, |a, _| Sin::apply(isa, a)),
        Unary::Cos => sweep!(sweep, isa, |a, _| Cos::apply(isa, a)),
        Unary::Softplus => sweep.apply_to_groups(
            isa,
            #[inline(always)]
            |a, _| log_add_exp(isa, a, [zero; INTERLEAVED]),
        ),
        Unary::Sqrt => each!(sweep, |a, _| a.sqrt()),
        Unary::Round => each!(sweep, |a, _| a.round_ties_even()),
        Unary::Floor => each!(sweep, |a, _| a.floor()),
        Unary::Ceil => each!(sweep, |a, _| a.ceil()),
        Unary::Sign => unrolled!(sweep, isa, |a, _| {
            let unless_positive = ops.select(ops.splat(-1.0), ops.abs(a), ops.lt(a, zero));
            ops.select(ops.one(), unless_positive, ops.gt(a, zero))
        }),
        Unary::ToFloat => each!(sweep, |a, _| integer_in(a) as f32),
        Unary::ToInteger => each!(sweep, |a, _| word_of(integers::truncated(a))),
        Unary::ExpM1 => each!(sweep, |a, _| elementary::exp_m1::<I>(a)),
        Unary::LnGamma => each!(sweep, |a, _| ln_gamma(a)),
        Unary::Digamma => each!(sweep, |a, _| digamma(a)),
        Unary::Tan => sweep.apply_to_blocks::<BLOCK>(
            #[inline(always)]
            |a, _, to| elementary::tangents::<I>(a, to),
        ),
        Unary::Asin => each!(sweep, |a, _| elementary::asin::<I>(a)),
        Unary::Acos => each!(sweep, |a, _| elementary::acos::<I>(a)),
        Unary::Atan => each!(sweep, |a, _| elementary::atan2::<I>(a, 1.0)),
        Unary::Sinh => each!(sweep, |a, _| elementary::sinh::<I>(a)),
        Unary::Cosh => each!(sweep, |a, _| elementary::cosh::<I>(a)),
        Unary::Asinh => each!(sweep, |a, _| elementary::asinh::<I>(a)),
        Unary::Acosh => each!(sweep, |a, _| elementary::acosh::<I>(a)),
        Unary::Atanh => each!(sweep, |a, _| elementary::atanh::<I>(a)),
    }
}

#[inline(always)]
pub(crate) fn binary<I: Vectors>(isa: I, function: Binary, sweep: Sweep) {
    let ops = isa.f32();
    let (zero, one) = (ops.zero(), ops.one());
    match function {
        Binary::Add => unrolled!(sweep, isa, |a, b| ops.add(a, b)),
        Binary::Sub => unrolled!(sweep, isa, |a, b| ops.sub(a, b)),
        Binary::Mul => unrolled!(sweep, isa, |a, b| ops.mul(a, b)),
        Binary::Div => sweep!(sweep, isa, |a, b| ops.div(a, b)),
        Binary::Max => unrolled!(sweep, isa, |a, b| unless_nan(isa, ops.max(a, b), a, b)),
        Binary::Min => unrolled!(sweep, isa, |a, b| unless_nan(isa, ops.min(a, b), a, b)),
        Binary::Greater => unrolled!(sweep, isa, |a, b| ops.select(one, zero, ops.gt(a, b))),
        Binary::GreaterEqual => unrolled!(sweep, isa, |a, b| ops.select(one, zero, ops.ge(a, b))),
        Binary::NotEqual => unrolled!(sweep, isa, |a, b| ops.select(zero, one, ops.eq(a, b))),
        Binary::Equal => unrolled!(sweep, isa, |a, b| ops.select(one, zero, ops.eq(a, b))),
        Binary::Keep => unrolled!(sweep, isa, |a, b| ops.select(zero, a, ops.eq(b, zero))),
        Binary::Drop => unrolled!(sweep, isa, |a, b| ops.select(a, zero, ops.eq(b, zero))),
        Binary::FirstScalingGradient | Binary::FirstRedirectingGradient => unrolled!(sweep, isa, |a, _| a),
        Binary::Pow => power::apply(sweep),
        Binary::LeakyRelu => unrolled!(sweep, isa, |a, b| ops.select(a, ops.mul(a, b), ops.gt(a, zero))),
        Binary::Huber => sweep!(sweep, isa, |a, b| {
            let (distance, near) = (ops.abs(a), ops.min(ops.abs(a), b));
            ops.mul(near, ops.mul_sub_from(near, ops.splat(0.5), distance))
        }),
        Binary::Integer(function) => integers::apply(function, sweep),
        Binary::Atan2 => each!(sweep, |a, b| elementary::atan2::<I>(a, b)),
        Binary::LogAddExp => sweep.apply_to_groups(
            isa,
            #[inline(always)]
            |a, b| log_add_exp(isa, a, b),
        ),
        Binary::Chain => unrolled!(sweep, isa, |a, b| chain(isa, a, b)),
        Binary::ChainTanh => unrolled!(sweep, isa, |a, b| chain(isa, a, ops.mul_sub_from(b, b, one))),
        Binary::ChainSigmoid => unrolled!(sweep, isa, |a, b| chain(isa, a, ops.mul(b, ops.sub(one, b)))),
    }
}

#[inline(always)]
fn chain<I: Vectors>(isa: I, gradient: I::F32, slope: I::F32) -> I::F32 {
    let ops = isa.f32();
    let product = ops.select(ops.zero(), ops.mul(gradient, slope), ops.eq(slope, ops.zero()));
    ops.select(ops.zero(), product, ops.eq(gradient, ops.zero()))
}

#[inline(always)]
fn unless_nan<I: Vectors>(isa: I, result: I::F32, a: I::F32, b: I::F32) -> I::F32 {
    let ops = isa.f32();
    ops.select(result, ops.splat(f32::NAN), isa.m32().and(ops.eq(a, a), ops.eq(b, b)))
}
