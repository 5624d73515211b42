//! A cell's optimised trace, ready to be recorded once for each call.

use std::sync::Arc;

use crate::rewrite::{Trace, optimise};
use crate::tape::{Kind, NodeId, Operation, Tape};

/// The result of compiling, or why the function has to be called as it is.
pub(super) type Compiled<T> = Result<T, &'static str>;

pub(super) const LOOKS: &str = "it reads values, or uses topologies or batch statistics";
pub(super) const MIXES_ROWS: &str = "it mixes rows, or depends on their number";
pub(super) const TOO_LARGE: &str = "it has too many nodes or constants";
pub(super) const UNEVEN_ROWS: &str = "its arguments have different numbers of rows";

/// Larger functions are called as they are, which keeps compiling quick and fused programs in cache.
pub(super) const MOST_NODES: NodeId = 4096;
/// A cell keeps at most this many templates.
pub(super) const MOST_TEMPLATES: usize = 256;

pub(super) struct Template {
    pub tape: Tape,
    pub results: Vec<NodeId>,
    /// The nodes that one recording serves many calls with, and those that each call records. Neither has the arguments.
    pub shared: Vec<NodeId>,
    pub per_call: Vec<NodeId>,
    /// Whether a call can record all its nodes by copying the last call's.
    pub is_repeatable: bool,
    pub has_independent_results: bool,
}

impl Template {
    pub(super) fn compile(trace: &Trace) -> Compiled<Arc<Self>> {
        if trace.tape.len() > MOST_NODES {
            return Err(TOO_LARGE);
        }
        if !trace.keeps_rows_apart() {
            return Err(MIXES_ROWS);
        }
        let optimised = optimise(trace).map_err(|_| TOO_LARGE)?;
        let mut is_per_call: Vec<_> = optimised.dependence().iter().map(|depends| depends.on_call).collect();
        let Trace { tape, results, is_state } = optimised;
        // Each call gets results of its own, and so gradients of its own.
        for node in 0..tape.len() {
            is_per_call[node as usize] |=
                results.contains(&node) || tape.args(node).iter().any(|&arg| is_per_call[arg as usize]);
        }
        let (per_call, shared): (Vec<_>, _) =
            (is_state.len() as NodeId..tape.len()).partition(|&node| is_per_call[node as usize]);
        let is_repeatable = per_call.iter().all(|&node| match tape[node].kind {
            Kind::Part(_) => true,
            Kind::Computed(_) => !tape.is_random(node),
            _ => false,
        });
        let has_independent_results = trace.has_independent_results();
        Ok(Arc::new(Self { tape, results, shared, per_call, is_repeatable, has_independent_results }))
    }

    /// Changes whenever a parameter does.
    #[inline]
    pub(super) fn revision(&self) -> u64 {
        self.tape.parameters.iter().map(|parameter| parameter.storage().revision()).sum()
    }

    /// If `node` is a product whose weights are all parameters: the position of the first among its arguments.
    pub(super) fn parameter_of_product(&self, node: NodeId) -> Option<usize> {
        let Operation::Products(products) = self.tape.operation(node)? else { return None };
        let mut weights = products.sums.iter().flat_map(|sum| &sum.terms).map(|term| term.weights);
        let is_parameter = |at: usize| matches!(self.tape[self.tape.args(node)[at]].kind, Kind::Parameter(_));
        weights.clone().next().filter(|_| weights.all(is_parameter))
    }
}
