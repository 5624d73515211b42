//! Decides when a batch's values can give up their memory.

use std::collections::VecDeque;

use super::Values;
use crate::graph::{NodeId, Tape};

/// Batches that are past their last reader, oldest first, with their lengths.
///
/// The newest wait a while. A decoder's state has been read by its output layer, but the step that
/// will read it again has not been recorded yet.
#[derive(Default)]
pub(super) struct Idle {
    batches: VecDeque<(usize, usize)>,
    floats: usize,
}

impl Values {
    /// Takes note of the nodes placed since the last call, and returns the batches that they leave
    /// without a use: pairs of the last reader and the batch, latest first.
    ///
    /// A batch stays if a gradient needs it, or while any of its nodes has no reader yet, since the
    /// user is likely to read those next.
    pub(super) fn releases(&mut self, tape: &Tape) -> Vec<(usize, usize)> {
        let nodes = self.has_reader.len() as NodeId..self.placed();
        self.has_reader.resize(nodes.end as usize, false);
        let mut read = Vec::new();
        for node in nodes {
            let own = self.batch_under(tape, node);
            let needs = tape.primitive(node).map(|primitive| primitive.needs());
            if let Some(batch) = own.map(|own| &mut self.batches[own]) {
                batch.unread += 1;
                batch.kept |=
                    needs.is_some_and(|needs| !needs.repeatable || (tape.differentiable && needs.result));
            }
            // Fusion reads past slices, which have had their reader all the same.
            for &arg in tape.as_recorded(node).1 {
                let Some(source) = self.batch_under(tape, arg) else { continue };
                let was_read = std::mem::replace(&mut self.has_reader[arg as usize], true);
                self.batches[source].unread -= u32::from(!was_read);
            }
            for &arg in tape.args(node) {
                let Some((source, reader)) = self.batch_under(tape, arg).zip(own) else { continue };
                self.batches[source].kept |= tape.differentiable && needs.is_some_and(|needs| needs.args);
                self.batches[source].last_reader = reader.max(self.batches[source].last_reader);
                if read.last() != Some(&source) {
                    read.push(source);
                }
            }
        }
        let done = read.into_iter().filter(|&batch| self.is_done(batch));
        let mut releases: Vec<_> = done.map(|batch| (self.batches[batch].last_reader, batch)).collect();
        releases.sort_unstable_by(|a, b| b.cmp(a));
        releases.dedup();
        releases
    }

    fn is_done(&self, batch: usize) -> bool {
        self.batches.get(batch).is_some_and(|batch| !batch.kept && batch.unread == 0)
    }

    /// Counts `batch` as idle, and releases the oldest idle ones beyond `grace` floats. `next` is the
    /// first batch that has not been planned.
    pub(super) fn release(&mut self, batch: usize, next: usize, grace: usize) {
        let len = self.batches[batch].len as usize;
        self.idle.batches.push_back((batch, len));
        self.idle.floats += len;
        while self.idle.floats > grace
            && let Some((oldest, len)) = self.idle.batches.pop_front()
        {
            self.idle.floats -= len;
            // It may have been read again, or reverted, while it waited.
            if self.is_done(oldest)
                && self.batches[oldest].last_reader < next
                && let Some(memory) = self.batches[oldest].memory.take()
            {
                self.arena.free(memory);
                self.any_released = true;
            }
        }
    }
}
