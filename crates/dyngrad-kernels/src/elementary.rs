//! Elementary functions of one float, without branches, so that the compiler vectorises a loop over them.
//!
//! Their relative error is below 5 · 10⁻⁷, and infinities, NaN and signed zeros come out as in C. The polynomials are
//! minimax fits over the stated ranges. `I` only says whether a multiplication and an addition can be fused.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_E, PI};

use crate::simd::Vectors;

/// Adding it rounds a double to a whole number, which is then its low bits.
pub(crate) const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
/// ln 2 in two parts. The first is so short that its multiples are exact.
pub(crate) const LN_2_PARTS: [f32; 2] = [355.0 / 512.0, (std::f64::consts::LN_2 - 355.0 / 512.0) as f32];
/// [`tan`] holds up to this size.
const LARGEST_ANGLE: f32 = 3e4;
const LOWEST_EXPONENT: f32 = -85.9;
/// Below this size, a function that starts like `x` rounds to `x`.
const TINY: f32 = 1e-8;
/// Above this size, `x² ± 1` rounds to `x²`.
const HUGE: f32 = 1e4;

#[inline(always)]
fn mul_add<I: Vectors>(a: f32, b: f32, c: f32) -> f32 {
    if I::FUSES { a.mul_add(b, c) } else { a * b + c }
}

/// `Σ coefficients[n] xⁿ`
#[inline(always)]
fn polynomial<I: Vectors, const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut total = coefficients[N - 1];
    for n in (0..N - 1).rev() {
        total = mul_add::<I>(total, x, coefficients[n]);
    }
    total
}

/// Returns `s` and `q` such that `eˣ / 4 = s + s q`, where `s` is a power of two. A quarter leaves room for the
/// results that only just fit.
#[inline(always)]
fn quarter_exp<I: Vectors>(x: f32) -> (f32, f32) {
    const ROUNDER: f32 = (3 << 22) as f32 + 125.0;
    let x = x.clamp(LOWEST_EXPONENT, 89.5);
    let rounded = mul_add::<I>(x, LOG2_E, ROUNDER);
    let whole = rounded - ROUNDER;
    let rest = mul_add::<I>(whole, -LN_2_PARTS[1], mul_add::<I>(whole, -LN_2_PARTS[0], x));
    // (eʳ - 1 - r) / r², for |r| up to half of ln 2.
    let curve = polynomial::<I, _>(rest, [0.5, 0.166_665_42, 0.041_666_28, 0.008_366_659, 0.001_394_658_1]);
    (f32::from_bits(rounded.to_bits() << 23), mul_add::<I>(rest * rest, curve, rest))
}

/// `eˣ`, but zero below 5 · 10⁻³⁸.
#[inline(always)]
pub(crate) fn exp<I: Vectors>(x: f32) -> f32 {
    let (s, q) = quarter_exp::<I>(x);
    if x < LOWEST_EXPONENT { 0.0 } else { 4.0 * mul_add::<I>(s, q, s) }
}

#[inline(always)]
pub(crate) fn exp_m1<I: Vectors>(x: f32) -> f32 {
    let (s, q) = quarter_exp::<I>(x);
    if x.abs() < TINY { x } else { 4.0 * mul_add::<I>(s, q, s - 0.25) }
}

/// `(e + e / (e + 1)) / 2` with `e = exp(|x|) - 1`, which stays accurate near zero.
#[inline(always)]
pub(crate) fn sinh<I: Vectors>(x: f32) -> f32 {
    let (s, q) = quarter_exp::<I>(x.abs());
    let e = mul_add::<I>(s, q, s - 0.25);
    if x.abs() < TINY { x } else { mul_add::<I>(e, 2.0, 0.5 * e / (e + 0.25)).copysign(x) }
}

#[inline(always)]
pub(crate) fn cosh<I: Vectors>(x: f32) -> f32 {
    let (s, q) = quarter_exp::<I>(x.abs());
    let e = mul_add::<I>(s, q, s);
    mul_add::<I>(e, 2.0, 0.125 / e)
}

/// The `e` for which a positive `x` is `m 2ᵉ` with `m` between √½ and √2, and that `m`.
#[inline(always)]
fn split(x: f32) -> (i32, f32) {
    let bits = x.to_bits().cast_signed();
    let exponent = bits.wrapping_sub(FRAC_1_SQRT_2.to_bits().cast_signed()) >> 23;
    (exponent, f32::from_bits(bits.wrapping_sub(exponent << 23).cast_unsigned()))
}

