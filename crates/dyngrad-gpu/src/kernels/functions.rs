//! Elementwise functions, from arithmetic, `exp` and `sqrt`.
//!
//! Vulkan allows its own sine an error of 2⁻¹¹, and promises little for NaN, infinities or arguments out of range.
//! These are accurate to about a millionth, and treat those cases as the CPU does.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, LN_2, PI};

use cubecl::prelude::*;
use dyngrad_kernels::{Binary, Unary};

use super::integers;

pub(super) const SIGN: u32 = 1 << 31;
const INFINITY: u32 = f32::INFINITY.to_bits();
const ONE: u32 = 1f32.to_bits();
const ROOT_OF_HALF: u32 = FRAC_1_SQRT_2.to_bits();

/// A float from bits that shaders may not write as a constant.
#[cube]
fn special(#[comptime] bits: u32) -> f32 {
    let bits = bits.runtime();
    f32::reinterpret(bits | (UNIT_POS_X >> 16))
}

#[cube]
pub(super) fn infinity() -> f32 {
    special(INFINITY)
}

#[cube]
pub(super) fn minus_infinity() -> f32 {
    special(comptime!(INFINITY | SIGN))
}

#[cube]
pub(super) fn nan() -> f32 {
    special(comptime!(f32::NAN.to_bits()))
}

#[cube]
fn magnitude(x: f32) -> u32 {
    u32::reinterpret(x) & comptime!(!SIGN)
}

/// By its bits, since a compiler may assume that there is no NaN. So are the next two.
#[cube]
pub(super) fn is_nan(x: f32) -> bool {
    magnitude(x) > INFINITY
}

#[cube]
pub(super) fn is_finite(x: f32) -> bool {
    magnitude(x) < INFINITY
}

/// Denormal numbers count as zero, as on the CPU.
#[cube]
pub(super) fn is_zero(x: f32) -> bool {
    magnitude(x) < comptime!(f32::MIN_POSITIVE.to_bits())
}

/// CUDA cannot take the bits of a literal, so `size` must be computed.
#[cube]
fn with_sign_of(size: f32, x: f32) -> f32 {
    f32::reinterpret(magnitude(size) | (u32::reinterpret(x) & SIGN))
}

/// `Σ coefficients[n] xⁿ`
#[cube]
fn polynomial(x: f32, #[comptime] coefficients: Vec<f64>) -> f32 {
    let mut total = 0.0f32;
    let count = comptime!(coefficients.len());
    #[unroll]
    for n in 0..count {
        total = fma(total, x, comptime!(coefficients[count - 1 - n] as f32).runtime());
    }
    total
}

fn series(terms: i32, term: impl Fn(i32) -> f64) -> Vec<f64> {
    (0..terms).map(term).collect()
}

fn factorial(n: i32) -> f64 {
    (1..=n).map(f64::from).product()
}

/// `(-1)ⁿ / divisor`
fn alternating(n: i32, divisor: f64) -> f64 {
    (-1f64).powi(n) / divisor
}

/// `ln((1 + s) / (1 - s))`, for `|s|` below 0.18.
#[cube]
fn log_ratio(s: f32) -> f32 {
    s * polynomial(s * s, comptime!(series(5, |n| 2.0 / f64::from(2 * n + 1))))
}

#[cube]
pub(super) fn ln(x: f32) -> f32 {
    let bits = u32::reinterpret(x);
    let exponent = i32::reinterpret(bits - ROOT_OF_HALF) >> 23;
    let mantissa = f32::reinterpret(bits - (u32::reinterpret(exponent) << 23));
    let ordinary = exponent as f32 * LN_2 + log_ratio((mantissa - 1.0) / (mantissa + 1.0));
    select(is_zero(x), minus_infinity(), select(bits >= SIGN, nan(), select(is_finite(x), ordinary, x)))
}

#[cube]
pub(super) fn exp(x: f32) -> f32 {
    select(is_nan(x), x, select(x > 88.73, infinity(), select(x < -87.4, 0.0, x.exp())))
}

#[cube]
fn ln_1p(x: f32) -> f32 {
    select(x.abs() < 0.29, log_ratio(x / (2.0 + x)), ln(1.0 + x))
}

#[cube]
fn exp_m1(x: f32) -> f32 {
    select(x.abs() < 0.5, x * polynomial(x, comptime!(series(8, |n| 1.0 / factorial(n + 1)))), exp(x) - 1.0)
}

#[cube]
fn sqrt(x: f32) -> f32 {
    select(x < 0.0, nan(), x.sqrt())
}

#[cube]
fn tanh(x: f32) -> f32 {
    let e = exp_m1(2.0 * x.abs().min(10.0));
    with_sign_of(select(x.abs() > 9.1, 1.0, e / (e + 2.0)), x)
}

