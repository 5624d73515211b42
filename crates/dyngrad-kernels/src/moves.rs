//! Kernels that copy, fill and add up rows.

use std::ops::Range;
use std::slice::from_raw_parts_mut;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::along_axis::segment;
use crate::buffer::LINE_FLOATS;
use crate::cpu::Cpu;
use crate::denormals::FlushDenormals;
use crate::folds::sum_of;
use crate::narrow::{NARROW, copy_narrow, with_width, with_write, write_piece};
use crate::rows::{FETCHED_WIDTH, Rows, RowsMut, Write, spread, write_row};
use crate::simd::{Vectors, prefetch, with_isa};

/// Columns summed at a time.
const SUM_BLOCK: usize = 256;
const SHARED_WIDTH: usize = 8 * LINE_FLOATS;
/// Threads share out rows that may overlap if they are this wide, in blocks of memory of so many floats.
const OWNED_WIDTH: usize = 4 * LINE_FLOATS;
const OWNED_FLOATS: usize = 1024;
/// Rows that are added to one are summed in blocks of this many.
const SUMMED_ROWS: usize = 256;
const ROWS_AHEAD: usize = 4;
/// Squares are summed in blocks of this many, so that threads do not change the rounding.
const SQUARES_BLOCK: usize = 1 << 14;

/// The rough cost of passing `rows` through the cache.
fn traffic(rows: &Rows<'_>) -> usize {
    rows.count() * (4 + rows.width() / 3)
}

impl Cpu {
    /// Sets every element to `value`.
    pub fn fill(&self, to: RowsMut<'_>, value: f32) {
        let value = [value];
        // SAFETY: every row is `value`.
        let from = unsafe { Rows::strided(value.as_ptr().cast_mut(), 0, to.count(), 1) };
        self.copy(from, to, Write::Set);
    }

    /// Copies or adds each row of `from` to the same row of `to`, in order.
    ///
    /// A row of width 1 is repeated across a wider one, and a wider one is summed into it.
    pub fn copy(&self, from: Rows<'_>, to: RowsMut<'_>, write: Write) {
        assert_eq!(from.count(), to.rows.count());
        assert!(from.width() == to.rows.width() || from.width() == 1 || to.rows.width() == 1);
        let is_sum = to.rows.stride() == Some(0) && from.width() == to.width() && write == Write::Add;
        if is_sum && from.count() >= 4 * SUMMED_ROWS && from.width() >= NARROW {
            return self.sum_in_blocks(from, to);
        }
        // Fewer rows that are added to one can be shared out by columns.
        let by_columns =
            to.rows.stride() == Some(0) && from.width() == to.width() && from.width() >= SHARED_WIDTH;
        let cycles = traffic(&from).max(traffic(&to.rows));
        if !to.distinct && !by_columns && from.width() == to.width() && from.width() >= OWNED_WIDTH {
            return self.write_owned(from, |row| to.rows.start(row), write);
        }
        self.share(if by_columns { cycles } else { to.shareable(cycles) }, |part| {
            let (from, to) = match by_columns {
                true => {
                    let lines = part.of(from.width().div_ceil(LINE_FLOATS));
                    let columns = lines.start * LINE_FLOATS..from.width().min(lines.end * LINE_FLOATS);
                    (from.columns(columns.clone()), to.rows.columns(columns))
                }
                false => (from.slice(part.of(from.count())), to.rows.slice(part.of(from.count()))),
            };
            // SAFETY: threads take different columns of one row, or else different rows that are distinct.
            with_isa!(self.isa, |isa| unsafe { copy_rows(isa, from, to, write) });
        });
    }

    /// Adds many rows to the one of `to`, as for a bias. The blocks are fixed, so threads do not change the rounding.
    fn sum_in_blocks(&self, from: Rows<'_>, to: RowsMut<'_>) {
        let (count, width) = (from.count().div_ceil(SUMMED_ROWS), from.width());
        let mut sums = vec![0.0; count * width];
        let sums = RowsMut::new(&mut sums, count, width);
        self.share(traffic(&from), |part| {
            for block in part.of(count) {
                let rows = from.slice(block * SUMMED_ROWS..from.count().min((block + 1) * SUMMED_ROWS));
                // SAFETY: every row is the block's own sum, and threads take different blocks.
                with_isa!(self.isa, |isa| unsafe {
                    copy_rows(
                        isa,
                        rows,
                        Rows::strided(sums.rows.start(block), 0, rows.count(), width),
                        Write::Add,
                    )
                });
            }
        });
        self.copy(sums.rows, RowsMut { rows: to.rows.slice(0..count), ..to }, Write::Add);
    }

