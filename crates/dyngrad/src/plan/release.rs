//! Decides when a batch's values can give up their memory.

use rustc_hash::FxHashMap;

use super::Values;
use crate::graph::{NodeId, Tape};

impl Values {
    /// Takes note of the nodes placed since the last call, and returns the batches that they leave
    /// without a use: pairs of the last reader and the batch, latest first.
    ///
    /// A batch stays if a gradient needs it, or while any of its nodes has no reader yet, since the
    /// user is likely to read those next.
    pub(super) fn releases(&mut self, tape: &Tape) -> Vec<(usize, usize)> {
        let nodes = self.has_reader.len() as NodeId..self.placed();
        self.has_reader.resize(nodes.end as usize, false);
        let mut last_readers = FxHashMap::default();
        for node in nodes {
            let own = self.batch_under(tape, node);
            let needs = tape.primitive(node).map(|primitive| primitive.needs());
            if let Some(batch) = own.map(|own| &mut self.batches[own]) {
                batch.unread += 1;
                batch.kept |= needs.is_some_and(|needs| !needs.repeatable || (tape.training && needs.result));
            }
            for &arg in tape.args(node) {
                let Some((source, reader)) = self.batch_under(tape, arg).zip(own) else { continue };
                let was_read = std::mem::replace(&mut self.has_reader[arg as usize], true);
                self.batches[source].unread -= u32::from(!was_read);
                self.batches[source].kept |= tape.training && needs.is_some_and(|needs| needs.args);
                let last: &mut usize = last_readers.entry(source).or_default();
                *last = reader.max(*last);
            }
        }
        let is_done =
            |&(_, batch): &(usize, usize)| !self.batches[batch].kept && self.batches[batch].unread == 0;
        let mut releases: Vec<_> =
            last_readers.into_iter().map(|(batch, last)| (last, batch)).filter(is_done).collect();
        releases.sort_unstable_by(|a, b| b.cmp(a));
        releases
    }

    pub(super) fn release(&mut self, batch: usize) {
        if let Some(memory) = self.batches[batch].memory.take() {
            self.arena.free(memory);
            self.any_released = true;
        }
    }
}
