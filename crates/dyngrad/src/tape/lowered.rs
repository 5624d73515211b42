//! A second list of nodes for the same tables: what the recorded nodes are lowered to, before they are planned.

use super::{Kind, Node, NodeId, Tape, View};
use crate::base::memory::make_room;

impl Tape {
    /// Exchanges everything but the nodes.
    pub(crate) fn swap_tables(&mut self, other: &mut Self) {
        std::mem::swap(self, other);
        std::mem::swap(&mut self.nodes, &mut other.nodes);
        std::mem::swap(&mut self.words, &mut other.words);
    }

    /// Appends a node that has the value of `origin` on the `recorded` tape. Only within `fallibly`.
    #[inline(always)]
    pub(crate) fn push_lowered(
        &mut self,
        recorded: &Self,
        origin: NodeId,
        kind: Kind,
        args: impl ExactSizeIterator<Item = NodeId>,
    ) -> NodeId {
        let (old, node, first_word, arity) = (recorded[origin], self.len(), self.words.len(), args.len());
        make_room(&mut self.nodes, 1);
        make_room(&mut self.words, arity + old.attributes as usize);
        self.words.extend(args);
        if old.attributes > 0 {
            self.words.extend_from_slice(recorded.attributes(origin));
        }
        let base = if old.view.base == origin { node } else { self[self.words[first_word]].view.base };
        let (view, first_word, arity) = (View { base, ..old.view }, first_word as u32, arity as u32);
        self.nodes.push(Node { kind, view, generation: origin, first_word, arity, ..old });
        node
    }

    /// The recorded node that a lowered one was made for.
    #[inline]
    pub(crate) fn origin(&self, lowered: NodeId) -> NodeId {
        self[lowered].generation
    }

    /// Drops the lowered nodes from `len` on.
    pub(crate) fn truncate_lowered(&mut self, len: NodeId) {
        if let Some(first) = self.nodes.get(len as usize) {
            self.words.truncate(first.first_word as usize);
            self.nodes.truncate(len as usize);
        }
    }
}
