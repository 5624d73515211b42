//! Marks, and going back to one. All of it hangs on one clock, which ticks when nodes are dropped or sealed.

use super::{Handle, NodeId, Tape};

/// How far a tape had got at some moment.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark {
    pub nodes: NodeId,
    pub inputs: usize,
    /// The next random operation's ordinal.
    pub ordinal: u64,
    words: usize,
    extents: usize,
    pub(super) parameters: usize,
    pub(super) snapshots: usize,
    topologies: usize,
    clock: u64,
}

/// A node that later operations may use in place of a new one.
#[derive(Clone, Copy)]
pub(crate) struct Reusable {
    handle: Handle,
    since: u64,
}

impl Reusable {
    pub(super) fn is(self, node: NodeId) -> bool {
        self.handle.index == node
    }
}

impl Tape {
    #[inline]
    pub(crate) fn mark(&self) -> Mark {
        Mark {
            nodes: self.len(),
            inputs: self.inputs.len(),
            ordinal: self.random.next_ordinal,
            words: self.words.len(),
            extents: self.extents.len(),
            parameters: self.parameters.len(),
            snapshots: self.snapshots.len(),
            topologies: self.topologies.len(),
            clock: self.clock,
        }
    }

    /// A mark that drops just the nodes from `first` on, which must be computed or views.
    pub(crate) fn mark_before(&self, first: NodeId) -> Mark {
        Mark { nodes: first, words: self[first].first_word as usize, ..self.mark() }
    }

    /// Drops everything that was recorded since `mark`.
    #[inline]
    pub(crate) fn roll_back(&mut self, mark: Mark) {
        self.clock += 1;
        self.nodes.truncate(mark.nodes as usize);
        self.inputs.truncate(mark.inputs);
        self.random.next_ordinal = mark.ordinal;
        self.words.truncate(mark.words);
        self.extents.truncate(mark.extents);
        self.topologies.truncate(mark.topologies);
        if mark.snapshots < self.snapshots.len() || mark.parameters < self.parameters.len() {
            self.drop_parameters(mark);
        }
    }

    /// Closes what has been recorded so far, because it is about to be computed or has been changed. No later
    /// operation reuses one of those nodes, and none takes one back when it fails.
    #[inline]
    pub(crate) fn seal(&mut self) {
        self.clock += 1;
        self.sealed = self.mark();
    }

    /// The last seal, if it came after `mark`.
    #[inline]
    pub(crate) fn seal_after(&self, mark: Mark) -> Option<Mark> {
        (mark.clock < self.sealed.clock).then_some(self.sealed)
    }

    #[inline(always)]
    pub(crate) fn handle(&self, node: NodeId) -> Handle {
        Handle { index: node, generation: self[node].generation }
    }

    /// The generation of a node that is recorded now.
    #[inline(always)]
    pub(crate) fn generation(&self) -> u32 {
        self.clock as u32
    }

    #[inline(always)]
    pub(crate) fn holds(&self, Handle { index, generation }: Handle) -> bool {
        self.nodes.get(index as usize).is_some_and(|node| node.generation == generation)
    }

    #[inline]
    pub(crate) fn reusable(&self, node: NodeId) -> Reusable {
        Reusable { handle: self.handle(node), since: self.clock }
    }

    /// The node, unless it has been dropped or the tape sealed.
    #[inline]
    pub(crate) fn reuse(&self, Reusable { handle, since }: Reusable) -> Option<NodeId> {
        (since >= self.sealed.clock && self.holds(handle)).then_some(handle.index)
    }

    /// Leaves an empty trace, whose nodes no older handle can refer to.
    pub(crate) fn take_trace(&mut self) -> Self {
        std::mem::replace(self, Self { clock: self.clock + 1, ..Self::trace() })
    }

    /// Drops all nodes. Random draws go on from where they were.
    pub(crate) fn clear(&mut self) {
        self.roll_back(Mark { ordinal: self.random.next_ordinal, ..Mark::default() });
        self.seal();
        self.random.node_seeds.clear();
        (self.freezes_parameters, self.has_effects, self.has_independent_parts) = (false, false, false);
        (self.has_levels, self.side_by_side) = (false, 0);
        self.signatures.clear();
    }
}
