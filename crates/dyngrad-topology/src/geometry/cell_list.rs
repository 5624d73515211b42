//! A cell list: images sorted into cubic bins, so that each is compared only with those in the bins around it.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Vector;
use super::images::Image;
use crate::error::Result;

/// Up to this many images are compared faster than they are sorted.
const FEW: usize = 96;

#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub(super) position: Vector,
    /// Its place in the list of images.
    pub(super) image: u32,
    is_central: bool,
}

/// Only the bins that hold something exist, so empty space costs nothing.
pub(super) struct CellList {
    reach: f64,
    /// Empty if there is just one bin.
    bins: FxHashMap<[i64; 3], Range<usize>>,
    entries: Vec<Entry>,
}

impl CellList {
    pub(super) fn new(images: &[Image], reach: f64) -> Self {
        let entry = |(image, &Image { position, is_central, .. })| Entry { position, image, is_central };
        let (unsorted, mut bins) = ((0..).zip(images).map(entry), FxHashMap::<_, Range<usize>>::default());
        if images.len() <= FEW {
            return Self { reach, bins, entries: unsorted.collect() };
        }
        let key = |entry: &Entry| entry.position.map(|value| layer(value, reach));
        unsorted.clone().for_each(|entry| bins.entry(key(&entry)).or_default().end += 1);
        // In order of place, the bins around one are mostly still in the cache from the one before.
        let (mut in_order, mut total) = (bins.iter_mut().collect::<Vec<_>>(), 0);
        in_order.sort_unstable_by_key(|(key, _)| **key);
        for (_, bin) in in_order {
            total += std::mem::replace(bin, total..total).end;
        }
        let mut entries = vec![Entry::default(); images.len()];
        for entry in unsorted {
            let bin = bins.entry(key(&entry)).or_default();
            entries[bin.end] = entry;
            bin.end += 1;
        }
        Self { reach, bins, entries }
    }

    /// No more pairs than this are within reach, but for rounding.
    pub(super) fn most_pairs(&self) -> f64 {
        match self.bins.len() {
            0 => (FEW * FEW) as f64,
            _ => 27.0 * self.bins.values().map(|bin| (bin.len() as f64).powi(2)).sum::<f64>(),
        }
    }

    /// Visits each central image, with bins that hold all images within reach of it.
    pub(super) fn for_each(&self, mut visit: impl FnMut(&Entry, &[&[Entry]]) -> Result<()>) -> Result<()> {
        if self.bins.is_empty() {
            let mut targets = self.entries.iter().filter(|entry| entry.is_central);
            return targets.try_for_each(|target| visit(target, &[&self.entries]));
        }
        let (mut around, mut listed) = (Vec::new(), None);
        for target in self.entries.iter().filter(|entry| entry.is_central) {
            // Rounding keeps the order of numbers, so this range is right however far out the point is.
            let ends = |value: f64| [-self.reach, self.reach].map(|step| layer(value + step, self.reach));
            let range = target.position.map(ends);
            if listed.replace(range) != Some(range) {
                let along = |axis: usize| range[axis][0]..=range[axis][1];
                let keys =
                    along(0).flat_map(|a| along(1).flat_map(move |b| along(2).map(move |c| [a, b, c])));
                around.clear();
                around.extend(keys.filter_map(|key| Some(&self.entries[self.bins.get(&key)?.clone()])));
            }
            visit(target, &around)?;
        }
        Ok(())
    }
}

/// The bins' number along one axis. Where floats are further apart than 1, each float has the next number.
fn layer(coordinate: f64, width: f64) -> i64 {
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    match (coordinate / width).floor() {
        near if near.abs() <= EXACT => near as i64,
        far => (EXACT as i64 + (far.abs().to_bits() - EXACT.to_bits()) as i64) * far.signum() as i64,
    }
}
