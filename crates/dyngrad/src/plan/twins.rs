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
    /// Pairs each node of `batch` with its first twin, if it has any.
    pub(super) fn find_twins(&mut self, tape: &Tape, batch: &[NodeId]) {
        if batch.len() < 2 {
            return;
        }
        let mut firsts = std::mem::take(&mut self.firsts);
        for &node in batch {
            if !self.may_have_twins(tape, node) {
                continue;
            }
            let mut hasher = FxHasher::default();
            tape.details(node).hash(&mut hasher);
            tape.args(node).iter().for_each(|&arg| self.place_of(tape, arg).hash(&mut hasher));
            if firsts.is_empty() {
                firsts.reserve(batch.len());
            }
            let first = *firsts.entry(hasher.finish()).or_insert(node);
            if first != node && self.are_twins(tape, first, node) {
                self.first_twins[node as usize] = Some(first);
                self.first_twins[first as usize] = Some(first);
            }
        }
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

    /// A quick test that spares most nodes the search: all that they read must be repeated or fixed.
    fn may_have_twins(&self, tape: &Tape, node: NodeId) -> bool {
        let mut any_repeated = false;
        for base in tape.args(node).iter().map(|&arg| tape[arg].home.base) {
            match tape[base].kind {
                Kind::Computed(_) if self.first_twin(base).is_none() => return false,
                Kind::Computed(_) | Kind::Table(_) => any_repeated = true,
                _ => {}
            }
        }
        any_repeated
    }

    fn are_twins(&self, tape: &Tape, a: NodeId, b: NodeId) -> bool {
        let same = |(&a, &b): (&NodeId, &NodeId)| {
            a == b || (tape.same_shape(a, b) && self.place_of(tape, a) == self.place_of(tape, b))
        };
        tape.same_shape(a, b)
            && tape.details(a) == tape.details(b)
            && tape.args(a).len() == tape.args(b).len()
            && tape.args(a).iter().zip(tape.args(b)).all(same)
    }
}
