//! Packs each weight, and its transpose, when a product first needs it, and keeps it for the next.

use std::sync::Arc;

use dyngrad_kernels::{Cpu, OutOfMemory, Packed, Rows, SimdLevel};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::plan::{Buffer, Weights};

/// What each entry counts for besides its floats, so that tiny ones cannot pile up either.
const ENTRY_OVERHEAD: usize = 256;

#[derive(Default)]
pub(super) struct Packs(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    by_matrix: FxHashMap<(Weights, SimdLevel), Entry>,
    floats: usize,
    /// Entries from earlier rounds are out of date, but their memory can be packed into again.
    round: u64,
}

#[derive(Default)]
struct Entry {
    packed: Arc<Packed>,
    round: Option<u64>,
}

impl Packs {
    /// `matrix`, packed. The cache is emptied rather than grow beyond `most_floats`.
    pub(super) fn get(
        &self,
        cpu: &Cpu,
        mut key: Weights,
        matrix: Rows<'_>,
        most_floats: usize,
    ) -> Result<Arc<Packed>, OutOfMemory> {
        if let Buffer::Weights(_) = key.first.buffer {
            // A version's cache serves all graphs, whatever they call it.
            (key.owner, key.first.buffer) = (0, Buffer::Weights(0));
        }
        let key = (key, cpu.level());
        let entries = &mut *self.0.lock();
        let known = entries.by_matrix.get(&key);
        if let Some(entry) = known.filter(|entry| entry.round == Some(entries.round)) {
            return Ok(Arc::clone(&entry.packed));
        }
        if known.is_none() {
            let floats = cpu.packed_len(matrix, key.0.transposed) + ENTRY_OVERHEAD;
            if entries.floats + floats > most_floats {
                entries.by_matrix.clear();
                entries.floats = 0;
            }
            entries.floats += floats;
        }
        let entry = entries.by_matrix.entry(key).or_default();
        let mut packed = Arc::into_inner(std::mem::take(&mut entry.packed)).unwrap_or_default();
        cpu.pack(matrix, key.0.transposed, &mut packed)?;
        *entry = Entry { packed: Arc::new(packed), round: Some(entries.round) };
        Ok(Arc::clone(&entry.packed))
    }

    /// Marks everything as out of date.
    pub(super) fn expire(&self) {
        self.0.lock().round += 1;
    }

    /// Hands the memory on to the next version of a parameter.
    pub(super) fn pass_on(&self) -> Self {
        let passed = Self(Mutex::new(std::mem::take(&mut *self.0.lock())));
        passed.expire();
        passed
    }
}
