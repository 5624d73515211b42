//! Where each gradient lives during a backward pass, and how much of it has been written.
//!
//! Gradients start as garbage. The first write to some columns sets them and later writes add, so
//! only what no step overwrites has to be zeroed.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::arena::{Allocation, Arena};
use super::reach::reached_parameters;
use super::{Address, FusedTape, Purpose, RowSet, Values};
use crate::tape::{Kind, NodeId, View};

/// A node's gradient, laid out like its value.
#[derive(Clone, Default)]
struct Slot {
    address: Option<Address>,
    /// The equal node that collects this gradient, and passes on the sum.
    collector: Option<NodeId>,
    /// The columns that hold sums so far, in every row.
    written: Range<u32>,
    /// The step that last claimed columns here, and a range that covers all its claims.
    claimed_by: u32,
    claimed: Range<u32>,
}

#[derive(Default)]
pub(crate) struct Gradients {
    inspecting: bool,
    /// By node: whether the loss depends on it and its gradient is of use.
    live: Vec<bool>,
    slots: Vec<Slot>,
    /// The live nodes, in order. Only their entries are ever touched, so a pass costs what its loss reaches.
    pub(super) reached: Vec<NodeId>,
    /// Where the computed ones are among the batches, in order.
    positions: Vec<u32>,
    /// By parameter: the node whose slot collects the gradients of all its nodes.
    pub(super) collectors: Vec<Option<NodeId>>,
    /// The slots of the parameters that the last pass reached whole.
    pub parameters: Vec<u32>,
    /// By batch.
    pub(super) memory: FxHashMap<usize, Allocation>,
    /// The memory of nodes that are in no batch.
    loose: Vec<Allocation>,
    /// Rows that must be zeroed before the next step.
    pub(super) to_zero: Vec<RowSet>,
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
    pub(super) fn begin(&mut self, tape: &FusedTape, values: &mut Values, loss: NodeId, purpose: Purpose) {
        self.release(&mut values.arena);
        self.inspecting = purpose == Purpose::Inspect;
        if self.live.len() < tape.len() as usize {
            self.live.resize(tape.len() as usize, false);
            self.slots.resize(tape.len() as usize, Slot::default());
        }
        self.reach(tape, loss);
        self.keep_useful(tape, loss);
        if self.is_most_of(tape.len()) {
            let live = (0..).zip(&values.order).filter(|&(_, &node)| self.live[node as usize]);
            self.positions.extend(live.map(|(position, _)| position));
        } else {
            let computed = self.reached.iter().filter(|&&node| tape[node].is_computed());
            self.positions.extend(computed.map(|&node| values.position(node)));
            self.positions.sort_unstable();
        }
        if !self.inspecting {
            self.merge_duplicates(values);
        }
        self.collectors.resize(tape.parameters.len(), None);
        self.step = 1;
    }

    /// The nodes that the next pass must first make room for.
    pub(crate) fn missing_slots(&self, tape: &FusedTape) -> usize {
        (tape.len() as usize).saturating_sub(self.slots.capacity())
    }

    /// Leaves one live node of each set of equal ones to stand for all, since parameters get only the sum.
    fn merge_duplicates(&mut self, values: &Values) {
        let mut substitutes = FxHashMap::default();
        self.positions.retain(|&position| {
            let node = values.order[position as usize];
            let Some(first) = values.original(node) else { return true };
            let collector =
                if self.live[first as usize] { first } else { *substitutes.entry(first).or_insert(node) };
            self.slots[node as usize].collector = Some(collector);
            collector == node
        });
    }

    /// Whether so many of `count` nodes are reached that sweeping them all is quicker than sorting those.
    fn is_most_of(&self, count: NodeId) -> bool {
        self.reached.len() >= count as usize / 16
    }

