//! Items together with the way that they are batched.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::{Batching, Prefetch, Selection};
use crate::error::Result;

/// What a [`Loader`] makes batches of: [`NodeItems`](super::NodeItems), [`LinkItems`](super::LinkItems),
/// [`GraphItems`](super::GraphItems), or a kind of your own.
pub trait Items {
    /// What a model gets at each step.
    type Batch;

    /// The number of items.
    fn count(&self) -> usize;

    /// The batch of the items in `selection`, on which alone it must depend.
    fn load(&self, selection: Selection) -> Result<Self::Batch>;
}

/// The batch for each step of training. It has no state: to resume, go on from the trainer's number of steps.
pub struct Loader<Source> {
    items: Arc<Source>,
    batching: Batching,
    batch_count: usize,
}

impl<Source: Items> Loader<Source> {
    /// Cuts `items` into batches.
    pub fn new(items: Source, batching: Batching) -> Result<Self> {
        Ok(Self { batch_count: batching.batch_count(items.count())?, items: items.into(), batching })
    }

    /// The number of batches in an epoch.
    pub fn batch_count(&self) -> usize {
        self.batch_count
    }

    /// The steps of one epoch. The first epoch is 0.
    pub fn steps_of(&self, epoch: u64) -> Range<u64> {
        let start = |epoch: u64| epoch.saturating_mul(self.batch_count as u64);
        start(epoch)..start(epoch.saturating_add(1))
    }

    /// The batch at a `step`, made on this thread.
    pub fn batch(&self, step: u64) -> Result<Source::Batch> {
        self.items.load(self.batching.select(self.items.count(), step)?)
    }

    /// The batches of some `steps` in order, made ahead by other `threads`. They are the same for any number of those.
    ///
    /// `prepare` runs there too, so it is the place to gather features, such as from a memory-mapped file.
    pub fn prefetch<T: Send + 'static>(
        &self,
        steps: Range<u64>,
        threads: usize,
        prepare: impl Fn(Source::Batch) -> T + Send + Sync + 'static,
    ) -> Result<Prefetch<T>>
    where
        Source: Send + Sync + 'static,
    {
        let loader = self.clone();
        Prefetch::start(steps, threads, move |step| loader.batch(step).map(&prepare))
    }
}

impl<Source> Clone for Loader<Source> {
    fn clone(&self) -> Self {
        Self { items: Arc::clone(&self.items), ..*self }
    }
}

impl<Source: Items> fmt::Debug for Loader<Source> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Loader({} items in {} batches)", self.items.count(), self.batch_count)
    }
}
