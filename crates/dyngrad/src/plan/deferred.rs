//! Defers the gradients of a product's weights and addends until they are needed. All uses of a shared weight then make one
//! large product, and the steps of a recurrence hand back the gradients of their inputs, or of a bias, in one copy.

use std::collections::BTreeMap;

use super::arena::Allocation;
use super::rows::RowSetBuilder;
use super::{Backward, OuterProduct, Purpose, Region, RowSet, Span, Step, WeightTarget};
use crate::base::memory::extend;
use crate::tape::{Kind, NodeId, View};

/// A bias's rows wait if so many such steps could. More rows are better added up while they are in cache.
const FEWEST_WAITING: usize = 16;

#[derive(Default)]
pub(super) struct Deferred {
    waiting: BTreeMap<Key, Vec<(RowSet, RowSet)>>,
    /// By when they are due, and by width.
    sums: BTreeMap<(Due, u32), Sum>,
    /// Whether the current batch's gradients are among the waiting rows.
    holds_current_batch: bool,
    held: Vec<Allocation>,
    held_floats: usize,
}

/// What needs a sum first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Due {
    /// The end of the pass. Each such node, as a bias is, has a sum of its own.
    End(NodeId),
    /// The last batch among the targets.
    Batch(usize),
}

/// Rows of gradients, and where to add them.
#[derive(Default)]
struct Sum {
    sources: Vec<RowSet>,
    targets: Vec<Region>,
}

/// Rows of a weight. The order puts last those whose gradient is needed first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    /// The batch that computes the weight.
    due: Option<usize>,
    /// If the gradient goes straight to a parameter, its slot; `at.base` is then zero.
    parameter: Option<u32>,
    at: View,
    count: u32,
    width: u32,
}

impl Backward<'_> {
    /// Adds `inputsᵀ · gradients` to the gradient of `weights`, before anything needs it.
    pub(crate) fn add_outer_products(&mut self, weights: Region, inputs: RowSet, gradients: RowSet) {
        if inputs.count == 0 || inputs.width == 0 || gradients.width == 0 {
            return;
        }
        let mut at = weights.within(self.view(weights.node));
        let due = self.planner.values.batch_under(self.tape, at.base);
        let parameter = match self.tape[at.base].kind {
            Kind::Parameter(slot) if self.purpose == Purpose::Train => Some(slot),
            _ => None,
        };
        if parameter.is_some() {
            at.base = 0;
        }
        let key = Key { due, parameter, at, count: weights.count, width: gradients.width };
        self.deferred.waiting.entry(key).or_default().push((inputs, gradients));
        self.deferred.holds_current_batch = true;
    }

    /// Adds `from`, which are gradients of the current batch, to those of `regions` before anything needs them.
    pub(crate) fn accumulate_later(&mut self, from: RowSet, regions: &[Region]) {
        let floats = from.count as usize * from.width as usize;
        let is_small = floats <= self.planner.limits.deferred_gradients / FEWEST_WAITING;
        let wanted = regions.iter().map(|region| region.node).filter(|&node| self.wants(node));
        let due = |node| self.planner.values.batch_under(self.tape, node).map_or(Due::End(node), Due::Batch);
        let waits = |due: &Due| floats > 0 && (is_small || matches!(due, Due::Batch(_)));
        let Some(due) = wanted.map(due).max().filter(waits) else {
            return self.accumulate(from, regions, from.width);
        };
        let Sum { sources, targets } = self.deferred.sums.entry((due, from.width)).or_default();
        sources.push(from);
        extend(targets, regions.iter().copied());
        self.deferred.holds_current_batch = true;
    }

    /// Frees a finished batch's gradients, unless a step waits for them and there is room to wait.
    pub(super) fn retire(&mut self, batch: usize) {
        let is_held = std::mem::take(&mut self.deferred.holds_current_batch);
        let Some(memory) = self.gradients.memory.remove(&batch) else { return };
        if !is_held {
            return self.planner.values.arena.free(memory);
        }
        self.deferred.held.push(memory);
        self.deferred.held_floats += memory.len as usize;
        if self.deferred.held_floats > self.planner.limits.deferred_gradients {
            self.flush();
        }
    }

    pub(super) fn flush(&mut self) {
        self.flush_due(None);
        self.deferred.held.drain(..).for_each(|memory| self.planner.values.arena.free(memory));
        self.deferred.held_floats = 0;
    }

    /// Emits what adds to the gradients of `batch`, or with `None` of anything.
    pub(super) fn flush_due(&mut self, batch: Option<usize>) {
        let first = batch.map_or(Due::End(0), Due::Batch);
        while let Some(entry) = self.deferred.sums.last_entry().filter(|entry| entry.key().0 >= first) {
            let ((_, width), Sum { sources, targets }) = entry.remove_entry();
            let from = self.joined(sources.into_iter(), width);
            self.accumulate(from, &targets, width);
        }
        let start = self.planner.plan.outer_products.len();
        while let Some(entry) = self.deferred.waiting.last_entry().filter(|entry| entry.key().due >= batch) {
            let (key, uses) = entry.remove_entry();
            let product = self.product(key, &uses);
            extend(&mut self.planner.plan.outer_products, [product]);
        }
        let outer_products = Span::since(start, &self.planner.plan.outer_products);
        if !outer_products.range().is_empty() {
            self.push(Step::OuterProducts { outer_products });
        }
    }

    fn joined(&mut self, mut parts: impl ExactSizeIterator<Item = RowSet>, width: u32) -> RowSet {
        if parts.len() == 1
            && let Some(only) = parts.next()
        {
            return only;
        }
        let mut rows = RowSetBuilder::new(&mut self.planner.plan.addresses, width);
        parts.for_each(|part| rows.append(part));
        rows.finish()
    }

    fn product(
        &mut self,
        Key { parameter, at, count, width, .. }: Key,
        uses: &[(RowSet, RowSet)],
    ) -> OuterProduct {
        let left = self.joined(uses.iter().map(|pair| pair.0), count);
        let right = self.joined(uses.iter().map(|pair| pair.1), width);
        let to = match parameter {
            Some(parameter) => WeightTarget::Parameter { parameter, offset: at.offset, stride: at.stride },
            None => {
                let claim = self.gradients.claim(self.tape, at, count, width);
                let first = self.gradients.write(self.tape, self.planner.values, &claim, false);
                WeightTarget::Rows(RowSet::strided(first, at.stride, count, width))
            }
        };
        OuterProduct { left, right, to }
    }
}
