//! Softmax along rows, its relatives, and their gradients.

use rten_simd::SimdUnaryOp;
use rten_simd::ops::{BitOps, NumOps};
use rten_vecmath::Exp;
use smallvec::{SmallVec, smallvec};

use crate::cpu::Cpu;
use crate::moves::{pairwise, sum_of};
use crate::rows::{Rows, RowsMut, Write, write_row};
use crate::simd::{Vectors, prefetch, with_isa};

/// A function of a row `x` that normalises by `Σ exp(x)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Softmax {
    /// `exp(x) / Σ exp(x)`
    Probabilities,
    /// `x - ln Σ exp(x)`
    LogProbabilities,
    /// `ln Σ exp(x)`, one float a row.
    LogSumExp,
    /// `ln Σ exp(x) - x[label]`, one float a row.
    CrossEntropy,
}

impl Softmax {
    /// The width of the result for rows of `width`.
    pub fn result_width(self, width: usize) -> usize {
        match self {
            Self::Probabilities | Self::LogProbabilities => width,
            Self::LogSumExp | Self::CrossEntropy => 1,
        }
    }
}

fn cycles(scores: &Rows<'_>) -> usize {
    scores.count() * (100 + 2 * scores.width())
}

impl Cpu {
    /// Applies `kind` to each row. Only the cross-entropy reads `labels`.
    pub fn softmax(&self, kind: Softmax, scores: Rows<'_>, labels: &[u32], to: RowsMut<'_>) {
        assert_eq!((to.rows.count(), to.rows.width()), (scores.count(), kind.result_width(scores.width())));
        self.share(to.shareable(cycles(&scores)), |part| {
            let mut scratch = Exponentials::new(scores.width());
            with_isa!(self.isa, |isa| for row in part.of(scores.count()) {
                let (next, scores) = (next_start(&scores, row), scores.row(row));
                let (shift, total, exponentials) = scratch.of(isa, scores, [next]);
                // SAFETY: threads take different rows, and only if they are distinct.
                let to = unsafe { to.row(row) };
                match kind {
                    Softmax::Probabilities => {
                        let scale = total.recip() as f32;
                        to.iter_mut().zip(exponentials).for_each(|(to, value)| *to = *value * scale);
                    }
                    Softmax::LogProbabilities => {
                        let log_total = total.ln() as f32;
                        to.iter_mut().zip(scores).for_each(|(to, score)| *to = score - shift - log_total);
                    }
                    Softmax::LogSumExp => to[0] = shift + total.ln() as f32,
                    Softmax::CrossEntropy => to[0] = shift - scores[labels[row] as usize] + total.ln() as f32,
                }
            });
        });
    }

    /// Writes the gradient of the scores, given the `gradient` of the result of [`Cpu::softmax`].
    pub fn softmax_gradient(
        &self,
        kind: Softmax,
        scores: Rows<'_>,
        labels: &[u32],
        gradient: Rows<'_>,
        to: RowsMut<'_>,
        write: Write,
    ) {
        assert_eq!((to.rows.count(), to.rows.width()), (scores.count(), scores.width()));
        assert_eq!((gradient.count(), gradient.width()), (scores.count(), kind.result_width(scores.width())));
        self.share(to.shareable(cycles(&scores)), |part| {
            let mut scratch = Exponentials::new(scores.width());
            with_isa!(self.isa, |isa| for row in part.of(scores.count()) {
                let (_, total, result) =
                    scratch.of(isa, scores.row(row), [next_start(&scores, row), to.rows.start(row)]);
                let gradient = gradient.row(row);
                // A row that is all -inf, or that the loss ignores, passes nothing back.
                let silent = total == 0.0 || gradient.iter().all(|&value| value == 0.0);
                match silent {
                    true => result.fill(0.0),
                    false => pull_back(kind, result, total, gradient, labels.get(row).copied()),
                }
                // SAFETY: threads take different rows, and only if they are distinct.
                write_row(isa, unsafe { to.row(row) }, result, write);
            });
        });
    }
}

/// Turns a row of exponentials, which add up to `total`, into the gradient of its scores.
#[inline(always)]
fn pull_back(kind: Softmax, row: &mut [f32], total: f64, gradient: &[f32], label: Option<u32>) {
    let scale = total.recip() as f32;
    match kind {
        Softmax::Probabilities => {
            let weighted = row.iter().zip(gradient).map(|(&value, &gradient)| f64::from(value * gradient));
            let mean = (weighted.sum::<f64>() / total) as f32;
            row.iter_mut().zip(gradient).for_each(|(value, gradient)| *value *= scale * (gradient - mean));
        }
        Softmax::LogProbabilities => {
            let scale = scale * sum_of(gradient, f64::from) as f32;
            row.iter_mut().zip(gradient).for_each(|(value, gradient)| *value = gradient - *value * scale);
        }
        Softmax::LogSumExp | Softmax::CrossEntropy => {
            let scale = scale * gradient[0];
            row.iter_mut().for_each(|value| *value *= scale);
            if kind == Softmax::CrossEntropy {
                row[label.expect("a label for each row") as usize] -= gradient[0];
            }
        }
    }
}

/// Room for one row, padded to whole vectors of any instruction set.
struct Exponentials(SmallVec<[f32; 256]>);

impl Exponentials {
    fn new(width: usize) -> Self {
        Self(smallvec![0.0; width.next_multiple_of(16)])
    }

    /// Returns a shift that prevents overflow, `Σ exp(scores - shift)`, and the terms of that sum. The rows that
    /// start at `wanted` are fetched meanwhile, as the exponentials leave the memory idle.
    #[inline(always)]
    fn of<I: Vectors, const N: usize>(
        &mut self,
        isa: I,
        scores: &[f32],
        wanted: [*mut f32; N],
    ) -> (f32, f64, &mut [f32]) {
        let ops = isa.f32();
        let (whole, rest) = scores.split_at(scores.len() / I::LANES * I::LANES);
        let (terms, last) = self.0[..scores.len().next_multiple_of(I::LANES)].split_at_mut(whole.len());
        last.fill(f32::NEG_INFINITY);
        last[..rest.len()].copy_from_slice(rest);

        let mut highest = ops.splat(f32::NEG_INFINITY);
        for vectors in [whole, last] {
            for vector in vectors.chunks_exact(I::LANES) {
                highest = ops.max(highest, ops.load(vector));
            }
        }
        let mut lanes = [f32::NEG_INFINITY; 16];
        ops.store(highest, &mut lanes);
        let highest = pairwise(lanes, |a, b| if b > a { b } else { a });
        let shift = if highest.is_finite() { highest } else { 0.0 };

        for (index, (to, from)) in
            terms.chunks_exact_mut(I::LANES).zip(whole.chunks_exact(I::LANES)).enumerate()
        {
            for row in wanted {
                prefetch(row.wrapping_add(index * I::LANES));
            }
            ops.store(Exp::apply(isa, ops.sub(ops.load(from), ops.splat(shift))), to);
        }
        if !rest.is_empty() {
            ops.store(Exp::apply(isa, ops.sub(ops.load(last), ops.splat(shift))), last);
        }
        let terms = &mut self.0[..scores.len()];
        (shift, sum_of(terms, f64::from), terms)
    }
}

#[inline(always)]
fn next_start(rows: &Rows<'_>, row: usize) -> *mut f32 {
    rows.start((row + 1).min(rows.count() - 1))
}