    /// Lists what `loss` depends on.
    fn reach(&mut self, tape: &FusedTape, loss: NodeId) {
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
    fn keep_useful(&mut self, tape: &FusedTape, loss: NodeId) {
        // Nobody can ask for the gradient of a table that is only looked up.
        let mut has_expression = vec![false; tape.parameters.len()];
        for node in (0..=loss).take_while(|_| self.inspecting) {
            if let Kind::Parameter(slot) = tape[node].kind {
                has_expression[slot as usize] = true;
            }
        }
        // Otherwise an unused result of a cell would give its weights a gradient of zeros, and a step.
        let reached =
            (tape.has_independent_parts && !self.inspecting).then(|| reached_parameters(tape, &self.reached));
        self.parameters.clear();
        let (live, inspecting) = (&mut self.live[..], self.inspecting);
        for &node in &self.reached {
            live[node as usize] = match tape[node].kind {
                Kind::Table(slot) if inspecting => has_expression[slot as usize],
                _ if inspecting => true,
                Kind::Parameter(slot) | Kind::Table(slot) => {
                    !tape.is_frozen[slot as usize]
                        && reached.as_ref().is_none_or(|reached| reached[slot as usize])
                }
                _ => tape.differentiable_args(node).iter().any(|&arg| live[arg as usize]),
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
        self.positions.clear();
        self.to_zero.clear();
        self.collectors.clear();
    }

    /// The last batch among the first `before` live computed nodes. Those in it are put in `nodes`.
    pub(super) fn last_batch(
        &self,
        tape: &FusedTape,
        values: &Values,
        before: usize,
        nodes: &mut Vec<NodeId>,
    ) -> Option<usize> {
        let last = *self.positions[..before].last()?;
        let batch = values.batch_under(tape, values.order[last as usize])?;
        let first = values.batches[batch].nodes.start;
        let count = self.positions[..before].iter().rev().take_while(|&&position| position >= first).count();
        nodes.clear();
        nodes.extend(
            self.positions[before - count..before].iter().map(|&position| values.order[position as usize]),
        );
        Some(batch)
    }

    /// [`Tape::warm`](crate::tape::Tape::warm), and the same for the slots of those nodes.
    pub(super) fn warm(&self, tape: &FusedTape, nodes: &[NodeId]) {
        tape.warm(nodes, &self.slots);
    }

    pub(super) fn computed_count(&self) -> usize {
        self.positions.len()
    }

    #[inline]
    pub(super) fn is_live(&self, node: NodeId) -> bool {
        self.live[node as usize]
    }

    /// Where a node's gradient lies. A view's is part of its base's, unless it is to be read by itself.
    #[inline]
    pub(super) fn view(&self, tape: &FusedTape, node: NodeId) -> View {
        match tape[node].kind {
            Kind::Reshape | Kind::Slice if self.inspecting => {
                View { base: node, offset: 0, stride: tape[node].width }
            }
            _ => {
                let view = tape[node].view;
                View { base: self.slots[view.base as usize].collector.unwrap_or(view.base), ..view }
            }
        }
    }

    /// A node's gradient after an inspecting pass, unless the loss does not depend on it.
    pub(crate) fn rows_of(&self, tape: &FusedTape, node: NodeId) -> Option<RowSet> {
        let mut view = self.view(tape, node);
        if let Kind::Parameter(slot) = tape[node].kind {
            view.base = self.collectors[slot as usize]?;
        }
        let first = self.slots[view.base as usize].address?.plus(view.offset);
        Some(RowSet::strided(first, view.stride, tape[node].rows, tape[node].width))
    }

    /// The address of `at`. A batch gets its memory when any of its nodes first needs some.
    #[inline(always)]
    pub(super) fn address(&mut self, tape: &FusedTape, values: &mut Values, at: View) -> Address {
        match self.slots[at.base as usize].address {
            Some(address) => address.plus(at.offset),
            None => self.allocate(tape, values, at.base).plus(at.offset),
        }
    }

    #[inline(never)]
    fn allocate(&mut self, tape: &FusedTape, values: &mut Values, base: NodeId) -> Address {
        let Some(batch) = values.batch_under(tape, base).filter(|_| !tape[base].is_view()) else {
            let memory = values.arena.allocate(tape[base].len());
            self.loose.push(memory);
            return *self.slots[base as usize].address.insert(memory.start);
        };
        let bounds = &values.batches[batch].nodes;
        let [start, end] =
            [bounds.start, bounds.end].map(|bound| self.positions.partition_point(|&at| at < bound));
        let nodes = self.positions[start..end].iter().map(|&position| values.order[position as usize]);
        let memory = values.arena.allocate(nodes.clone().map(|node| tape[node].len()).sum());
        self.memory.insert(batch, memory);
        let mut next = memory.start;
        for node in nodes {
            self.slots[node as usize].address = Some(next);
            next = next.plus(tape[node].len());
        }
        self.slots[base as usize].address.expect("only live nodes get gradients")
    }

    /// Describes a write to `count` rows of `width` at `at`.
    #[inline]
    pub(super) fn claim(&mut self, tape: &FusedTape, mut at: View, count: u32, width: u32) -> Claim {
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
        tape: &FusedTape,
        values: &mut Values,
        claim: &Claim,
        sets: bool,
    ) -> Address {
        let base = &tape[claim.at.base];
        let origin = self.address(tape, values, View { offset: 0, ..claim.at });
        let columns = claim.columns.clone().unwrap_or(0..base.width);
        let written = &mut self.slots[claim.at.base as usize].written;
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
            self.to_zero.push(RowSet::strided(
                origin.plus(gap.start),
                base.width,
                base.rows,
                gap.end - gap.start,
            ));
        }
        origin.plus(claim.at.offset)
    }

    /// Zeroes whatever was never written of the gradient that `base` owns.
    #[inline]
    pub(super) fn complete(&mut self, tape: &FusedTape, values: &mut Values, base: NodeId) -> Address {
        let at = View { base, offset: 0, stride: tape[base].width };
        self.write(tape, values, &Claim { at, count: tape[base].rows, columns: None }, false)
    }
}

fn overlap(a: &Range<u32>, b: &Range<u32>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

fn hull(old: &Range<u32>, new: &Range<u32>) -> Range<u32> {
    if old.is_empty() { new.clone() } else { old.start.min(new.start)..old.end.max(new.end) }
}
