//! A parameter's memory. Its values come in versions: an update never changes one that a graph holds.

use std::sync::Arc;

use dyngrad_kernels::{Buffer, Cpu, OutOfMemory, Packed, Rows, RowsMut, Update};
use parking_lot::{Mutex, MutexGuard, RwLock};

use super::gradient::{Gradient, Pending};
use super::host_vector;
use super::packs::Packs;
use crate::plan::Weights;

pub(crate) struct Storage {
    entries: usize,
    entry_len: usize,
    versions: RwLock<Versions>,
    gradient: Mutex<Gradient>,
}

struct Versions {
    current: Arc<Version>,
    /// The version before, whose memory the next update writes if no graph holds it by then.
    previous: Option<Arc<Version>>,
}

pub(super) struct Version {
    values: Buffer,
    packs: Packs,
}

impl Version {
    pub(super) fn values(&self) -> &[f32] {
        &self.values
    }

    pub(super) fn packed(
        &self,
        cpu: &Cpu,
        key: Weights,
        matrix: Rows<'_>,
    ) -> Result<Arc<Packed>, OutOfMemory> {
        // Room for the matrix and its transpose, each whole and in slices, and for padding narrow ones.
        self.packs.get(cpu, key, matrix, 4 * self.values.len() + (1 << 20))
    }
}

/// An optimiser's running values for one parameter.
#[derive(Default)]
pub(crate) struct Moments(Buffer);

/// The memory for a parameter's next version. Reserving it first lets a change to many parameters fail whole.
pub(crate) struct Reserved(Buffer);

impl Storage {
    pub(crate) fn new(
        shape: &[usize],
        is_table: bool,
        fill: impl FnOnce(&mut [f32]) -> Result<(), OutOfMemory>,
    ) -> Result<Self, OutOfMemory> {
        let (entries, entry_len) =
            shape.split_first().map_or((1, 1), |(&entries, entry)| (entries, entry.iter().product()));
        let mut values = Buffer::zeroed(entries * entry_len)?;
        fill(&mut values)?;
        let gradient = Mutex::new(Gradient::new(values.len(), entry_len, is_table)?);
        let current = Arc::new(Version { values, packs: Packs::default() });
        Ok(Self { entries, entry_len, versions: RwLock::new(Versions { current, previous: None }), gradient })
    }

    fn len(&self) -> usize {
        self.entries * self.entry_len
    }

    pub(super) fn current(&self) -> Arc<Version> {
        Arc::clone(&self.versions.read().current)
    }

    pub(crate) fn gradient(&self) -> MutexGuard<'_, Gradient> {
        self.gradient.lock()
    }

    pub(crate) fn to_vec(&self) -> Result<Vec<f32>, OutOfMemory> {
        let mut copy = host_vector(self.len())?;
        copy.resize(self.len(), 0.0);
        self.read(&mut copy);
        Ok(copy)
    }

    pub(crate) fn read(&self, to: &mut [f32]) {
        to.copy_from_slice(&self.current().values);
    }

    pub(super) fn gather(&self, cpu: &Cpu, entries: &[u32], to: RowsMut<'_>) {
        cpu.gather(
            Rows::new(&self.versions.read().current.values, self.entries, self.entry_len),
            entries,
            to,
        );
    }

    pub(crate) fn reserve(&self) -> Result<Reserved, OutOfMemory> {
        let previous = self.versions.write().previous.take().and_then(Arc::into_inner);
        previous.map_or_else(|| Buffer::zeroed(self.len()), |version| Ok(version.values)).map(Reserved)
    }

    /// Replaces every value with what `fill` writes.
    pub(crate) fn replace(&self, Reserved(mut values): Reserved, fill: impl FnOnce(&mut [f32])) {
        fill(&mut values);
        let mut versions = self.versions.write();
        versions.advance(values);
        // Loading a model should not double its memory.
        versions.previous = None;
    }

    pub(crate) fn set_entries(&self, entries: &[usize], values: &[f32]) -> Result<(), OutOfMemory> {
        let versions = &mut *self.versions.write();
        if Arc::get_mut(&mut versions.current).is_none() {
            let mut copy = Buffer::zeroed(self.len())?;
            copy.copy_from_slice(&versions.current.values);
            versions.advance(copy);
        }
        let (stored, len) = (versions.in_place(), self.entry_len);
        for (position, entry) in entries.iter().enumerate() {
            stored[entry * len..][..len].copy_from_slice(&values[position * len..][..len]);
        }
        Ok(())
    }

    pub(crate) fn prepare_moments(&self, moments: &mut Moments, count: usize) -> Result<(), OutOfMemory> {
        if moments.0.len() != count * self.len() {
            moments.0 = Buffer::zeroed(count * self.len())?;
        }
        Ok(())
    }

    /// Takes one optimiser step, and clears the gradient.
    pub(crate) fn update(
        &self,
        cpu: &Cpu,
        update: Update,
        gradient: &mut Gradient,
        moments: &mut Moments,
        reserved: Reserved,
    ) {
        let Reserved(mut spare) = reserved;
        let versions = &mut *self.versions.write();
        match (gradient.pending(), Arc::get_mut(&mut versions.current)) {
            (Pending::All(gradient), _) => {
                cpu.update(update, &versions.current.values, &mut spare, gradient, &mut moments.0);
                versions.advance(spare);
            }
            (Pending::Entries(entries, gradient), Some(current)) => {
                cpu.update_rows(update, entries, &mut current.values, gradient, &mut moments.0);
                current.packs.expire();
                versions.previous = Some(Arc::new(Version { values: spare, packs: Packs::default() }));
            }
            (Pending::Entries(entries, gradient), None) => {
                spare.copy_from_slice(&versions.current.values);
                cpu.update_rows(update, entries, &mut spare, gradient, &mut moments.0);
                versions.advance(spare);
            }
        }
        gradient.forget();
    }
}

impl Versions {
    /// The current values, which no graph may hold, to change.
    fn in_place(&mut self) -> &mut [f32] {
        let current = Arc::get_mut(&mut self.current).expect("no graph holds the version");
        current.packs.expire();
        &mut current.values
    }

    fn advance(&mut self, values: Buffer) {
        let next = Arc::new(Version { values, packs: self.current.packs.pass_on() });
        let previous = std::mem::replace(&mut self.current, next);
        self.previous = Some(previous);
    }
}
