//! The order of calls: reset a builder for each graph, and then start each sequence or tree.

use dyngrad::host::graphs::Handle;
use dyngrad::{Parameter, Parameters, Result};

use crate::{Expression, Graph, fail};

/// The graph that a builder was last reset for, and its weights there. As in DyNet, they are read when the
/// graph is first evaluated past the reset, and later updates are not seen.
#[derive(Clone, Debug)]
pub(super) struct Binding {
    weights: Vec<Parameter>,
    weight_count: u32,
    pins: Vec<Handle>,
    graph: Option<u64>,
    update: bool,
}

impl Binding {
    pub(super) fn new(parameters: impl Iterator<Item = Parameter>) -> Self {
        let weights: Vec<_> = parameters.filter(|parameter| !parameter.is_table()).collect();
        let count: usize = weights.iter().map(|own| own.shape().iter().product::<usize>()).sum();
        Self {
            weights,
            weight_count: count.try_into().unwrap_or(u32::MAX),
            pins: Vec::new(),
            graph: None,
            update: false,
        }
    }

    /// Unless `update`, the parameters get no gradients in `graph`.
    pub(super) fn reset(&mut self, graph: &Graph, update: bool) -> Result<()> {
        self.pins =
            graph.native.atomically(|| graph.native.updating(update, || graph.native.pin(&self.weights)))?;
        (self.graph, self.update) = (Some(graph.id()), update);
        Ok(())
    }

    /// [`reset`](Self::reset), unless the last one was the same.
    pub(super) fn ensure(&mut self, graph: &Graph, update: bool) -> Result<()> {
        if (self.graph, self.update) == (Some(graph.id()), update) {
            Ok(())
        } else {
            self.reset(graph, update)
        }
    }

    pub(super) fn check(&self, graph: &Graph) -> Result<()> {
        if self.graph != Some(graph.id()) {
            fail!(Usage, "the builder has not been reset for this graph since it was made or cleared");
        }
        Ok(())
    }

    /// Lets the call that is being recorded use the weights, after a [`check`](Self::check).
    pub(super) fn with_weights<T>(&self, graph: &Graph, build: impl FnOnce() -> T) -> T {
        graph.note_weights(self.weight_count);
        graph.with_parameters(self.update, || {
            graph.native.use_pins(&self.weights, &self.pins);
            build()
        })
    }
}

/// The sizes of a sequence or tree builder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Sizes {
    pub layers: usize,
    pub inputs: u32,
    pub units: u32,
}

/// Checks that an expression of `graph` is a vector, or a matrix of such columns, with these rows.
pub(super) fn check_rows(graph: &Graph, expression: Expression, name: &str, rows: u32) -> Result<()> {
    let dim = graph.dim(expression)?;
    if dim.get(0) != rows || !dim.fits_rank(2) {
        fail!(Shape, "{name} is {dim}; expected {{{rows}}}");
    }
    Ok(())
}

/// Checks a list of state parts, which must have one of the given lengths.
pub(super) fn check_state(graph: &Graph, parts: &[Expression], lengths: [usize; 2], rows: u32) -> Result<()> {
    match lengths {
        _ if lengths.contains(&parts.len()) => {}
        [first, second] if first == second => {
            fail!(Shape, "the state has {} parts; expected {first}", parts.len())
        }
        [first, second] => fail!(Shape, "the state has {} parts; expected {first} or {second}", parts.len()),
    }
    parts.iter().try_for_each(|&part| check_rows(graph, part, "a part of the state", rows))
}

pub(super) fn not_started<T>() -> Result<T> {
    fail!(Usage, "no sequence has been started since the builder was reset")
}

pub(super) fn check_rates(rates: &[f32]) -> Result<()> {
    match rates.iter().find(|rate| !(0.0..=1.0).contains(*rate)) {
        Some(rate) => fail!(Usage, "the dropout rate is {rate}; expected a number from 0 to 1"),
        None => Ok(()),
    }
}

/// What a builder must share with another to take its values.
pub(super) type Identity<'a> = (&'static str, Sizes, &'a Parameters);

pub(super) fn copy(
    (kind, sizes, to): Identity<'_>,
    (source_kind, source_sizes, from): Identity<'_>,
) -> Result<()> {
    if (kind, sizes) != (source_kind, source_sizes) {
        fail!(Shape, "a {source_kind} of {source_sizes:?} cannot be copied to a {kind} of {sizes:?}");
    }
    to.copy_from(from)
}
