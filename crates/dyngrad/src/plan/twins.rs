//! Finds *twins*: nodes in one batch that are bound to have the same value.
//!
//! Text repeats its words, so a batch looks up many entries more than once, and then does the same to
//! each copy. Only the first twin is computed, and the others share its memory. That makes their
//! readers' arguments equal in turn, so whole repeated subtrees and prefixes are computed once.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::Values;
use crate::graph::{Kind, NodeId, Tape};

const LARGEST_KEPT_TABLE: usize = 1024;

impl Values {
    /// Moves the nodes of `batch` that have an earlier twin to `later_twins`.
    pub(super) fn separate_twins(&mut self, tape: &Tape, batch: &mut Vec<NodeId>) {
        if batch.len() < 2 {
            return;
        }
        let (mut firsts, mut distinct) = (std::mem::take(&mut self.firsts), 0);
        for position in 0..batch.len() {
            let node = batch[position];
            // A batch that is computed again keeps its twins.
            let mut first = self.first_twin(node);
            if first.is_none()
                && let Some(hash) = self.twin_hash(tape, node)
            {
                if firsts.is_empty() {
                    firsts.reserve(batch.len());
                }
                let known = *firsts.entry(hash).or_insert(node);
                first = (known != node && self.are_twins(tape, known, node)).then_some(known);
            }
            match first {
                Some(first) if first != node => {
                    self.first_twins[node as usize] = Some(first);
                    self.first_twins[first as usize] = Some(first);
                    self.later_twins.push((node, first));
                }
                _ => (batch[distinct], distinct) = (node, distinct + 1),
            }
        }
        batch.truncate(distinct);
        // Emptying a table takes time in proportion to its capacity, which small batches must not pay.
        if firsts.capacity() <= LARGEST_KEPT_TABLE {
            firsts.clear();
            self.firsts = firsts;
        }
    }

    /// The node that is computed in place of `base`, if it is one of several twins.
    #[inline]
    pub(super) fn first_twin(&self, base: NodeId) -> Option<NodeId> {
        self.first_twins[base as usize]
    }

    /// Equal for twins. Most nodes get none and are spared the search: all that they read must be repeated or fixed.
    #[inline(always)]
    fn twin_hash(&self, tape: &Tape, node: NodeId) -> Option<u64> {
        let (mut hasher, mut any_repeated) = (FxHasher::default(), false);
        for &arg in tape.args(node) {
            let home = tape[arg].home;
            match tape[home.base].kind {
                Kind::Computed(_) if self.first_twin(home.base).is_none() => return None,
                Kind::Computed(_) | Kind::Table(_) => any_repeated = true,
                _ => {}
            }
            (self.address(home), home.stride).hash(&mut hasher);
        }
        any_repeated.then(|| {
            tape.details(node).iter().for_each(|&word| hasher.write_u32(word));
            hasher.finish()
        })
    }

    #[inline(always)]
    fn are_twins(&self, tape: &Tape, a: NodeId, b: NodeId) -> bool {
        let (a_args, b_args) = (tape.args(a), tape.args(b));
        for (&a, &b) in a_args.iter().zip(b_args) {
            if a != b && !(tape.same_shape(a, b) && self.place_of(tape, a) == self.place_of(tape, b)) {
                return false;
            }
        }
        a_args.len() == b_args.len() && tape.same_shape(a, b) && tape.details(a).iter().eq(tape.details(b))
    }
}
