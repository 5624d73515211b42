//! Decides when a batch's values can give up their memory.

use std::collections::VecDeque;

use super::{Branch, LoweredTape, Values};
use crate::tape::NodeId;

/// Batches that are past their last reader, oldest first, with their lengths.
///
/// The newest wait a while. A decoder's state has been read by its output layer, but the step that
/// will read it again has not been recorded yet.
#[derive(Default)]
pub(super) struct Idle {
    batches: VecDeque<(usize, usize)>,
    floats: usize,
}

/// What is known of the use of a node.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    /// The batch under it, or `NO_BATCH`.
    batch: u32,
    has_reader: bool,
}

impl Values {
    /// Takes note of the nodes placed since the last call, and returns the batches that they leave
    /// without a use: pairs of the last reader and the batch, latest first.
    ///
    /// A batch stays if a gradient needs it, or while any of its nodes has no reader yet, since the
    /// user is likely to read those next.
    pub(super) fn releases(&mut self, tape: &LoweredTape) -> Vec<(usize, usize)> {
        let nodes = self.usage.len() as NodeId..self.placed();
        let (batches, mut read) = (&mut self.batches[..], Vec::new());
        for node in nodes {
            let (own, args) = (self.batch_of[tape[node].view.base as usize], tape.args(node));
            self.usage.push(Usage { batch: own, has_reader: false });
            let mut keeps_args = false;
            if let Some(batch) = batches.get_mut(own as usize) {
                batch.unread += 1;
                if let Some(signature) = tape.signature(node) {
                    let needs = tape.primitives.needs(signature);
                    batch.kept |= !needs.repeatable || (tape.differentiable && needs.result);
                    keeps_args = tape.differentiable && needs.args;
                }
                for &arg in args {
                    let index = self.usage[arg as usize].batch as usize;
                    let Some(source) = batches.get_mut(index).filter(|source| !source.kept) else { continue };
                    source.kept = keeps_args;
                    source.last_reader = source.last_reader.max(own as usize);
                    if !std::mem::replace(&mut source.is_listed, true) {
                        read.push(index);
                    }
                }
            }
            for &arg in args {
                let Usage { batch, has_reader } = &mut self.usage[arg as usize];
                if !std::mem::replace(has_reader, true)
                    && let Some(source) = batches.get_mut(*batch as usize)
                {
                    source.unread -= 1;
                }
            }
        }
        read.iter().for_each(|&batch| batches[batch].is_listed = false);
        let done = read.into_iter().filter(|&batch| self.is_done(batch));
        let mut releases: Vec<_> = done.map(|batch| (self.batches[batch].last_reader, batch)).collect();
        releases.sort_unstable_by(|a, b| b.cmp(a));
        releases
    }

    fn is_done(&self, batch: usize) -> bool {
        self.batches.get(batch).is_some_and(|batch| !batch.kept && batch.unread == 0)
    }

    /// Counts `batch` as idle, and releases the oldest idle ones beyond `grace` floats. `next` is the
    /// first batch that has not been planned, and `branch` is that of the last that has.
    pub(super) fn release(&mut self, batch: usize, next: usize, grace: usize, branch: Option<Branch>) {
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
                // Another branch may still be at it.
                let is_own = |own| self.batches[oldest].branch == Some(own);
                if branch.is_none_or(is_own) {
                    self.arena.free(memory)
                } else {
                    self.arena.free_later(memory)
                }
                self.any_released = true;
            }
        }
    }
}
