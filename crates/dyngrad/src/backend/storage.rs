//! A parameter's memory. Its values come in versions: an update never changes one that a graph holds.

use std::sync::Arc;

use dyngrad_kernels::{Buffer, Cpu, OutOfMemory, Packed, Rows, RowsMut, Update};
use parking_lot::{Mutex, MutexGuard, RwLock};

use super::gradient::{Gradient, Pending};
use super::packs::Packs;
use super::{host_copy, host_vector};
use crate::plan::Weights;

/// A scale below this is multiplied into the values, long before they could overflow.
const SMALLEST_SCALE: f32 = 1.0 / 1024.0;

pub(crate) struct Storage {
    entries: usize,
    entry_len: usize,
    versions: RwLock<Versions>,
    gradient: Mutex<Gradient>,
}

struct Versions {
    current: Arc<Version>,
    /// The weights are this times the current values, so that a table decays without a pass over it.
    /// It is 1 whenever a graph holds them.
    scale: f32,
    /// The version before, whose memory the next update writes if no graph holds it by then.
    previous: Option<Arc<Version>>,
}

pub(super) struct Version {
    values: Buffer,
    packs: Packs,
}

impl AsRef<[f32]> for Version {
    fn as_ref(&self) -> &[f32] {
        &self.values
    }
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

/// An optimiser's running values for one parameter: an array for each, or nothing before its first step.
#[derive(Default)]
pub(crate) struct Moments(Buffer);

impl Moments {
    pub(crate) fn new(len: usize, fill: impl FnOnce(&mut [f32])) -> Result<Self, OutOfMemory> {
        let mut values = Buffer::zeroed(len)?;
        fill(&mut values);
        Ok(Self(values))
    }

