//! Where each gradient lives during a backward pass, and how much of it has been written.
//!
//! Gradients start as garbage. The first write to some columns sets them and later writes add, so
//! only what no step overwrites has to be zeroed.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::arena::{Allocation, Arena};
use super::fills::Fills;
use super::forks::Sharing;
use super::reach::reached_parameters;
use super::{Address, LoweredTape, RowSet, Values};
use crate::tape::{Kind, Node, NodeId, Operation, View};

/// A node's gradient, laid out like its value.
#[derive(Clone, Default)]
struct Slot {
    address: Option<Address>,
    /// The fills that came before its allocation.
    allocated_after: u32,
    /// The columns that hold sums so far, in every row.
    written: Range<u32>,
    /// The step that last claimed columns here, and a range that covers all its claims.
    claimed_by: u32,
    claimed: Range<u32>,
    /// The branch that last wrote here.
    written_by: u32,
}

/// The gradients that an inspecting pass keeps, besides those of all that is made from data.
pub(crate) struct Asked {
    /// By number.
    pub parameters: Vec<bool>,
    /// One that may be made of parameters and numbers alone, or `None` for all of those.
    pub node: Option<NodeId>,
}

#[derive(Default)]
pub(crate) struct Gradients {
    inspecting: bool,
    /// By node: whether the loss depends on it and its gradient is of use.
    live: Vec<bool>,
    slots: Vec<Slot>,
    /// The live nodes, in order. Only their entries are ever touched, so a pass costs what its loss reaches.
    pub(super) reached: Vec<NodeId>,
    /// The computed ones.
    computed: Vec<NodeId>,
    /// By parameter: the node whose slot collects the gradients of all its nodes.
    pub(super) collectors: Vec<Option<NodeId>>,
    /// The slots of the parameters that the last pass reached whole.
    pub parameters: Vec<u32>,
    /// By batch.
    pub(super) memory: FxHashMap<usize, Allocation>,
    /// The memory of nodes that are in no batch.
    loose: Vec<Allocation>,
    pub(super) fills: Fills,
    pub(super) sharing: Sharing,
    step: u32,
}

/// Rows of a gradient that a step wants to write.
pub(super) struct Claim {
    pub at: View,
    pub count: u32,
    /// The columns of the base, if the claim has them once in every row.
    columns: Option<Range<u32>>,
}

impl Gradients {
    pub(super) fn begin(
        &mut self,
        tape: &LoweredTape,
        values: &mut Values,
        loss: NodeId,
        asked: Option<&Asked>,
    ) {
        self.release(&mut values.arena);
        self.inspecting = asked.is_some();
        if self.live.len() < tape.len() as usize {
            self.live.resize(tape.len() as usize, false);
            self.slots.resize(tape.len() as usize, Slot::default());
        }
        self.reach(tape, loss);
        self.keep_useful(tape, asked);
        self.computed.extend(self.reached.iter().filter(|&&node| tape[node].is_computed()));
        self.collectors.resize(tape.parameters.len(), None);
        (self.step, self.sharing) = (1, Sharing::default());
    }

    /// The nodes that the next pass must first make room for.
    pub(crate) fn missing_slots(&self, tape: &LoweredTape) -> usize {
        (tape.len() as usize).saturating_sub(self.slots.capacity())
    }

    /// Whether so many of `count` nodes are reached that sweeping them all is quicker than sorting those.
    fn is_most_of(&self, count: NodeId) -> bool {
        self.reached.len() >= count as usize / 16
    }

    /// Lists what `loss` depends on.
    fn reach(&mut self, tape: &LoweredTape, loss: NodeId) {
        self.live[loss as usize] = true;
        self.reached.push(loss);
        let mut next = 0;
        while !self.is_most_of(loss) {
            let Some(&node) = self.reached.get(next) else { return self.reached.sort_unstable() };
            let args = tape.differentiable_args(node).iter().copied();
            self.reached.extend(args.filter(|&arg| !std::mem::replace(&mut self.live[arg as usize], true)));
            next += 1;
        }
        // A sweep meets the nodes in the order of their memory.
        self.reached.clear();
        let live = &mut self.live[..=loss as usize];
        for node in (0..loss + 1).rev() {
            if live[node as usize] {
                tape.differentiable_args(node).iter().for_each(|&arg| live[arg as usize] = true);
                self.reached.push(node);
            }
        }
        self.reached.reverse();
    }