    /// Writes each row of `from` at the address that `start` gives, in order. Since rows may overlap in any way, threads share
    /// out the memory, and each goes through all the rows.
    fn write_owned(&self, from: Rows<'_>, start: impl Fn(usize) -> *mut f32 + Sync, write: Write) {
        let (width, cycles) = (from.width(), traffic(&from));
        self.share_once(cycles, |part| {
            with_isa!(self.isa, |isa| with_write!(write, |write| for row in 0..from.count() {
                let later = start((row + ROWS_AHEAD).min(from.count() - 1));
                if part.owns(later.addr() / size_of::<f32>() / OWNED_FLOATS) {
                    (0..width.min(FETCHED_WIDTH))
                        .step_by(LINE_FLOATS)
                        .for_each(|at| prefetch(later.wrapping_add(at)));
                    from.prefetch(row + ROWS_AHEAD, &(0..width.min(FETCHED_WIDTH)));
                }
                let (start, mut column) = (start(row), 0);
                while column < width {
                    let place = start.addr() / size_of::<f32>() + column;
                    let end = if part.count == 1 {
                        width
                    } else {
                        width.min(column + OWNED_FLOATS - place % OWNED_FLOATS)
                    };
                    if part.owns(place / OWNED_FLOATS) {
                        // SAFETY: the piece lies in a writable row, and in a block that no other thread has.
                        let to = unsafe { from_raw_parts_mut(start.add(column), end - column) };
                        write_row(isa, to, &from.row(row)[column..end], write);
                    }
                    column = end;
                }
            }))
        });
    }

    /// Copies the listed rows of `table`.
    pub fn gather(&self, table: Rows<'_>, listed: &[u32], to: RowsMut<'_>) {
        assert_eq!((listed.len(), table.width()), (to.rows.count(), to.rows.width()));
        self.share(to.shareable(traffic(&to.rows)), |part| {
            with_width!(table.width(), |width| for row in part.of(listed.len()) {
                table.prefetch_listed(listed, row);
                // SAFETY: threads take different rows, and only if they are distinct.
                write_piece(
                    &mut unsafe { to.row(row) }[..width],
                    table.row(listed[row] as usize),
                    Write::Set,
                );
            })
        });
    }

    /// Adds each row of `from` to the listed row of `table`, in order.
    pub fn scatter_add(&self, from: Rows<'_>, listed: &[u32], table: &mut [f32]) {
        assert_eq!(listed.len(), from.count());
        let width = from.width();
        if width >= OWNED_WIDTH {
            let count = table.len() / width;
            let table = RowsMut::new(&mut table[..count * width], count, width);
            assert!(listed.iter().all(|&entry| (entry as usize) < table.count()));
            return self.write_owned(from, |row| table.rows.start(listed[row] as usize), Write::Add);
        }
        let _flush = FlushDenormals::new();
        with_isa!(self.isa, |isa| for (row, &entry) in listed.iter().enumerate() {
            write_row(isa, &mut table[entry as usize * width..][..width], from.row(row), Write::Add);
        });
    }

    /// Sets row `i` of `to` to the sum of the rows of `from` between `ends[i - 1]` and `ends[i]`.
    pub fn sum_segments(&self, from: Rows<'_>, ends: &[u32], to: RowsMut<'_>) {
        assert_eq!((ends.len(), from.width()), (to.rows.count(), to.rows.width()));
        let (width, blocks) = (from.width(), from.width().div_ceil(SUM_BLOCK));
        self.share(to.shareable(traffic(&from)), |part| {
            // In f64, because a loss may add up millions of terms.
            let (mut totals, mine) = ([0.0f64; SUM_BLOCK], part.of(ends.len() * blocks));
            // SAFETY: threads take different blocks of the rows, and only if they are distinct.
            let block = |row, first, len| unsafe { from_raw_parts_mut(to.rows.start(row).add(first), len) };
            with_isa!(self.isa, |isa| if width < NARROW {
                with_width!(width, |width| for row in mine {
                    sum_narrow(from.slice(segment(ends, row)), block(row, 0, width), &mut totals);
                })
            } else {
                for item in mine {
                    let (row, first) =
                        if blocks == 1 { (item, 0) } else { (item / blocks, item % blocks * SUM_BLOCK) };
                    let totals = &mut totals[..SUM_BLOCK.min(width - first)];
                    totals.fill(0.0);
                    add_up(from, segment(ends, row), first, totals);
                    let to = block(row, first, totals.len());
                    to.iter_mut().zip(totals).for_each(|(to, total)| *to = *total as f32);
                }
            });
        });
    }

