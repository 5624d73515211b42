//! A parameter's gradient. A table keeps only the entries that were looked up, until it is used whole.

use dyngrad_kernels::{Buffer, Cpu, OutOfMemory, Rows};
use rustc_hash::FxHashMap;

use super::host_copy;

pub(crate) struct Gradient {
    is_table: bool,
    entry_len: usize,
    /// All zeros, and so mostly out of memory, unless `dense_in_use`.
    dense: Buffer,
    dense_in_use: bool,
    /// The entries that have a gradient in `sparse`, in order, and the position of each.
    entries: Vec<u32>,
    positions: FxHashMap<u32, u32>,
    sparse: Vec<f32>,
}

/// The part of a gradient that an update has to read, and to leave zeroed.
pub(super) enum Pending<'a> {
    All(&'a mut [f32]),
    Entries(&'a [u32], &'a mut [f32]),
}

impl Gradient {
    pub(super) fn new(len: usize, entry_len: usize, is_table: bool) -> Result<Self, OutOfMemory> {
        let (dense, entries, positions, sparse) =
            (Buffer::zeroed(len)?, Vec::new(), FxHashMap::default(), Vec::new());
        Ok(Self { is_table, entry_len, dense, dense_in_use: false, entries, positions, sparse })
    }

    fn is_sparse(&self) -> bool {
        self.is_table && !self.dense_in_use
    }

    /// Makes the next update cover every entry.
    pub(crate) fn make_dense(&mut self) {
        if !self.dense_in_use {
            spread(&self.entries, &self.sparse, &mut self.dense);
            self.forget();
            self.dense_in_use = true;
        }
    }

    /// The whole gradient, to add to.
    pub(crate) fn dense_mut(&mut self) -> &mut [f32] {
        self.make_dense();
        &mut self.dense
    }

    pub(crate) fn entry_len(&self) -> usize {
        self.entry_len
    }

    /// The entries that have a gradient, and their rows of it, unless the gradient is whole.
    pub(crate) fn entries(&self) -> Option<(&[u32], &[f32])> {
        (!self.dense_in_use).then_some((&self.entries, &self.sparse))
    }

    pub(crate) fn add_to_entries(&mut self, cpu: &Cpu, entries: &[u32], from: Rows<'_>) {
        if !self.is_sparse() {
            return cpu.scatter_add(from, entries, self.dense_mut());
        }
        self.reach(entries);
        let positions: Vec<u32> = entries.iter().map(|entry| self.positions[entry]).collect();
        cpu.scatter_add(from, &positions, &mut self.sparse);
    }

    /// Makes the next update cover these entries.
    pub(crate) fn reach(&mut self, entries: &[u32]) {
        if !self.is_sparse() {
            return self.make_dense();
        }
        for &entry in entries {
            self.positions.entry(entry).or_insert_with(|| {
                self.entries.push(entry);
                self.entries.len() as u32 - 1
            });
        }
        self.sparse.resize(self.entries.len() * self.entry_len, 0.0);
    }

    pub(crate) fn sum_of_squares(&self, cpu: &Cpu) -> f64 {
        cpu.sum_of_squares(if self.dense_in_use { &self.dense } else { &self.sparse })
    }

    pub(crate) fn to_vec(&self) -> Result<Vec<f32>, OutOfMemory> {
        let mut whole = host_copy(&self.dense)?;
        spread(&self.entries, &self.sparse, &mut whole);
        Ok(whole)
    }

    /// Whether a backward pass has added anything, even zeros, since the gradient was last cleared.
    pub(crate) fn is_reached(&self) -> bool {
        self.dense_in_use || !self.entries.is_empty()
    }

    pub(crate) fn replace(&mut self, whole: Option<&[f32]>) {
        match whole {
            Some(whole) => self.dense_mut().copy_from_slice(whole),
            None => self.clear(),
        }
    }

    pub(crate) fn scale(&mut self, factor: f32) {
        let values: &mut [f32] = if self.dense_in_use { &mut self.dense } else { &mut self.sparse };
        values.iter_mut().for_each(|value| *value *= factor);
    }

    pub(crate) fn clear(&mut self) {
        if self.dense_in_use {
            self.dense.fill(0.0);
        }
        self.forget();
    }

    pub(super) fn pending(&mut self) -> Pending<'_> {
        if self.is_sparse() {
            Pending::Entries(&self.entries, &mut self.sparse)
        } else {
            Pending::All(&mut self.dense)
        }
    }

    /// Starts afresh, once `dense` is all zeros.
    pub(super) fn forget(&mut self) {
        self.dense_in_use = false;
        self.entries.clear();
        self.positions.clear();
        self.sparse.clear();
    }
}

fn spread(entries: &[u32], sparse: &[f32], dense: &mut [f32]) {
    let len = sparse.len().checked_div(entries.len()).unwrap_or(0);
    for (position, &entry) in entries.iter().enumerate() {
        dense[entry as usize * len..][..len].copy_from_slice(&sparse[position * len..][..len]);
    }
}
