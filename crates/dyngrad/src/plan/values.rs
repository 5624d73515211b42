//! Where each computed value lives, and which batch made it.

use std::ops::Range;

use super::arena::{Allocation, Arena};
use super::indices::KnownIndices;
use super::release::{Idle, Usage};
use super::{Address, Batches, Branch, LoweredTape, RowSet};
use crate::tape::{Kind, Node, NodeId, Tape, View};

/// A batch stops growing when it touches this many floats, so that its counts fit 32 bits.
const LARGEST_BATCH: u64 = 1 << 27;
pub(super) const NO_BATCH: u32 = u32::MAX;

pub(super) struct Batch {
    pub nodes: Range<NodeId>,
    pub len: u32,
    pub branch: Option<Branch>,
    /// `None` until the batch is planned, and again once it is released.
    pub memory: Option<Allocation>,
    /// Whether it must never be released.
    pub kept: bool,
    /// Its nodes, and views of them, that no node reads.
    pub unread: u32,
    pub last_reader: usize,
    /// Scratch space for the search for releases.
    pub is_listed: bool,
}

#[derive(Default)]
pub(crate) struct Values {
    pub arena: Arena,
    pub indices: KnownIndices,
    /// By node. Only bases have an entry that means anything.
    pub(super) addresses: Vec<Address>,
    pub(super) batch_of: Vec<u32>,
    /// Scratch space: the nodes of a batch.
    pub(super) listed: Vec<NodeId>,
    /// Only as far as releases have been looked for.
    pub(super) usage: Vec<Usage>,
    pub(super) batches: Vec<Batch>,
    pub(super) idle: Idle,
    pub(super) any_released: bool,
    /// The released batches that the current plan computes again.
    pub(super) restored: Vec<usize>,
}

/// How far the values had got when a plan was begun.
#[derive(Clone, Copy)]
pub(crate) struct Progress {
    nodes: NodeId,
    chunks: usize,
}

impl Values {
    pub(crate) fn placed(&self) -> NodeId {
        self.addresses.len() as NodeId
    }

    /// Makes room for the next nodes, given the addresses of those that need no computing.
    pub(crate) fn place(&mut self, addresses: impl Iterator<Item = Address>) {
        self.addresses.extend(addresses);
        self.batch_of.resize(self.addresses.len(), NO_BATCH);
    }

    /// Adds batches for the nodes that have just been placed. One that would be too large becomes several.
    pub(super) fn add_batches(&mut self, tape: &LoweredTape, batches: &Batches) {
        // The scheduler's numbers start afresh at each read.
        let earlier = self.batches.last().map_or(0, |last| last.nodes.end);
        for (nodes, branch) in &batches.nodes {
            let branch = branch.map(|own| Branch { fork: own.fork.wrapping_add(earlier), ..own });
            let (mut first, mut floats) = (nodes.start, 0);
            for node in nodes.clone().take_while(|_| batches.floats > LARGEST_BATCH) {
                let own = footprint(tape, node, tape.args(node), tape.primitive_of(&[node]).is_product());
                floats += own;
                if floats > LARGEST_BATCH && node > first {
                    self.add_batch(tape, first..node, branch);
                    (first, floats) = (node, own);
                }
            }
            self.add_batch(tape, first..nodes.end, branch);
        }
    }

    fn add_batch(&mut self, tape: &LoweredTape, nodes: Range<NodeId>, branch: Option<Branch>) {
        self.batch_of[nodes.start as usize..nodes.end as usize].fill(self.batches.len() as u32);
        self.batches.push(Batch {
            len: nodes.clone().map(|node| tape[node].len()).sum(),
            nodes,
            branch,
            memory: None,
            kept: false,
            unread: 0,
            last_reader: 0,
            is_listed: false,
        });
    }

    /// Frees the values of `nodes`, which are whole batches that nothing will read again.
    pub(crate) fn discard(&mut self, nodes: Range<NodeId>) {
        let first = self.batches.partition_point(|batch| batch.nodes.start < nodes.start);
        let batches = self.batches[first..].iter_mut().take_while(|batch| batch.nodes.start < nodes.end);
        batches.filter_map(|batch| batch.memory.take()).for_each(|memory| self.arena.free(memory));
    }

    /// The batch that computes the rows of `node`, if any does.
    #[inline]
    pub(super) fn batch_under(&self, tape: &LoweredTape, node: NodeId) -> Option<usize> {
        Some(self.batch_of[tape[node].view.base as usize])
            .filter(|&batch| batch != NO_BATCH)
            .map(|batch| batch as usize)
    }

    /// Whether a node has given up its memory.
    #[inline]
    pub(crate) fn is_missing(&self, tape: &LoweredTape, node: NodeId) -> bool {
        self.batch_under(tape, node).is_some_and(|batch| self.batches[batch].memory.is_none())
    }

    #[inline]
    pub(super) fn address(&self, view: View) -> Address {
        self.addresses[view.base as usize].plus(view.offset)
    }

    /// Where a node's rows start, and their stride. Nodes of one shape in one place are equal.
    #[inline]
    pub(super) fn place_of(&self, tape: &LoweredTape, node: NodeId) -> (Address, u32) {
        (self.address(tape[node].view), tape[node].view.stride)
    }

    /// The rows of a `recorded` node, whose base has been lowered to `base`.
    pub(crate) fn rows_of(&self, recorded: &Node, base: NodeId) -> RowSet {
        let Node { view, rows, width, .. } = *recorded;
        RowSet::strided(self.address(View { base, ..view }), view.stride, rows, width)
    }

    /// Forgets the nodes from `len` on, which must be whole batches.
    pub(crate) fn truncate(&mut self, len: NodeId) {
        while let Some(batch) = self.batches.pop_if(|batch| batch.nodes.start >= len) {
            batch.memory.into_iter().for_each(|memory| self.arena.free(memory));
        }
        self.indices.truncate(len);
        self.addresses.truncate(len as usize);
        self.batch_of.truncate(len as usize);
        self.usage.truncate(len as usize);
    }

    pub(crate) fn begin(&mut self) -> Progress {
        self.restored.clear();
        Progress { nodes: self.placed(), chunks: self.arena.chunks().len() }
    }

    /// Takes back a plan that has not been made, or not run, to its end.
    pub(crate) fn roll_back(&mut self, Progress { nodes, chunks }: Progress) {
        for batch in self.restored.drain(..) {
            self.batches[batch].memory.take().into_iter().for_each(|memory| self.arena.free(memory));
        }
        self.truncate(nodes);
        self.arena.keep_chunks(chunks);
    }

    pub(crate) fn clear(&mut self) {
        self.arena.clear();
        self.indices.truncate(0);
        self.addresses.clear();
        self.batch_of.clear();
        self.usage.clear();
        self.batches.clear();
        self.idle = Idle::default();
        self.any_released = false;
    }
}

/// About how many floats a node reads and writes, apart from weights and tables.
#[inline(always)]
pub(crate) fn footprint(tape: &Tape, node: NodeId, args: &[NodeId], is_product: bool) -> u64 {
    let floats = |node: NodeId| u64::from(tape[node].rows) * u64::from(tape[node].width.max(1));
    let read = |&arg: &NodeId| match tape[arg].kind {
        Kind::Table(_) => 0,
        _ if is_product => u64::from(tape[node].rows) * u64::from(tape[arg].width),
        _ => floats(arg),
    };
    floats(node) + args.iter().map(read).sum::<u64>()
}
