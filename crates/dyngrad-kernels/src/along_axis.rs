//! Applies a function to each *line* of an array: each row, or each column of each segment of rows.

use std::ops::Range;
use std::slice::from_raw_parts_mut;

use crate::axis_functions::{AxisFunction, Scratch, gather, running_sums, scatter};
use crate::columns::{COLUMNS, ColumnWise};
use crate::cpu::{Cpu, even_pieces};
use crate::integers::word_of;
use crate::moves::copy_rows;
use crate::narrow::{NARROW, with_width};
use crate::norms::{length, pull_back_length};
use crate::rows::{Rows, RowsMut, Write};
use crate::simd::{Vectors, enter, with_isa};
use crate::small_products::Transposed;
use crate::transpose::transpose_into;

/// Columns are turned into rows this many at a time, if they then take no more than so many floats.
const TURNED_COLUMNS: usize = 16;
const TURNED_FLOATS: usize = 1 << 20;
/// Results that are added to their target wait in this much room.
const ADDED_FLOATS: usize = 2048;

/// Segment number `index` of those that end at `ends`.
#[inline(always)]
pub(crate) fn segment(ends: &[u32], index: usize) -> Range<usize> {
    index.checked_sub(1).map_or(0, |previous| ends[previous] as usize)..ends[index] as usize
}

