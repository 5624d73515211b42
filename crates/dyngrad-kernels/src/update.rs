//! Optimiser steps: one pass that reads a gradient, writes the new weights and clears the gradient.

use crate::cpu::Cpu;
use crate::rows::RowsMut;
use crate::simd::with_isa;

/// Floats that a thread takes at a time.
const PIECE: usize = 256;

/// How a gradient becomes a step.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the fields are the papers' symbols")]
pub enum Rule {
    /// The gradient itself.
    Sgd,
    /// The gradient over the root of its summed squares.
    Adagrad { epsilon: f32 },
    /// The running mean over the root of the running square. Bias correction belongs in the rate.
    Adam { beta1: f32, beta2: f32, epsilon: f32 },
}

impl Rule {
    /// How many running values the rule keeps for each weight.
    pub fn moments(self) -> usize {
        match self {
            Self::Sgd => 0,
            Self::Adagrad { .. } => 1,
            Self::Adam { .. } => 2,
        }
    }
}

/// One optimiser step. The rule sees `gradient_scale * gradient + l2 * weight`.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    /// The rule.
    pub rule: Rule,
    /// The learning rate.
    pub rate: f32,
    /// The factor from clipping.
    pub gradient_scale: f32,
    /// The strength of the L2 penalty.
    pub l2: f32,
}

impl Cpu {
    /// Writes `old` after one step to `new`, and zeroes `gradient`. `moments` holds the rule's running
    /// values, one array after another.
    pub fn update(
        &self,
        update: Update,
        old: &[f32],
        new: &mut [f32],
        gradient: &mut [f32],
        moments: &mut [f32],
    ) {
        let (len, kept) = (old.len(), update.rule.moments());
        let (new, gradient) = (RowsMut::new(new, 1, len), RowsMut::new(gradient, 1, len));
        let moments = RowsMut::new(moments, kept, len);
        self.share(len, |part| {
            let pieces = part.of(len.div_ceil(PIECE));
            let mine = len.min(pieces.start * PIECE)..len.min(pieces.end * PIECE);
            let share = |of: &RowsMut<'_>, row: usize| match row < of.rows.count() {
                // SAFETY: threads take different columns, and each row is asked for once.
                true => unsafe {
                    std::slice::from_raw_parts_mut(of.rows.start(row).add(mine.start), mine.len())
                },
                false => &mut [],
            };
            let (old, new, gradient) = (&old[mine.clone()], share(&new, 0), share(&gradient, 0));
            let (first, second) = (share(&moments, 0), share(&moments, 1));
            with_isa!(self.isa, |isa| step(update, old, new, gradient, first, second));
        });
    }

    /// Steps the listed rows of `weights` in place. `gradient` holds their gradients, in order, and is zeroed.
    pub fn update_rows(
        &self,
        update: Update,
        rows: &[u32],
        weights: &mut [f32],
        gradient: &mut [f32],
        moments: &mut [f32],
    ) {
        let Some(width) = gradient.len().checked_div(rows.len()).filter(|&width| width > 0) else { return };
        let (count, kept) = (weights.len() / width, update.rule.moments());
        let mut sorted = rows.to_vec();
        sorted.sort_unstable();
        assert!(sorted.is_sorted_by(|a, b| a < b), "a row is listed once");
        let (weights, gradient) =
            (RowsMut::new(weights, count, width), RowsMut::new(gradient, rows.len(), width));
        let moments = RowsMut::new(moments, kept * count, width);
        self.share(2 * rows.len() * width, |part| {
            let mut old = vec![0.0; width];
            for listed in part.of(rows.len()) {
                let row = rows[listed] as usize;
                // SAFETY: the listed rows differ, and threads take different ones.
                let (new, gradient, [first, second]) = unsafe {
                    let moment =
                        |index| if index < kept { moments.row(index * count + row) } else { &mut [] };
                    (weights.row(row), gradient.row(listed), [0, 1].map(moment))
                };
                old.copy_from_slice(new);
                with_isa!(self.isa, |isa| step(update, &old, new, gradient, first, second));
            }
        });
    }
}

#[inline(always)]
fn step(
    update: Update,
    old: &[f32],
    new: &mut [f32],
    gradient: &mut [f32],
    first: &mut [f32],
    second: &mut [f32],
) {
    let Update { rule, rate, gradient_scale, l2 } = update;
    let weights = old.iter().zip(new).zip(gradient);
    let take = |gradient: &mut f32, old: f32| std::mem::take(gradient) * gradient_scale + l2 * old;
    match rule {
        Rule::Sgd => {
            for ((&old, new), gradient) in weights {
                *new = old - rate * take(gradient, old);
            }
        }
        Rule::Adagrad { epsilon } => {
            for (((&old, new), gradient), squares) in weights.zip(first) {
                let gradient = take(gradient, old);
                *squares += gradient * gradient;
                *new = old - rate * gradient / (*squares + epsilon).sqrt();
            }
        }
        Rule::Adam { beta1, beta2, epsilon } => {
            for ((((&old, new), gradient), mean), square) in weights.zip(first).zip(second) {
                let gradient = take(gradient, old);
                *mean = beta1 * *mean + (1.0 - beta1) * gradient;
                *square = beta2 * *square + (1.0 - beta2) * gradient * gradient;
                *new = old - rate * *mean / (square.sqrt() + epsilon);
            }
        }
    }
}
