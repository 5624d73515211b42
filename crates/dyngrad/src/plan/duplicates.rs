//! Common subexpressions: nodes in one batch that are bound to have the same value.
//!
//! Text repeats its words, so a batch looks up many entries more than once, and then does the same to each copy. Only
//! the *original* is computed, and its *duplicates* share its memory. That makes their readers' arguments equal in
//! turn, so whole repeated subtrees and prefixes are computed once. So is what each example makes of the parameters alone.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::{FusedTape, Values};
use crate::tape::{Kind, NodeId};

const LARGEST_KEPT_TABLE: usize = 1024;

impl Values {
    /// Moves the nodes of `batch` that repeat an earlier one to `duplicates`.
    pub(super) fn separate_duplicates(&mut self, tape: &FusedTape, batch: &mut Vec<NodeId>) {
        if batch.len() < 2 {
            return;
        }
        let (mut firsts, mut distinct) = (std::mem::take(&mut self.firsts), 0);
        for position in 0..batch.len() {
            let node = batch[position];
            // A batch that is computed again keeps its duplicates.
            let mut first = self.original(node);
            if first.is_none()
                && let Some(hash) = self.value_hash(tape, node)
            {
                if firsts.is_empty() {
                    firsts.reserve(batch.len());
                }
                let known = *firsts.entry(hash).or_insert(node);
                first = (known != node && self.are_equal(tape, known, node)).then_some(known);
            }
            match first {
                Some(first) if first != node => {
                    self.originals[node as usize] = Some(first);
                    self.originals[first as usize] = Some(first);
                    self.duplicates.push((node, first));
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

    /// The node that is computed in place of `base`, if it is one of several equal ones.
    #[inline]
    pub(super) fn original(&self, base: NodeId) -> Option<NodeId> {
        self.originals[base as usize]
    }

    /// Equal for equal nodes. Most nodes get none and are spared the search: all that they read must be repeated or fixed.
    #[inline(always)]
    fn value_hash(&self, tape: &FusedTape, node: NodeId) -> Option<u64> {
        let (mut hasher, mut any_repeated, mut any_input) = (FxHasher::default(), false, false);
        for &arg in tape.args(node) {
            let view = tape[arg].view;
            match tape[view.base].kind {
                Kind::Computed(_) if self.original(view.base).is_none() => return None,
                Kind::Computed(_) | Kind::Table(_) => any_repeated = true,
                Kind::Parameter(_) => {}
                _ => any_input = true,
            }
            (self.address(view), view.stride).hash(&mut hasher);
        }
        let reads_only_parameters = !any_input && !tape.args(node).is_empty();
        (any_repeated || reads_only_parameters).then(|| {
            tape.attributes(node).iter().for_each(|&word| hasher.write_u32(word));
            hasher.finish()
        })
    }

    #[inline(always)]
    fn are_equal(&self, tape: &FusedTape, a: NodeId, b: NodeId) -> bool {
        let (a_args, b_args) = (tape.args(a), tape.args(b));
        for (&a, &b) in a_args.iter().zip(b_args) {
            if a != b && !(tape.same_shape(a, b) && self.place_of(tape, a) == self.place_of(tape, b)) {
                return false;
            }
        }
        a_args.len() == b_args.len()
            && tape.same_shape(a, b)
            && tape.attributes(a).iter().eq(tape.attributes(b))
    }
}
