//! Rewrites of a graph that change shapes. They add nodes to the end of its tape, which are lowered in place of others.

use super::rows;
use crate::base::error::Result;
use crate::base::memory::check_fits;
use crate::tape::{NodeId, Nodes, Tape};

/// About what a rewrite keeps for a node.
const NODE_BYTES: usize = 96;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Kept,
    /// It is lowered only if something asks for it.
    Dormant,
    /// This later node has its value.
    Equal(NodeId),
}

#[derive(Default)]
pub(crate) struct Replacements {
    /// By node, up to the last one that was added: its fate, and the recorded node that it was made for.
    entries: Vec<(Fate, NodeId)>,
}

impl Replacements {
    /// Rewrites the nodes from `first` on, or changes nothing.
    pub(crate) fn extend(&mut self, tape: &mut Tape, first: NodeId) -> Result<()> {
        check_fits(tape.len() as usize - self.entries.len(), NODE_BYTES)?;
        let (mark, known) = (tape.mark(), self.entries.len());
        let first = first.max(known as NodeId);
        self.entries.extend((known as NodeId..tape.len()).map(|node| (Fate::Kept, node)));
        let outcome = rows::share(&mut Rewriter { tape, replacements: self }, first);
        if outcome.is_ok() {
            tape.has_levels = false;
        } else {
            tape.roll_back(mark);
            self.entries.truncate(known);
        }
        outcome
    }

    /// Forgets the nodes from `len` on. No rewrite reaches across a point that a graph can go back to.
    #[inline]
    pub(crate) fn truncate(&mut self, len: NodeId) {
        self.entries.truncate(len as usize);
    }

    #[inline(always)]
    pub(super) fn fate(&self, node: NodeId) -> Fate {
        self.entries.get(node as usize).map_or(Fate::Kept, |&(fate, _)| fate)
    }

    /// The recorded node that `node` was made for, or itself.
    pub(crate) fn source(&self, node: NodeId) -> NodeId {
        self.entries.get(node as usize).map_or(node, |&(_, source)| source)
    }

    /// The nodes that the program has recorded.
    pub(crate) fn recorded(&self, tape: &Tape) -> Vec<NodeId> {
        (0..tape.len()).filter(|&node| self.source(node) == node).collect()
    }

    pub(crate) fn added_count(&self) -> usize {
        (0..).zip(&self.entries).filter(|&(node, &(_, source))| source != node).count()
    }

    pub(super) fn len(&self) -> NodeId {
        self.entries.len() as NodeId
    }
}

pub(super) struct Rewriter<'a> {
    pub tape: &'a mut Tape,
    replacements: &'a mut Replacements,
}

impl Rewriter<'_> {
    /// Says what becomes of `node`. The nodes that were added since the last call count as made for it.
    pub(super) fn settle(&mut self, node: NodeId, fate: Fate) {
        let source = self.replacements.source(node);
        self.replacements.entries.resize(self.tape.len() as usize, (Fate::Kept, source));
        self.replacements.entries[node as usize].0 = fate;
    }

    /// Adds a node like this one with other arguments, which have the same layout as its own.
    pub(super) fn copy(&mut self, node: NodeId, args: &Nodes) -> Result<NodeId> {
        self.tape.push_like(node, args.iter().copied())
    }
}
