//! Sigmoid, tanh and softplus on several vectors at once.
//!
//! Each is one long chain of dependent operations, so a library function that takes one vector leaves
//! the processor waiting. These advance four chains in step. Their relative error is below 5 · 10⁻⁷.

use rten_simd::Simd;
use rten_simd::ops::{BitOps, FloatOps, IntOps, NumOps};

use crate::elementary::LN_2_PARTS as LN_2;
use crate::simd::Vectors;

pub(crate) const INTERLEAVED: usize = 4;
pub(crate) type Group<I> = [<I as rten_simd::Isa>::F32; INTERLEAVED];

/// Builds a group from an expression in `$i`. A closure would not get the instruction set's features.
macro_rules! each {
    ($i:ident => $value:expr) => {
        [
            {
                let $i = 0;
                $value
            },
            {
                let $i = 1;
                $value
            },
            {
                let $i = 2;
                $value
            },
            {
                let $i = 3;
                $value
            },
        ]
    };
}

/// Returns `s` and `q` such that `exp(factor · x) = s + s · q`, where `s` is a power of two.
///
/// `x` is first clamped to `±limit`, which must keep the exponent within 88. NaN passes through.
#[inline(always)]
fn exponential<I: Vectors>(isa: I, x: Group<I>, factor: f32, limit: f32) -> (Group<I>, Group<I>) {
    /// Adding this rounds to a whole number, and leaves that in the low bits as a biased exponent.
    const ROUNDER: f32 = (3 << 22) as f32 + 127.0;
    let ops = isa.f32();
    let (high, low) = (ops.splat(limit), ops.splat(-limit));
    let x = each!(i => ops.select(high, x[i], ops.gt(x[i], high)));
    let x = each!(i => ops.mul(ops.select(low, x[i], ops.lt(x[i], low)), ops.splat(factor)));
    let rounded = each!(i => ops.mul_add(x[i], ops.splat(std::f32::consts::LOG2_E), ops.splat(ROUNDER)));
    let whole = each!(i => ops.sub(rounded[i], ops.splat(ROUNDER)));
    let rest = each!(i => ops.mul_add(whole[i], ops.splat(-LN_2[0]), x[i]));
    let rest = each!(i => ops.mul_add(whole[i], ops.splat(-LN_2[1]), rest[i]));
    // Taylor's series for (exp(rest) - 1) / rest, where |rest| is at most half of ln 2.
    let mut series = [ops.splat(1.0 / 5040.0); INTERLEAVED];
    for factorial in [720.0, 120.0, 24.0, 6.0, 2.0, 1.0] {
        series = each!(i => ops.mul_add(series[i], rest[i], ops.splat(1.0 / factorial)));
    }
    let scale = each!(i => isa.i32().shift_left::<23>(rounded[i].reinterpret_cast()).reinterpret_cast());
    (scale, each!(i => ops.mul(series[i], rest[i])))
}

#[inline(always)]
pub(crate) fn sigmoid<I: Vectors>(isa: I, x: Group<I>) -> Group<I> {
    let ops = isa.f32();
    let (s, q) = exponential(isa, x, -1.0, 87.9);
    each!(i => ops.div(ops.one(), ops.mul_add(s[i], q[i], ops.add(s[i], ops.one()))))
}

/// `e / (e + 2)` with `e = exp(2x) - 1`, which stays accurate near zero.
#[inline(always)]
pub(crate) fn tanh<I: Vectors>(isa: I, x: Group<I>) -> Group<I> {
    let ops = isa.f32();
    let (s, q) = exponential(isa, x, 2.0, 10.0);
    let e = each!(i => ops.mul_add(s[i], q[i], ops.sub(s[i], ops.one())));
    each!(i => ops.div(e[i], ops.add(e[i], ops.splat(2.0))))
}

/// `max(a, b) + ln(1 + t)` with `t = exp(-|a - b|)`. The logarithm is `2 atanh(t / (2 + t))`, whose series is short.
#[inline(always)]
pub(crate) fn log_add_exp<I: Vectors>(isa: I, a: Group<I>, b: Group<I>) -> Group<I> {
    let ops = isa.f32();
    // Equal infinities differ by NaN.
    let gap = each!(i => ops.select(ops.zero(), ops.abs(ops.sub(a[i], b[i])), ops.eq(a[i], b[i])));
    let (s, q) = exponential(isa, gap, -1.0, 87.9);
    let t = each!(i => ops.mul_add(s[i], q[i], s[i]));
    let twice = each!(i => ops.div(t[i], ops.mul_add(t[i], ops.splat(0.5), ops.one())));
    let square = each!(i => ops.mul(twice[i], twice[i]));
    let mut series = [ops.splat(1.0 / (13.0 * 4096.0)); INTERLEAVED];
    for divisor in [11.0 * 1024.0, 9.0 * 256.0, 7.0 * 64.0, 5.0 * 16.0, 3.0 * 4.0, 1.0] {
        series = each!(i => ops.mul_add(series[i], square[i], ops.splat(1.0 / divisor)));
    }
    each!(i => ops.mul_add(series[i], twice[i], ops.max(a[i], b[i])))
}
