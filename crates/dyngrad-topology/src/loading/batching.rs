//! Which items are in which batch.

use super::shuffle::Shuffle;
use crate::error::{Result, fail};
use crate::id::{room_for, within_limit};
use crate::sampling::draws::{Draws, Purpose};

const OPERATION: &str = "Batching";

/// How items are cut into batches, epoch after epoch.
///
/// Batches are numbered through all epochs by their *step*, from 0. A batch depends only on these settings and its step,
/// so training resumes from any step, and threads may make batches in any order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Batching {
    size: usize,
    seed: u64,
    is_shuffled: bool,
    drops_last: bool,
    rank: usize,
    rank_count: usize,
}

/// The items of one batch that fall to one rank.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// Their positions among all the items.
    pub positions: Vec<u32>,
    /// The number of items in the whole batch, over all ranks. Divide a sum of losses by it.
    pub total: usize,
    /// For the batch's random draws. All ranks have the same.
    pub seed: u64,
}

impl Batching {
    /// Batches of `size` items in their own order, the last of which may be smaller. `seed` decides all random draws.
    pub fn new(size: usize, seed: u64) -> Result<Self> {
        if size == 0 {
            fail!(Usage, "{OPERATION}: the batch size is 0; expected at least 1");
        }
        Ok(Self { size, seed, is_shuffled: false, drops_last: false, rank: 0, rank_count: 1 })
    }

    /// Gives each epoch a random order.
    #[must_use]
    pub fn shuffled(self) -> Self {
        Self { is_shuffled: true, ..self }
    }

    /// Leaves out an epoch's last batch if that is smaller than the others.
    #[must_use]
    pub fn dropping_last(self) -> Self {
        Self { drops_last: true, ..self }
    }

    /// Takes only the share of each batch that falls to `rank`, of `count` processes with the same seed.
    ///
    /// The shares are as even as can be. Every rank has every step, though its share may be empty.
    pub fn for_rank(self, rank: usize, count: usize) -> Result<Self> {
        if rank >= count {
            fail!(Usage, "{OPERATION}: rank {rank} is out of range; the rank count is {count}");
        }
        Ok(Self { rank, rank_count: count, ..self })
    }

    /// The number of batches in an epoch of `item_count` items. It is an error if there are items, but all are dropped.
    pub fn batch_count(&self, item_count: usize) -> Result<usize> {
        within_limit(OPERATION, "item", item_count)?;
        if self.drops_last && (1..self.size).contains(&item_count) {
            let size = self.size;
            fail!(
                Usage,
                "{OPERATION}: {item_count} items do not fill a batch of {size}, so all would be dropped"
            );
        }
        Ok(if self.drops_last { item_count / self.size } else { item_count.div_ceil(self.size) })
    }

    /// This rank's items at a `step`, of `item_count` in all.
    pub fn select(&self, item_count: usize, step: u64) -> Result<Selection> {
        let Some(epoch) = step.checked_div(self.batch_count(item_count)? as u64) else {
            fail!(Usage, "{OPERATION}: there are no items, and so no batch {step}");
        };
        let first = (step % self.batch_count(item_count)? as u64) as usize * self.size;
        let total = self.size.min(item_count - first);
        let start = |rank: usize| {
            (first + rank * (total / self.rank_count) + rank.min(total % self.rank_count)) as u32
        };
        let places = start(self.rank)..start(self.rank + 1);
        let mut positions = room_for(OPERATION, "item", places.len())?;
        let shuffle = Shuffle::new(item_count as u32, Draws::key(self.seed, Purpose::Shuffle, epoch));
        positions.extend(places.map(|place| if self.is_shuffled { shuffle.at(place) } else { place }));
        Ok(Selection { positions, total, seed: Draws::seed(self.seed, Purpose::Batch, step) })
    }
}

impl Selection {
    /// A seed that differs between ranks.
    pub(super) fn own_seed(&self) -> u64 {
        Draws::seed(self.seed, Purpose::Batch, self.positions.first().map_or(0, |&first| first.into()))
    }
}