    /// Drops the nodes whose gradient is of no use.
    fn keep_useful(&mut self, tape: &LoweredTape, asked: Option<&Asked>) {
        // Otherwise an unused result of a cell would give its weights a gradient of zeros, and a step.
        let reached =
            (tape.has_independent_parts && !self.inspecting).then(|| reached_parameters(tape, &self.reached));
        self.parameters.clear();
        let live = &mut self.live[..];
        for &node in &self.reached {
            let reads_live = || tape.differentiable_args(node).iter().any(|&arg| live[arg as usize]);
            live[node as usize] = match (tape[node].kind, asked) {
                (Kind::Parameter(slot) | Kind::Table(slot), Some(asked)) => asked.parameters[slot as usize],
                (_, Some(asked)) => {
                    asked.node.is_none_or(|own| own == node) || is_data(tape, node) || reads_live()
                }
                (Kind::Parameter(slot) | Kind::Table(slot), None) => {
                    !tape.is_frozen[slot as usize]
                        && reached.as_ref().is_none_or(|reached| reached[slot as usize])
                }
                (_, None) => reads_live(),
            };
            if let (Kind::Parameter(slot), true) = (tape[node].kind, live[node as usize]) {
                self.parameters.push(slot);
            }
        }
        self.reached.retain(|&node| live[node as usize]);
    }

    pub(crate) fn release(&mut self, arena: &mut Arena) {
        let memory = std::mem::take(&mut self.memory).into_values();
        memory.chain(self.loose.drain(..)).for_each(|memory| arena.free(memory));
        for node in self.reached.drain(..) {
            (self.live[node as usize], self.slots[node as usize]) = (false, Slot::default());
        }
        self.computed.clear();
        self.fills.clear();
        self.collectors.clear();
    }

    /// The last batch among the first `before` live computed nodes. Those in it are put in `nodes`.
    pub(super) fn last_batch(
        &self,
        tape: &LoweredTape,
        values: &Values,
        before: usize,
        nodes: &mut Vec<NodeId>,
    ) -> Option<usize> {
        let computed = &self.computed[..before];
        let batch = values.batch_under(tape, *computed.last()?)?;
        let bounds = &values.batches[batch].nodes;
        let candidates = &computed[before.saturating_sub(bounds.len())..];
        nodes.clear();
        nodes.extend_from_slice(&candidates[candidates.partition_point(|&node| node < bounds.start)..]);
        Some(batch)
    }

    pub(super) fn computed_count(&self) -> usize {
        self.computed.len()
    }

    #[inline]
    pub(crate) fn is_live(&self, node: NodeId) -> bool {
        self.live[node as usize]
    }

    /// Where a node's gradient lies. A view's is part of its base's, unless it is to be read by itself.
    #[inline(always)]
    pub(super) fn view(&self, tape: &LoweredTape, node: NodeId) -> View {
        match tape[node].kind {
            Kind::Reshape | Kind::Slice if self.inspecting => {
                View { base: node, offset: 0, stride: tape[node].width }
            }
            _ => tape[node].view,
        }
    }

    /// The gradient of a `recorded` node after an inspecting pass, unless the loss does not depend on it. Its `owner` is
    /// the lowered node for it, or for the base of a part.
    pub(crate) fn rows_of(&self, recorded: &Node, owner: Option<NodeId>) -> Option<RowSet> {
        let (owner, offset, stride) = match recorded.kind {
            Kind::Parameter(slot) => (self.collectors.get(slot as usize).copied()?, 0, recorded.width),
            Kind::Part(_) => (owner, recorded.view.offset, recorded.view.stride),
            _ => (owner, 0, recorded.width),
        };
        let first = self.slots[owner? as usize].address?.plus(offset);
        Some(RowSet::strided(first, stride, recorded.rows, recorded.width))
    }

    /// The address of `at`. A batch gets its memory when any of its nodes first needs some.
    #[inline(always)]
    pub(super) fn address(&mut self, tape: &LoweredTape, values: &mut Values, at: View) -> Address {
        match self.slots[at.base as usize].address {
            Some(address) => address.plus(at.offset),
            None => self.allocate(tape, values, at.base).plus(at.offset),
        }
    }

    #[inline(never)]
    fn allocate(&mut self, tape: &LoweredTape, values: &mut Values, base: NodeId) -> Address {
        let Some(batch) = values.batch_under(tape, base).filter(|_| !tape[base].is_view()) else {
            let memory = values.arena.allocate(tape[base].len());
            self.loose.push(memory);
            self.slots[base as usize].allocated_after = self.fills.count();
            return *self.slots[base as usize].address.insert(memory.start);
        };
        let bounds = &values.batches[batch].nodes;
        let [start, end] =
            [bounds.start, bounds.end].map(|bound| self.computed.partition_point(|&node| node < bound));
        let nodes = self.computed[start..end].iter().copied();
        let len = nodes.clone().map(|node| tape[node].len()).sum();
        let memory = match self.sharing.branch {
            // Another branch may write to the gradients of other nodes in it.
            Some(own) if values.batches[batch].branch != Some(own) => values.arena.allocate_untouched(len),
            _ => values.arena.allocate(len),
        };
        self.memory.insert(batch, memory);
        let mut next = memory.start;
        for node in nodes {
            let slot = &mut self.slots[node as usize];
            (slot.address, slot.allocated_after) = (Some(next), self.fills.count());
            next = next.plus(tape[node].len());
        }
        self.slots[base as usize].address.expect("only live nodes get gradients")
    }

