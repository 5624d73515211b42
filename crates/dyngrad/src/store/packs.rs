//! Packs each weight, and its transpose, when a product first needs it, and keeps it for the next.

use std::hash::Hash;
use std::sync::Arc;

use dyngrad_kernels::{Cpu, OutOfMemory, Packed, Rows, SimdLevel};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

/// What each entry counts for besides its floats, so that tiny ones cannot pile up either.
const ENTRY_OVERHEAD: usize = 256;

/// `K` tells the matrices apart.
pub(crate) struct Packs<K>(Mutex<Entries<K>>);

struct Entries<K> {
    /// By matrix, whether it is transposed, and instruction set.
    by_matrix: FxHashMap<(K, bool, SimdLevel), Entry>,
    floats: usize,
    /// Entries from earlier rounds are out of date, but their memory can be packed into again.
    round: u64,
}

#[derive(Default)]
struct Entry {
    packed: Arc<Packed>,
    round: Option<u64>,
}

impl<K> Default for Packs<K> {
    fn default() -> Self {
        Self(Mutex::new(Entries { by_matrix: FxHashMap::default(), floats: 0, round: 0 }))
    }
}

impl<K: Eq + Hash> Packs<K> {
    /// `matrix`, packed. The cache is emptied rather than grow beyond `most_floats`.
    pub(crate) fn get(
        &self,
        cpu: &Cpu,
        key: K,
        matrix: Rows<'_>,
        transposed: bool,
        most_floats: usize,
    ) -> Result<Arc<Packed>, OutOfMemory> {
        let key = (key, transposed, cpu.level());
        let entries = &mut *self.0.lock();
        let known = entries.by_matrix.get(&key);
        if let Some(entry) = known.filter(|entry| entry.round == Some(entries.round)) {
            return Ok(Arc::clone(&entry.packed));
        }
        if known.is_none() {
            let floats = cpu.packed_len(matrix, transposed) + ENTRY_OVERHEAD;
            if entries.floats + floats > most_floats {
                entries.by_matrix.clear();
                entries.floats = 0;
            }
            entries.floats += floats;
        }
        let entry = entries.by_matrix.entry(key).or_default();
        let mut packed = Arc::into_inner(std::mem::take(&mut entry.packed)).unwrap_or_default();
        cpu.pack(matrix, transposed, &mut packed)?;
        *entry = Entry { packed: Arc::new(packed), round: Some(entries.round) };
        Ok(Arc::clone(&entry.packed))
    }

    /// Marks everything as out of date.
    pub(crate) fn expire(&self) {
        self.0.lock().round += 1;
    }

    /// Hands the memory on to the next version of a parameter.
    pub(super) fn pass_on(&self) -> Self {
        let passed = Self::default();
        std::mem::swap(&mut *passed.0.lock(), &mut *self.0.lock());
        passed.expire();
        passed
    }
}