impl Cpu {
    /// Makes each line of `to` from the same line of both `inputs`.
    ///
    /// Without `ends` a line is a row. With them, which are for the inputs and then for `to`, it is a
    /// column of a segment.
    pub fn along_axis(
        &self,
        function: AxisFunction,
        inputs: [Rows<'_>; 2],
        ends: Option<[&[u32]; 3]>,
        to: RowsMut<'_>,
        write: Write,
    ) {
        assert!(to.distinct);
        if function == AxisFunction::Scatter && write == Write::Set {
            self.fill(RowsMut { ..to }, 0.0);
        }
        let (operands, width) = ([inputs[0], inputs[1], to.rows], to.width());
        assert!(ends.is_none() || operands.iter().all(|rows| rows.width() == width));
        let elements = [inputs[0], to.rows].map(|rows| rows.count() * rows.width());
        self.share(2 * (elements[0] + elements[1]), |part| {
            let mut lines = Lines { function, scratch: Scratch::default(), terms: Vec::new() };
            let Some(ends) = ends else {
                let mine = operands.map(|rows| rows.slice(part.of(to.count())));
                // SAFETY: the rows are distinct, and threads take different ones.
                return with_isa!(self.isa, |isa| unsafe { lines.of_rows(isa, mine, write) });
            };
            let (blocks, mut turned) = (width.div_ceil(COLUMNS), Default::default());
            let column_wise = ColumnWise::of(function, write, ends[2]);
            let mine = part.of(ends[2].len() * blocks);
            for block in 0..blocks {
                let (columns, first) =
                    (block * COLUMNS..width.min((block + 1) * COLUMNS), block * ends[2].len());
                let segments =
                    mine.start.saturating_sub(first)..mine.end.saturating_sub(first).min(ends[2].len());
                let operands = operands.map(|rows| rows.columns(columns.clone()));
                // SAFETY: the rows are distinct, and threads take different segments or different columns.
                with_isa!(self.isa, |isa| unsafe {
                    match column_wise {
                        Some(kind) => kind.apply(operands, ends, segments, write),
                        None => {
                            for index in segments {
                                let own = [0, 1, 2].map(|at| operands[at].slice(segment(ends[at], index)));
                                lines.of_columns(isa, own, write, &mut turned);
                            }
                        }
                    }
                });
            }
        });
    }
}

struct Lines {
    function: AxisFunction,
    scratch: Scratch,
    /// What is to be added to the target.
    terms: Vec<f32>,
}

impl Lines {
    /// Turns the columns into rows and back.
    ///
    /// # Safety
    /// The last operand must be writable, and the caller must have it to itself.
    #[inline(always)]
    unsafe fn of_columns<I: Vectors>(
        &mut self,
        isa: I,
        operands: [Rows<'_>; 3],
        write: Write,
        turned: &mut [Vec<f32>; 3],
    ) {
        let (lens, to) = (operands.map(|rows| rows.count()), operands[2]);
        // An odd number of cache lines keeps the lines from competing for the same few sets.
        let strides = lens.map(|len| if len < 128 { len } else { len.next_multiple_of(32) + 16 });
        let at_once = (TURNED_FLOATS / lens[0].max(lens[2]).max(1)).clamp(1, TURNED_COLUMNS);
        for first in (0..to.width()).step_by(at_once) {
            let columns = first..to.width().min(first + at_once);
            let lines = [0, 1, 2].map(|at| {
                let is_used = at != 1 || self.function.arity() > 1;
                turned[at].resize(if is_used { columns.len() * strides[at] } else { 0 }, 0.0);
                if at < self.function.arity() {
                    transpose_into(operands[at], 0..lens[at], columns.clone(), &mut turned[at], strides[at]);
                }
                let (stride, len) = if is_used { (strides[at], lens[at]) } else { (0, 0) };
                // SAFETY: the vector has just been given so many lines.
                unsafe { Rows::strided(turned[at].as_mut_ptr(), stride, columns.len(), len) }
            });
            // SAFETY: `turned` is borrowed exclusively.
            unsafe { set_rows(isa, self.function, lines, &mut self.scratch) };
            for row in 0..to.count() {
                // SAFETY: the caller's contract.
                let to = unsafe { from_raw_parts_mut(to.start(row).add(first), columns.len()) };
                for (column, to) in to.iter_mut().enumerate() {
                    let value = turned[2][column * strides[2] + row];
                    *to = if write == Write::Add { *to + value } else { value };
                }
            }
        }
    }

    /// # Safety
    /// The last operand must be writable, and the caller must have it to itself.
    #[inline(always)]
    unsafe fn of_rows<I: Vectors>(&mut self, isa: I, operands: [Rows<'_>; 3], write: Write) {
        let to = operands[2];
        if write == Write::Set || self.function == AxisFunction::Scatter {
            // SAFETY: the caller's contract.
            return unsafe { set_rows(isa, self.function, operands, &mut self.scratch) };
        }
        let at_once = (ADDED_FLOATS / to.width().max(1)).max(1);
        for rows in even_pieces(0..to.count(), at_once) {
            let [a, b, to] = operands.map(|operand| operand.slice(rows.clone()));
            self.terms.resize(to.count() * to.width(), 0.0);
            let terms = RowsMut::new(&mut self.terms, to.count(), to.width()).rows;
            // SAFETY: the terms are borrowed exclusively, and the rest is the caller's contract.
            unsafe {
                set_rows(isa, self.function, [a, b, terms], &mut self.scratch);
                copy_rows(isa, terms, to, write);
            }
        }
    }
}

/// Sets each row of the last operand, except that a scatter adds to it.
///
/// The cheap functions have loops of their own, since choosing one would take as long as a narrow row does.
///
/// # Safety
/// The last operand must be writable, and the caller must have it to itself.
#[inline(always)]
unsafe fn set_rows<I: Vectors>(
    isa: I,
    function: AxisFunction,
    operands: [Rows<'_>; 3],
    scratch: &mut Scratch,
) {
    use AxisFunction::*;
    let [from, second, to] = operands;
    assert!(from.count() == to.count() && second.count() == to.count());
    // SAFETY: the caller's contract, and each row is asked for once.
    let target = |row: usize| unsafe { from_raw_parts_mut(to.start(row), to.width()) };
    macro_rules! each_row {
        ($width:ident = $value:expr, |$a:pat_param, $b:pat_param, $to:pat_param| $body:expr) => {
            enter!(
                isa,
                with_width!($value, |$width| for row in 0..to.count() {
                    let ($a, $b, $to) = (from.row(row), second.row(row), target(row));
                    $body
                })
            )
        };
    }
    match (function, function.order().filter(|_| (1..NARROW).contains(&from.width()))) {
        (Scatter, _) => each_row!(width = from.width(), |a, b, to| scatter(&a[..width], b, to)),
        (Gather, _) => each_row!(width = to.width(), |a, b, to| gather(a, b, &mut to[..width])),
        (Cumsum | ReverseCumsum, _) => {
            each_row!(width = to.width(), |a, _, to| running_sums(
                &a[..width],
                function == ReverseCumsum,
                &mut to[..width]
            ))
        }
        (Normalize(norm), _) => {
            each_row!(width = to.width(), |a, _, to| norm.apply(&a[..width], &mut to[..width]))
        }
        (NormalizeGradient(norm), _) => {
            each_row!(width = to.width(), |a, b, to| norm.pull_back(&a[..width], b, &mut to[..width]))
        }
        (Length, _) => each_row!(width = from.width(), |a, _, to| to[0] = length(&a[..width])),
        (LengthGradient, _) => {
            each_row!(width = to.width(), |a, b, to| pull_back_length(&a[..width], b[0], &mut to[..width]))
        }
        (Product(transposed), _) => {
            let [height, depth, width] = Transposed::extents(operands.map(|rows| rows.width()));
            let spare = &mut vec![0.0; second.width()];
            each_row!(width = width, |a, b, to| transposed.multiply(a, b, [height, depth, width], to, spare))
        }
        (_, Some(order)) => match (from.flattened(), to.flattened()) {
            // Rows that lie end to end are searched side by side.
            (Some(words), Some(firsts)) if to.width() == 1 => {
                // SAFETY: the caller's contract.
                let firsts = unsafe { from_raw_parts_mut(firsts.start(0), firsts.width()) };
                enter!(
                    isa,
                    with_width!(from.width(), |width| {
                        for (to, words) in firsts.iter_mut().zip(words.row(0).chunks_exact(width)) {
                            *to = word_of(order.first_of_few(words) as i32);
                        }
                    })
                )
            }
            _ => each_row!(width = from.width(), |a, _, to| order.list_few(&a[..width], to)),
        },
        _ => enter!(
            isa,
            for row in 0..to.count() {
                function.apply::<I>(from.row(row), second.row(row), target(row), scratch);
            }
        ),
    }
}
