//! Indices that are computed. Addresses follow from them, so a plan pauses: its steps so far run, and the indices are read.
//!
//! All nodes have been scheduled by then, so the pauses split no batch.

use std::ops::Range;

use dyngrad_kernels::{Write, integer_in};
use rustc_hash::FxHashMap;

use super::rows::RowSetBuilder;
use super::{Forward, LoweredTape, Planner, RowSet, Span, Stage, Step};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::memory::make_room;
use crate::base::shape::as_index;
use crate::tape::operations::CheckIndices;
use crate::tape::{NodeId, Operation, Tape};

/// The values of the [`CheckIndices`] nodes that have been planned.
#[derive(Default)]
pub(crate) struct KnownIndices {
    /// In `values`.
    places: FxHashMap<NodeId, Range<usize>>,
    values: Vec<u32>,
    /// The nodes that had an index out of range. They hold 0 in its place, and nothing that is made from them can be read.
    pub faults: Vec<Fault>,
}

pub(crate) struct Fault {
    lowered: NodeId,
    recorded: NodeId,
    pub error: Error,
}

impl KnownIndices {
    /// Forgets the nodes from `len` on.
    #[inline]
    pub(super) fn truncate(&mut self, len: NodeId) {
        if !self.places.is_empty() {
            self.places.retain(|&node, _| node < len);
            self.values.truncate(self.places.values().map(|place| place.end).max().unwrap_or(0));
            self.faults.retain(|fault| fault.lowered < len);
        }
    }

    /// The error of a bad index that a recorded `node` depends on. `source` gives the node that another has replaced.
    pub(crate) fn fault_under(
        &self,
        tape: &Tape,
        node: NodeId,
        source: impl Fn(NodeId) -> NodeId,
    ) -> Option<Error> {
        let first = self.faults.iter().map(|fault| source(fault.recorded)).min()?;
        let mut is_read = vec![false; node.checked_sub(first)? as usize + 1];
        is_read[(node - first) as usize] = true;
        for reader in (first..=node).rev() {
            if is_read[(reader - first) as usize] {
                let args = tape.args(reader).iter().filter_map(|arg| arg.checked_sub(first));
                args.for_each(|at| is_read[at as usize] = true);
            }
        }
        let read = self
            .faults
            .iter()
            .filter(|fault| is_read.get((source(fault.recorded) - first) as usize) == Some(&true));
        read.min_by_key(|fault| source(fault.recorded)).map(|fault| fault.error.clone())
    }

    /// The indices of a lookup, a selection or a loss: those of its second argument, or else the `listed` ones.
    #[inline]
    pub(crate) fn of<'a>(&'a self, tape: &LoweredTape, node: NodeId, listed: &'a [u32]) -> &'a [u32] {
        match *tape.args(node) {
            [_, checked] => self.checked(checked),
            _ => listed,
        }
    }

    /// Gives `node` the indices of its `twin`, if that has any.
    pub(super) fn share(&mut self, node: NodeId, twin: NodeId) {
        if let Some(place) = self.places.get(&twin).cloned() {
            self.places.insert(node, place);
        }
    }

    fn checked(&self, node: NodeId) -> &[u32] {
        &self.values[self.places[&node].clone()]
    }

    fn learn(&mut self, tape: &LoweredTape, node: NodeId, key: &CheckIndices, words: &[f32]) {
        let (bound, is_integer) =
            (i64::from(tape.attributes(node)[0]), tape[tape.args(node)[0]].is_integer());
        let check = |word: f32| {
            let index = match is_integer {
                true => integer_in(word).into(),
                false => as_index(word).map_err(|error| error.message().to_owned())? as i64,
            };
            match if key.from_end && index < 0 { index + bound } else { index } {
                position if (0..bound).contains(&position) => Ok(position as u32),
                _ => Err(format!("index {index} is out of range for a length of {bound}")),
            }
        };
        let (first, mut fault) = (self.values.len(), None);
        make_room(&mut self.values, words.len());
        for &word in words {
            self.values.push(check(word).map_err(|cause| _ = fault.get_or_insert(cause)).unwrap_or(0));
        }
        self.places.insert(node, first..self.values.len());
        let error = fault.map(|cause| key.site.error(ErrorKind::Index, &cause));
        self.faults.extend(error.map(|error| Fault { lowered: node, recorded: tape.origin(node), error }));
    }
}

impl Planner<'_> {
    pub(crate) fn known_indices(&self) -> &KnownIndices {
        &self.values.indices
    }

    /// Puts the labels or entries of every node in the plan.
    pub(crate) fn indices(&mut self, batch: &[NodeId]) -> Span {
        let (tape, known) = (self.tape, &self.values.indices);
        let own = |&node: &NodeId| known.of(tape, node, tape.attributes(node));
        Span::of(&mut self.plan.indices, batch.iter().flat_map(own).copied())
    }

    /// The steps of [`CheckIndices`] nodes, whose values are known by now.
    pub(crate) fn write_indices(&mut self, batch: &[NodeId]) {
        let values = batch.iter().flat_map(|&node| self.values.indices.checked(node)).copied();
        let (values, to) = (Span::of(&mut self.plan.indices, values), self.results(batch, 1));
        self.push(Step::Indices { values, to });
    }
}

impl Forward<'_> {
    /// Gathers the indices that the next batch checks. Side by side, they come from a GPU in one transfer.
    #[inline(never)]
    pub(super) fn pause(&mut self) -> RowSet {
        let planner = &mut self.planner;
        planner.fork.iter_mut().for_each(|fork| fork.is_independent = false);
        let (tape, nodes) = (planner.tape, planner.values.batches[self.next].nodes.clone());
        let mut elements = RowSetBuilder::new(&mut planner.plan.addresses, 1);
        for source in nodes.map(|node| &tape[tape.args(node)[0]]).filter(|source| source.len() > 0) {
            let first = planner.values.address(source.view);
            (0..source.rows)
                .for_each(|row| elements.push(first.plus(row * source.view.stride), 1, source.width));
        }
        let from = elements.finish();
        let start = self.indices.insert(planner.values.arena.allocate(from.count)).start;
        if from.count > 0 {
            let to = RowSet::contiguous(start, from.count, 1);
            planner.push(Step::Copy { from, to, write: Write::Set, overlapping: false });
        }
        RowSet::contiguous(start, 1, from.count)
    }

    /// Goes on after a pause, with the indices that were read. If there are none, the pass has failed.
    pub(crate) fn resume(&mut self, words: Result<Vec<f32>>) -> Result<Stage> {
        let Planner { tape, values, .. } = &mut self.planner;
        self.indices.take().into_iter().for_each(|memory| values.arena.free(memory));
        let (words, nodes) = (words?, values.batches[self.next].nodes.clone());
        let Some(Operation::CheckIndices(key)) = tape.operation(nodes.start) else {
            unreachable!("only indices are paused for")
        };
        let mut rest = &words[..];
        for node in nodes {
            let own;
            (own, rest) = rest.split_at(tape[node].len() as usize);
            values.indices.learn(tape, node, key, own);
        }
        Ok(self.compute_next())
    }
}
