//! `ln |Γ(x)|` and its derivative, without branches, so that the compiler vectorises a loop over them.
//!
//! Both climb to where Stirling's series holds, and reflect a negative argument. They work in doubles, which keeps the
//! relative error below 5 · 10⁻⁷ even beside their zeros.

use std::f64::consts::PI;

use crate::elementary::wide_ln;

/// `Σ coefficients[n] xⁿ`
#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut total = coefficients[N - 1];
    for n in (0..N - 1).rev() {
        total = total * x + coefficients[n];
    }
    total
}

/// `sin(π x) / π`, for `|x|` up to a half.
#[inline(always)]
fn sine_over_pi(x: f64) -> f64 {
    const TAYLOR: [f64; 9] = {
        let (mut terms, mut n) = ([1.0; 9], 1);
        while n < terms.len() {
            terms[n] = -terms[n - 1] * PI * PI / (2 * n * (2 * n + 1)) as f64;
            n += 1;
        }
        terms
    };
    x * polynomial(x * x, TAYLOR)
}

/// The positive one of `x` and `1 - x`, and the distance of `x` from a whole number.
#[inline(always)]
fn reflected(x: f32) -> (f64, f64) {
    (if x > 0.0 { f64::from(x) } else { 1.0 - f64::from(x) }, f64::from(x - x.round_ties_even()))
}

/// `y (y + 1) … (y + 7)` and its derivative. Pairing the factors from both ends makes them `u + constant`.
#[inline(always)]
fn rising(y: f64) -> (f64, f64) {
    let u = y * (y + 7.0);
    let (outer, inner) = (u * (u + 6.0), (u + 10.0) * (u + 12.0));
    (outer * inner, (2.0 * y + 7.0) * ((2.0 * u + 6.0) * inner + outer * (2.0 * u + 22.0)))
}

#[inline(always)]
pub(crate) fn ln_gamma(x: f32) -> f32 {
    const STIRLING: [f64; 7] = [
        1.0 / 12.0,
        -1.0 / 360.0,
        1.0 / 1260.0,
        -1.0 / 1680.0,
        1.0 / 1188.0,
        -691.0 / 360_360.0,
        1.0 / 156.0,
    ];
    const HALF_LN_TAU: f64 = 0.918_938_533_204_672_8;
    let ((y, fraction), is_positive) = (reflected(x), x > 0.0);
    let (z, skipped) = if y < 8.0 { (y + 8.0, rising(y).0) } else { (y, 1.0) };
    let sine = if is_positive { 1.0 } else { sine_over_pi(fraction.abs()) };
    // One division gives both 1 / z and the ratio.
    let over_both = (z * sine).recip();
    let over_z = sine * over_both;
    let series = over_z * polynomial(over_z * over_z, STIRLING);
    let size =
        (z - 0.5) * wide_ln::<9>(z) - z + HALF_LN_TAU + series - wide_ln::<9>(skipped * (z * over_both));
    let ordinary =
        if (x == 1.0) | (x == 2.0) { 0.0 } else { (if is_positive { size } else { -size }) as f32 };
    if (x.abs() == f32::INFINITY) | (sine == 0.0) { f32::INFINITY } else { ordinary }
}

#[inline(always)]
pub(crate) fn digamma(x: f32) -> f32 {
    const STIRLING: [f64; 7] =
        [1.0 / 12.0, -1.0 / 120.0, 1.0 / 252.0, -1.0 / 240.0, 1.0 / 132.0, -691.0 / 32_760.0, 1.0 / 12.0];
    let ((y, fraction), is_positive) = (reflected(x), x > 0.0);
    let (z, (product, slope)) = if y < 8.0 { (y + 8.0, rising(y)) } else { (y, (1.0, 0.0)) };
    let (sine, cosine) = if is_positive {
        (1.0, 0.0)
    } else {
        (sine_over_pi(fraction), PI * sine_over_pi(0.5 - fraction.abs()))
    };
    let over_z = z.recip();
    let series = over_z * (0.5 + over_z * polynomial(over_z * over_z, STIRLING));
    let ordinary = wide_ln::<9>(z) - series - (slope * sine + cosine * product) / (product * sine);
    let unless_pole = if sine == 0.0 { f32::NAN } else { ordinary as f32 };
    if x == f32::INFINITY { x } else { unless_pole }
}
