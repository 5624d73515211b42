//! The rows of a plan's indexed operands. They are listed in runs, since narrow rows would cost more to list than to move.

use dyngrad_kernels::OutOfMemory;

use super::Address;
use crate::base::memory::{catch_up, make_room};

/// Evenly spaced rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub start: Address,
    pub stride: u32,
    pub count: u32,
}

impl Run {
    pub(crate) fn starts(self) -> impl Iterator<Item = Address> {
        (0..self.count).map(move |row| self.start.plus(row * self.stride))
    }
}

/// A place in a [`RowTable`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Cursor {
    pub row: u32,
    /// The entry with that row, or an earlier one.
    entry: u32,
}

impl Cursor {
    pub(super) fn plus(self, rows: u32) -> Self {
        Self { row: self.row + rows, ..self }
    }
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    start: Address,
    stride: u32,
    /// The number of its first row in the table.
    row: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct RowTable {
    entries: Vec<Entry>,
    rows: u32,
}

impl RowTable {
    pub(crate) fn row_count(&self) -> u32 {
        self.rows
    }

    pub(super) fn end(&self) -> Cursor {
        Cursor { row: self.rows, entry: self.entries.len() as u32 }
    }

    pub(super) fn catch_up(&mut self, table: &Self) {
        catch_up(&mut self.entries, &table.entries);
        self.rows = table.rows;
    }

    pub(super) fn clear(&mut self) {
        self.entries.clear();
        self.rows = 0;
    }

    /// Only within [`fallibly`](crate::base::memory::fallibly). The run must not be empty.
    #[inline(always)]
    pub(super) fn push(&mut self, Run { start, stride, count }: Run) {
        make_room(&mut self.entries, 1);
        self.entries.push(Entry { start, stride, row: self.rows });
        self.rows = self.rows.checked_add(count).unwrap_or_else(|| too_many_rows());
    }

    /// The runs that make up `count` rows from `first` on.
    #[inline]
    pub(crate) fn runs(&self, mut first: Cursor, count: u32) -> impl Iterator<Item = Run> {
        let end = first.row + count;
        first = self.settled(first);
        std::iter::from_fn(move || self.next_run(&mut first, end))
    }

    /// The same place, with the very entry that has its row.
    #[inline]
    pub(super) fn settled(&self, Cursor { row, entry }: Cursor) -> Cursor {
        let later = self.entries.get(entry as usize + 1..).unwrap_or_default();
        let skipped = match later.first() {
            Some(next) if next.row <= row => later.partition_point(|later| later.row <= row),
            _ => 0,
        };
        Cursor { row, entry: entry + skipped as u32 }
    }

    /// Moves a [settled](Self::settled) cursor past a run, unless it has reached row `end`.
    #[inline(always)]
    pub(super) fn next_run(&self, cursor: &mut Cursor, end: u32) -> Option<Run> {
        if cursor.row >= end {
            return None;
        }
        let Entry { start, stride, row } = self.entries[cursor.entry as usize];
        let next = self.entries.get(cursor.entry as usize + 1).map_or(end, |next| next.row.min(end));
        let run = Run { start: start.plus((cursor.row - row) * stride), stride, count: next - cursor.row };
        *cursor = Cursor { row: next, entry: cursor.entry + 1 };
        Some(run)
    }
}

/// As if each row had an entry.
#[cold]
fn too_many_rows() -> ! {
    let bytes = size_of::<Entry>().saturating_mul(u32::MAX as usize);
    std::panic::resume_unwind(Box::new(OutOfMemory { bytes }))
}
