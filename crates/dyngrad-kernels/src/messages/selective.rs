//! The reducers that are not sums: maximum, minimum and product.
//!
//! A survey tells their gradients about each target. For an extreme it holds, in a float's bits, the row of
//! the edge that won. For a product it holds the product of the messages that are not zero, and then the
//! number that are.

use std::ops::Range;

use super::queue::{CAPACITY, Queue};
use super::{Job, Operand, Pass, Place, Reducer, Share, shares};
use crate::cpu::Part;
use crate::rows::Write;
use crate::simd::Vectors;

/// The messages that are held at one time take about this many floats, or one row.
const HELD_FLOATS: usize = 4096;

/// Room for the messages of a few edges.
struct Held<'a> {
    queue: Queue<'a>,
    messages: Vec<f32>,
    width: usize,
    capacity: usize,
}

impl<'a> Held<'a> {
    fn new(job: &Job<'a>) -> Self {
        let width = job.message.widths()[0];
        let capacity = (HELD_FLOATS / width.max(1)).clamp(1, CAPACITY);
        let queue = Queue::new(job.message.operator, &job.message.forward);
        Self { queue, messages: vec![0.0; capacity * width], width, capacity }
    }

    /// A group's positions, as many at a time as can be held.
    #[inline(always)]
    fn pieces(&self, positions: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
        let capacity = self.capacity;
        positions.clone().step_by(capacity).map(move |start| start..positions.end.min(start + capacity))
    }

    #[inline(always)]
    fn row(&mut self, index: usize) -> &mut [f32] {
        &mut self.messages[index * self.width..][..self.width]
    }

