//! A parameter's memory: its values and its gradient, and the steps that change them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use dyngrad_gpu::{Array, Gpu, Verdict};
use dyngrad_kernels::{Buffer, Cpu, OutOfMemory, Quantized, QuantizedLayout, Rows, RowsMut, Update, Write};
use parking_lot::{Mutex, MutexGuard, RwLock, RwLockWriteGuard};

use super::Processor;
use super::gpu;
use super::gradient::{Gradient, Pending};
use super::mirrored::Mirrored;
use super::quantization::Converted;
use super::snapshots::{Snapshot, Waiting};
use super::versions::{Version, Versions};
use crate::base::error::{Error, Result};
use crate::base::memory::{host_copy, host_vector, host_zeros};

pub(crate) struct Storage {
    entries: usize,
    pub(super) entry_len: usize,
    pub(super) versions: RwLock<Versions>,
    /// Counts the changes after which a graph needs a new [`Snapshot`].
    revision: AtomicU64,
    waiting: Waiting,
    gradient: Mutex<Gradient>,
}

/// An optimiser's running values for one parameter: an array for each, or nothing before its first step.
#[derive(Default)]
pub(crate) struct Moments(pub(super) Mirrored);

impl Moments {
    pub(crate) fn new(len: usize, fill: impl FnOnce(&mut [f32])) -> Result<Self, OutOfMemory> {
        let mut values = Buffer::zeroed(len)?;
        fill(&mut values);
        Ok(Self(values.into()))
    }

    pub(crate) fn to_vec(&self) -> Result<Vec<f32>> {
        host_copy(self.0.host()?).map_err(Error::out_of_memory)
    }
}

/// The memory for a parameter's next version. Reserving it first lets a change to many parameters fail whole.
pub(crate) struct Reserved(Buffer);

