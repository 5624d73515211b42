//! `aᵇ`, in loops that the compiler vectorises. Each result depends on its own two numbers alone.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Whole exponents up to this are multiplied out.
const LARGEST_MULTIPLIED: f32 = 4.0;
/// Adding it rounds a double to a whole number, which is then its low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

#[inline(always)]
fn is_multiplied(b: f32) -> bool {
    (0.0..=LARGEST_MULTIPLIED).contains(&b) & (b == b.floor())
}

#[inline(always)]
fn multiplied(a: f32, b: f32) -> f32 {
    let square = if b >= 2.0 { a * a } else { 1.0 };
    let rest = if b == 4.0 {
        square
    } else if (b == 1.0) | (b == 3.0) {
        a
    } else {
        1.0
    };
    square * rest
}

/// Whether [`by_logarithm`] holds, but for the sign.
#[inline(always)]
fn is_ordinary(a: f32, b: f32) -> bool {
    (f32::MIN_POSITIVE..=f32::MAX).contains(&a.abs()) & (b.abs() <= f32::MAX) & ((a > 0.0) | (b == b.floor()))
}

/// `2^(b log₂|a|)` in doubles, which leaves an error far below a float's last place.
#[inline(always)]
fn by_logarithm(a: f32, b: f32) -> f32 {
    // |a| = m 2ᵉ, with m between √½ and √2.
    let bits = a.abs().to_bits().cast_signed();
    let exponent = (bits - (FRAC_1_SQRT_2 as f32).to_bits().cast_signed()) >> 23;
    let m = f64::from(f32::from_bits(bits.wrapping_sub(exponent << 23).cast_unsigned()));
    // ln m = 2 atanh(s)
    let s = (m - 1.0) / (m + 1.0);
    let series = [13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0].iter().fold(0.0, |sum, odd| sum * (s * s) + 1.0 / odd);
    let power = (f64::from(b) * (f64::from(exponent) + 2.0 * LOG2_E * s * series)).clamp(-200.0, 200.0);
    let rounded = power + ROUNDER;
    let rest = (power - (rounded - ROUNDER)) * LN_2;
    let factorials = [40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0];
    let growth = factorials.iter().fold(0.0, |sum, factorial| sum * rest + 1.0 / factorial);
    let size = (growth * f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)) as f32;
    let is_odd = (0.5 * b).floor() != 0.5 * b;
    if (a < 0.0) & is_odd { -size } else { size }
}

#[inline(always)]
pub(crate) fn powers(a: &[f32], b: &[f32], to: &mut [f32]) {
    let pairs = || a.iter().zip(b).map(|(&a, &b)| (a, b));
    if b.iter().fold(true, |all, &b| all & is_multiplied(b)) {
        for (to, (a, b)) in to.iter_mut().zip(pairs()) {
            *to = multiplied(a, b);
        }
        return;
    }
    let mut is_done = true;
    for (to, (a, b)) in to.iter_mut().zip(pairs()) {
        *to = if is_multiplied(b) { multiplied(a, b) } else { by_logarithm(a, b) };
        is_done &= is_multiplied(b) | is_ordinary(a, b);
    }
    for (to, (a, b)) in to.iter_mut().zip(pairs()).take_while(|_| !is_done) {
        if !is_multiplied(b) && !is_ordinary(a, b) {
            *to = libm::powf(a, b);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powers_are_within_two_places_of_the_exact_ones() {
        let special = [
            0.0,
            1.0,
            2.0,
            3.0,
            4.0,
            5.0,
            0.5,
            1e-40,
            1e-30,
            1e30,
            16_777_215.0,
            f32::MAX,
            f32::INFINITY,
            f32::NAN,
        ];
        let usual = (1..150).map(|step| 1.13f32.powi(step - 100)).chain([0.999_999_9, 1.000_000_1]);
        let numbers = Vec::from_iter(special.into_iter().chain(usual).flat_map(|number| [number, -number]));
        let mut results = vec![0.0; numbers.len()];
        for &a in &numbers {
            powers(&vec![a; numbers.len()], &numbers, &mut results);
            for (&b, &actual) in numbers.iter().zip(&results) {
                let (expected, mut alone) = (libm::pow(a.into(), b.into()) as f32, [0.0]);
                let is_close = actual.to_bits().abs_diff(expected.to_bits()) <= 2;
                assert!(
                    is_close || (actual.is_nan() && expected.is_nan()),
                    "{a} ^ {b} is {expected}, not {actual}"
                );
                powers(&[a], &[b], &mut alone);
                assert!(alone[0].to_bits() == actual.to_bits() || actual.is_nan());
            }
        }
    }
}
