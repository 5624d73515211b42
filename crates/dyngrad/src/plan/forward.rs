//! Plans the forward pass: gives batches memory, has their primitives emit steps, releases what is no
//! longer needed, and gets back what turns out to be needed after all.

use std::ops::Range;

use super::arena::Allocation;
use super::forks::OpenFork;
use super::rows::RowSetBuilder;
use super::{Address, Branch, LoweredTape, Plan, Region, RowSet, Span, Step, Values, Weights};
use crate::base::memory::make_room;
use crate::tape::operations::Columns;
use crate::tape::{NodeId, Operation};

/// Nodes that are ready to be planned. Those of one batch are independent, and have one signature.
#[derive(Default)]
pub(crate) struct Batches {
    pub nodes: Vec<(Range<NodeId>, Option<Branch>)>,
    /// Their [footprints](super::footprint), added up.
    pub floats: u64,
}

/// How much memory the planner spends to save work.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// The floats that a graph may hold before it releases values after their last reader.
    pub release_above: usize,
    /// The floats of gradients that may wait for a shared weight's one product.
    pub deferred_gradients: usize,
}

/// What a primitive needs to emit its steps.
pub(crate) struct Planner<'a> {
    pub tape: &'a LoweredTape,
    pub plan: &'a mut Plan,
    pub(super) values: &'a mut Values,
    pub(super) limits: Limits,
    pub(super) fork: Option<OpenFork>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(
        tape: &'a LoweredTape,
        values: &'a mut Values,
        plan: &'a mut Plan,
        limits: Limits,
    ) -> Self {
        Self { tape, plan, values, limits, fork: None }
    }

    pub(crate) fn push(&mut self, step: Step) {
        make_room(&mut self.plan.steps, 1);
        self.plan.steps.push(step);
    }

    /// `width` columns of the values in `regions`.
    pub(crate) fn read(&mut self, regions: &[Region], width: u32) -> RowSet {
        self.read_each(regions.iter().copied(), width)
    }

    /// Reads [`Region::arguments`] without listing them.
    pub(crate) fn read_arguments(&mut self, batch: &[NodeId], arg: usize, width: u32) -> RowSet {
        let tape = self.tape;
        self.read_each(batch.iter().map(|&node| Region::whole(tape, tape.args(node)[arg])), width)
    }

    /// Reads [`Region::broadcast`]. Most steps of a recurrence have one node with one row, and need no list.
    #[inline]
    pub(crate) fn read_broadcast(&mut self, batch: &[NodeId], source: Columns, width: u32) -> RowSet {
        let (tape, Columns { arg, first: column }) = (self.tape, source);
        match *batch {
            [node] if tape[node].rows == 1 && width > 0 => {
                let (first, stride) = self.place_of(tape.args(node)[arg]);
                RowSet::strided(first.plus(column), stride, 1, width)
            }
            _ => {
                let mut rows = RowSetBuilder::new(&mut self.plan.addresses, width);
                for &node in batch {
                    let (own, count) = (&tape[tape.args(node)[arg]], tape[node].rows);
                    let first = self.values.address(own.view).plus(column);
                    match own.rows {
                        _ if count == 0 => {}
                        same if same == count => rows.push(first, own.view.stride, count),
                        1 => rows.push(first, 0, count),
                        _ => {
                            for region in Region::broadcast(tape, &[node], source).iter() {
                                let at = region.within(own.view);
                                rows.push(self.values.address(at), at.stride, region.count);
                            }
                        }
                    }
                }
                rows.finish()
            }
        }
    }

    #[inline]
    fn read_each(&mut self, regions: impl Iterator<Item = Region>, width: u32) -> RowSet {
        let mut rows = RowSetBuilder::new(&mut self.plan.addresses, width);
        for region in regions.filter(|region| region.count > 0) {
            let at = region.within(self.tape[region.node].view);
            rows.push(self.values.address(at), at.stride, region.count);
        }
        rows.finish()
    }

    /// The values of computed nodes, cut into rows of `width`.
    #[inline]
    pub(crate) fn results(&mut self, batch: &[NodeId], width: u32) -> RowSet {
        if let &[node] = batch {
            let count = rows_of_width(self.tape, node, width);
            return RowSet::contiguous(self.values.addresses[node as usize], count, width);
        }
        let mut rows = RowSetBuilder::new(&mut self.plan.addresses, width);
        for &node in batch {
            rows.push(self.values.addresses[node as usize], width, rows_of_width(self.tape, node, width));
        }
        rows.finish()
    }

    /// Puts the topology of every node in the plan.
    pub(crate) fn topologies(&mut self, batch: &[NodeId]) -> Span {
        let own = |&node: &NodeId| self.tape.topologies[self.tape.attributes(node)[0] as usize].clone();
        Span::of(&mut self.plan.topologies, batch.iter().map(own))
    }

    /// Where the results of a whole batch start.
    pub(crate) fn first_result(&self, batch: &[NodeId]) -> Address {
        self.values.addresses[batch[0] as usize]
    }

    pub(crate) fn place_of(&self, node: NodeId) -> (Address, u32) {
        self.values.place_of(self.tape, node)
    }

    /// Rows of a matrix, as the right factor of a product.
    pub(crate) fn weights(&self, region: Region, transposed: bool) -> Weights {
        let node = &self.tape[region.node];
        let at = region.within(node.view);
        let first = self.values.address(at);
        Weights {
            owner: at.base,
            first,
            stride: at.stride,
            count: region.count,
            width: node.width,
            transposed,
        }
    }

    /// Begins to plan `batches`, which have been placed but not computed. The `wanted` nodes are about to be read.
    pub(crate) fn forward(mut self, batches: &Batches, wanted: &[NodeId]) -> Forward<'a> {
        let tape = self.tape;
        let args = batches.nodes.iter().flat_map(|(nodes, _)| nodes.clone()).flat_map(|node| tape.args(node));
        self.restore(args.chain(wanted).copied());
        let next = self.values.batches.len();
        self.values.add_batches(tape, batches);
        let needed: usize = self.values.batches[next..].iter().map(|batch| batch.len as usize).sum();
        for &node in wanted {
            self.values
                .batch_under(tape, node)
                .into_iter()
                .for_each(|batch| self.values.batches[batch].kept = true);
        }
        let is_tight = self.values.arena.live() + needed > self.limits.release_above;
        let releases = if is_tight { self.values.releases(tape) } else { Vec::new() };
        Forward { planner: self, next, releases, indices: None }
    }

    /// Gives memory and steps to those nodes of a batch that are `lacking` a value.
    #[inline]
    pub(super) fn compute(&mut self, batch: usize, lacking: impl Fn(NodeId) -> bool) {
        let (tape, values) = (self.tape, &mut *self.values);
        let mut nodes = std::mem::take(&mut values.listed);
        nodes.clear();
        nodes.extend(values.batches[batch].nodes.clone().filter(|&node| lacking(node)));
        let memory = values.arena.allocate(nodes.iter().map(|&node| tape[node].len()).sum());
        values.batches[batch].memory = Some(memory);
        let mut next = memory.start;
        for &node in &nodes {
            values.addresses[node as usize] = next;
            next = next.plus(tape[node].len());
        }
        if memory.len > 0 {
            let first = self.plan.steps.len();
            tape.primitive_of(&nodes).forward(self, &nodes);
            self.plan.note_origin(first, tape, &nodes);
        }
        self.values.listed = nodes;
    }
}