/// `ln((1 + f) 2ᵉ)`, for the two parts of `x`.
#[inline(always)]
fn ln_of_parts<I: Vectors>(x: f32, exponent: i32, f: f32) -> f32 {
    // (ln(1 + f) - f) / f²
    let curve = polynomial::<I, _>(
        f,
        [
            -0.499_999_9,
            0.333_339_5,
            -0.250_017_64,
            0.199_620_25,
            -0.165_702_64,
            0.149_182_63,
            -0.143_096_2,
            0.087_367_17,
        ],
    );
    let ordinary = mul_add::<I>(exponent as f32, LN_2, mul_add::<I>(f * f, curve, f));
    let low = if x == 0.0 { f32::NEG_INFINITY } else { f32::NAN };
    let high = if x == f32::INFINITY { x } else { ordinary };
    if x > 0.0 { high } else { low }
}

#[inline(always)]
pub(crate) fn ln<I: Vectors>(x: f32) -> f32 {
    let (exponent, m) = split(x);
    ln_of_parts::<I>(x, exponent, m - 1.0)
}

#[inline(always)]
pub(crate) fn ln_1p<I: Vectors>(x: f32) -> f32 {
    let sum = 1.0 + x;
    let (exponent, m) = split(sum);
    // Scaling `x` itself keeps the bits that the sum has lost.
    let scale = f32::from_bits(((127 - exponent) << 23).cast_unsigned());
    let f = if exponent > 23 { m - 1.0 } else { mul_add::<I>(x, scale, scale - 1.0) };
    if x == 0.0 { x } else { ln_of_parts::<I>(sum, exponent, f) }
}

#[inline(always)]
pub(crate) fn asinh<I: Vectors>(x: f32) -> f32 {
    let (size, square) = (x.abs(), x * x);
    let (near, is_huge) = (size + square / (1.0 + (1.0 + square).sqrt()), size > HUGE);
    (ln_1p::<I>(if is_huge { size - 1.0 } else { near }) + if is_huge { LN_2 } else { 0.0 }).copysign(x)
}

#[inline(always)]
pub(crate) fn acosh<I: Vectors>(x: f32) -> f32 {
    let (excess, is_huge) = (x - 1.0, x > HUGE);
    let root = if is_huge { 0.0 } else { (excess * (x + 1.0)).sqrt() };
    if x < 1.0 { f32::NAN } else { ln_1p::<I>(excess + root) + if is_huge { LN_2 } else { 0.0 } }
}

#[inline(always)]
pub(crate) fn atanh<I: Vectors>(x: f32) -> f32 {
    (0.5 * ln_1p::<I>(2.0 * x.abs() / (1.0 - x.abs()))).copysign(x)
}

/// Whether `|x|` is above a half, and then `acos(|x|) / 2`, or else `asin(|x|)`.
#[inline(always)]
fn small_arc<I: Vectors>(x: f32) -> (bool, f32) {
    let (is_far, gap) = (x.abs() > 0.5, 0.5 - 0.5 * x.abs());
    let (square, sine) = if is_far { (gap, gap.sqrt()) } else { (x * x, x.abs()) };
    // (asin(s) / s - 1) / s², for s up to a half.
    let curve =
        polynomial::<I, _>(square, [0.166_667_54, 0.074_952_416, 0.045_477_1, 0.024_147_602, 0.042_218_566]);
    (is_far, mul_add::<I>(sine * square, curve, sine))
}

#[inline(always)]
pub(crate) fn asin<I: Vectors>(x: f32) -> f32 {
    let (is_far, arc) = small_arc::<I>(x);
    (if is_far { FRAC_PI_2 - 2.0 * arc } else { arc }).copysign(x)
}

#[inline(always)]
pub(crate) fn acos<I: Vectors>(x: f32) -> f32 {
    let (is_far, arc) = small_arc::<I>(x);
    let far = if x < 0.0 { PI - 2.0 * arc } else { 2.0 * arc };
    if is_far { far } else { FRAC_PI_2 - arc.copysign(x) }
}

