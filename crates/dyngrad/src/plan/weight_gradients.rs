//! Defers the gradient of a shared weight, so that all its uses make one large product. The products that are due
//! together make one step.

use std::collections::BTreeMap;

use super::arena::Allocation;
use super::rows::RowSetBuilder;
use super::{Backward, OuterProduct, Purpose, Region, RowSet, Span, Step, WeightTarget};
use crate::base::memory::extend;
use crate::tape::{Kind, View};

#[derive(Default)]
pub(super) struct Deferred {
    waiting: BTreeMap<Key, Vec<(RowSet, RowSet)>>,
    /// Whether the current batch's gradients are among the waiting rows.
    holds_current_batch: bool,
    held: Vec<Allocation>,
    held_floats: usize,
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

    /// Frees a finished batch's gradients, unless a product waits for them and there is room to wait.
    pub(super) fn retire(&mut self, batch: usize) {
        let is_held = std::mem::take(&mut self.deferred.holds_current_batch);
        let Some(memory) = self.gradients.memory.remove(&batch) else { return };
        if !is_held {
            return self.planner.values.arena.free(memory);
        }
        self.deferred.held.push(memory);
        self.deferred.held_floats += memory.len as usize;
        if self.deferred.held_floats > self.planner.limits.deferred_gradients {
            self.flush_weights();
        }
    }

    /// Emits the products for the weights that `batch` computes.
    pub(super) fn flush_weights_of(&mut self, batch: usize) {
        self.emit_products(|key| key.due == Some(batch));
    }

    pub(super) fn flush_weights(&mut self) {
        self.emit_products(|_| true);
        self.deferred.held.drain(..).for_each(|memory| self.planner.values.arena.free(memory));
        self.deferred.held_floats = 0;
    }

    fn emit_products(&mut self, is_due: impl Fn(&Key) -> bool) {
        let start = self.planner.plan.outer_products.len();
        while let Some(entry) = self.deferred.waiting.last_entry().filter(|entry| is_due(entry.key())) {
            let (key, uses) = entry.remove_entry();
            let product = self.product(key, &uses);
            extend(&mut self.planner.plan.outer_products, [product]);
        }
        let outer_products = Span::since(start, &self.planner.plan.outer_products);
        if !outer_products.range().is_empty() {
            self.push(Step::OuterProducts { outer_products });
        }
    }

    fn product(
        &mut self,
        Key { parameter, at, count, width, .. }: Key,
        uses: &[(RowSet, RowSet)],
    ) -> OuterProduct {
        let mut joined = |width, pick: fn(&(RowSet, RowSet)) -> RowSet| {
            if let [only] = uses {
                return pick(only);
            }
            let mut rows = RowSetBuilder::new(&mut self.planner.plan.addresses, width);
            uses.iter().for_each(|pair| rows.append(pick(pair)));
            rows.finish()
        };
        let (left, right) = (joined(count, |pair| pair.0), joined(width, |pair| pair.1));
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