    /// The sum of the squares, which cannot overflow.
    pub fn sum_of_squares(&self, values: &[f32]) -> f64 {
        let sums: Vec<_> = values.chunks(SQUARES_BLOCK).map(|block| (block, AtomicU64::new(0))).collect();
        self.share(values.len() / 4, |part| {
            for (block, sum) in &sums[part.of(sums.len())] {
                let own =
                    with_isa!(self.isa, |isa| sum_of(block, |value| f64::from(value) * f64::from(value)));
                sum.store(own.to_bits(), Relaxed);
            }
        });
        sums.into_iter().fold(0.0, |total, (_, sum)| total + f64::from_bits(sum.into_inner()))
    }
}

/// [`Cpu::copy`] on one thread.
///
/// # Safety
/// `to` must be writable, and the caller must have it to itself.
#[inline(always)]
pub(crate) unsafe fn copy_rows<I: Vectors>(isa: I, from: Rows<'_>, to: Rows<'_>, write: Write) {
    // Rows that lie end to end are one long row.
    let (from, to) = match (from.flattened(), to.flattened()) {
        (Some(whole), Some(target)) if from.width() == to.width() => (whole, target),
        (_, Some(target)) if from.as_constant().is_some() => (from.slice(0..1), target),
        _ => (from, to),
    };
    if from.width().max(to.width()) < NARROW {
        // SAFETY: the caller's contract.
        return unsafe { copy_narrow(from, to, write) };
    }
    // The processor foresees rows that lie end to end, or that repeat.
    let is_scattered = from.stride().is_none_or(|stride| stride > from.width());
    let (to, fetched) = (RowsMut { rows: to, distinct: false }, 0..from.width().min(FETCHED_WIDTH));
    macro_rules! each_row {
        (|$from:ident, $to:ident| $body:expr) => {
            for row in 0..to.count() {
                if is_scattered {
                    from.prefetch(row + ROWS_AHEAD, &fetched);
                }
                // SAFETY: the caller's contract.
                let ($from, $to) = (from.row(row), unsafe { to.row(row) });
                $body
            }
        };
    }
    with_write!(write, |write| match (from.width(), to.width()) {
        (1, _) => each_row!(|from, to| spread(isa, to, from[0], write)),
        (_, 1) => each_row!(|from, to| write_piece(&mut to[..1], &[sum_of(from, f64::from) as f32], write)),
        _ => each_row!(|from, to| write_row(isa, to, from, write)),
    });
}

/// Adds each of the `rows` to the `totals`, as far as those reach from column `first`.
#[inline(always)]
fn add_up(from: Rows<'_>, rows: Range<usize>, first: usize, totals: &mut [f64]) {
    // The processor does not foresee pieces of rows.
    let is_piece = totals.len() < from.width();
    for row in rows {
        if is_piece {
            from.prefetch(row + ROWS_AHEAD, &(first..first + totals.len()));
        }
        let from = &from.row(row)[first..][..totals.len()];
        for (total, &value) in totals.iter_mut().zip(from) {
            *total += f64::from(value);
        }
    }
}

/// Sets `to` to the sum of narrow rows. Those that lie end to end are added many at a time, side by side.
#[inline(always)]
fn sum_narrow(from: Rows<'_>, to: &mut [f32], spare: &mut [f64; SUM_BLOCK]) {
    let (width, mut totals, mut done) = (to.len(), [0.0; NARROW], 0);
    // A long sum takes more at a time, so that an addition need not wait for the one before.
    let together =
        if from.count() >= 4 * SUM_BLOCK { (SUM_BLOCK / width.max(1)).min(4 * NARROW) } else { NARROW };
    if from.count() >= 4 * NARROW
        && let Some(wide) = from.regrouped(together * width)
    {
        let sums = &mut spare[..wide.width()];
        sums.fill(0.0);
        add_up(wide, 0..wide.count(), 0, sums);
        sums.chunks_exact(width)
            .for_each(|sums| totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum));
        done = wide.count() * together;
    }
    add_up(from, done..from.count(), 0, &mut totals[..width]);
    to.iter_mut().zip(totals).for_each(|(to, total)| *to = total as f32);
}