/// The angle of the point `(x, y)`, from -π to π.
#[inline(always)]
pub(crate) fn atan2<I: Vectors>(y: f32, x: f32) -> f32 {
    let is_steep = y.abs() > x.abs();
    let t = if is_steep { x.abs() } else { y.abs() } / if is_steep { y.abs() } else { x.abs() };
    // (atan(t) / t - 1) / t², for t up to 1.
    let curve = polynomial::<I, _>(
        t * t,
        [
            -0.333_331_53,
            0.199_937_73,
            -0.142_110_56,
            0.106_660_04,
            -0.075_522_125,
            0.043_211_836,
            -0.016_367_914,
            0.002_920_688_6,
        ],
    );
    // Two zeros or two infinities have no ratio.
    let tie = if y == 0.0 { 0.0 } else { FRAC_PI_4 };
    let flat = if y.abs() == x.abs() { tie } else { mul_add::<I>(t * t * t, curve, t) };
    let right = if is_steep { FRAC_PI_2 - flat } else { flat };
    (if x.is_sign_negative() { PI - right } else { right }).copysign(y)
}

/// For an `x` within [`LARGEST_ANGLE`].
#[inline(always)]
fn tan<I: Vectors>(x: f32) -> f32 {
    /// π/2 in two parts. The first has 31 bits, so its multiples are exact.
    const QUARTER_TURN: [f64; 2] = [1_686_629_713.0 / (1u64 << 30) as f64, 6.077_100_506_506_192e-11];
    const ROUNDER: f32 = (3 << 22) as f32;
    let rounded = mul_add::<I>(x, std::f32::consts::FRAC_2_PI, ROUNDER);
    let turns = f64::from(rounded - ROUNDER);
    let rest = (f64::from(x) - turns * QUARTER_TURN[0] - turns * QUARTER_TURN[1]) as f32;
    // (tan(r) / r - 1) / r², for |r| a little past π/4.
    let curve = polynomial::<I, _>(
        rest * rest,
        [0.333_331_23, 0.133_396_39, 0.053_345_05, 0.024_657_276, 0.002_767_486_7, 0.009_588_232],
    );
    let near = mul_add::<I>(rest * rest * rest, curve, rest);
    if rounded.to_bits() & 1 == 0 { near.copysign(rest) } else { -1.0 / near }
}

#[inline(always)]
pub(crate) fn tangents<I: Vectors>(angles: &[f32], to: &mut [f32]) {
    let mut any_is_large = false;
    for (to, &angle) in to.iter_mut().zip(angles) {
        *to = tan::<I>(angle);
        any_is_large |= angle.abs() > LARGEST_ANGLE;
    }
    if any_is_large {
        let large = to.iter_mut().zip(angles).filter(|(_, angle)| angle.abs() > LARGEST_ANGLE);
        large.for_each(|(to, &angle)| *to = libm::tanf(angle));
    }
}

/// `cos(2π turns)`, for `turns` from 0 to 1.
#[inline(always)]
pub(crate) fn cos_of_turns<I: Vectors>(turns: f32) -> f32 {
    let t = (turns - 0.5).abs() - 0.25;
    // sin(2π t) / t, for |t| up to a quarter.
    t * polynomial::<I, _>(t * t, [std::f32::consts::TAU, -41.341_68, 81.602_2, -76.574_48, 39.707_333])
}

/// The logarithm of a positive, finite and normal `x`, with so many `TERMS` of a series. Each gives 1.5 digits.
#[inline(always)]
pub(crate) fn wide_ln<const TERMS: usize>(x: f64) -> f64 {
    const BIAS: u64 = 1023 << 52;
    let biased = x.to_bits().wrapping_add(BIAS - std::f64::consts::FRAC_1_SQRT_2.to_bits()) >> 52;
    let m = f64::from_bits(x.to_bits().wrapping_sub(biased << 52).wrapping_add(BIAS));
    let exponent = f64::from_bits(ROUNDER.to_bits() + biased) - (ROUNDER + 1023.0);
    // ln m = 2 atanh(s)
    let (s, mut series) = ((m - 1.0) / (m + 1.0), 2.0 / (2 * TERMS - 1) as f64);
    for term in (0..TERMS - 1).rev() {
        series = series * (s * s) + 2.0 / (2 * term + 1) as f64;
    }
    exponent * std::f64::consts::LN_2 + s * series
}
