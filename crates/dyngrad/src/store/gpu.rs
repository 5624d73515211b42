//! What a GPU does with a parameter's memory. Each call is queued under the parameter's lock, so it sees one version.

use dyngrad_gpu::{Array, Gpu, GpuRows, Verdict};
use dyngrad_kernels::Update;

use super::gradient::Gradient;
use super::snapshots::Snapshot;
use super::storage::{Moments, Storage};
use super::versions::Versions;
use crate::base::error::{Error, Result};
use crate::base::memory::host_zeros;

pub(crate) fn download(gpu: &Gpu, rows: GpuRows<'_>) -> Result<Vec<f32>> {
    let mut values = host_zeros(rows.len() as usize)?;
    gpu.read(rows, &mut values).map_err(Error::of_gpu)?;
    Ok(values)
}

/// Where these `entries` start in a table.
pub(crate) fn offsets(entries: &[u32], entry_len: usize) -> Vec<u64> {
    entries.iter().map(|&entry| u64::from(entry) * entry_len as u64).collect()
}

impl Storage {
    pub(crate) fn gather_on(
        &self,
        gpu: &Gpu,
        snapshot: &Snapshot,
        entries: &[u32],
        to: GpuRows<'_>,
    ) -> Result<()> {
        let (versions, offsets) = (self.versions.read(), offsets(entries, self.entry_len));
        if let Some(saved) = self.saved(&versions, snapshot, entries)? {
            return gpu.write(&saved, to).map_err(Error::of_gpu);
        }
        let table = versions.current.values.on(gpu)?;
        gpu.scale(GpuRows::listed(table.start(), &offsets, to.width), versions.scale, to);
        Ok(())
    }

    pub(crate) fn track_on(&self, gpu: &Gpu, rows: GpuRows<'_>, share: f32) -> Result<()> {
        let versions = &mut *self.change();
        if versions.is_held() {
            let spare = gpu.allocate(self.len()).map_err(Error::of_gpu)?;
            versions.copy_to(spare)?;
        }
        versions.apply_scale();
        gpu.track(rows, share, versions.in_place().on_mut(gpu)?.whole()).map_err(Error::of_gpu)
    }

    /// Brings all that a step needs to the GPU, and returns room for the next version unless it can work in place.
    pub(super) fn prepare_on(
        &self,
        gpu: &Gpu,
        gradient: &mut Gradient,
        moments: &mut Moments,
        count: usize,
    ) -> Result<Option<Array>> {
        if moments.0.len() != count * self.len() {
            moments.0 = gpu.zeroed(count * self.len()).map_err(Error::of_gpu)?.into();
        }
        moments.0.on(gpu)?;
        gradient.on(gpu)?;
        let versions = &mut *self.versions.write();
        versions.current.values.on(gpu)?;
        versions.is_held().then(|| gpu.allocate(self.len())).transpose().map_err(Error::of_gpu)
    }

    /// As [`update`](Self::update), whose rules for a table's pending decay it follows.
    pub(super) fn update_on(
        &self,
        gpu: &Gpu,
        update: Update,
        gradient: &mut Gradient,
        moments: &mut Moments,
        spare: Option<Array>,
        verdict: Option<&Verdict>,
    ) -> Result<()> {
        let versions = &mut *self.change();
        let (slopes, moments, count) = (gradient.on(gpu)?, moments.0.on_mut(gpu)?, update.rule.moments());
        let offsets = gradient.sparse_entries().map(|entries| offsets(entries, self.entry_len));
        let rows = |start: u64| match &offsets {
            Some(offsets) => GpuRows::listed(start, offsets, self.entry_len as u32),
            None => GpuRows::strided(start, 0, 1, self.len() as u32),
        };
        let moments: Vec<_> =
            (0..count).map(|index| rows(moments.start() + (index * self.len()) as u64)).collect();
        // Another thread's graph may have taken the weights since they were prepared.
        let spare = versions.is_held().then(|| spare.map_or_else(|| gpu.allocate(self.len()), Ok));
        let (old, spare) = (versions.current.values.on(gpu)?, spare.transpose().map_err(Error::of_gpu)?);
        let scaled = if offsets.is_some() { versions.for_entries(update) } else { versions.for_all(update) };
        let verdict = verdict.map(|own| (own.factor(), if offsets.is_some() { 1.0 } else { versions.scale }));
        match spare {
            Some(spare) if offsets.is_some() => versions.copy_to(spare)?,
            Some(spare) => versions.advance(spare.into()),
            None => {}
        }
        let new = versions.in_place().on_mut(gpu)?;
        gpu.update(scaled, [&old, &new, &slopes].map(|array| rows(array.start())), &moments, verdict);
        match offsets {
            Some(_) => versions.decay(update.weight_scale),
            None => versions.scale = 1.0,
        }
        // Allocating on a GPU is cheap, so no spare is kept.
        versions.previous = None;
        gradient.forget();
        Ok(())
    }
}

impl Versions {
    /// Makes a copy of the weights the current version. A graph holds them, so no decay is pending.
    fn copy_to(&mut self, spare: Array) -> Result<()> {
        spare.gpu().copy(self.current.values.on(spare.gpu())?.whole(), spare.whole());
        self.advance(spare.into());
        self.previous = None;
        Ok(())
    }
}
