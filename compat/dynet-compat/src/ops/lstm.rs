//! The three parts of an LSTM step, for programs that keep their own weights. The gates are `i`, `f`, `o` and `g`.

use dyngrad::{Expr, Result};

use super::{add, affine_transform, cmult, concatenate, pick_range};
use crate::{Value, fail};

fn gates(all: Value<'_>) -> Result<[Value<'_>; 4]> {
    let units = all.dim.get(0) / 4;
    if units == 0 || 4 * units != all.dim.get(0) {
        fail!(Shape, "the gates are {}; expected four equal parts", all.dim);
    }
    let gate = |index: u32| pick_range(all, index * units, (index + 1) * units, 0);
    Ok([gate(0)?, gate(1)?, gate(2)?, gate(3)?])
}

/// The activated gates, with a forget bias of 1. The operands are the parts of `x`, then `h`, both weights
/// and the bias, and then, if `masked`, the masks of `x` and `h`, which get no gradients.
pub fn lstm_gates<'g>(operands: &[Value<'g>], masked: bool, weight_noise: f32) -> Result<Value<'g>> {
    let (operands, masks) = operands.split_at(operands.len().saturating_sub(if masked { 2 } else { 0 }));
    let Some((parts, &[mut h, of_x, of_h, bias])) = operands.split_last_chunk() else {
        fail!(Usage, "there are too few operands");
    };
    let mut x = concatenate(parts, 0)?;
    if let &[x_mask, h_mask] = masks {
        (x, h) = (cmult(x, x_mask.map(Expr::stop_gradient))?, cmult(h, h_mask.map(Expr::stop_gradient))?);
    }
    let noisy = |weight: Value<'g>| {
        if weight_noise == 0.0 { weight } else { weight.map(|own| own.noise(weight_noise)) }
    };
    let [i, f, o, g] = gates(affine_transform(&[noisy(bias), noisy(of_x), x, noisy(of_h), h])?)?;
    concatenate(
        &[i.map(Expr::sigmoid), f.map(|f| (f + 1.0).sigmoid()), o.map(Expr::sigmoid), g.map(Expr::tanh)],
        0,
    )
}

/// `i g + f c`
pub fn lstm_cell<'g>(previous: Value<'g>, activated: Value<'g>) -> Result<Value<'g>> {
    let [i, f, _, g] = gates(activated)?;
    add(cmult(i, g)?, cmult(f, previous)?)
}

/// `o tanh(c)`
pub fn lstm_output<'g>(cell: Value<'g>, activated: Value<'g>) -> Result<Value<'g>> {
    cmult(gates(activated)?[2], cell.map(Expr::tanh))
}
