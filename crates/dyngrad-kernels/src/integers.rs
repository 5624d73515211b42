//! Arithmetic on 32-bit integers, which travel as the bits of floats. It wraps round, as NumPy's does.

use crate::elementary::ROUNDER;
use crate::functions::Sweep;

/// A function of two integers, `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Integer {
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a * b`
    Mul,
    /// `a / b` rounded down, or 0 if `b` is.
    FloorDiv,
    /// What that leaves, with the sign of `b`, or 0 if `b` is.
    Rem,
    /// The larger.
    Max,
    /// The smaller.
    Min,
    /// The float 1 if `a > b`, else 0.
    Greater,
    /// The float 1 if `a == b`, else 0.
    Equal,
    /// `a` if the float `b` is not zero, else 0.
    Keep,
    /// `a` if the float `b` is zero, else 0.
    Drop,
}

/// The integer that a word holds.
#[inline(always)]
pub fn integer_in(word: f32) -> i32 {
    word.to_bits().cast_signed()
}

/// The word that holds an integer. It may be copied, but arithmetic on floats would spoil it.
#[inline(always)]
pub fn word_of(integer: i32) -> f32 {
    f32::from_bits(integer.cast_unsigned())
}

/// `value as i32`, in a form that the compiler vectorises.
#[inline(always)]
pub(crate) fn truncated(value: f32) -> i32 {
    const LIMIT: f32 = -(i32::MIN as f32);
    // SAFETY: NaN and all that is out of range become zero first.
    let whole = unsafe { (if value.abs() < LIMIT { value } else { 0.0 }).to_int_unchecked() };
    let above_lowest = if value <= -LIMIT { i32::MIN } else { whole };
    if value >= LIMIT { i32::MAX } else { above_lowest }
}

/// The quotient, rounded down, and the remainder. Doubles are exact enough, and can be divided in vectors.
#[inline(always)]
fn divide(a: i32, b: i32) -> [i32; 2] {
    let quotient = ((f64::from(a) / f64::from(b)).floor() + ROUNDER).to_bits() as i32;
    if b == 0 { [0, 0] } else { [quotient, a.wrapping_sub(quotient.wrapping_mul(b))] }
}

#[inline(always)]
fn each(sweep: Sweep, function: impl Fn(i32, i32) -> i32) {
    sweep.apply_to_each(|a, b| word_of(function(integer_in(a), integer_in(b))));
}

#[inline(always)]
pub(crate) fn apply(function: Integer, sweep: Sweep) {
    match function {
        Integer::Add => each(sweep, i32::wrapping_add),
        Integer::Sub => each(sweep, i32::wrapping_sub),
        Integer::Mul => each(sweep, i32::wrapping_mul),
        Integer::FloorDiv => each(sweep, |a, b| divide(a, b)[0]),
        Integer::Rem => each(sweep, |a, b| divide(a, b)[1]),
        Integer::Max => each(sweep, i32::max),
        Integer::Min => each(sweep, i32::min),
        Integer::Greater => sweep.apply_to_each(|a, b| f32::from(integer_in(a) > integer_in(b))),
        Integer::Equal => sweep.apply_to_each(|a, b| f32::from(integer_in(a) == integer_in(b))),
        Integer::Keep => sweep.apply_to_each(|a, b| if b == 0.0 { 0.0 } else { a }),
        Integer::Drop => sweep.apply_to_each(|a, b| if b == 0.0 { a } else { 0.0 }),
    }
}

pub(crate) fn running_sums(line: &[f32]) -> impl Iterator<Item = f32> {
    line.iter().scan(0i32, |total, &word| {
        *total = total.wrapping_add(integer_in(word));
        Some(word_of(*total))
    })
}
