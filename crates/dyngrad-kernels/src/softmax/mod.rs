//! Softmax along rows, its relatives, and their gradients.

mod short;

use std::cell::RefCell;
use std::ops::Range;

use crate::buffer::{LINE_BYTES, LINE_FLOATS};
use crate::cpu::Cpu;
use crate::elementary::{exp, ln_1p};
use crate::folds::{peak, sum_of, sum_of_pairs};
use crate::rows::{Rows, RowsMut, Write, write_row};
use crate::simd::{Vectors, prefetch, with_isa};

/// Rows are taken several at a time, so that their exponentials and logarithms fill whole vectors.
const GROUP_ROWS: usize = 16;
const GROUP_FLOATS: usize = 512;
/// Exponentials that are computed in step.
const BLOCK: usize = 4 * LINE_FLOATS;
/// A thread keeps no more room than this between calls.
const KEPT_FLOATS: usize = 1 << 16;

thread_local! {
    static TERMS: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) };
}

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
            let (mine, width) = (part.of(scores.count()), scores.width());
            if short::WIDTHS.contains(&width) {
                // SAFETY: threads take different rows, and only if they are distinct.
                return with_isa!(self.isa, |isa| unsafe {
                    short::apply(isa, kind, scores, labels, to.rows, mine)
                });
            }
            Group::with(scores, mine, |group| {
                with_isa!(self.isa, |isa| while let Some(rows) =
                    group.next(isa, width, Some(to.rows).filter(|to| to.width() == width))
                {
                    let logs = if kind == Softmax::Probabilities {
                        [0.0; GROUP_ROWS]
                    } else {
                        logs(isa, &group.totals)
                    };
                    for (at, row) in rows.enumerate() {
                        let (scores, shift, log_total) =
                            (&scores.row(row)[..width], group.shifts[at], logs[at]);
                        // SAFETY: threads take different rows, and only if they are distinct.
                        let to = unsafe { to.row(row) };
                        match kind {
                            Softmax::Probabilities => {
                                let (scale, terms) =
                                    ((group.totals[at] as f32).recip(), &group.terms[at * width..][..width]);
                                to[..width].iter_mut().zip(terms).for_each(|(to, term)| *to = term * scale);
                            }
                            Softmax::LogProbabilities => {
                                to[..width]
                                    .iter_mut()
                                    .zip(scores)
                                    .for_each(|(to, score)| *to = score - shift - log_total);
                            }
                            Softmax::LogSumExp => to[0] = shift + log_total,
                            Softmax::CrossEntropy => to[0] = shift - scores[labels[row] as usize] + log_total,
                        }
                    }
                });
            })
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
            let (mine, width) = (part.of(scores.count()), scores.width());
            if short::WIDTHS.contains(&width) {
                // SAFETY: threads take different rows, and only if they are distinct.
                return with_isa!(self.isa, |isa| unsafe {
                    short::pull_back(isa, kind, [scores, gradient], labels, (to.rows, write), mine)
                });
            }
            Group::with(scores, mine, |group| {
                with_isa!(self.isa, |isa| while let Some(rows) = group.next(isa, width, Some(to.rows)) {
                    for (at, row) in rows.clone().enumerate() {
                        let (result, total) = (&mut group.terms[at * width..][..width], group.totals[at]);
                        let gradient = gradient.row(row);
                        // A row that is all -inf, or that the loss ignores, passes nothing back.
                        match total == 0.0 || gradient.iter().all(|&value| value == 0.0) {
                            true => result.fill(0.0),
                            false => pull_back(kind, result, total, gradient, labels.get(row).copied()),
                        }
                    }
                    for (at, row) in rows.enumerate() {
                        // SAFETY: threads take different rows, and only if they are distinct.
                        write_row(
                            isa,
                            &mut unsafe { to.row(row) }[..width],
                            &group.terms[at * width..][..width],
                            write,
                        );
                    }
                });
            })
        });
    }
}

