//! Arithmetic on 32-bit integers, which travel as the bits of floats.

use cubecl::prelude::*;
use dyngrad_kernels::Integer;

use super::functions::{SIGN, is_nan, is_zero};

#[cube]
pub(super) fn to_integer(x: f32) -> f32 {
    let within = u32::reinterpret(x.clamp(-2_147_483_648.0, 2_147_483_520.0) as i32);
    f32::reinterpret(select(is_nan(x), 0u32, select(x >= 2_147_483_648.0, comptime!(!SIGN), within)))
}

/// Shaders leave a remainder undefined for negative operands, so this divides the sizes.
#[cube]
fn floor_div(a: u32, b: u32) -> u32 {
    let (size, divisor) = (select(a >= SIGN, 0u32 - a, a), select(b >= SIGN, 0u32 - b, b).max(1));
    let quotient = size / divisor;
    let rounded_away = quotient + select(quotient * divisor == size, 0u32, 1u32);
    select(b == 0, 0u32, select((a ^ b) >= SIGN, 0u32 - rounded_away, quotient))
}

#[cube]
pub(super) fn apply(#[comptime] function: Integer, first: f32, second: f32) -> f32 {
    let (a, b, one) = (u32::reinterpret(first), u32::reinterpret(second), comptime!(1f32.to_bits()));
    let is_greater = (a ^ SIGN) > (b ^ SIGN);
    let bits = match function {
        Integer::Add => a + b,
        Integer::Sub => a - b,
        Integer::Mul => a * b,
        Integer::FloorDiv => floor_div(a, b),
        Integer::Rem => select(b == 0, 0u32, a - floor_div(a, b) * b),
        Integer::Max => select(is_greater, a, b),
        Integer::Min => select(is_greater, b, a),
        Integer::Greater => select(is_greater, one, 0u32),
        Integer::Equal => select(a == b, one, 0u32),
        Integer::Keep => select(is_zero(second), 0u32, a),
        Integer::Drop => select(is_zero(second), a, 0u32),
    };
    f32::reinterpret(bits)
}
