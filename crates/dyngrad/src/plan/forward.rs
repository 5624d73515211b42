//! Plans the forward pass: gives batches memory, has their primitives emit steps, releases what is no
//! longer needed, and gets back what turns out to be needed after all.

use std::ops::Range;

use super::indices::Pause;
use super::rows::RowSetBuilder;
use super::{Address, FusedTape, Plan, Region, RowSet, Scheduler, Span, Step, Values, Weights};
use crate::base::error::Result;
use crate::base::memory::make_room;
use crate::tape::NodeId;
use crate::tape::operations::Columns;

/// So few new nodes are run in the order they were made: scheduling would cost more than it saves.
const FEW_NODES: usize = 4;

/// How much the planner batches, and how much memory it spends to save work.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// If false, every node is a batch of its own.
    pub batching: bool,
    /// The floats that a graph may hold before it releases values after their last reader.
    pub release_above: usize,
    /// The floats of gradients that may wait for a shared weight's one product.
    pub deferred_gradients: usize,
}

/// What a primitive needs to emit its steps.
pub(crate) struct Planner<'a> {
    pub tape: &'a FusedTape,
    pub plan: &'a mut Plan,
    pub(super) values: &'a mut Values,
    pub(super) limits: Limits,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(
        tape: &'a FusedTape,
        values: &'a mut Values,
        plan: &'a mut Plan,
        limits: Limits,
    ) -> Self {
        Self { tape, plan, values, limits }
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

    /// Plans `nodes`, which have been placed but not computed. The `wanted` ones are about to be read.
    pub(crate) fn forward(
        &mut self,
        scheduler: &mut Scheduler,
        nodes: Range<NodeId>,
        wanted: &[NodeId],
        pause: &mut Pause<'_>,
    ) -> Result<()> {
        let tape = self.tape;
        if self.values.any_released || (nodes.start > 0 && tape.is_fused()) {
            self.restore(
                tape.scheduled(nodes.clone()).flat_map(|(node, _)| tape.args(node)).copied(),
                nodes.start,
            );
        }
        let first = self.values.batches.len();
        if self.limits.batching && tape.scheduled(nodes.clone()).nth(FEW_NODES).is_some() {
            let measured = Values::may_outgrow_a_batch(tape, nodes.clone());
            scheduler.schedule(tape, nodes.clone(), |batch| {
                self.values.add_batch(tape, batch, nodes.start, measured)
            });
        } else {
            tape.scheduled(nodes.clone())
                .for_each(|(node, _)| self.values.add_batch(tape, &[node], nodes.start, false));
        }
        self.values.size_batches(tape, tape.scheduled(nodes.clone()).map(|(node, _)| node));
        let batches = first..self.values.batches.len();
        let needed: usize = self.values.batches[first..].iter().map(|batch| batch.len as usize).sum();
        for &node in wanted.iter().filter(|&&node| node < nodes.end) {
            self.values
                .batch_under(tape, node)
                .into_iter()
                .for_each(|batch| self.values.batches[batch].kept = true);
        }
        let is_tight = self.values.arena.live() + needed > self.limits.release_above;
        let mut releases = if is_tight { self.values.releases(tape) } else { Vec::new() };
        for next in batches.start..=batches.end {
            while let Some((_, done)) = releases.pop_if(|(last_reader, _)| *last_reader < next) {
                self.values.release(done, next, self.limits.release_above / 2);
            }
            if batches.contains(&next) {
                self.learn_indices(next, pause)?;
                self.compute(next);
            }
        }
        Ok(())
    }

    pub(super) fn compute(&mut self, batch: usize) {
        let (tape, values) = (self.tape, &mut *self.values);
        let mut nodes = std::mem::take(&mut values.distinct);
        nodes.clear();
        nodes.extend_from_slice(values.nodes(batch));
        tape.warm(&nodes, &values.addresses);
        values.separate_duplicates(tape, &mut nodes);
        let memory = values.arena.allocate(nodes.iter().map(|&node| tape[node].len()).sum());
        values.batches[batch].memory = Some(memory);
        let mut next = memory.start;
        for &node in &nodes {
            values.addresses[node as usize] = next;
            next = next.plus(tape[node].len());
        }
        for (later, first) in values.duplicates.drain(..) {
            values.addresses[later as usize] = values.addresses[first as usize];
        }
        if memory.len > 0 {
            let first = self.plan.steps.len();
            tape.primitive_of(&nodes).forward(self, &nodes);
            self.plan.note_origin(first, tape, &nodes);
        }
        self.values.distinct = nodes;
    }
}

/// How many rows of `width` a node's elements make.
#[inline]
pub(super) fn rows_of_width(tape: &FusedTape, node: NodeId, width: u32) -> u32 {
    let node = &tape[node];
    if node.width == width { node.rows } else { node.len().checked_div(width).unwrap_or(0) }
}
