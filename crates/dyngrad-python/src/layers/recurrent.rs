//! Stacks of layers over sequences and trees. Python calls them otherwise than Rust does, so they are bound by hand.

use dyngrad::host::graphs::Handle;
use dyngrad::{Result, nn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::generated_units::network_of;
use super::network::Network;
use super::settings::Settings;
use super::state::State;
use crate::arrays::Lengths;
use crate::errors::OrRaise;
use crate::expr::Expr;
use crate::model::collection::Collection;
use crate::operands::{Destination, Operand, Operands};
use crate::scan::direction;

fn network<N: Network>(collection: &Collection, settings: &Settings<'_>) -> PyResult<N> {
    network_of(collection, settings)?.ok_or_else(|| {
        PyValueError::new_err("Rnn is only a base; choose one of its subclasses, such as Lstm")
    })
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
pub(crate) struct Rnn(nn::Rnn);

#[pymethods]
impl Rnn {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        network(collection, &settings).map(Self)
    }

    fn step<'py>(
        &self,
        py: Python<'py>,
        x: Operand<'py>,
        state: Option<&State>,
        auxiliary: Option<Operand<'py>>,
    ) -> PyResult<State> {
        let graph =
            x.graph().or(state.map(|state| &state.graph)).or(auxiliary.as_ref().and_then(Operand::graph));
        State::record(Destination::or_current(py, graph)?, "step", |cx| {
            let (state, x) = (State::within(state, cx)?, cx.expr(&x)?);
            Ok(match cx.optional(auxiliary.as_ref())? {
                Some(auxiliary) => self.0.step_with(&state, x, auxiliary),
                None => self.0.step(&state, x),
            })
        })
    }

    fn run<'py>(&self, py: Python<'py>, inputs: Operands<'py>, state: Option<&State>) -> PyResult<Vec<Expr>> {
        let graph = inputs.graph().or(state.map(|state| &state.graph));
        Destination::or_current(py, graph)?.record_all("Rnn", &|cx| {
            let mut state = State::within(state, cx)?;
            let output = |x| {
                state = self.0.step(&state, cx.expr(x)?);
                Ok(state.output())
            };
            inputs.0.iter().map(output).collect()
        })
    }

    fn scan<'py>(
        &self,
        py: Python<'py>,
        sequence: Operand<'py>,
        state: Option<&State>,
        reverse: bool,
    ) -> PyResult<(Expr, State)> {
        let destination = Destination::or_current(py, sequence.graph().or(state.map(|state| &state.graph)))?;
        let (graph, mut outputs) = (destination.0.clone(), None);
        let state = State::record(destination, "scan", |cx| {
            let (all, state) =
                self.0.scan(&State::within(state, cx)?, cx.expr(&sequence)?, direction(reverse));
            outputs = Some(Handle::of(all)?);
            Ok(state)
        })?;
        Ok((Expr::node(&graph, outputs.expect("the call has succeeded")), state))
    }

    fn redraw_masks(&self, py: Python<'_>, state: Option<&State>, rows: Lengths) -> PyResult<State> {
        State::record(Destination::or_current(py, state.map(|state| &state.graph))?, "redraw_masks", |cx| {
            Ok(self.0.redraw_masks(&State::within(state, cx)?, &rows.0))
        })
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
pub(crate) struct BiRnn(nn::BiRnn);

#[pymethods]
impl BiRnn {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        network(collection, &settings).map(Self)
    }

    fn run<'py>(&self, py: Python<'py>, inputs: Operands<'py>) -> PyResult<Vec<Expr>> {
        Destination::of(py, &inputs.0)?.record_all("BiRnn", &|cx| Ok(self.0.run(cx.exprs(&inputs.0)?)))
    }

    fn scan<'py>(&self, py: Python<'py>, sequence: Operand<'py>) -> PyResult<Expr> {
        Destination::of(py, [&sequence])?.record("scan", &|cx| Ok(self.0.scan(cx.expr(&sequence)?)))
    }

    fn summarize<'py>(&self, py: Python<'py>, inputs: Operands<'py>) -> PyResult<Expr> {
        Destination::of(py, &inputs.0)?
            .record("summarize", &|cx| Ok(self.0.summarize(cx.graph, cx.exprs(&inputs.0)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
pub(crate) struct TreeLstm(nn::TreeLstm);

#[pymethods]
impl TreeLstm {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let (name, sizes) = (settings.name()?, settings.sizes()?);
        let kind = settings.get::<String>("kind")?;
        if (kind == "nary") != settings.is_given("arity")? {
            let arity = settings.get::<Bound<'_, PyAny>>("arity")?;
            return Err(PyValueError::new_err(format!(
                r#"TreeLstm: the kind is {kind:?} and the arity {arity}; "nary" alone takes an arity"#
            )));
        }
        let network = match kind.as_str() {
            "child_sum" => nn::TreeLstm::child_sum(collection, &name, &sizes),
            "nary" => nn::TreeLstm::nary(collection, &name, settings.count("arity")?, &sizes),
            "unidirectional" => nn::TreeLstm::unidirectional(collection, &name, &sizes),
            "bidirectional" => nn::TreeLstm::bidirectional(collection, &name, &sizes),
            kind => {
                return Err(PyValueError::new_err(format!(
                    r#"the kind is {kind:?}; expected "child_sum", "nary", "unidirectional" or "bidirectional""#
                )));
            }
        };
        Ok(Self(
            network.or_raise()?.with_dropout(settings.rate("dropout")?, settings.rate("hidden_dropout")?),
        ))
    }

    fn node<'py>(
        &self,
        py: Python<'py>,
        x: Option<Operand<'py>>,
        children: Vec<Bound<'py, State>>,
        initial: Option<&State>,
    ) -> PyResult<State> {
        let known = children.first().map(Bound::get).or(initial).map(|state| &state.graph);
        State::record(
            Destination::or_current(py, x.as_ref().and_then(Operand::graph).or(known))?,
            "TreeLstm",
            |cx| {
                let children = children
                    .iter()
                    .map(|child| State::within(Some(child.get()), cx))
                    .collect::<Result<Vec<_>>>()?;
                Ok(match (initial, cx.optional(x.as_ref())?) {
                    (Some(_), x) => self.0.node_from(&State::within(initial, cx)?, x, &children),
                    (None, Some(x)) => self.0.node(x, &children),
                    (None, None) => self.0.branch(cx.graph, &children),
                })
            },
        )
    }
}
