//! Operands: rows of equal width, evenly spaced or gathered from anywhere.

use std::marker::PhantomData;
use std::ops::Range;

use rten_simd::ops::{BitOps, NumOps};

use crate::buffer::{LINE_BYTES, LINE_FLOATS};
use crate::narrow::write_piece;
use crate::simd::{Vectors, prefetch};

/// A kernel asks for this much of a later row. The processor foresees the rest.
pub(crate) const FETCHED_WIDTH: usize = 256;
/// A table's rows are asked for this many entries before they are needed.
const ENTRIES_AHEAD: usize = 8;

/// What a kernel does with the old contents of its output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    /// Replaces them.
    Set,
    /// Adds to them.
    Add,
}

#[derive(Clone, Copy)]
enum Layout {
    Strided { first: *mut f32, stride: usize },
    Gathered { starts: *const *mut f32, column: usize },
}

/// Rows that a kernel reads.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    layout: Layout,
    count: usize,
    width: usize,
    borrow: PhantomData<&'a [f32]>,
}

// SAFETY: `Rows` stands for a shared borrow of floats. Kernels write through `RowsMut` only to rows,
// or parts of rows, that they gave to one thread.
unsafe impl Sync for Rows<'_> {}

impl<'a> Rows<'a> {
    /// Views `data` as `count` consecutive rows.
    pub fn new(data: &'a [f32], count: usize, width: usize) -> Self {
        assert_eq!(Some(data.len()), count.checked_mul(width));
        // SAFETY: the rows tile the borrowed slice.
        unsafe { Self::strided(data.as_ptr().cast_mut(), width, count, width) }
    }

    /// Rows that start `stride` floats apart. A stride of zero repeats one row.
    ///
    /// # Safety
    /// Every row must be readable for `'a`.
    pub unsafe fn strided(first: *mut f32, stride: usize, count: usize, width: usize) -> Self {
        Self { layout: Layout::Strided { first, stride }, count, width, borrow: PhantomData }
    }

    /// Rows that start at the given addresses.
    ///
    /// # Safety
    /// Every row must be readable for `'a`.
    pub unsafe fn gathered(starts: &'a [*mut f32], width: usize) -> Self {
        let layout = Layout::Gathered { starts: starts.as_ptr(), column: 0 };
        Self { layout, count: starts.len(), width, borrow: PhantomData }
    }

    /// The `listed` rows, whose addresses are kept in `starts`.
    pub fn select(self, listed: &[u32], starts: &'a mut Vec<*mut f32>) -> Self {
        starts.resize(listed.len(), std::ptr::null_mut());
        self.list_starts(listed, starts);
        // SAFETY: they are some of these rows.
        unsafe { Self::gathered(starts, self.width) }
    }

    /// The number of rows.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    /// The floats in each row.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    /// The same rows, narrowed to `columns`.
    #[inline]
    pub(crate) fn columns(self, columns: Range<usize>) -> Self {
        assert!(columns.start <= columns.end && columns.end <= self.width);
        let layout = match self.layout {
            Layout::Strided { first, stride } => {
                Layout::Strided { first: first.wrapping_add(columns.start), stride }
            }
            Layout::Gathered { starts, column } => {
                Layout::Gathered { starts, column: column + columns.start }
            }
        };
        Self { layout, width: columns.len(), ..self }
    }

