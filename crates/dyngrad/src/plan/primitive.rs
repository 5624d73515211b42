//! What the planner needs to know of an operation.

use std::ops::Range;

use super::{Backward, Planner};
use crate::tape::{NodeId, Tape};

/// The rules for planning the nodes of one [`Operation`](crate::tape::Operation), from which it is built.
pub(crate) trait Primitive: Send + Sync {
    /// What to call a node in a drawing of the graph.
    fn name(&self, tape: &Tape, node: NodeId) -> &'static str;

    /// Emits the steps for independent nodes, whose results lie one after another.
    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]);

    /// Emits the steps that pass the nodes' complete gradients on to their arguments.
    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]);

    fn needs(&self) -> Needs {
        Needs::NOTHING
    }

    /// If its nodes hold several results side by side: calls `need` with each argument, and the columns of it, that
    /// the results in the needed columns read.
    fn reads_by_part(
        &self,
        _is_needed: &dyn Fn(Range<u32>) -> bool,
        _need: &mut dyn FnMut(usize, Range<u32>),
    ) -> bool {
        false
    }

    /// Whether batches cost so much less than single nodes that it pays to wait for them.
    fn is_product(&self) -> bool {
        false
    }

    /// Whether one batch is a recurrence by itself.
    fn is_recurrence(&self) -> bool {
        false
    }
}

/// Which values must stay in memory for a primitive's sake.
#[derive(Clone, Copy)]
pub(crate) struct Needs {
    /// The gradient reads the arguments.
    pub args: bool,
    /// The gradient reads the result.
    pub result: bool,
    /// Computing the result again, later, gives the same.
    pub repeatable: bool,
}

impl Needs {
    pub(crate) const NOTHING: Self = Self { args: false, result: false, repeatable: true };
    pub(crate) const ARGS: Self = Self { args: true, ..Self::NOTHING };
}
