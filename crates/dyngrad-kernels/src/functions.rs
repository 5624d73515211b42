//! The functions of elementwise programs, each applied to a whole register.

use rten_simd::SimdUnaryOp;
use rten_simd::ops::{BitOps, FloatOps, MaskOps, NumOps};
use rten_vecmath::{Cos, Erf, Exp, Ln, Ln1p, Sin};

use crate::activations::{Group, INTERLEAVED, sigmoid, tanh};
use crate::power::powers;
use crate::simd::Vectors;

/// Floats in a register.
pub(crate) const TILE: usize = 384;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Register(pub [f32; TILE]);

/// A function of one float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Unary {
    /// The value itself, as a constant.
    Identity,
    Neg,
    Abs,
    Sqrt,
    Exp,
    Ln,
    Tanh,
    Sigmoid,
    Relu,
    Softplus,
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
}

impl Unary {
    /// The rough cost for a vector.
    pub(crate) fn cycles(self) -> usize {
        use Unary::*;
        match self {
            Identity | Neg | Abs | Sqrt | Relu | Round | Floor | Ceil => 2,
            Exp | Ln | Tanh | Sigmoid | Softplus | Ln1p | Erf | Sin | Cos => 12,
            _ => 200,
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
    /// 1 if `a > b`, else 0.
    Greater,
    /// 1 if `a == b`, else 0.
    Equal,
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
}

/// The registers of one instruction, which may be the same one.
pub(crate) struct Sweep<'a> {
    registers: &'a mut [Register],
    indices: [usize; 3],
    len: usize,
}

impl<'a> Sweep<'a> {
    #[inline(always)]
    pub(crate) fn new(registers: &'a mut [Register], to: usize, a: usize, b: usize, len: usize) -> Self {
        assert!(to.max(a).max(b) < registers.len() && len <= TILE);
        Self { registers, indices: [to, a, b], len }
    }

    #[inline(always)]
    fn apply<I: Vectors>(self, isa: I, function: impl Fn(I::F32, I::F32) -> I::F32) {
        let ops = isa.f32();
        let first = self.registers.as_mut_ptr();
        let [to, a, b] = self.indices.map(|index| first.wrapping_add(index).cast::<f32>());
        for vector in 0..self.len.div_ceil(I::LANES) {
            let at = vector * I::LANES;
            // SAFETY: `new` checked the registers and the length, and a register is whole vectors.
            unsafe { ops.store_ptr(function(ops.load_ptr(a.add(at)), ops.load_ptr(b.add(at))), to.add(at)) };
        }
    }

    #[inline(always)]
    fn apply_to_each(self, function: impl Fn(f32, f32) -> f32) {
        let [to, a, b] = self.indices;
        let (a, b) = (self.registers[a], self.registers[b]);
        for (to, (&a, &b)) in self.registers[to].0[..self.len].iter_mut().zip(a.0.iter().zip(&b.0)) {
            *to = function(a, b);
        }
    }

