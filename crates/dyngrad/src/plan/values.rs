//! Where each computed value lives, and which batch made it.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::arena::{Allocation, Arena};
use super::indices::KnownIndices;
use super::release::{Idle, Usage};
use super::{Address, FusedTape, RowSet};
use crate::tape::{Kind, NodeId, SignatureId, View};

/// A batch stops growing when it touches this many floats, so that its counts fit 32 bits.
const LARGEST_BATCH: u64 = 1 << 27;
pub(super) const NO_BATCH: u32 = u32::MAX;

pub(super) struct Batch {
    /// In `Values::order`.
    pub nodes: Range<u32>,
    pub len: u32,
    /// The number of nodes that had been computed before it was planned. Going back to that many drops it.
    since: NodeId,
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
    /// Where a computed node is in `order`.
    position_of: Vec<u32>,
    /// By node: the one that is computed for it, if it is one of several equal ones.
    pub(super) originals: Vec<Option<NodeId>>,
    /// Scratch space: the first node with each hash in a batch, the batch without its duplicates, and
    /// those, each with its original.
    pub(super) firsts: FxHashMap<u64, NodeId>,
    pub(super) distinct: Vec<NodeId>,
    pub(super) duplicates: Vec<(NodeId, NodeId)>,
    /// Only as far as releases have been looked for.
    pub(super) usage: Vec<Usage>,
    pub(super) batches: Vec<Batch>,
    /// The computed nodes, batch after batch.
    pub(super) order: Vec<NodeId>,
    pub(super) idle: Idle,
    pub(super) any_released: bool,
    /// The released batches that the current plan computes again.
    pub(super) restored: Vec<usize>,
    /// The signatures of absorbed nodes that were wanted after all. Their like probably will be too.
    pub wanted_later: FxHashSet<SignatureId>,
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
        self.position_of.resize(self.addresses.len(), 0);
        self.originals.resize(self.addresses.len(), None);
    }

    /// Whether a batch of some of `nodes` could be too large. Asked in order, this costs far less than
    /// measuring each batch, whose nodes lie all over the tape.
    pub(super) fn may_outgrow_a_batch(tape: &FusedTape, nodes: Range<NodeId>) -> bool {
        let size = |(node, signature): (NodeId, _)| footprint(tape, node, tape.is_product(signature));
        tape.scheduled(nodes).map(size).fold(0, u64::saturating_add) > LARGEST_BATCH
    }

    /// Adds independent nodes of one signature, as one batch unless they are `measured` and too many.
    pub(super) fn add_batch(&mut self, tape: &FusedTape, nodes: &[NodeId], since: NodeId, measured: bool) {
        let is_product = measured && tape.primitive_of(nodes).is_product();
        let mut size = 0;
        for (position, &node) in nodes.iter().enumerate() {
            let own = if measured { footprint(tape, node, is_product) } else { 0 };
            size += own;
            if position == 0 || size > LARGEST_BATCH {
                self.open_batch(since);
                size = own;
            }
            self.add_to_last_batch(node);
        }
    }

    fn open_batch(&mut self, since: NodeId) -> &mut Batch {
        let next = self.order.len() as u32;
        self.batches.push(Batch {
            nodes: next..next,
            len: 0,
            since,
            memory: None,
            kept: false,
            unread: 0,
            last_reader: 0,
            is_listed: false,
        });
        self.batches.last_mut().expect("one was just pushed")
    }

    #[inline]
    fn add_to_last_batch(&mut self, node: NodeId) {
        let index = self.batches.len() - 1;
        self.batches[index].nodes.end += 1;
        self.batch_of[node as usize] = index as u32;
        self.position_of[node as usize] = self.order.len() as u32;
        self.order.push(node);
    }

    /// Prepares for the overlay to be taken off the whole tape: absorbed nodes get released batches in front of their
    /// roots', and all others are kept from now on. Returns the nodes that the gradients may then read.
    pub(crate) fn unfuse(&mut self, tape: &FusedTape) -> Vec<NodeId> {
        let (order, mut listed, mut changed) = (std::mem::take(&mut self.order), Vec::new(), Vec::new());
        for old in std::mem::take(&mut self.batches) {
            let nodes = &order[old.nodes.start as usize..old.nodes.end as usize];
            if tape.is_absorbed(nodes[0]) {
                nodes.iter().for_each(|&node| self.originals[node as usize] = None);
                old.memory.into_iter().for_each(|memory| self.arena.free(memory));
                continue;
            }
            listed.clear();
            nodes.iter().for_each(|&node| tape.list_absorbed(node, &mut listed));
            // The roots of one batch list alike, so their first nodes make a batch, and so on.
            let count = listed.len() / nodes.len();
            for position in 0..count {
                let absorbed = Vec::from_iter(listed[position..].iter().step_by(count).copied());
                self.add_batch(tape, &absorbed, old.since, true);
                self.size_batches(tape, absorbed.into_iter());
            }
            let batch = self.open_batch(old.since);
            (batch.len, batch.memory, batch.kept) = (old.len, old.memory, true);
            nodes.iter().for_each(|&node| self.add_to_last_batch(node));
            if count > 0 {
                changed.extend(
                    nodes.iter().flat_map(|&root| tape.recorded.args(root)).chain(&listed).chain(nodes),
                );
            }
        }
        self.usage = vec![Usage::IGNORED; self.addresses.len()];
        (self.idle, self.any_released) = (Idle::default(), true);
        changed
    }

    /// Gives their lengths to the batches that `nodes` have just been added to.
    pub(super) fn size_batches(&mut self, tape: &FusedTape, nodes: impl Iterator<Item = NodeId>) {
        for node in nodes {
            self.batches[self.batch_of[node as usize] as usize].len += tape[node].len();
        }
    }

    pub(super) fn nodes(&self, batch: usize) -> &[NodeId] {
        let Range { start, end } = self.batches[batch].nodes;
        &self.order[start as usize..end as usize]
    }

    pub(super) fn position(&self, computed: NodeId) -> u32 {
        self.position_of[computed as usize]
    }

    /// The batch that computes the rows of `node`, if any does.
    #[inline]
    pub(super) fn batch_under(&self, tape: &FusedTape, node: NodeId) -> Option<usize> {
        Some(self.batch_of[tape[node].view.base as usize])
            .filter(|&batch| batch != NO_BATCH)
            .map(|batch| batch as usize)
    }

    /// Whether a node has given up its memory, or has been absorbed and never had any.
    #[inline]
    pub(crate) fn is_missing(&self, tape: &FusedTape, node: NodeId) -> bool {
        match self.batch_under(tape, node) {
            Some(batch) => self.batches[batch].memory.is_none(),
            None => tape.is_absorbed(tape[node].view.base),
        }
    }

    #[inline]
    pub(super) fn address(&self, view: View) -> Address {
        self.addresses[view.base as usize].plus(view.offset)
    }

    /// Where a node's rows start, and their stride. Nodes of one shape in one place are equal.
    #[inline]
    pub(super) fn place_of(&self, tape: &FusedTape, node: NodeId) -> (Address, u32) {
        (self.address(tape[node].view), tape[node].view.stride)
    }

    pub(crate) fn rows_of(&self, tape: &FusedTape, node: NodeId) -> RowSet {
        let node = &tape[node];
        RowSet::strided(self.address(node.view), node.view.stride, node.rows, node.width)
    }

    /// Forgets the nodes from `len` on, which must be whole batches.
    pub(crate) fn truncate(&mut self, len: NodeId) {
        while let Some(batch) = self.batches.pop_if(|batch| batch.since >= len) {
            // An absorbed node may be older than its batch.
            for node in self.order.drain(batch.nodes.start as usize..).filter(|&node| node < len) {
                (self.batch_of[node as usize], self.originals[node as usize]) = (NO_BATCH, None);
            }
            batch.memory.into_iter().for_each(|memory| self.arena.free(memory));
        }
        self.indices.truncate(len);
        self.addresses.truncate(len as usize);
        self.batch_of.truncate(len as usize);
        self.position_of.truncate(len as usize);
        self.originals.truncate(len as usize);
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
        self.duplicates.clear();
        self.arena.keep_chunks(chunks);
    }

    pub(crate) fn clear(&mut self) {
        self.arena.clear();
        self.indices.truncate(0);
        self.addresses.clear();
        self.batch_of.clear();
        self.position_of.clear();
        self.originals.clear();
        self.usage.clear();
        self.batches.clear();
        self.order.clear();
        self.idle = Idle::default();
        self.any_released = false;
        self.wanted_later.clear();
    }
}

/// About how many floats a node reads and writes, apart from weights and tables.
#[inline(always)]
fn footprint(tape: &FusedTape, node: NodeId, is_product: bool) -> u64 {
    let floats = |node: NodeId| u64::from(tape[node].rows) * u64::from(tape[node].width.max(1));
    let read = |&arg: &NodeId| match tape[arg].kind {
        Kind::Table(_) => 0,
        _ if is_product => u64::from(tape[node].rows) * u64::from(tape[arg].width),
        _ => floats(arg),
    };
    floats(node) + tape.args(node).iter().map(read).sum::<u64>()
}
