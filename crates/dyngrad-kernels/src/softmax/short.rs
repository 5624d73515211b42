//! Short rows, a group at a time. Each has a lane of its own, so that nothing is done once a row.

use std::ops::Range;

use super::{GROUP_ROWS, Softmax, logs};
use crate::elementary::exp;
use crate::folds::higher;
use crate::moves::copy_rows;
use crate::narrow::with_width;
use crate::rows::{Rows, Write};
use crate::simd::{Vectors, end_block, enter};
use crate::transpose::transpose_into;

pub(super) const WIDTHS: Range<usize> = 1..32;

/// One column of a group. The lanes past its last row hold leftovers.
type Line = [f32; GROUP_ROWS];

#[repr(align(64))]
struct Lines([Line; WIDTHS.end]);

impl Lines {
    const ZEROS: Self = Self([[0.0; GROUP_ROWS]; WIDTHS.end]);

    #[inline(always)]
    fn load(&mut self, from: Rows<'_>, rows: Range<usize>) -> &mut [Line] {
        with_width!(from.width(), |width| transpose_into(
            from,
            rows,
            0..width,
            self.0.as_flattened_mut(),
            GROUP_ROWS
        ));
        &mut self.0[..from.width()]
    }

    /// Writes the first lanes as the rows of `to`, by way of `spare`.
    ///
    /// # Safety
    /// `to` must be writable, and the caller must have it to itself.
    #[inline(always)]
    unsafe fn store<I: Vectors>(&self, isa: I, spare: &mut Self, to: Rows<'_>, write: Write) {
        let (spare, len) = (spare.0.as_flattened_mut(), to.count() * to.width());
        with_width!(to.width(), |width| {
            let lines = Rows::new(self.0[..width].as_flattened(), width, GROUP_ROWS);
            transpose_into(lines, 0..width, 0..GROUP_ROWS, spare, width)
        });
        // SAFETY: the caller's contract.
        enter!(isa, unsafe { copy_rows(isa, Rows::new(&spare[..len], to.count(), to.width()), to, write) });
    }
}

/// Evaluates `$body` for each lane of each of `$count` lines.
macro_rules! each {
    ($count:expr, |$line:ident, $lane:ident| $body:expr) => {
        for $line in 0..$count {
            for $lane in 0..GROUP_ROWS {
                $body;
            }
            end_block();
        }
    };
}

/// Sets `terms` to `exp(score - shift)`, and returns each row's shift and the sum of its terms.
#[inline(always)]
fn exponentials<I: Vectors>(scores: &[Line], terms: &mut [Line]) -> (Line, [f64; GROUP_ROWS]) {
    let (mut shifts, mut totals) = ([f32::NEG_INFINITY; GROUP_ROWS], [0.0; GROUP_ROWS]);
    each!(scores.len(), |line, lane| shifts[lane] = higher(shifts[lane], scores[line][lane]));
    for shift in &mut shifts {
        *shift = if shift.is_finite() { *shift } else { 0.0 };
    }
    for (scores, terms) in scores.iter().zip(terms) {
        let mut line = *scores;
        for lane in 0..GROUP_ROWS {
            line[lane] = exp::<I>(line[lane] - shifts[lane]);
        }
        for lane in 0..GROUP_ROWS {
            totals[lane] += f64::from(line[lane]);
        }
        *terms = line;
        end_block();
    }
    (shifts, totals)
}

#[inline(always)]
fn reciprocals(totals: &[f64; GROUP_ROWS]) -> Line {
    let mut scales = [0.0; GROUP_ROWS];
    for lane in 0..GROUP_ROWS {
        scales[lane] = (totals[lane] as f32).recip();
    }
    scales
}

#[inline(always)]
fn groups(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(GROUP_ROWS).map(move |first| first..rows.end.min(first + GROUP_ROWS))
}