#[cube]
fn erf(x: f32) -> f32 {
    let taylor = comptime!(series(11, |n| {
        std::f64::consts::FRAC_2_SQRT_PI * alternating(n, factorial(n) * f64::from(2 * n + 1))
    }));
    // Abramowitz and Stegun, 7.1.26.
    let fit = comptime!(vec![0.0, 0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429]);
    let size = x.abs().min(5.0);
    let far = 1.0 - polynomial(1.0 / (1.0 + 0.3275911 * size), fit) * (-size * size).exp();
    with_sign_of(select(size < 1.0, size * polynomial(size * size, taylor), far), x)
}

/// `sin(x + turns · π/2)`
#[cube]
pub(super) fn sine(x: f32, turns: u32) -> f32 {
    let whole = (x * FRAC_2_PI).round();
    // π/2 in three parts. The first two are so short that their multiples are exact.
    let rest =
        fma(whole, -7.549_79e-8, fma(whole, -4.837_513e-4, fma(whole, -1.570_312_5, x))).clamp(-1.0, 1.0);
    let quarter = u32::reinterpret(whole.clamp(-1e9, 1e9) as i32) + turns;
    let odd = rest * polynomial(rest * rest, comptime!(series(5, |n| alternating(n, factorial(2 * n + 1)))));
    let even = polynomial(rest * rest, comptime!(series(6, |n| alternating(n, factorial(2 * n)))));
    let value = select(quarter & 1 == 0, odd, even);
    select(is_finite(x), select(quarter & 2 == 0, value, -value), nan())
}

#[cube]
fn atan(x: f32) -> f32 {
    let size = x.abs().min(1e30);
    let (is_far, is_middle) = (size > 2.414_213_7, size > 0.414_213_57);
    let rest = select(is_far, -1.0 / size, select(is_middle, (size - 1.0) / (size + 1.0), size));
    let near = rest * polynomial(rest * rest, comptime!(series(9, |n| alternating(n, f64::from(2 * n + 1)))));
    with_sign_of(select(is_far, FRAC_PI_2, select(is_middle, FRAC_PI_4, 0.0)) + near, x)
}

#[cube]
fn atan2(y: f32, x: f32) -> f32 {
    let is_steep = magnitude(y) > magnitude(x);
    let ratio = select(is_steep, x / y, y / x).abs();
    // Two zeros or two infinities have no ratio.
    let tied = select(magnitude(y) == magnitude(x), FRAC_PI_4, atan(ratio));
    let flat = select(is_zero(y) || is_zero(x), 0.0, tied);
    let right = select(is_steep && !is_zero(y), FRAC_PI_2 - flat, flat);
    with_sign_of(select(u32::reinterpret(x) >= SIGN, PI - right, right), y)
}

/// For a positive `x`, by Stirling's series.
#[cube]
fn ln_gamma_of_positive(x: f32) -> f32 {
    let is_small = x < 4.0;
    let (z, skipped) =
        (select(is_small, x + 4.0, x), select(is_small, x * (x + 1.0) * (x + 2.0) * (x + 3.0), 1.0));
    let tail = polynomial(1.0 / z / z, comptime!(vec![1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0])) / z;
    select(x == 1.0 || x == 2.0, 0.0, (z - 0.5) * ln(z) - z + 0.918_938_5 + tail - ln(skipped))
}

#[cube]
fn ln_gamma(x: f32) -> f32 {
    let direct = ln_gamma_of_positive(select(x > 0.0, x, 1.0 - x));
    let reflected = 1.144_729_9 - ln(sine(PI * (x - x.round()), 0).abs()) - direct;
    select(is_finite(x), select(x > 0.0, direct, reflected), infinity())
}

#[cube]
fn digamma(x: f32) -> f32 {
    let mut z = select(x > 0.0, x, 1.0 - x);
    let mut skipped = 0.0f32;
    #[unroll]
    for _ in 0..6u32 {
        skipped += 1.0 / z;
        z += 1.0;
    }
    let tail = polynomial(1.0 / z / z, comptime!(vec![0.0, 1.0 / 12.0, -1.0 / 120.0, 1.0 / 252.0]));
    let (direct, angle) = (ln(z) - 0.5 / z - tail - skipped, PI * (x - x.round()));
    select(x > 0.0, direct, select(angle == 0.0, nan(), direct - PI * sine(angle, 1) / sine(angle, 0)))
}

#[cube]
fn pow(a: f32, b: f32) -> f32 {
    let (is_whole, is_odd) = (b == b.floor(), b * 0.5 != (b * 0.5).floor());
    // Small whole powers are multiplied out, so that a square is exact.
    let mut square = a.abs();
    let mut product = 1.0f32;
    let times = b.abs().min(15.0) as u32;
    #[unroll]
    for bit in 0..4u32 {
        product = select((times >> bit) & 1 == 1, product * square, product);
        square *= square;
    }
    let size =
        select(is_whole && b.abs() < 16.0, select(b < 0.0, 1.0 / product, product), exp(b * ln(a.abs())));
    let signed = select(
        is_whole,
        select(is_odd, with_sign_of(size, a), size),
        select(a < 0.0 && is_finite(a), nan(), size),
    );
    let is_one =
        is_zero(b) || u32::reinterpret(a) == ONE || (magnitude(a) == ONE && magnitude(b) == INFINITY);
    select(is_one, 1.0, select(is_nan(a) || is_nan(b), nan(), signed))
}