/// A forward pass that is being planned, a batch at a time, so that its first steps can run meanwhile.
pub(crate) struct Forward<'a> {
    pub(super) planner: Planner<'a>,
    /// The first batch that has no steps.
    pub(super) next: usize,
    releases: Vec<(usize, usize)>,
    /// Where the indices lie that it has paused for.
    pub(super) indices: Option<Allocation>,
}

/// How far a [`Forward`] has got.
#[derive(Clone, Copy)]
pub(crate) enum Stage {
    /// So many more nodes have steps.
    Planned(usize),
    /// All steps so far must run, and [`Forward::resume`] be given these rows.
    Paused(RowSet),
    Done,
}

impl Forward<'_> {
    #[inline]
    pub(crate) fn advance(&mut self) -> Stage {
        let (planner, next) = (&mut self.planner, self.next);
        let branch = planner.values.batches.get(next).and_then(|batch| batch.branch);
        if branch != planner.branch() {
            planner.switch_branch(branch);
        }
        while let Some((_, done)) = self.releases.pop_if(|(last_reader, _)| *last_reader < next) {
            planner.values.release(done, next, planner.limits.release_above / 2, branch);
        }
        let Some(batch) = planner.values.batches.get(next) else { return Stage::Done };
        match planner.tape.operation(batch.nodes.start) {
            Some(Operation::CheckIndices(_)) => Stage::Paused(self.pause()),
            _ => self.compute_next(),
        }
    }

    #[inline]
    pub(super) fn compute_next(&mut self) -> Stage {
        self.planner.compute(self.next, |_| true);
        self.next += 1;
        Stage::Planned(self.planner.values.listed.len())
    }

    /// The plan so far, how many of its steps are ready to run, and the chunks of the arena that they need.
    pub(crate) fn so_far(&mut self) -> (&mut Plan, usize, &[usize]) {
        let Planner { plan, values, fork, .. } = &mut self.planner;
        let ready =
            fork.as_ref().filter(|fork| fork.is_independent).map_or(plan.steps.len(), |fork| fork.starts[0]);
        (plan, ready, values.arena.chunks())
    }
}

/// How many rows of `width` a node's elements make.
#[inline]
pub(super) fn rows_of_width(tape: &LoweredTape, node: NodeId, width: u32) -> u32 {
    let node = &tape[node];
    if node.width == width { node.rows } else { node.len().checked_div(width).unwrap_or(0) }
}