/// The same, where a trainer's step will run.
pub(crate) enum Spare {
    Host(Reserved),
    Gpu(Gpu, Option<Array>),
}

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
        let current = Version::new(values);
        Ok(Self {
            entries,
            entry_len,
            versions: RwLock::new(Versions { current, scale: 1.0, previous: None }),
            revision: AtomicU64::new(0),
            waiting: Waiting::default(),
            gradient,
        })
    }

    pub(super) fn len(&self) -> usize {
        self.entries * self.entry_len
    }

    pub(crate) fn quantized_layout(&self) -> Option<QuantizedLayout> {
        self.versions.read().quantized_layout()
    }

    /// Calls `visit` with the weights, if they are quantised.
    pub(crate) fn with_quantized<T>(&self, visit: impl FnOnce(&Quantized) -> T) -> Option<T> {
        self.versions.read().current.values.quantized().map(visit)
    }

    /// Replaces the values with some that may be of another type.
    pub(crate) fn convert(&self, Converted(values): Converted) {
        let is_quantized = values.quantized().is_some();
        self.change().restart(values);
        if is_quantized {
            self.gradient().release();
        }
    }

    pub(crate) fn current(&self) -> Arc<Version> {
        let versions = self.versions.read();
        if versions.scale == 1.0 {
            return Arc::clone(&versions.current);
        }
        drop(versions);
        let mut versions = self.versions.write();
        versions.apply_scale();
        Arc::clone(&versions.current)
    }

    pub(crate) fn snapshot(&self, as_table: bool) -> Snapshot {
        if as_table { Snapshot::Entries(self.waiting.join()) } else { Snapshot::Whole(self.current()) }
    }

    /// Whether the weights are still those of a snapshot.
    pub(crate) fn is_current(&self, snapshot: &Snapshot) -> bool {
        match snapshot {
            Snapshot::Latest => true,
            Snapshot::Whole(version) => Arc::ptr_eq(version, &self.versions.read().current),
            Snapshot::Entries(lookups) => !lookups.are_saved(),
        }
    }

    #[inline]
    pub(crate) fn revision(&self) -> u64 {
        self.revision.load(Ordering::Acquire)
    }

    pub(crate) fn revise(&self) {
        self.revision.fetch_add(1, Ordering::Release);
    }

    /// The lock for every change to the weights.
    pub(super) fn change(&self) -> RwLockWriteGuard<'_, Versions> {
        let versions = self.versions.write();
        self.waiting.save(|entries| self.entries_in(&versions, entries));
        self.revise();
        versions
    }

    pub(crate) fn gradient(&self) -> MutexGuard<'_, Gradient> {
        self.gradient.lock()
    }

    pub(crate) fn host_gradient(&self) -> Result<MutexGuard<'_, Gradient>> {
        let mut gradient = self.gradient();
        gradient.bring_home().map(|()| gradient)
    }

    /// The gradient, unless another thread has it.
    pub(crate) fn free_gradient(&self) -> Option<MutexGuard<'_, Gradient>> {
        self.gradient.try_lock()
    }

    // Reading leaves the scale alone: applying it would change how later steps round.
    pub(crate) fn to_vec(&self) -> Result<Vec<f32>> {
        let (mut values, scale) = self.to_unscaled()?;
        multiply(&mut values, scale);
        Ok(values)
    }

    /// The current values without a copy, unless a decay is pending or they are quantised. No update changes them.
    pub(crate) fn shared(&self) -> Option<Arc<dyn AsRef<[f32]> + Send + Sync>> {
        let versions = self.versions.read();
        (versions.scale == 1.0
            && versions.quantized_layout().is_none()
            && versions.current.values.host().is_ok())
        .then(|| Arc::clone(&versions.current) as _)
    }

    pub(crate) fn read(&self, Reserved(to): &mut Reserved) -> Result<()> {
        let versions = self.versions.read();
        versions.current.values.read(to)?;
        multiply(to, versions.scale);
        Ok(())
    }

    pub(crate) fn entries(&self, entries: &[usize]) -> Result<Vec<f32>> {
        self.entries_in(&self.versions.read(), entries)
    }

    fn entries_in(&self, versions: &Versions, entries: &[usize]) -> Result<Vec<f32>> {
        let len = self.entry_len;
        let (stored, total) = (&versions.current.values, entries.len().saturating_mul(len));
        let mut values;
        if let Some(table) = stored.quantized() {
            values = host_zeros(total)?;
            let rows_in_entry = table.layout().extents[0] / self.entries;
            for (entry, to) in entries.iter().zip(values.chunks_exact_mut(len)) {
                table.expand(entry * rows_in_entry, to);
            }
        } else if let Some(table) = stored.only_away().filter(|_| total < stored.len()) {
            let offsets: Vec<_> = entries.iter().map(|entry| (entry * len) as u64).collect();
            table.gpu().check_lists(offsets.len()).map_err(Error::of_gpu)?;
            values = gpu::download(
                table.gpu(),
                dyngrad_gpu::GpuRows::listed(table.start(), &offsets, len as u32),
            )?;
        } else {
            let table = stored.host()?;
            values = host_vector(total).map_err(Error::out_of_memory)?;
            entries.iter().for_each(|entry| values.extend_from_slice(&table[entry * len..][..len]));
        }
        multiply(&mut values, versions.scale);
        Ok(values)
    }

    /// The values as stored, and the scale that makes weights of them.
    pub(crate) fn to_unscaled(&self) -> Result<(Vec<f32>, f32)> {
        let versions = self.versions.read();
        Ok((versions.current.values.to_vec()?, versions.scale))
    }

    /// The values of `entries` in a snapshot, if the table has changed since.
    pub(super) fn saved(
        &self,
        versions: &Versions,
        snapshot: &Snapshot,
        entries: &[u32],
    ) -> Result<Option<Vec<f32>>> {
        let Snapshot::Entries(lookups) = snapshot else { return Ok(None) };
        lookups.saved(entries, self.entry_len, |entries| self.entries_in(versions, entries))
    }

    pub(crate) fn gather(
        &self,
        cpu: &Cpu,
        snapshot: &Snapshot,
        entries: &[u32],
        to: RowsMut<'_>,
    ) -> Result<()> {
        let versions = self.versions.read();
        if let Some(saved) = self.saved(&versions, snapshot, entries)? {
            cpu.copy(Rows::new(&saved, entries.len(), self.entry_len), to, Write::Set);
            return Ok(());
        }
        if let Some(table) = versions.current.values.quantized() {
            cpu.gather_quantized(table, entries, to);
            return Ok(());
        }
        let table = Rows::new(versions.current.values.host()?, self.entries, self.entry_len);
        match versions.scale {
            1.0 => cpu.gather(table, entries, to),
            scale => cpu.gather_scaled(table, scale, entries, to),
        }
        Ok(())
    }

    pub(crate) fn reserve(&self) -> Result<Reserved, OutOfMemory> {
        let previous = self.versions.write().previous.take().and_then(Arc::into_inner);
        previous
            .and_then(|version| version.values.into_host())
            .map_or_else(|| Buffer::zeroed(self.len()), Ok)
            .map(Reserved)
    }

    /// Replaces every value with what `fill` writes. Quantised weights keep their type.
    pub(crate) fn replace(&self, memory: Reserved, fill: impl FnOnce(&mut [f32])) {
        let layout = self.quantized_layout();
        self.replace_unscaled(memory, 1.0, fill);
        if layout.is_some() {
            self.change().requantize(layout);
        }
    }

    /// The reverse of [`to_unscaled`](Self::to_unscaled).
    pub(crate) fn replace_unscaled(
        &self,
        Reserved(mut values): Reserved,
        scale: f32,
        fill: impl FnOnce(&mut [f32]),
    ) {
        fill(&mut values);
        let mut versions = self.change();
        versions.advance(values.into());
        versions.scale = scale;
        // Loading a model should not double its memory.
        versions.previous = None;
    }

    pub(crate) fn set_entries(&self, entries: &[usize], values: &[f32]) -> Result<()> {
        let versions = &mut *self.change();
        let layout = versions.quantized_layout();
        let (stored, len) = (versions.editable()?, self.entry_len);
        for (position, entry) in entries.iter().enumerate() {
            stored[entry * len..][..len].copy_from_slice(&values[position * len..][..len]);
        }
        versions.requantize(layout);
        Ok(())
    }

    /// Moves the values a `share` of the way to each row in turn.
    pub(crate) fn track(&self, rows: Rows<'_>, share: f32) -> Result<()> {
        let versions = &mut *self.change();
        let stored = versions.editable()?;
        // One bad batch would otherwise spoil the average for good.
        for row in
            (0..rows.count()).map(|row| rows.row(row)).filter(|row| row.iter().all(|value| value.is_finite()))
        {
            stored.iter_mut().zip(row).for_each(|(old, new)| *old += share * (new - *old));
        }
        Ok(())
    }

    /// Does all that could fail before a step on `processor`, whose rule keeps `count` running values.
    pub(crate) fn prepare(
        &self,
        processor: &Processor,
        gradient: &mut Gradient,
        moments: &mut Moments,
        count: usize,
    ) -> Result<Spare> {
        if let Some(gpu) = processor.gpu.as_ref() {
            return self
                .prepare_on(gpu, gradient, moments, count)
                .map(|spare| Spare::Gpu(gpu.clone(), spare));
        }
        if moments.0.len() != count * self.len() {
            moments.0 = Buffer::zeroed(count * self.len()).map_err(Error::out_of_memory)?.into();
        }
        moments.0.host()?;
        gradient.bring_home()?;
        self.versions.read().current.values.host()?;
        self.reserve().map(Spare::Host).map_err(Error::out_of_memory)
    }

    /// Takes one optimiser step, and clears the gradient. It can fail only if another thread has moved or taken the
    /// weights since they were prepared.
    pub(crate) fn update(
        &self,
        cpu: &Cpu,
        update: Update,
        gradient: &mut Gradient,
        moments: &mut Moments,
        spare: Spare,
        verdict: Option<&Verdict>,
    ) -> Result<()> {
        let mut spare = match spare {
            Spare::Host(Reserved(spare)) => spare,
            Spare::Gpu(gpu, spare) => return self.update_on(&gpu, update, gradient, moments, spare, verdict),
        };
        let (versions, moments) = (&mut *self.change(), moments.0.host_mut()?);
        match gradient.pending() {
            Pending::All(gradient) => {
                cpu.update(
                    versions.for_all(update),
                    versions.current.values.host()?,
                    &mut spare,
                    gradient,
                    moments,
                );
                versions.advance(spare.into());
            }
            Pending::Entries(entries, gradient) => {
                if versions.is_held() {
                    spare.copy_from_slice(versions.current.values.host()?);
                    versions.advance(spare.into());
                } else {
                    versions.previous = Some(Version::new(spare));
                }
                cpu.update_rows(
                    versions.for_entries(update),
                    entries,
                    versions.in_place().host_mut()?,
                    gradient,
                    moments,
                );
                versions.decay(update.weight_scale);
            }
        }
        gradient.forget();
        Ok(())
    }
}

fn multiply(values: &mut [f32], scale: f32) {
    if scale != 1.0 {
        values.iter_mut().for_each(|value| *value *= scale);
    }
}
