//! Optimiser steps: one pass that reads a gradient, writes the new weights and clears the gradient.
//! A table's weight decay is a factor that waits until its rows are read.

use crate::cpu::Cpu;
use crate::rows::{Rows, RowsMut, Write, write_row};
use crate::simd::with_isa;

/// Floats that a thread takes at a time.
const PIECE: usize = 256;

/// How a gradient becomes a step.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the fields are the papers' symbols")]
pub enum Rule {
    /// The gradient itself.
    Sgd,
    /// A velocity that decays and is pushed by the gradient times the rate.
    Momentum { decay: f32 },
    /// The gradient over the root of its summed squares.
    Adagrad { epsilon: f32 },
    /// The gradient over the root of its running square.
    RmsProp { decay: f32, epsilon: f32 },
    /// That, times the root of the steps' running square.
    Adadelta { decay: f32, epsilon: f32 },
    /// The running mean over the root of the running square. Bias correction belongs in the rate.
    Adam { beta1: f32, beta2: f32, epsilon: f32 },
    /// Adam with the largest running square so far.
    Amsgrad { beta1: f32, beta2: f32, epsilon: f32 },
}

impl Rule {
    /// How many running values the rule keeps for each weight.
    pub fn moments(self) -> usize {
        match self {
            Self::Sgd => 0,
            Self::Momentum { .. } | Self::Adagrad { .. } | Self::RmsProp { .. } => 1,
            Self::Adadelta { .. } | Self::Adam { .. } => 2,
            Self::Amsgrad { .. } => 3,
        }
    }
}

/// One optimiser step. The rule turns `gradient_scale * gradient + l2 * weight` into a step, and the
/// new weight is `weight_scale * weight - step_scale * step`.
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
    /// What weight decay leaves of the old weight.
    pub weight_scale: f32,
    /// What weight decay leaves of the step.
    pub step_scale: f32,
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
            let moments = [0, 1, 2].map(|index| share(&moments, index));
            with_isa!(self.isa, |isa| step(update, old, new, gradient, moments));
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
        assert!(are_distinct(rows, count), "a row is listed once");
        let (weights, gradient) =
            (RowsMut::new(weights, count, width), RowsMut::new(gradient, rows.len(), width));
        let moments = RowsMut::new(moments, kept * count, width);
        self.share(2 * rows.len() * width, |part| {
            let mut old = vec![0.0; width];
            with_isa!(self.isa, |isa| for listed in part.of(rows.len()) {
                weights.rows.prefetch_listed(rows, listed);
                for index in 0..kept {
                    moments.rows.slice(index * count..(index + 1) * count).prefetch_listed(rows, listed);
                }
                let row = rows[listed] as usize;
                // SAFETY: the listed rows differ, and threads take different ones.
                let (new, gradient, own) = unsafe {
                    let moment =
                        |index| if index < kept { moments.row(index * count + row) } else { &mut [] };
                    (weights.row(row), gradient.row(listed), [0, 1, 2].map(moment))
                };
                write_row(isa, &mut old, new, Write::Set);
                step(update, &old, new, gradient, own);
            });
        });
    }

    /// [`gather`](Self::gather) from a table whose weights are `scale` times what it stores.
    pub fn gather_scaled(&self, table: Rows<'_>, scale: f32, listed: &[u32], to: RowsMut<'_>) {
        assert_eq!((listed.len(), table.width()), (to.rows.count(), to.rows.width()));
        self.share(to.shareable(listed.len() * table.width() / 2), |part| {
            with_isa!(self.isa, |isa| for row in part.of(listed.len()) {
                table.prefetch_listed(listed, row);
                // SAFETY: threads take different rows, and only if they are distinct.
                let weights = unsafe { to.row(row) }.iter_mut();
                weights
                    .zip(table.row(listed[row] as usize))
                    .for_each(|(weight, stored)| *weight = scale * stored);
            });
        });
    }
}

/// Whether no two of the `rows`, which are below `count`, are the same. Its time follows their number.
fn are_distinct(rows: &[u32], count: usize) -> bool {
    if count / 1024 > rows.len() {
        let mut sorted = rows.to_vec();
        sorted.sort_unstable();
        return sorted.is_sorted_by(|a, b| a < b);
    }
    let mut seen = vec![0u64; count.div_ceil(64)];
    rows.iter().all(|&row| {
        let (word, bit) = (&mut seen[row as usize / 64], 1 << (row % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    })
}

#[inline(always)]
fn step(
    update: Update,
    old: &[f32],
    new: &mut [f32],
    gradient: &mut [f32],
    [first, second, third]: [&mut [f32]; 3],
) {
    let Update { rule, rate, gradient_scale, l2, weight_scale, step_scale } = update;
    let weights = old.iter().zip(new).zip(gradient);
    let take = |gradient: &mut f32, old: f32| std::mem::take(gradient) * gradient_scale + l2 * old;
    let stepped = |old: f32, step: f32| weight_scale * old - step_scale * step;
    match rule {
        Rule::Sgd => {
            for ((&old, new), gradient) in weights {
                *new = stepped(old, rate * take(gradient, old));
            }
        }
        Rule::Momentum { decay } => {
            for (((&old, new), gradient), velocity) in weights.zip(first) {
                *velocity = decay * *velocity - rate * take(gradient, old);
                *new = stepped(old, -*velocity);
            }
        }
        Rule::RmsProp { decay, epsilon } => {
            for (((&old, new), gradient), square) in weights.zip(first) {
                let gradient = take(gradient, old);
                *new = stepped(
                    old,
                    rate * gradient / (blend(square, decay, gradient * gradient) + epsilon).sqrt(),
                );
            }
        }
        Rule::Adadelta { decay, epsilon } => {
            for ((((&old, new), gradient), square), step_square) in weights.zip(first).zip(second) {
                let gradient = take(gradient, old);
                let step = gradient
                    * ((*step_square + epsilon) / (blend(square, decay, gradient * gradient) + epsilon))
                        .sqrt();
                blend(step_square, decay, step * step);
                *new = stepped(old, rate * step);
            }
        }
        Rule::Adagrad { epsilon } => {
            for (((&old, new), gradient), squares) in weights.zip(first) {
                let gradient = take(gradient, old);
                *squares += gradient * gradient;
                *new = stepped(old, rate * gradient / (*squares + epsilon).sqrt());
            }
        }
        Rule::Adam { beta1, beta2, epsilon } => {
            for ((((&old, new), gradient), mean), square) in weights.zip(first).zip(second) {
                let gradient = take(gradient, old);
                let square = blend(square, beta2, gradient * gradient);
                *new = stepped(old, rate * blend(mean, beta1, gradient) / (square.sqrt() + epsilon));
            }
        }
        Rule::Amsgrad { beta1, beta2, epsilon } => {
            for (((((&old, new), gradient), mean), square), largest) in
                weights.zip(first).zip(second).zip(third)
            {
                let gradient = take(gradient, old);
                *largest = largest.max(blend(square, beta2, gradient * gradient));
                *new = stepped(old, rate * blend(mean, beta1, gradient) / (largest.sqrt() + epsilon));
            }
        }
    }
}

/// Moves a running average towards `latest`, and returns it.
#[inline(always)]
fn blend(average: &mut f32, decay: f32, latest: f32) -> f32 {
    *average = decay * *average + (1.0 - decay) * latest;
    *average
}