    pub(crate) fn to_vec(&self) -> Result<Vec<f32>, OutOfMemory> {
        host_copy(&self.0)
    }
}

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
        Ok(Self {
            entries,
            entry_len,
            versions: RwLock::new(Versions { current, scale: 1.0, previous: None }),
            gradient,
        })
    }

    fn len(&self) -> usize {
        self.entries * self.entry_len
    }

    pub(super) fn current(&self) -> Arc<Version> {
        let versions = self.versions.read();
        if versions.scale == 1.0 {
            return Arc::clone(&versions.current);
        }
        drop(versions);
        let mut versions = self.versions.write();
        versions.apply_scale();
        Arc::clone(&versions.current)
    }

    pub(crate) fn gradient(&self) -> MutexGuard<'_, Gradient> {
        self.gradient.lock()
    }

    // Reading leaves the scale alone: applying it would change how later steps round.
    pub(crate) fn to_vec(&self) -> Result<Vec<f32>, OutOfMemory> {
        let (mut values, scale) = self.to_unscaled()?;
        multiply(&mut values, scale);
        Ok(values)
    }

    /// The current values without a copy, unless a decay is pending. No update changes them.
    pub(crate) fn shared(&self) -> Option<Arc<dyn AsRef<[f32]> + Send + Sync>> {
        let versions = self.versions.read();
        (versions.scale == 1.0).then(|| Arc::clone(&versions.current) as _)
    }

    pub(crate) fn read(&self, to: &mut [f32]) {
        let versions = self.versions.read();
        to.copy_from_slice(&versions.current.values);
        multiply(to, versions.scale);
    }

    pub(crate) fn entries(&self, entries: &[usize]) -> Result<Vec<f32>, OutOfMemory> {
        let (versions, len) = (self.versions.read(), self.entry_len);
        let mut values = host_vector(entries.len().saturating_mul(len))?;
        entries
            .iter()
            .for_each(|entry| values.extend_from_slice(&versions.current.values[entry * len..][..len]));
        multiply(&mut values, versions.scale);
        Ok(values)
    }

    /// The values as stored, and the scale that makes weights of them.
    pub(crate) fn to_unscaled(&self) -> Result<(Vec<f32>, f32), OutOfMemory> {
        let versions = self.versions.read();
        Ok((host_copy(&versions.current.values)?, versions.scale))
    }

    pub(super) fn gather(&self, cpu: &Cpu, entries: &[u32], to: RowsMut<'_>) {
        let versions = self.versions.read();
        let table = Rows::new(&versions.current.values, self.entries, self.entry_len);
        match versions.scale {
            1.0 => cpu.gather(table, entries, to),
            scale => cpu.gather_scaled(table, scale, entries, to),
        }
    }

    pub(crate) fn reserve(&self) -> Result<Reserved, OutOfMemory> {
        let previous = self.versions.write().previous.take().and_then(Arc::into_inner);
        previous.map_or_else(|| Buffer::zeroed(self.len()), |version| Ok(version.values)).map(Reserved)
    }

    /// Replaces every value with what `fill` writes.
    pub(crate) fn replace(&self, memory: Reserved, fill: impl FnOnce(&mut [f32])) {
        self.replace_unscaled(memory, 1.0, fill);
    }

    /// The reverse of [`to_unscaled`](Self::to_unscaled).
    pub(crate) fn replace_unscaled(
        &self,
        Reserved(mut values): Reserved,
        scale: f32,
        fill: impl FnOnce(&mut [f32]),
    ) {
        fill(&mut values);
        let mut versions = self.versions.write();
        versions.advance(values);
        versions.scale = scale;
        // Loading a model should not double its memory.
        versions.previous = None;
    }

    pub(crate) fn set_entries(&self, entries: &[usize], values: &[f32]) -> Result<(), OutOfMemory> {
        let versions = &mut *self.versions.write();
        let (stored, len) = (versions.editable()?, self.entry_len);
        for (position, entry) in entries.iter().enumerate() {
            stored[entry * len..][..len].copy_from_slice(&values[position * len..][..len]);
        }
        Ok(())
    }

    /// Moves the values a `share` of the way to each row in turn.
    pub(super) fn track(&self, rows: Rows<'_>, share: f32) -> Result<(), OutOfMemory> {
        let versions = &mut *self.versions.write();
        let stored = versions.editable()?;
        // One bad batch would otherwise spoil the average for good.
        for row in
            (0..rows.count()).map(|row| rows.row(row)).filter(|row| row.iter().all(|value| value.is_finite()))
        {
            stored.iter_mut().zip(row).for_each(|(old, new)| *old += share * (new - *old));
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
        // The scale that would make the stored values the decayed weights.
        let (l2, scale) = (update.l2 * versions.scale, update.weight_scale * versions.scale);
        match gradient.pending() {
            Pending::All(gradient) => {
                let update = Update { l2, weight_scale: scale, ..update };
                cpu.update(update, &versions.current.values, &mut spare, gradient, &mut moments.0);
                versions.advance(spare);
            }
            Pending::Entries(entries, gradient) => {
                if versions.is_held() {
                    spare.copy_from_slice(&versions.current.values);
                    versions.advance(spare);
                } else {
                    versions.previous = Some(Arc::new(Version { values: spare, packs: Packs::default() }));
                }
                let update =
                    Update { l2, weight_scale: 1.0, step_scale: update.step_scale / scale, ..update };
                cpu.update_rows(update, entries, versions.in_place(), gradient, &mut moments.0);
                versions.scale = scale;
                if scale < SMALLEST_SCALE {
                    versions.apply_scale();
                }
            }
        }
        gradient.forget();
    }
}

impl Versions {
    fn is_held(&mut self) -> bool {
        Arc::get_mut(&mut self.current).is_none()
    }

    fn apply_scale(&mut self) {
        let scale = std::mem::replace(&mut self.scale, 1.0);
        if scale != 1.0 {
            multiply(self.in_place(), scale);
        }
    }

    /// The weights, to change. A graph that holds them keeps the old ones.
    fn editable(&mut self) -> Result<&mut [f32], OutOfMemory> {
        if self.is_held() {
            let mut copy = Buffer::zeroed(self.current.values.len())?;
            copy.copy_from_slice(&self.current.values);
            self.advance(copy);
        }
        self.apply_scale();
        Ok(self.in_place())
    }

    /// The current values, which no graph may hold, to change.
    fn in_place(&mut self) -> &mut [f32] {
        let current = Arc::get_mut(&mut self.current).expect("no graph holds the version");
        current.packs.expire();
        &mut current.values
    }

    fn advance(&mut self, values: Buffer) {
        let next = Arc::new(Version { values, packs: self.current.packs.pass_on() });
        let previous = std::mem::replace(&mut self.current, next);
        (self.previous, self.scale) = (Some(previous), 1.0);
    }
}

fn multiply(values: &mut [f32], scale: f32) {
    if scale != 1.0 {
        values.iter_mut().for_each(|value| *value *= scale);
    }
}
