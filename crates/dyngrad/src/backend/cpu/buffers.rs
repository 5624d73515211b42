//! Turns a plan's offsets into the kernels' pointers.
//!
//! Every row is checked against its buffer here. That a step's outputs overlap neither one another nor
//! its inputs, and that a fork's branches keep apart, is the planner's promise, which debug builds check (`plan/overlap.rs`).

#![allow(unsafe_code, reason = "one step reads and writes different rows of the same buffers")]

use std::cell::Cell;
use std::marker::PhantomData;

use dyngrad_kernels::{self as kernels, RowsMut};
use smallvec::SmallVec;

use super::Operands;
use crate::backend::bindings::Binding;
use crate::plan::{Buffer, Cursor, Layout, RowSet, RowTable, Run};

/// The buffers that a plan refers to, borrowed while it runs.
#[derive(Clone)]
pub(in crate::backend) struct Borrowed<'a> {
    inputs: &'a [f32],
    arena: SmallVec<[(usize, *mut f32); 4]>,
    bindings: &'a [Binding],
    addresses: &'a RowTable,
    arena_borrow: PhantomData<&'a mut [f32]>,
}

// SAFETY: steps run at the same time only in the branches of a fork, none of which touches what another writes.
unsafe impl Sync for Borrowed<'_> {}

/// Those buffers, for a thread that runs steps.
pub(in crate::backend) struct Buffers<'a> {
    all: Borrowed<'a>,
    /// The pointers of the current step's indexed operands.
    tables: Tables,
}

/// Vectors that keep their contents in place while more are added.
#[derive(Default)]
struct Tables {
    used: Cell<Vec<Vec<*mut f32>>>,
    spare: Cell<Vec<Vec<*mut f32>>>,
}

impl<'a> Borrowed<'a> {
    pub(in crate::backend) fn new(
        inputs: &'a [f32],
        arena: &'a mut [kernels::Buffer],
        bindings: &'a [Binding],
        addresses: &'a RowTable,
    ) -> Self {
        let arena = arena.iter_mut().map(|chunk| (chunk.len(), chunk.as_mut_ptr()));
        Self { inputs, arena: arena.collect(), bindings, addresses, arena_borrow: PhantomData }
    }

    pub(in crate::backend) fn buffers(&self) -> Buffers<'a> {
        Buffers { all: self.clone(), tables: Tables::default() }
    }
}

impl Buffers<'_> {
    /// Ends a step. Borrowing `self` mutably proves that none of its operands is still in use.
    pub(super) fn finish_step(&mut self) {
        if !self.tables.used.get_mut().is_empty() {
            self.tables.spare.get_mut().append(self.tables.used.get_mut());
        }
    }

    /// A buffer's length and start.
    #[inline(always)]
    fn buffer(&self, buffer: Buffer, writable: bool) -> (usize, *mut f32) {
        let read_only = |data: &[f32]| {
            assert!(!writable, "plans write only to the arena");
            (data.len(), data.as_ptr().cast_mut())
        };
        match buffer {
            Buffer::Arena(chunk) => self.all.arena[chunk as usize],
            Buffer::Inputs => read_only(self.all.inputs),
            Buffer::Weights(binding) => read_only(self.all.bindings[binding as usize].floats()),
        }
    }

    #[inline(always)]
    fn resolve(&self, rows: RowSet, writable: bool) -> kernels::Rows<'_> {
        let (count, width) = (rows.count as usize, rows.width as usize);
        if count == 0 || width == 0 {
            return kernels::Rows::new(&[], count, width);
        }
        match rows.layout {
            Layout::Strided { first, stride } => {
                let first = pointer(
                    self.buffer(first.buffer, writable),
                    first.offset,
                    (count - 1) * stride as usize + width,
                );
                // SAFETY: the last row ends within a buffer that is borrowed for longer than `self`.
                unsafe { kernels::Rows::strided(first, stride as usize, count, width) }
            }
            Layout::Indexed { first, column } => self.gather(first, column, rows, writable),
        }
    }

    fn gather(&self, first: Cursor, column: u32, rows: RowSet, writable: bool) -> kernels::Rows<'_> {
        let width = rows.width as usize;
        let (mut used, mut spare) = (self.tables.used.take(), self.tables.spare.take());
        let mut table = spare.pop().unwrap_or_default();
        table.clear();
        crate::base::memory::make_room(&mut table, rows.count as usize);
        for Run { start, stride, count } in self.all.addresses.runs(first, rows.count) {
            let (stride, count) = (stride as usize, count as usize);
            let first = pointer(
                self.buffer(start.buffer, writable),
                start.offset + column,
                (count - 1) * stride + width,
            );
            match count {
                1 => table.push(first),
                _ => table.extend((0..count).map(|row| first.wrapping_add(row * stride))),
            }
        }
        let (starts, count) = (table.as_ptr(), table.len());
        used.push(table);
        self.tables.used.set(used);
        self.tables.spare.set(spare);
        // SAFETY: each row lies within a borrowed buffer. The table's heap block stays as it is until
        // `finish_step`, which cannot be called while the result borrows `self`.
        unsafe { kernels::Rows::gathered(std::slice::from_raw_parts(starts, count), width) }
    }

    #[inline]
    pub(super) fn write_overlapping(&self, rows: RowSet, overlapping: bool) -> RowsMut<'_> {
        // SAFETY: the rows are in the arena, which is borrowed mutably; the rest is the planner's promise.
        unsafe { RowsMut::from_raw(self.resolve(rows, true), !overlapping) }
    }
}

/// The start of `len` floats at `offset` in a buffer.
#[inline(always)]
fn pointer((capacity, first): (usize, *mut f32), offset: u32, len: usize) -> *mut f32 {
    assert!(offset as usize + len <= capacity, "a plan reaches past the end of a buffer");
    first.wrapping_add(offset as usize)
}

impl Operands for Buffers<'_> {
    #[inline]
    fn read(&self, rows: RowSet) -> kernels::Rows<'_> {
        self.resolve(rows, false)
    }

    #[inline]
    fn write(&self, rows: RowSet) -> RowsMut<'_> {
        self.write_overlapping(rows, false)
    }
}
