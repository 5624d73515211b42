//! `aᵇ`, in loops that the compiler vectorises. Each result depends on its own two numbers alone.

use std::f64::consts::{LN_2, LOG2_E};

use crate::elementary::{ROUNDER, wide_ln};
use crate::functions::{BLOCK, Sweep};

/// Whole exponents up to this are multiplied out.
const LARGEST_MULTIPLIED: f32 = 4.0;
/// These take a root or a quotient: `x ** 0.5`, `x ** -1`, and their slopes.
const DIVIDED: [f32; 4] = [0.5, -0.5, -1.0, -2.0];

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

#[inline(always)]
fn is_divided(b: f32) -> bool {
    DIVIDED.iter().fold(false, |any, &listed| any | (b == listed))
}

#[inline(always)]
fn divided(a: f32, b: f32) -> f32 {
    // Unlike a root, a power of -0 or -∞ is positive.
    let root = if a == f32::NEG_INFINITY { f32::INFINITY } else { (a + 0.0).sqrt() };
    match b {
        0.5 => root,
        -0.5 => root.recip(),
        -1.0 => a.recip(),
        _ => a.recip() * a.recip(),
    }
}

/// Whether [`by_logarithm`] holds, but for the sign.
#[inline(always)]
fn is_ordinary(a: f32, b: f32) -> bool {
    (f32::MIN_POSITIVE..=f32::MAX).contains(&a.abs())
        & (b.abs() <= f32::MAX)
        & ((a > 0.0) | (b == b.floor()))
        & !is_divided(b)
}

/// `2^(b log₂|a|)` in doubles, which leaves an error far below a float's last place.
#[inline(always)]
fn by_logarithm(a: f32, b: f32) -> f32 {
    let power = (f64::from(b) * LOG2_E * wide_ln::<6>(a.abs().into())).clamp(-200.0, 200.0);
    let rounded = power + ROUNDER;
    let rest = (power - (rounded - ROUNDER)) * LN_2;
    let factorials = [40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0];
    let growth = factorials.iter().fold(0.0, |sum, factorial| sum * rest + 1.0 / factorial);
    let size = (growth * f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)) as f32;
    let is_odd = (0.5 * b).floor() != 0.5 * b;
    if (a < 0.0) & is_odd { -size } else { size }
}

/// The usual exponents, if they are constant, have loops of their own.
#[inline(always)]
pub(crate) fn apply(sweep: Sweep) {
    macro_rules! if_it_is {
        ($function:ident: $($exponent:literal),*) => {$(
            if sweep.constant_second() == Some($exponent) {
                return sweep.apply_to_each(#[inline(always)] |a, _| $function(a, $exponent));
            }
        )*};
    }
    if_it_is!(multiplied: 2.0, 3.0);
    if_it_is!(divided: 0.5, -0.5, -1.0, -2.0);
    sweep.apply_to_blocks::<BLOCK>(
        #[inline(always)]
        |a, b, to| powers(a, b, to),
    );
}

#[inline(always)]
fn powers(a: &[f32], b: &[f32], to: &mut [f32]) {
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
            *to = if is_divided(b) { divided(a, b) } else { libm::powf(a, b) };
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
