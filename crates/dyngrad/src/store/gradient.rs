//! A parameter's gradient. A table keeps only the entries that were looked up, until it is used whole.

use dyngrad_gpu::{self as device, Array, Gpu, Squares, Verdict};
use dyngrad_kernels::{Buffer, Cpu, OutOfMemory, Rows};
use rustc_hash::FxHashMap;

use super::Processor;
use super::gpu;
use crate::base::error::{Error, Result};
use crate::base::memory::{give_up, host_copy, host_zeros};

pub(crate) struct Gradient {
    is_table: bool,
    len: usize,
    entry_len: usize,
    /// All zeros, and so mostly out of memory, unless `dense_in_use`. It is empty once it has been released.
    dense: Buffer,
    dense_in_use: bool,
    /// The entries that have a gradient in `sparse`, in order, and the position of each.
    entries: Vec<u32>,
    positions: FxHashMap<u32, u32>,
    /// Zeros may follow their rows. An update leaves those, which saves one thread from writing them for the next step.
    sparse: Vec<f32>,
    /// The whole gradient, while it is on a GPU. `dense` is then all zeros, and `sparse` is empty.
    away: Option<Array>,
}

/// The part of a gradient that an update has to read, and to leave zeroed.
pub(super) enum Pending<'a> {
    All(&'a mut [f32]),
    Entries(&'a [u32], &'a mut [f32]),
}

/// A copy of a gradient: the whole, or else some entries. It stays where the gradient was.
#[derive(Default)]
pub(super) struct SavedGradient {
    entries: Option<Vec<u32>>,
    values: Vec<f32>,
    away: Option<Array>,
}

impl Gradient {
    pub(super) fn new(len: usize, entry_len: usize, is_table: bool) -> Result<Self, OutOfMemory> {
        let (dense, entries, positions, sparse) =
            (Buffer::zeroed(len)?, Vec::new(), FxHashMap::default(), Vec::new());
        Ok(Self {
            is_table,
            len,
            entry_len,
            dense,
            dense_in_use: false,
            entries,
            positions,
            sparse,
            away: None,
        })
    }

    fn is_sparse(&self) -> bool {
        self.is_table && !self.dense_in_use
    }

    /// The floats in use, which must be on the host.
    fn values(&self) -> &[f32] {
        if self.dense_in_use { &self.dense } else { &self.sparse[..self.floats_in_use()] }
    }

    fn values_mut(&mut self) -> &mut [f32] {
        let len = self.floats_in_use();
        if self.dense_in_use { &mut self.dense } else { &mut self.sparse[..len] }
    }

    /// Discards it and frees its memory, for weights that are unlikely to get another.
    pub(super) fn release(&mut self) {
        self.forget();
        (self.dense, self.sparse, self.away) = Default::default();
    }

    /// Makes the next update cover every entry.
    pub(crate) fn make_dense(&mut self) {
        if !self.dense_in_use {
            self.dense.make_room(self.len).unwrap_or_else(|refusal| give_up(refusal));
            spread(&self.entries, &self.sparse, self.entry_len, &mut self.dense);
            self.sparse.clear();
            self.forget();
            self.dense_in_use = true;
        }
    }

    /// Moves the gradient to the host, which is where it must be to be lent or added to there.
    pub(crate) fn bring_home(&mut self) -> Result<()> {
        let Some(array) = &self.away else { return Ok(()) };
        match self.dense_in_use {
            true => array.gpu().read(array.whole(), &mut self.dense).map_err(Error::of_gpu)?,
            false => self.sparse = self.with_rows(array, |rows| gpu::download(array.gpu(), rows))?,
        }
        self.away = None;
        Ok(())
    }

    /// Moves the gradient to `gpu`, and returns all of it.
    pub(crate) fn on(&mut self, gpu: &Gpu) -> Result<Array> {
        if let Some(array) = self.away.as_ref().filter(|array| array.gpu() == gpu) {
            return Ok(array.clone());
        }
        self.bring_home()?;
        let array = gpu.zeroed(self.len).map_err(Error::of_gpu)?;
        let values = self.values();
        self.with_rows(&array, |rows| gpu.write(values, rows)).map_err(Error::of_gpu)?;
        if self.dense_in_use {
            self.dense.fill(0.0);
        }
        self.sparse.clear();
        Ok(self.away.insert(array).clone())
    }