    /// Some of the rows.
    #[inline(always)]
    pub(crate) fn slice(self, rows: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.count);
        let layout = match self.layout {
            Layout::Strided { first, stride } => {
                Layout::Strided { first: first.wrapping_add(rows.start * stride), stride }
            }
            Layout::Gathered { starts, column } => {
                Layout::Gathered { starts: starts.wrapping_add(rows.start), column }
            }
        };
        Self { layout, count: rows.len(), ..self }
    }

    #[inline(always)]
    pub(crate) fn start(&self, row: usize) -> *mut f32 {
        assert!(row < self.count);
        match self.layout {
            Layout::Strided { first, stride } => first.wrapping_add(row * stride),
            // SAFETY: the table has `count` entries.
            Layout::Gathered { starts, column } => unsafe { *starts.add(row) }.wrapping_add(column),
        }
    }

    /// Starts to bring part of a row into the cache, if there is such a row. The processor cannot
    /// foresee gathered rows, and short ones end before it sees a pattern.
    #[inline(always)]
    pub(crate) fn prefetch(&self, row: usize, columns: &Range<usize>) {
        if row < self.count && columns.end <= self.width {
            let start = self.start(row).wrapping_add(columns.start);
            let (mut line, end) =
                (start.map_addr(|address| address & !(LINE_BYTES - 1)), start.wrapping_add(columns.len()));
            while line < end {
                prefetch(line);
                line = line.wrapping_add(LINE_FLOATS);
            }
        }
    }

    /// For a loop that has come to entry `at` of the `listed` rows: asks for a later one.
    #[inline(always)]
    pub(crate) fn prefetch_listed(&self, listed: &[u32], at: usize) {
        if let Some(&row) = listed.get(at + ENTRIES_AHEAD) {
            self.prefetch(row as usize, &(0..self.width.min(FETCHED_WIDTH)));
        }
    }

    /// Sets `starts` to where the `listed` rows start.
    #[inline(always)]
    pub(crate) fn list_starts(&self, listed: &[u32], starts: &mut [*mut f32]) {
        assert!(listed.iter().fold(true, |fits, &row| fits & ((row as usize) < self.count)));
        let pairs = starts.iter_mut().zip(listed);
        match self.layout {
            Layout::Strided { first, stride } => {
                pairs.for_each(|(start, &row)| *start = first.wrapping_add(row as usize * stride))
            }
            Layout::Gathered { .. } => pairs.for_each(|(start, &row)| *start = self.start(row as usize)),
        }
    }

    /// How far apart the rows start, if they are evenly spaced.
    #[inline(always)]
    pub(crate) fn stride(&self) -> Option<usize> {
        if let Layout::Strided { stride, .. } = self.layout { Some(stride) } else { None }
    }

    /// The floats of some rows, if those lie end to end.
    #[inline(always)]
    pub(crate) fn joined(&self, rows: &Range<usize>) -> Option<*mut [f32]> {
        let is_joined = rows.start < rows.end
            && rows.end <= self.count
            && match self.layout {
                Layout::Strided { stride, .. } => rows.len() == 1 || stride == self.width,
                // A batch of large nodes lists its rows, though most follow one another.
                Layout::Gathered { .. } => (rows.start + 1..rows.end)
                    .all(|row| self.start(row) == self.start(row - 1).wrapping_add(self.width)),
            };
        is_joined.then(|| std::ptr::slice_from_raw_parts_mut(self.start(rows.start), rows.len() * self.width))
    }

    /// All the floats as rows of another `width`, if they are evenly spaced and lie end to end. Those left over are dropped.
    #[inline(always)]
    pub(crate) fn regrouped(self, width: usize) -> Option<Self> {
        let floats =
            (self.count == 1 || self.stride().is_some()).then(|| self.joined(&(0..self.count)))??;
        let layout = Layout::Strided { first: floats.cast(), stride: width };
        Some(Self { layout, count: floats.len().checked_div(width)?, width, ..self })
    }

    /// All the floats as one row, if they lie end to end.
    #[inline(always)]
    pub(crate) fn flattened(self) -> Option<Self> {
        self.regrouped(self.count * self.width)
    }

    /// The one float that all the rows are, if that is so.
    #[inline(always)]
    pub(crate) fn as_constant(&self) -> Option<f32> {
        (self.width == 1 && self.count > 0 && self.stride() == Some(0)).then(|| self.row(0)[0])
    }

    /// One row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        // SAFETY: the constructors' contract.
        unsafe { std::slice::from_raw_parts(self.start(row), self.width) }
    }
}

/// Rows that a kernel writes.
pub struct RowsMut<'a> {
    pub(crate) rows: Rows<'a>,
    /// Whether no two rows overlap. Only then may threads share them out.
    pub(crate) distinct: bool,
}