/// Turns a row of exponentials, which add up to `total`, into the gradient of its scores.
#[inline(always)]
fn pull_back(kind: Softmax, row: &mut [f32], total: f64, gradient: &[f32], label: Option<u32>) {
    let scale = (total as f32).recip();
    match kind {
        Softmax::Probabilities => {
            let gradient = &gradient[..row.len()];
            let mean =
                (sum_of_pairs(row, gradient, |value, gradient| f64::from(value * gradient)) / total) as f32;
            row.iter_mut().zip(gradient).for_each(|(value, gradient)| *value *= scale * (gradient - mean));
        }
        Softmax::LogProbabilities => {
            let gradient = &gradient[..row.len()];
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

/// The exponentials of a few rows, and then of the next few.
struct Group<'a> {
    scores: Rows<'a>,
    waiting: Range<usize>,
    len: usize,
    /// `exp(score - shift)`, row after row.
    terms: &'a mut [f32],
    /// Each row's shift, which prevents overflow, and the sum of its terms.
    shifts: [f32; GROUP_ROWS],
    totals: [f64; GROUP_ROWS],
}

impl Group<'_> {
    /// Lends `work` a group that stands before the `waiting` rows.
    fn with(scores: Rows<'_>, waiting: Range<usize>, work: impl FnOnce(&mut Group<'_>)) {
        let len = (GROUP_FLOATS / scores.width().max(1)).clamp(1, GROUP_ROWS);
        let floats = (len * scores.width()).next_multiple_of(BLOCK) + LINE_FLOATS;
        TERMS.with_borrow_mut(|room| {
            room.resize(floats.max(room.len()), 0.0);
            let aligned = room.as_ptr().align_offset(LINE_BYTES).min(LINE_FLOATS);
            let terms = &mut room[aligned..];
            work(&mut Group {
                scores,
                waiting,
                len,
                terms,
                shifts: [0.0; GROUP_ROWS],
                totals: [1.0; GROUP_ROWS],
            });
            if room.len() > KEPT_FLOATS {
                *room = Vec::new();
            }
        });
    }

    /// Moves on, and returns the new rows. The scores after them, and the same rows of any `wanted`, are fetched
    /// meanwhile, as the exponentials leave the memory idle.
    #[inline(always)]
    fn next<I: Vectors>(&mut self, _: I, width: usize, wanted: Option<Rows<'_>>) -> Option<Range<usize>> {
        let rows = self.waiting.start..self.waiting.end.min(self.waiting.start + self.len);
        if rows.is_empty() {
            return None;
        }
        self.waiting.start = rows.end;
        for (at, row) in rows.clone().enumerate() {
            let scores = &self.scores.row(row)[..width];
            let shift = peak(scores);
            self.terms[at * width..][..width]
                .iter_mut()
                .zip(scores)
                .for_each(|(to, score)| *to = score - shift);
            self.shifts[at] = shift;
        }
        let later = self.scores.start(rows.end.min(self.scores.count() - 1));
        let wanted = wanted.map_or(later, |wanted| wanted.start(rows.start));
        let blocks = &mut self.terms.as_chunks_mut::<BLOCK>().0[..(rows.len() * width).div_ceil(BLOCK)];
        for (index, block) in blocks.iter_mut().enumerate() {
            for line in 0..BLOCK / LINE_FLOATS {
                prefetch(later.wrapping_add(index * BLOCK + line * LINE_FLOATS));
                prefetch(wanted.wrapping_add(index * BLOCK + line * LINE_FLOATS));
            }
            for term in block {
                *term = exp::<I>(*term);
            }
        }
        for at in 0..rows.len() {
            self.totals[at] = sum_of(&self.terms[at * width..][..width], f64::from);
        }
        Some(rows)
    }
}

/// The logarithms of the totals, which stay accurate where one term is nearly all.
#[inline(always)]
fn logs<I: Vectors>(_: I, totals: &[f64; GROUP_ROWS]) -> [f32; GROUP_ROWS] {
    let mut logs = [0.0; GROUP_ROWS];
    for (log, total) in logs.iter_mut().zip(totals) {
        *log = ln_1p::<I>((total - 1.0) as f32);
    }
    logs
}