    /// The whole gradient on `gpu`, to add to.
    pub(crate) fn dense_on(&mut self, gpu: &Gpu) -> Result<Array> {
        self.on(gpu).inspect(|_| self.make_dense())
    }

    /// Lends the rows of a whole gradient that are in use.
    fn with_rows<T>(&self, whole: &Array, work: impl FnOnce(device::GpuRows<'_>) -> T) -> T {
        match self.dense_in_use {
            true => work(whole.whole()),
            false => work(device::GpuRows::listed(
                whole.start(),
                &gpu::offsets(&self.entries, self.entry_len),
                self.entry_len as u32,
            )),
        }
    }

    /// The entries that an update covers, unless that is all.
    pub(super) fn sparse_entries(&self) -> Option<&[u32]> {
        self.is_sparse().then_some(&self.entries)
    }

    /// The whole gradient, to add to.
    pub(crate) fn dense_mut(&mut self) -> &mut [f32] {
        debug_assert!(self.away.is_none());
        self.make_dense();
        &mut self.dense
    }

    pub(crate) fn entry_len(&self) -> usize {
        self.entry_len
    }

    /// The entries that have a gradient, and their rows of it, unless the gradient is whole.
    pub(crate) fn entries(&self) -> Option<(&[u32], &[f32])> {
        (!self.dense_in_use).then(|| (&self.entries[..], self.values()))
    }

    pub(crate) fn add_to_entries(&mut self, cpu: &Cpu, entries: &[u32], from: Rows<'_>) {
        if !self.is_sparse() {
            return cpu.scatter_add(from, entries, self.dense_mut());
        }
        let positions = self.positions_of(entries);
        cpu.scatter_add(from, &positions, &mut self.sparse);
    }

    /// Makes the next update cover these entries.
    pub(crate) fn reach(&mut self, entries: &[u32]) {
        if !self.is_sparse() {
            return self.make_dense();
        }
        self.positions_of(entries);
    }

    /// Those in `sparse`, which gains a row of zeros for each entry that is new.
    fn positions_of(&mut self, entries: &[u32]) -> Vec<u32> {
        let position = |&entry: &u32| {
            *self.positions.entry(entry).or_insert_with(|| {
                self.entries.push(entry);
                self.entries.len() as u32 - 1
            })
        };
        let positions = entries.iter().map(position).collect();
        if self.away.is_none() && self.sparse.len() < self.floats_in_use() {
            self.sparse.resize(self.floats_in_use(), 0.0);
        }
        positions
    }

    pub(crate) fn to_vec(&self) -> Result<Vec<f32>> {
        if let Some(array) = &self.away {
            return gpu::download(array.gpu(), array.whole());
        }
        let mut whole = host_zeros(self.len)?;
        if self.dense_in_use {
            whole.copy_from_slice(&self.dense);
        }
        spread(&self.entries, &self.sparse, self.entry_len, &mut whole);
        Ok(whole)
    }

    /// Whether a backward pass has added anything, even zeros, since the gradient was last cleared.
    pub(crate) fn is_reached(&self) -> bool {
        self.dense_in_use || !self.entries.is_empty()
    }

    pub(crate) fn replace(&mut self, whole: Option<&[f32]>) {
        match whole {
            Some(whole) => {
                self.away = None;
                self.dense_mut().copy_from_slice(whole);
            }
            None => self.clear(),
        }
    }

    pub(super) fn floats_in_use(&self) -> usize {
        if self.dense_in_use { self.dense.len() } else { self.entries.len() * self.entry_len }
    }

    pub(super) fn save(&self) -> Result<SavedGradient> {
        let entries = (!self.dense_in_use).then(|| self.entries.clone());
        if let Some(array) = &self.away {
            let copy = array.gpu().allocate(self.floats_in_use()).map_err(Error::of_gpu)?;
            self.with_rows(array, |rows| array.gpu().copy(rows, copy.rows(rows.count, rows.width)));
            return Ok(SavedGradient { entries, values: Vec::new(), away: Some(copy) });
        }
        let values = self.values();
        Ok(SavedGradient { entries, values: host_copy(values).map_err(Error::out_of_memory)?, away: None })
    }

    pub(super) fn restore(&mut self, cpu: &Cpu, SavedGradient { entries, values, away }: &SavedGradient) {
        self.clear();
        if let Some(copy) = away
            && let Ok(array) = self.on(copy.gpu())
        {
            match entries {
                None => self.make_dense(),
                Some(entries) => self.reach(entries),
            }
            self.with_rows(&array, |rows| array.gpu().copy(copy.rows(rows.count, rows.width), rows));
        }
        match entries {
            _ if values.is_empty() => {}
            None => self.replace(Some(values)),
            Some(entries) => {
                self.away = None;
                self.add_to_entries(cpu, entries, Rows::new(values, entries.len(), self.entry_len));
            }
        }
    }

    pub(crate) fn scale(&mut self, factor: f32) {
        if let Some(array) = &self.away {
            return self.with_rows(array, |rows| array.gpu().scale(rows, factor, rows));
        }
        self.values_mut().iter_mut().for_each(|value| *value *= factor);
    }

    pub(crate) fn clear(&mut self) {
        match &self.away {
            Some(array) => self.with_rows(array, |rows| array.gpu().fill(rows, 0.0)),
            None => self.values_mut().fill(0.0),
        }
        self.forget();
    }

    pub(super) fn pending(&mut self) -> Pending<'_> {
        if self.is_sparse() {
            let len = self.floats_in_use();
            Pending::Entries(&self.entries, &mut self.sparse[..len])
        } else {
            self.make_dense();
            Pending::All(&mut self.dense)
        }
    }

