//! Which items are in which batch.

use dyngrad::topology::{self, Items, TopologyError};
use pyo3::prelude::*;

use crate::counts::Count;
use crate::errors::OrRaise;
use crate::process::Seed;
use crate::resources::released;

/// How a loader cuts its items into batches, and which share of each it takes.
#[pyclass(frozen, module = "dyngrad._native.topology")]
pub(crate) struct Batching(topology::Batching);

#[pymethods]
impl Batching {
    #[new]
    fn new(size: Count, seed: Seed, shuffle: bool, drop_last: bool, rank: (Count, Count)) -> PyResult<Self> {
        let batching = topology::Batching::new(size.0, seed.0).or_raise()?;
        let batching = if shuffle { batching.shuffled() } else { batching };
        let batching = if drop_last { batching.dropping_last() } else { batching };
        batching.for_rank(rank.0.0, rank.1.0).map(Self).or_raise()
    }

    /// The low 64 bits of `seed`, or else the next seed that follows from `dyngrad.seed`.
    #[staticmethod]
    fn seed_or_next(seed: Option<Seed>) -> u64 {
        Seed::or_next(seed)
    }

    /// The number of batches in an epoch.
    fn batch_count(&self, item_count: usize) -> PyResult<usize> {
        self.0.batch_count(item_count).or_raise()
    }
}

impl Batching {
    pub(super) fn load<Batch: Send>(
        &self,
        py: Python<'_>,
        items: &(impl Items<Batch = Batch> + Sync),
        step: u64,
    ) -> PyResult<Batch> {
        crate::allocator::check()?;
        released(py, || -> Result<_, TopologyError> { items.load(self.0.select(items.count(), step)?) })
            .or_raise()
    }
}