/// # Safety
/// These `rows` of `to` must be writable, and the caller must have them to itself.
#[inline(always)]
pub(super) unsafe fn apply<I: Vectors>(
    isa: I,
    kind: Softmax,
    from: Rows<'_>,
    labels: &[u32],
    to: Rows<'_>,
    rows: Range<usize>,
) {
    let (mut loaded, mut results, width) = (Lines::ZEROS, Lines::ZEROS, from.width());
    for rows in groups(rows) {
        let (scores, lines) = (&*loaded.load(from, rows.clone()), &mut results.0[..width]);
        let (shifts, totals) = exponentials::<I>(scores, lines);
        let factors = if kind == Softmax::Probabilities { reciprocals(&totals) } else { logs(isa, &totals) };
        match kind {
            Softmax::Probabilities => each!(width, |line, lane| lines[line][lane] *= factors[lane]),
            Softmax::LogProbabilities => {
                each!(width, |line, lane| lines[line][lane] =
                    scores[line][lane] - shifts[lane] - factors[lane])
            }
            Softmax::LogSumExp => each!(1, |line, lane| lines[line][lane] = shifts[lane] + factors[lane]),
            Softmax::CrossEntropy => {
                for (lane, &label) in labels[rows.clone()].iter().enumerate() {
                    lines[0][lane] = shifts[lane] - scores[label as usize][lane] + factors[lane];
                }
            }
        }
        // SAFETY: the caller's contract.
        unsafe { results.store(isa, &mut loaded, to.slice(rows), Write::Set) };
    }
}

/// # Safety
/// As for [`apply`].
#[inline(always)]
pub(super) unsafe fn pull_back<I: Vectors>(
    isa: I,
    kind: Softmax,
    [from, gradient]: [Rows<'_>; 2],
    labels: &[u32],
    (to, write): (Rows<'_>, Write),
    rows: Range<usize>,
) {
    let (mut loaded, mut results, width) = (Lines::ZEROS, Lines::ZEROS, from.width());
    for rows in groups(rows) {
        let lines = &mut results.0[..width];
        let (_, totals) = exponentials::<I>(loaded.load(from, rows.clone()), lines);
        let (gradients, mut scales) = (&*loaded.load(gradient, rows.clone()), reciprocals(&totals));
        let (mut sums, mut means) = ([0.0; GROUP_ROWS], [0.0; GROUP_ROWS]);
        match kind {
            Softmax::Probabilities => {
                each!(width, |line, lane| sums[lane] += f64::from(lines[line][lane] * gradients[line][lane]));
                each!(1, |_line, lane| means[lane] = (sums[lane] / totals[lane]) as f32);
                each!(width, |line, lane| lines[line][lane] *=
                    scales[lane] * (gradients[line][lane] - means[lane]));
            }
            Softmax::LogProbabilities => {
                each!(width, |line, lane| sums[lane] += f64::from(gradients[line][lane]));
                each!(1, |_line, lane| scales[lane] *= sums[lane] as f32);
                each!(width, |line, lane| lines[line][lane] =
                    gradients[line][lane] - lines[line][lane] * scales[lane]);
            }
            Softmax::LogSumExp | Softmax::CrossEntropy => {
                each!(1, |line, lane| scales[lane] *= gradients[line][lane]);
                each!(width, |line, lane| lines[line][lane] *= scales[lane]);
            }
        }
        if kind == Softmax::CrossEntropy {
            for (lane, &label) in labels[rows.clone()].iter().enumerate() {
                lines[label as usize][lane] -= gradients[0][lane];
            }
        }
        // A row that is all -inf, or that the loss ignores, passes nothing back.
        let mut masks = [0u32; GROUP_ROWS];
        each!(gradients.len(), |line, lane| masks[lane] |= u32::from(gradients[line][lane] != 0.0));
        each!(1, |_line, lane| masks[lane] = (masks[lane] & u32::from(totals[lane] != 0.0)).wrapping_neg());
        each!(width, |line, lane| lines[line][lane] =
            f32::from_bits(lines[line][lane].to_bits() & masks[lane]));
        // SAFETY: the caller's contract.
        unsafe { results.store(isa, &mut loaded, to.slice(rows), write) };
    }
}