    /// Starts afresh, once `dense` and `sparse` are all zeros.
    pub(super) fn forget(&mut self) {
        self.dense_in_use = false;
        self.entries.clear();
        self.positions.clear();
    }
}

/// The sums of the squares of several gradients, for which the host waits once at most.
pub(crate) struct SquareSums<'a> {
    processor: &'a Processor,
    known: Vec<f64>,
    pending: Option<Squares>,
}

impl<'a> SquareSums<'a> {
    pub(crate) fn new(processor: &'a Processor, count: usize) -> Result<Self> {
        let pending =
            processor.gpu.as_ref().map(|gpu| gpu.squares(count)).transpose().map_err(Error::of_gpu)?;
        Ok(Self { processor, known: Vec::with_capacity(count), pending })
    }

    pub(crate) fn add(&mut self, gradient: &mut Gradient) -> Result<()> {
        if let Some((gpu, pending)) = self.processor.gpu.as_ref().zip(self.pending.as_mut()) {
            let array = gradient.on(gpu)?;
            gradient.with_rows(&array, |rows| pending.add(rows));
        } else {
            gradient.bring_home()?;
            self.known.push(self.processor.cpu.sum_of_squares(gradient.values()));
        }
        Ok(())
    }

    /// The sums. Given a `max_norm` to clip to, a GPU keeps them, and gives its verdict instead.
    pub(crate) fn finish(self, max_norm: Option<f32>) -> Result<(Vec<f64>, Option<Verdict>)> {
        match (self.pending, max_norm) {
            (None, _) => Ok((self.known, None)),
            (Some(pending), None) => pending.read().map(|sums| (sums, None)),
            (Some(pending), Some(max_norm)) => {
                pending.judge(max_norm).map(|verdict| (Vec::new(), Some(verdict)))
            }
        }
        .map_err(Error::of_gpu)
    }
}

fn spread(entries: &[u32], sparse: &[f32], len: usize, dense: &mut [f32]) {
    for (&entry, row) in entries.iter().zip(sparse.chunks(len.max(1))) {
        dense[entry as usize * len..][..len].copy_from_slice(row);
    }
}
