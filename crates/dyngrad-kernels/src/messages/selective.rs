//! The reducers that are not sums: maximum, minimum and product.
//!
//! A survey tells their gradients about each target. For an extreme it holds, in a float's bits, the id of
//! the edge that won. For a product it holds the mantissa and exponent of the finite factors that are not zero,
//! and the numbers of zeros and infinities. So a product of all factors but one is right whatever the whole comes to.

use std::slice;

use super::combine::{Results, combine};
use super::edges::AHEAD;
use super::{Job, Lists, Message, Operand, Pass, Reducer, Share, WINDOW, Window, shares};
use crate::cpu::Part;
use crate::rows::Write;
use crate::simd::Vectors;

pub(super) const PRODUCT_NOTES: usize = 4;
/// The messages that are held at one time take about this many floats, or one row.
const HELD_FLOATS: usize = 4096;

/// Room for the messages of one window.
struct Held {
    messages: Vec<f32>,
    width: usize,
    capacity: usize,
    lists: Lists,
}

impl Held {
    fn new(message: &Message) -> Self {
        let width = message.widths()[0];
        let capacity = (HELD_FLOATS / width.max(1)).clamp(1, WINDOW);
        Self { messages: vec![0.0; capacity * width], width, capacity, lists: Lists::default() }
    }

    #[inline(always)]
    fn row(&mut self, index: usize) -> &mut [f32] {
        &mut self.messages[index * self.width..][..self.width]
    }

    /// Lists the held rows, as [`Share::list`] does an operand's.
    #[inline(always)]
    fn list(messages: &mut [f32], width: usize, window: &Window, starts: &mut Vec<*mut f32>) {
        let first = messages[..window.positions.len() * width].as_mut_ptr();
        starts.clear();
        starts.extend((0..window.positions.len() + AHEAD).map(|index| first.wrapping_add(index * width)));
    }

    #[inline(always)]
    fn compute<I: Vectors>(
        &mut self,
        isa: I,
        message: &Message,
        operands: &[Operand<'_>; 2],
        share: &Share<'_>,
        window: &Window,
    ) {
        let Lists { operands: [a, b], results, .. } = &mut self.lists;
        share.list(window, &operands[0], a);
        share.list(window, &operands[1], b);
        Self::list(&mut self.messages, self.width, window, results);
        let results = Results::Each(results, window.positions.len());
        // SAFETY: `pass_messages` matched the operands to the pairing, and the results are the held rows.
        unsafe { combine(isa, (message.operator, &message.forward), [a, b], results, Write::Set) };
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
        let (mut held, reducer) = (Held::new(self.message), self.message.reducer);
        let mut spare = vec![0.0; held.width];
        for share in shares(self.graphs, part) {
            for window in share.windows(held.capacity, held.capacity) {
                held.compute(isa, self.message, &operands, &share, &window);
                for (row, edges) in share.groups(&window) {
                    // SAFETY: the rows are distinct, and a target belongs to one thread.
                    let to =
                        unsafe { slice::from_raw_parts_mut(self.to.rows.start(row), self.to.rows.width()) };
                    let (values, notes) = match (pass, reducer) {
                        (Pass::Survey, Reducer::Product) => {
                            let products = to.as_chunks_mut().0;
                            if !window.continues {
                                products.fill([1.0, 0.0, 0.0, 0.0]);
                            }
                            edges.for_each(|index| note_factors(products, held.row(index)));
                            continue;
                        }
                        (Pass::Survey, _) => (&mut spare[..], to),
                        _ => (to, &mut spare[..]),
                    };
                    if !window.continues {
                        values.fill(if reducer == Reducer::Product { 1.0 } else { 0.0 });
                        notes.fill(0.0);
                    }
                    for index in edges.clone() {
                        let columns = values.iter_mut().zip(&mut *notes).zip(&*held.row(index));
                        if reducer == Reducer::Product {
                            columns.for_each(|((product, _), message)| *product *= message);
                            continue;
                        }
                        let (edge, is_first) = (
                            f32::from_bits(share.edge(&window, index)),
                            index == edges.start && !window.continues,
                        );
                        for ((best, winner), &message) in columns {
                            let wins = is_first | beats(reducer, message, *best);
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
        [gradient, survey]: [Operand<'_>; 2],
    ) {
        let (mut held, is_product) = (Held::new(self.message), self.message.reducer == Reducer::Product);
        let function = (self.message.gradient_operator(operand), &self.message.backward[operand]);
        for share in shares(self.graphs, part) {
            for window in share.windows(held.capacity, held.capacity) {
                if is_product {
                    held.compute(isa, self.message, &operands, &share, &window);
                }
                share.list(&window, &gradient, &mut held.lists.operands[0]);
                share.list(&window, &survey, &mut held.lists.operands[1]);
                for index in 0..window.positions.len() {
                    let [first, second] = held.lists.operands.each_ref().map(|starts| starts[index]);
                    // SAFETY: these are rows of the two, just listed.
                    let (gradient, survey) = unsafe {
                        (
                            slice::from_raw_parts(first, held.width),
                            slice::from_raw_parts(second, survey.rows.width()),
                        )
                    };
                    match is_product {
                        true => times_other_factors(held.row(index), gradient, survey),
                        false => where_won(held.row(index), gradient, survey, share.edge(&window, index)),
                    }
                }
                Held::list(&mut held.messages, held.width, &window, &mut held.lists.operands[0]);
                share.list(&window, &operands[1 - operand], &mut held.lists.operands[1]);
                // SAFETY: the held rows are the messages' gradients, which the pairing takes with the other operand.
                unsafe { self.write_window(isa, function, &share, &window, &mut held.lists) };
            }
        }
    }
}

/// One factor in the form of a product's survey.
fn notes_of(factor: f32) -> [f32; PRODUCT_NOTES] {
    let (mantissa, exponent) = libm::frexpf(factor);
    match factor.abs() {
        0.0 => [1.0, 0.0, 1.0, 0.0],
        f32::INFINITY => [factor.signum(), 0.0, 0.0, 1.0],
        _ => [mantissa, exponent as f32, 0.0, 0.0],
    }
}

fn note_factors(products: &mut [[f32; PRODUCT_NOTES]], message: &[f32]) {
    for (product, &factor) in products.iter_mut().zip(message) {
        let own = notes_of(factor);
        let (mantissa, carry) = libm::frexpf(product[0] * own[0]);
        *product = [mantissa, product[1] + own[1] + carry as f32, product[2] + own[2], product[3] + own[3]];
    }
}

/// Turns a message into its gradient.
fn times_other_factors(message: &mut [f32], gradient: &[f32], survey: &[f32]) {
    for ((factor, &gradient), product) in
        message.iter_mut().zip(gradient).zip(survey.as_chunks::<PRODUCT_NOTES>().0)
    {
        let own = notes_of(*factor);
        let others = match (product[2] > own[2] || gradient == 0.0, product[3] > own[3]) {
            (true, _) => 0.0,
            (_, true) => product[0] / own[0] * f32::INFINITY,
            _ => libm::ldexpf(product[0] / own[0], (product[1] - own[1]) as i32),
        };
        *factor = gradient * others;
    }
}

#[inline(always)]
fn where_won(to: &mut [f32], gradient: &[f32], winners: &[f32], edge: u32) {
    for ((to, &gradient), winner) in to.iter_mut().zip(gradient).zip(winners) {
        *to = if winner.to_bits() == edge { gradient } else { 0.0 };
    }
}