    #[inline(always)]
    fn compute<I: Vectors>(
        &mut self,
        isa: I,
        job: &Job<'_>,
        operands: &[Operand<'_>; 2],
        (share, group): (&Share<'_>, usize),
        piece: Range<usize>,
    ) {
        let first = self.messages[..piece.len() * self.width].as_mut_ptr();
        for (index, position) in piece.enumerate() {
            let pair = job.pair(isa, operands, job.message.operator, share.ids(group, position));
            // SAFETY: `pass_messages` matched the operands to the pairing, and the held row is in the slice above.
            unsafe { self.queue.push(isa, first.add(index * self.width), Write::Set, 1, |_| pair) };
        }
        self.queue.flush(isa);
    }
}

/// Whether a later message beats the best so far. The first NaN beats all.
#[inline(always)]
fn beats(reducer: Reducer, message: f32, best: f32) -> bool {
    let is_no_better = if reducer == Reducer::Max { message <= best } else { message >= best };
    !is_no_better & !best.is_nan()
}

impl Job<'_> {
    /// The result, or the survey.
    #[inline(always)]
    pub(super) fn select<I: Vectors>(&self, isa: I, part: Part, pass: Pass, operands: [Operand<'_>; 2]) {
        let (mut held, reducer) = (Held::new(self), self.message.reducer);
        let (width, mut spare) = (held.width, vec![0.0; held.width]);
        for share in shares(self.graphs, part) {
            for group in share.groups.clone() {
                let start = self.to.rows.start(share.row_of(group));
                // SAFETY: the rows are distinct, and a target belongs to one thread.
                let to = unsafe { std::slice::from_raw_parts_mut(start, self.to.rows.width()) };
                let (values, notes) = match (pass, reducer) {
                    (Pass::Survey, Reducer::Product) => to.split_at_mut(width),
                    (Pass::Survey, _) => (&mut spare[..], to),
                    _ => (to, &mut spare[..]),
                };
                values.fill(if reducer == Reducer::Product { 1.0 } else { 0.0 });
                notes.fill(0.0);
                let positions = share.positions(group);
                for piece in held.pieces(positions.clone()) {
                    held.compute(isa, self, &operands, (&share, group), piece.clone());
                    for (index, position) in piece.enumerate() {
                        let columns = values.iter_mut().zip(&mut *notes).zip(&*held.row(index));
                        if reducer == Reducer::Product {
                            for ((product, zeros), &message) in columns {
                                let is_set_aside = (message == 0.0) & (pass == Pass::Survey);
                                *product *= if is_set_aside { 1.0 } else { message };
                                *zeros += f32::from(is_set_aside);
                            }
                            continue;
                        }
                        let edge = f32::from_bits(share.ids(group, position)[Place::Edge as usize] as u32);
                        for ((best, winner), &message) in columns {
                            let wins = (position == positions.start) | beats(reducer, message, *best);
                            (*best, *winner) = if wins { (message, edge) } else { (*best, *winner) };
                        }
                    }
                }
            }
        }
    }

    /// The gradient of one operand.
    #[inline(always)]
    pub(super) fn select_gradient<I: Vectors>(
        &self,
        isa: I,
        part: Part,
        operand: usize,
        operands: [Operand<'_>; 2],
        gradient: Operand<'_>,
        survey: Operand<'_>,
    ) {
        let (mut held, is_product) = (Held::new(self), self.message.reducer == Reducer::Product);
        let mut sums = Queue::new(self.message.gradient_operator(operand), &self.message.backward[operand]);
        for share in shares(self.graphs, part) {
            for group in share.groups.clone() {
                let (positions, mut write) = (share.positions(group), self.write);
                if positions.is_empty() && self.to.place != Place::Edge {
                    // SAFETY: the row is this thread's, and there are no pairs.
                    unsafe {
                        sums.push(isa, self.to.rows.start(share.row_of(group)), write, 0, |_| unreachable!())
                    };
                }
                for piece in held.pieces(positions) {
                    if is_product {
                        held.compute(isa, self, &operands, (&share, group), piece.clone());
                    }
                    for (index, position) in piece.clone().enumerate() {
                        let [_, target, edge] = share.ids(group, position);
                        let (gradient, survey) = (gradient.rows.row(target), survey.rows.row(target));
                        match is_product {
                            true => times_other_factors(held.row(index), gradient, survey),
                            false => where_won(held.row(index), gradient, survey, edge as u32),
                        }
                    }
                    let ids = |index: usize| share.ids(group, piece.start + index);
                    let pair = |index: usize| {
                        let other = operands[1 - operand].fetch(isa, ids(index), self.group);
                        [held.messages[index * held.width..].as_ptr(), other]
                    };
                    // SAFETY: as in `Job::sum`. The held rows stay as they are until the flush.
                    unsafe {
                        if self.to.place == Place::Edge {
                            for index in 0..piece.len() {
                                sums.push(isa, self.to.fetch(isa, ids(index), self.group), write, 1, |_| {
                                    pair(index)
                                });
                            }
                        } else {
                            sums.push(isa, self.to.rows.start(share.row_of(group)), write, piece.len(), pair);
                            write = Write::Add;
                        }
                    }
                    sums.flush(isa);
                }
            }
        }
        sums.flush(isa);
    }
}

/// Turns a message into its gradient.
#[inline(always)]
fn times_other_factors(message: &mut [f32], gradient: &[f32], survey: &[f32]) {
    let (products, zeros) = survey.split_at(message.len());
    for ((own, &gradient), (&product, &zeros)) in
        message.iter_mut().zip(gradient).zip(products.iter().zip(zeros))
    {
        let (others, other_zeros) =
            if *own == 0.0 { (product, zeros - 1.0) } else { (product / *own, zeros) };
        *own = if other_zeros > 0.0 || gradient == 0.0 { 0.0 } else { gradient * others };
    }
}

#[inline(always)]
fn where_won(to: &mut [f32], gradient: &[f32], winners: &[f32], edge: u32) {
    for ((to, &gradient), winner) in to.iter_mut().zip(gradient).zip(winners) {
        *to = if winner.to_bits() == edge { gradient } else { 0.0 };
    }
}