#[cube]
pub(super) fn unary(#[comptime] function: Unary, x: f32) -> f32 {
    let size = x.abs();
    let result = match function {
        Unary::Identity => x,
        Unary::Neg => f32::reinterpret(u32::reinterpret(x) ^ SIGN),
        Unary::Abs => size,
        Unary::Square => x * x,
        Unary::Gelu => x * (0.5 + 0.5 * erf(x * FRAC_1_SQRT_2)),
        Unary::Sqrt => sqrt(x),
        Unary::Exp => exp(x),
        Unary::Ln => ln(x),
        Unary::Tanh => tanh(x),
        Unary::Sigmoid => 1.0 / (1.0 + exp(-x)),
        Unary::Relu => x.max(0.0),
        Unary::Softplus => x.max(0.0) + ln_1p(exp(-size)),
        Unary::ExpM1 => exp_m1(x),
        Unary::Ln1p => ln_1p(x),
        Unary::Erf => erf(x),
        Unary::LnGamma => ln_gamma(x),
        Unary::Digamma => digamma(x),
        Unary::Sin => sine(x, 0),
        Unary::Cos => sine(x, 1),
        Unary::Tan => sine(x, 0) / sine(x, 1),
        Unary::Asin => select(size > 1.0, nan(), atan(x / ((1.0 - x) * (1.0 + x)).sqrt())),
        Unary::Acos => select(size > 1.0, nan(), 2.0 * atan(((1.0 - x) / (1.0 + x)).sqrt())),
        Unary::Atan => atan(x),
        Unary::Sinh => {
            let e = exp_m1(size);
            with_sign_of(select(size > 20.0, exp(size - LN_2), 0.5 * (e + e / (e + 1.0))), x)
        }
        Unary::Cosh => select(size > 20.0, exp(size - LN_2), 0.5 * (exp(size) + exp(-size))),
        Unary::Asinh => {
            let near = ln_1p(size + x * x / (1.0 + (1.0 + x * x).sqrt()));
            with_sign_of(select(size > 1e4, ln(size) + LN_2, near), x)
        }
        Unary::Acosh => {
            let near = ln_1p(x - 1.0 + ((x - 1.0) * (x + 1.0)).sqrt());
            select(x < 1.0, nan(), select(x > 1e4, ln(x) + LN_2, near))
        }
        Unary::Atanh => select(size > 1.0, nan(), with_sign_of(0.5 * ln_1p(2.0 * size / (1.0 - size)), x)),
        Unary::Round => x.round(),
        Unary::Floor => x.floor(),
        Unary::Ceil => x.ceil(),
        Unary::Sign => select(is_zero(x), 0.0, select(u32::reinterpret(x) >= SIGN, -1.0, 1.0)),
        Unary::ToFloat => i32::reinterpret(x) as f32,
        Unary::ToInteger => integers::to_integer(x),
    };
    if comptime!(matches!(function, Unary::ToFloat | Unary::ToInteger)) {
        result
    } else {
        select(is_nan(x), x, result)
    }
}

#[cube]
fn chain(gradient: f32, slope: f32) -> f32 {
    select(is_zero(gradient) || is_zero(slope), 0.0, gradient * slope)
}

#[cube]
pub(super) fn binary(#[comptime] function: Binary, a: f32, b: f32) -> f32 {
    let are_numbers = !is_nan(a) && !is_nan(b);
    match function {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        Binary::Max => select(are_numbers, a.max(b), nan()),
        Binary::Min => select(are_numbers, a.min(b), nan()),
        Binary::Pow => pow(a, b),
        Binary::LeakyRelu => select(a > 0.0, a, a * b),
        Binary::Huber => select(are_numbers, a.abs().min(b) * (a.abs() - 0.5 * a.abs().min(b)), nan()),
        Binary::Atan2 => select(are_numbers, atan2(a, b), nan()),
        Binary::LogAddExp => {
            select(are_numbers, a.max(b) + ln_1p(exp(select(a == b, 0.0, -(a - b).abs()))), nan())
        }
        Binary::Greater => select(are_numbers && a > b, 1.0, 0.0),
        Binary::GreaterEqual => select(are_numbers && a >= b, 1.0, 0.0),
        Binary::NotEqual => select(are_numbers && a == b, 0.0, 1.0),
        Binary::Equal => select(are_numbers && a == b, 1.0, 0.0),
        Binary::Keep => select(is_zero(b), 0.0, a),
        Binary::Drop => select(is_zero(b), a, 0.0),
        Binary::FirstScalingGradient => a,
        Binary::FirstRedirectingGradient => a,
        Binary::Integer(function) => integers::apply(function, a, b),
        Binary::Chain => chain(a, b),
        Binary::ChainTanh => chain(a, 1.0 - b * b),
        Binary::ChainSigmoid => chain(a, b * (1.0 - b)),
    }
}