impl<'a> RowsMut<'a> {
    /// The same rows, for one of several kernels that write them in turn.
    pub fn reborrow(&mut self) -> RowsMut<'_> {
        RowsMut { rows: self.rows, distinct: self.distinct }
    }

    /// Views `data` as `count` consecutive rows.
    pub fn new(data: &'a mut [f32], count: usize, width: usize) -> Self {
        assert_eq!(Some(data.len()), count.checked_mul(width));
        // SAFETY: the rows tile a slice that is borrowed exclusively.
        unsafe { Self::from_raw(Rows::strided(data.as_mut_ptr(), width, count, width), true) }
    }

    /// Views the first `width` of every `stride` floats in `data` as `count` rows.
    pub fn strided(data: &'a mut [f32], stride: usize, count: usize, width: usize) -> Self {
        assert!(count <= 1 || stride >= width);
        assert!(count == 0 || (count - 1).saturating_mul(stride).saturating_add(width) <= data.len());
        // SAFETY: the rows lie apart within a slice that is borrowed exclusively.
        unsafe { Self::from_raw(Rows::strided(data.as_mut_ptr(), stride, count, width), true) }
    }

    /// Makes rows writable.
    ///
    /// # Safety
    /// The rows must be writable for `'a` and overlap no other operand of the kernel that gets them,
    /// except that an elementwise program may store over the very elements that it has loaded. If
    /// `distinct`, they must not overlap one another.
    pub unsafe fn from_raw(rows: Rows<'a>, distinct: bool) -> Self {
        Self { rows, distinct }
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        self.rows.count
    }

    /// The floats in each row.
    pub fn width(&self) -> usize {
        self.rows.width
    }

    /// One row, to write.
    ///
    /// # Safety
    /// No other reference to the row may be in use meanwhile.
    #[inline(always)]
    #[expect(clippy::mut_from_ref, reason = "threads share the operand and take different rows")]
    pub(crate) unsafe fn row(&self, row: usize) -> &mut [f32] {
        // SAFETY: the constructors' contract, and the caller's.
        unsafe { std::slice::from_raw_parts_mut(self.rows.start(row), self.rows.width) }
    }

    /// The work to declare to [`Cpu::share`](crate::Cpu::share): none if rows overlap, to stay on one thread.
    pub(crate) fn shareable(&self, cycles: usize) -> usize {
        if self.distinct { cycles } else { 0 }
    }
}

/// Sets `to` from `from`, which is as long, or adds to it.
#[inline(always)]
pub(crate) fn write_row<I: Vectors>(isa: I, to: &mut [f32], from: &[f32], write: Write) {
    assert_eq!(to.len(), from.len());
    let Some(last) = to.len().checked_sub(I::LANES) else { return write_piece(to, from, write) };
    let ops = isa.f32();
    // The last vector may overlap the one before, so it is worked out first and stored last.
    let mut tail = ops.load(&from[last..]);
    match write {
        Write::Set => {
            for (to, from) in to.chunks_exact_mut(I::LANES).zip(from.chunks_exact(I::LANES)) {
                ops.store(ops.load(from), to);
            }
        }
        Write::Add => {
            tail = ops.add(tail, ops.load(&to[last..]));
            for (to, from) in to.chunks_exact_mut(I::LANES).zip(from.chunks_exact(I::LANES)) {
                ops.store(ops.add(ops.load(to), ops.load(from)), to);
            }
        }
    }
    ops.store(tail, &mut to[last..]);
}

/// Sets all of `to`, which has a vector's floats at least, to `value`, or adds that. The compiler's own loop would be slow
/// to enter and to leave.
#[inline(always)]
pub(crate) fn spread<I: Vectors>(isa: I, to: &mut [f32], value: f32, write: Write) {
    let ops = isa.f32();
    let (last, value) = (to.len() - I::LANES, ops.splat(value));
    let tail = if write == Write::Set { value } else { ops.add(ops.load(&to[last..]), value) };
    for to in to.chunks_exact_mut(I::LANES) {
        ops.store(if write == Write::Set { value } else { ops.add(ops.load(to), value) }, to);
    }
    ops.store(tail, &mut to[last..]);
}