    /// Describes a write to `count` rows of `width` at `at`.
    #[inline(always)]
    pub(super) fn claim(&mut self, tape: &LoweredTape, mut at: View, count: u32, width: u32) -> Claim {
        let base = &tape[at.base];
        if let Kind::Parameter(slot) | Kind::Table(slot) = base.kind {
            at.base = *self.collectors[slot as usize].get_or_insert(at.base);
        }
        let contiguous = count == 1 || at.stride == width;
        let columns = if contiguous && count * width == base.len() {
            Some(0..base.width)
        } else if contiguous && base.rows == 1 {
            Some(at.offset..at.offset + count * width)
        } else {
            let every_row = count == base.rows && at.stride == base.width && at.offset + width <= base.width;
            every_row.then_some(at.offset..at.offset + width)
        };
        Claim { at, count, columns }
    }

    /// Whether a claim may set its rows rather than add to them.
    #[inline]
    pub(super) fn is_first_write(&self, claim: &Claim) -> bool {
        claim
            .columns
            .as_ref()
            .is_some_and(|columns| !overlap(columns, &self.slots[claim.at.base as usize].written))
    }

    /// Notes a claim for the current step, and returns whether it may overlap itself or an earlier one.
    #[inline]
    pub(super) fn collides(&mut self, claim: &Claim) -> bool {
        let columns = claim.columns.clone().unwrap_or(0..u32::MAX);
        let slot = &mut self.slots[claim.at.base as usize];
        if std::mem::replace(&mut slot.claimed_by, self.step) != self.step {
            slot.claimed = 0..0;
        }
        let collides = overlap(&slot.claimed, &columns) || (claim.count > 1 && claim.at.stride == 0);
        slot.claimed = hull(&slot.claimed, &columns);
        collides
    }

    pub(super) fn next_step(&mut self) {
        self.step += 1;
    }

    /// Counts a claim as written, and returns its address. What it leaves out, or adds to, is zeroed first.
    #[inline(always)]
    pub(super) fn write(
        &mut self,
        tape: &LoweredTape,
        values: &mut Values,
        claim: &Claim,
        sets: bool,
    ) -> Address {
        let base = &tape[claim.at.base];
        let origin = self.address(tape, values, View { offset: 0, ..claim.at });
        let columns = claim.columns.clone().unwrap_or(0..base.width);
        let Slot { written, allocated_after, written_by, .. } = &mut self.slots[claim.at.base as usize];
        self.sharing.write(written_by);
        if written.start <= columns.start && columns.end <= written.end {
            return origin.plus(claim.at.offset);
        }
        let grown = hull(written, &columns);
        let gaps = match (written.start == written.end, sets) {
            (true, true) => [0..0, 0..0],
            (true, false) => [columns, 0..0],
            (false, true) => [columns.end..written.start, written.end..columns.start],
            (false, false) => [grown.start..written.start, written.end..grown.end],
        };
        *written = grown;
        for gap in gaps {
            if gap.is_empty() {
                continue;
            }
            let rows = RowSet::strided(origin.plus(gap.start), base.width, base.rows, gap.end - gap.start);
            self.fills.add(rows, *allocated_after);
        }
        origin.plus(claim.at.offset)
    }

    /// Zeroes whatever was never written of the gradient that `base` owns.
    #[inline]
    pub(super) fn complete(&mut self, tape: &LoweredTape, values: &mut Values, base: NodeId) -> Address {
        let at = View { base, offset: 0, stride: tape[base].width };
        self.write(tape, values, &Claim { at, count: tape[base].rows, columns: None }, false)
    }
}

/// Whether a node starts something that differs from example to example.
fn is_data(tape: &LoweredTape, node: NodeId) -> bool {
    match tape[node].kind {
        Kind::Input(_) => tape[node].rank() > 0,
        _ => {
            tape.differentiable_args(node).is_empty()
                || matches!(tape.operation(node), Some(Operation::Lookup(_)))
        }
    }
}

fn overlap(a: &Range<u32>, b: &Range<u32>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

fn hull(old: &Range<u32>, new: &Range<u32>) -> Range<u32> {
    if old.is_empty() { new.clone() } else { old.start.min(new.start)..old.end.max(new.end) }
}