    #[inline(always)]
    fn apply_to_groups<I: Vectors>(self, isa: I, function: impl Fn(Group<I>) -> Group<I>) {
        let (ops, [to, a, _]) = (isa.f32(), self.indices);
        for group in 0..self.len.div_ceil(INTERLEAVED * I::LANES) {
            let first = group * INTERLEAVED * I::LANES;
            let results = function(ops.load_many(&self.registers[a].0[first..]));
            for (index, result) in results.into_iter().enumerate() {
                ops.store(result, &mut self.registers[to].0[first + index * I::LANES..]);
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

#[inline(always)]
pub(crate) fn unary<I: Vectors>(isa: I, function: Unary, sweep: Sweep<'_>) {
    let ops = isa.f32();
    let zero = ops.zero();
    match function {
        Unary::Neg => sweep!(sweep, isa, |a, _| ops.neg(a)),
        Unary::Abs => sweep!(sweep, isa, |a, _| ops.abs(a)),
        Unary::Exp => sweep!(sweep, isa, |a, _| Exp::apply(isa, a)),
        Unary::Ln => sweep!(sweep, isa, |a, _| Ln::apply(isa, a)),
        Unary::Tanh => sweep.apply_to_groups(
            isa,
            #[inline(always)]
            |a| tanh(isa, a),
        ),
        Unary::Sigmoid => sweep.apply_to_groups(
            isa,
            #[inline(always)]
            |a| sigmoid(isa, a),
        ),
        Unary::Relu => sweep!(sweep, isa, |a, _| ops.select(zero, a, ops.le(a, zero))),
        Unary::Identity => sweep!(sweep, isa, |a, _| a),
        Unary::Ln1p => sweep!(sweep, isa, |a, _| Ln1p::apply(isa, a)),
        Unary::Erf => sweep!(sweep, isa, |a, _| Erf::apply(isa, a)),
        Unary::Sin => sweep!(sweep, isa, |a, _| Sin::apply(isa, a)),
        Unary::Cos => sweep!(sweep, isa, |a, _| Cos::apply(isa, a)),
        Unary::Softplus => sweep!(sweep, isa, |a, _| {
            let excess = Ln1p::apply(isa, Exp::apply(isa, ops.neg(ops.abs(a))));
            ops.add(ops.select(zero, a, ops.le(a, zero)), excess)
        }),
        // The SIMD layer lacks these four, but the compiler vectorises them.
        Unary::Sqrt => sweep.apply_to_each(|a, _| a.sqrt()),
        Unary::Round => sweep.apply_to_each(|a, _| a.round_ties_even()),
        Unary::Floor => sweep.apply_to_each(|a, _| a.floor()),
        Unary::Ceil => sweep.apply_to_each(|a, _| a.ceil()),
        // `libm`, unlike the system's library, gives the same bits everywhere.
        Unary::ExpM1 => sweep.apply_to_each(|a, _| libm::expm1f(a)),
        Unary::LnGamma => sweep.apply_to_each(|a, _| libm::lgammaf(a)),
        Unary::Digamma => sweep.apply_to_each(|a, _| digamma(a.into()) as f32),
        Unary::Tan => sweep.apply_to_each(|a, _| libm::tanf(a)),
        Unary::Asin => sweep.apply_to_each(|a, _| libm::asinf(a)),
        Unary::Acos => sweep.apply_to_each(|a, _| libm::acosf(a)),
        Unary::Atan => sweep.apply_to_each(|a, _| libm::atanf(a)),
        Unary::Sinh => sweep.apply_to_each(|a, _| libm::sinhf(a)),
        Unary::Cosh => sweep.apply_to_each(|a, _| libm::coshf(a)),
        Unary::Asinh => sweep.apply_to_each(|a, _| libm::asinhf(a)),
        // `libm` gives numbers for some arguments below -1.
        Unary::Acosh => sweep.apply_to_each(|a, _| if a < 1.0 { f32::NAN } else { libm::acoshf(a) }),
        Unary::Atanh => sweep.apply_to_each(|a, _| libm::atanhf(a)),
    }
}

fn digamma(mut x: f64) -> f64 {
    use std::f64::consts::PI;
    if x <= 0.0 {
        return if x == x.floor() { f64::NAN } else { digamma(1.0 - x) - PI / libm::tan(PI * x) };
    }
    // Climbs to where the asymptotic series is accurate.
    let mut shifted = 0.0;
    while x < 8.0 {
        shifted -= x.recip();
        x += 1.0;
    }
    let r = (x * x).recip();
    shifted + libm::log(x) - 0.5 / x - r * (1.0 / 12.0 - r * (1.0 / 120.0 - r / 252.0))
}

#[inline(always)]
pub(crate) fn binary<I: Vectors>(isa: I, function: Binary, sweep: Sweep<'_>) {
    let ops = isa.f32();
    let (zero, one) = (ops.zero(), ops.one());
    match function {
        Binary::Add => sweep!(sweep, isa, |a, b| ops.add(a, b)),
        Binary::Sub => sweep!(sweep, isa, |a, b| ops.sub(a, b)),
        Binary::Mul => sweep!(sweep, isa, |a, b| ops.mul(a, b)),
        Binary::Div => sweep!(sweep, isa, |a, b| ops.div(a, b)),
        Binary::Max => sweep!(sweep, isa, |a, b| unless_nan(isa, ops.max(a, b), a, b)),
        Binary::Min => sweep!(sweep, isa, |a, b| unless_nan(isa, ops.min(a, b), a, b)),
        Binary::Greater => sweep!(sweep, isa, |a, b| ops.select(one, zero, ops.gt(a, b))),
        Binary::Equal => sweep!(sweep, isa, |a, b| ops.select(one, zero, ops.eq(a, b))),
        Binary::Keep => sweep!(sweep, isa, |a, b| ops.select(zero, a, ops.eq(b, zero))),
        Binary::Drop => sweep!(sweep, isa, |a, b| ops.select(a, zero, ops.eq(b, zero))),
        Binary::FirstScalingGradient | Binary::FirstRedirectingGradient => sweep!(sweep, isa, |a, _| a),
        Binary::Pow => {
            let Sweep { registers, indices: [to, a, b], len } = sweep;
            let (a, b) = (registers[a], registers[b]);
            powers(&a.0[..len], &b.0[..len], &mut registers[to].0[..len]);
        }
        Binary::Chain => sweep!(sweep, isa, |a, b| chain(isa, a, b)),
        Binary::ChainTanh => sweep!(sweep, isa, |a, b| chain(isa, a, ops.mul_sub_from(b, b, one))),
        Binary::ChainSigmoid => sweep!(sweep, isa, |a, b| chain(isa, a, ops.mul(b, ops.sub(one, b)))),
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
