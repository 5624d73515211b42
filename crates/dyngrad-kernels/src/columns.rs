//! The functions of a line that can go down many columns side by side, reading the rows as they lie.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::slice::from_raw_parts_mut;

use crate::along_axis::segment;
use crate::axis_functions::{AxisFunction, position};
use crate::folds::higher;
use crate::integers::word_of;
use crate::narrow::{with_width, with_write};
use crate::ranking::Order;
use crate::rows::{Rows, Write};

/// The most columns at a time.
pub(crate) const COLUMNS: usize = 1024;
/// A single column of so many rows is better searched as one row.
const LONG: usize = 64;
/// Among so few rows, as in pooling, comparing an index with each is quicker than following it.
const FEW: usize = 4;

#[derive(Clone, Copy)]
pub(crate) enum ColumnWise {
    First(Order),
    Peak,
    Gather,
    Scatter,
    Cumsum { backwards: bool },
}

impl ColumnWise {
    /// `ends` are those of the result's segments.
    pub(crate) fn of(function: AxisFunction, write: Write, ends: &[u32]) -> Option<Self> {
        let has_single_rows = || (1..).zip(ends).all(|(count, &end)| end == count);
        match (function, write) {
            (AxisFunction::Scatter, _) => Some(Self::Scatter),
            (AxisFunction::Cumsum, _) => Some(Self::Cumsum { backwards: false }),
            (AxisFunction::ReverseCumsum, _) => Some(Self::Cumsum { backwards: true }),
            (_, Write::Add) => None,
            (AxisFunction::Gather, _) => Some(Self::Gather),
            (AxisFunction::Peak, _) => Some(Self::Peak),
            _ => function.order().filter(|_| has_single_rows()).map(Self::First),
        }
    }

    /// Goes through some `segments` of operands that have one width, of at most [`COLUMNS`].
    ///
    /// # Safety
    /// The last operand must be writable, and the caller must have those segments of it to itself.
    #[inline(always)]
    pub(crate) unsafe fn apply(
        self,
        operands: [Rows<'_>; 3],
        ends: [&[u32]; 3],
        segments: Range<usize>,
        write: Write,
    ) {
        let [a, b, to] = operands;
        assert!(a.width() == to.width() && b.width() == to.width() && to.width() <= COLUMNS);
        macro_rules! each_segment {
            (|$width:ident, $a:ident, $b:pat_param, $to:ident, $row_of:ident| $body:expr) => {
                with_width!(to.width(), |$width| for index in segments {
                    let ($a, $b) = (a.slice(segment(ends[0], index)), b.slice(segment(ends[1], index)));
                    let $to = to.slice(segment(ends[2], index));
                    // SAFETY: the caller's contract, and no row is asked for while it is in use.
                    let $row_of = |row: usize| unsafe { from_raw_parts_mut($to.start(row), $width) };
                    $body
                })
            };
        }
        match self {
            Self::First(order) => {
                let (mut bars, mut best) = ([0; COLUMNS], [0; COLUMNS]);
                each_segment!(|width, a, _, to, row_of| {
                    if width == 1
                        && a.count() >= LONG
                        && let Some(line) = a.flattened()
                    {
                        row_of(0)[0] = word_of(order.first(line.row(0)) as i32);
                        continue;
                    }
                    let (bars, best) = (&mut bars[..width], &mut best[..width]);
                    for ((bar, best), &word) in bars.iter_mut().zip(&mut *best).zip(a.row(0)) {
                        (*bar, *best) = (order.rank(word), 0);
                    }
                    for row in 1..a.count() {
                        for ((bar, best), &word) in bars.iter_mut().zip(&mut *best).zip(&a.row(row)[..width])
                        {
                            let rank = order.rank(word);
                            (*best, *bar) = (if rank > *bar { row as i32 } else { *best }, rank.max(*bar));
                        }
                    }
                    row_of(0).iter_mut().zip(best).for_each(|(to, best)| *to = word_of(*best));
                })
            }
            Self::Peak => {
                let mut peaks = [0.0; COLUMNS];
                each_segment!(|width, a, _, to, row_of| {
                    let peaks = &mut peaks[..width];
                    peaks.fill(f32::NEG_INFINITY);
                    for row in 0..a.count() {
                        for (peak, &value) in peaks.iter_mut().zip(&a.row(row)[..width]) {
                            *peak = higher(*peak, value);
                        }
                    }
                    row_of(0)
                        .iter_mut()
                        .zip(peaks)
                        .for_each(|(to, peak)| *to = if peak.is_finite() { *peak } else { 0.0 });
                })
            }
            Self::Gather => each_segment!(|width, a, b, to, row_of| for row in 0..to.count() {
                let (to, indices) = (row_of(row), &b.row(row)[..width]);
                if (1..=FEW).contains(&a.count()) {
                    for source in 0..a.count() {
                        for ((to, &value), &index) in to.iter_mut().zip(&a.row(source)[..width]).zip(indices)
                        {
                            let old = if source == 0 { f32::NAN } else { *to };
                            *to = select_unpredictable(index.to_bits() == source as u32, value, old);
                        }
                    }
                    continue;
                }
                for (column, (to, &index)) in to.iter_mut().zip(indices).enumerate() {
                    *to = position(index, a.count()).map_or(f32::NAN, |index| a.row(index)[..width][column]);
                }
            }),
            Self::Scatter => each_segment!(|width, a, b, to, row_of| for row in 0..a.count() {
                let (values, indices) = (&a.row(row)[..width], &b.row(row)[..width]);
                if to.count() <= FEW {
                    for target in 0..to.count() {
                        for ((to, &value), &index) in row_of(target).iter_mut().zip(values).zip(indices) {
                            *to += select_unpredictable(index.to_bits() == target as u32, value, 0.0);
                        }
                    }
                    continue;
                }
                for (column, (&value, &index)) in values.iter().zip(indices).enumerate() {
                    if let Some(index) = position(index, to.count()) {
                        row_of(index)[column] += value;
                    }
                }
            }),
            Self::Cumsum { backwards } => {
                let mut totals = [0.0; COLUMNS];
                with_write!(write, |write| each_segment!(|width, a, _, to, row_of| {
                    let totals = &mut totals[..width];
                    totals.fill(0.0);
                    for row in (0..a.count()).map(|row| if backwards { a.count() - 1 - row } else { row }) {
                        for ((total, &value), to) in
                            totals.iter_mut().zip(&a.row(row)[..width]).zip(row_of(row))
                        {
                            *total += f64::from(value);
                            *to = if write == Write::Add { *to + *total as f32 } else { *total as f32 };
                        }
                    }
                }))
            }
        }
    }
}
