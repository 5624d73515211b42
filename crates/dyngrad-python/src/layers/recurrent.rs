//! Layers over sequences and trees.

use dyngrad::{Result, nn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::Settings;
use super::state::State;
use crate::arrays::Lengths;
use crate::errors::OrRaise;
use crate::expr::Expr;
use crate::ids::Count;
use crate::model::collection::Collection;
use crate::operands::{Operand, Operands, Target};

/// The input's width, and then each layer's number of units.
fn sizes(layer: &Settings<'_>) -> PyResult<Vec<usize>> {
    let units = layer.get::<Vec<Count>>("units")?.into_iter().map(|units| units.0);
    Ok([layer.count("inputs")?].into_iter().chain(units).collect())
}

/// `Rnn` and `BiRnn` have like constructors, but share no trait.
macro_rules! network {
    ($network:ty, $collection:ident, $layer:ident) => {{
        let (name, sizes, unit) = ($layer.name()?, sizes(&$layer)?, $layer.get::<String>("_unit")?);
        let network = match unit.as_str() {
            "lstm" => {
                let unit = nn::Lstm::new().with_forget_bias($layer.get("forget_bias")?);
                <$network>::new(
                    $collection,
                    &name,
                    if $layer.get("layer_norm")? { unit.with_layer_norm() } else { unit },
                    &sizes,
                )
            }
            "gru" => <$network>::new($collection, &name, nn::Gru::new(), &sizes),
            "fast_lstm" => <$network>::new($collection, &name, nn::FastLstm::new(), &sizes),
            "coupled_lstm" => {
                let rate = $layer.rate("cell_dropout")?;
                <$network>::new($collection, &name, nn::CoupledLstm::new(), &sizes)
                    .map(|network| network.with_cell_dropout(rate))
            }
            "simple_rnn" => {
                let (unit, auxiliary) = (nn::SimpleRnn::new(), $layer.optional_count("auxiliary")?);
                <$network>::new(
                    $collection,
                    &name,
                    auxiliary.map_or(unit, |width| unit.with_auxiliary(width)),
                    &sizes,
                )
            }
            _ => {
                return Err(PyValueError::new_err(
                    "Rnn is only a base; choose one of its subclasses, such as Lstm",
                ));
            }
        };
        let network =
            network.or_raise()?.with_dropout($layer.rate("dropout")?, $layer.rate("hidden_dropout")?);
        network.with_weight_noise($layer.not_negative("weight_noise")?)
    }};
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
pub(super) struct Rnn(nn::Rnn);

#[pymethods]
impl Rnn {
    #[new]
    fn new(collection: &Collection, layer: Settings<'_>) -> PyResult<Self> {
        Ok(Self(network!(nn::Rnn, collection, layer)))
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
        State::record(Target::or_current(py, graph)?, "step", |scope| {
            let (state, x) = (State::within(state, scope)?, scope.expr(&x)?);
            Ok(match scope.optional(auxiliary.as_ref())? {
                Some(auxiliary) => self.0.step_with(&state, x, auxiliary),
                None => self.0.step(&state, x),
            })
        })
    }

    fn run<'py>(&self, py: Python<'py>, inputs: Operands<'py>, state: Option<&State>) -> PyResult<Vec<Expr>> {
        let graph = inputs.0.iter().find_map(Operand::graph).or(state.map(|state| &state.graph));
        Target::or_current(py, graph)?.record_all("Rnn", &|scope| {
            let mut state = State::within(state, scope)?;
            let output = |x| {
                state = self.0.step(&state, scope.expr(x)?);
                Ok(state.output())
            };
            inputs.0.iter().map(output).collect()
        })
    }

    fn redraw_masks(&self, py: Python<'_>, state: Option<&State>, rows: Lengths) -> PyResult<State> {
        State::record(Target::or_current(py, state.map(|state| &state.graph))?, "redraw_masks", |scope| {
            Ok(self.0.redraw_masks(&State::within(state, scope)?, &rows.0))
        })
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
pub(super) struct BiRnn(nn::BiRnn);

#[pymethods]
impl BiRnn {
    #[new]
    fn new(collection: &Collection, layer: Settings<'_>) -> PyResult<Self> {
        Ok(Self(network!(nn::BiRnn, collection, layer)))
    }

    fn run<'py>(&self, py: Python<'py>, inputs: Operands<'py>) -> PyResult<Vec<Expr>> {
        Target::of(py, &inputs.0)?.record_all("BiRnn", &|scope| Ok(self.0.run(scope.exprs(&inputs.0)?)))
    }

    fn summarize<'py>(&self, py: Python<'py>, inputs: Operands<'py>) -> PyResult<Expr> {
        Target::of(py, &inputs.0)?
            .record("summarize", &|scope| Ok(self.0.summarize(scope.graph, scope.exprs(&inputs.0)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
pub(super) struct TreeLstm(nn::TreeLstm);

#[pymethods]
impl TreeLstm {
    #[new]
    fn new(collection: &Collection, layer: Settings<'_>) -> PyResult<Self> {
        let (name, sizes) = (layer.name()?, sizes(&layer)?);
        let network = match layer.get::<String>("kind")?.as_str() {
            "child_sum" => nn::TreeLstm::child_sum(collection, &name, &sizes),
            "nary" => nn::TreeLstm::nary(collection, &name, layer.count("arity")?, &sizes),
            "unidirectional" => nn::TreeLstm::unidirectional(collection, &name, &sizes),
            "bidirectional" => nn::TreeLstm::bidirectional(collection, &name, &sizes),
            kind => {
                return Err(PyValueError::new_err(format!(
                    r#"the kind is {kind:?}; expected "child_sum", "nary", "unidirectional" or "bidirectional""#
                )));
            }
        };
        Ok(Self(network.or_raise()?.with_dropout(layer.rate("dropout")?, layer.rate("hidden_dropout")?)))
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
            Target::or_current(py, x.as_ref().and_then(Operand::graph).or(known))?,
            "TreeLstm",
            |scope| {
                let children = children
                    .iter()
                    .map(|child| State::within(Some(child.get()), scope))
                    .collect::<Result<Vec<_>>>()?;
                Ok(match (initial, scope.optional(x.as_ref())?) {
                    (Some(_), x) => self.0.node_from(&State::within(initial, scope)?, x, &children),
                    (None, Some(x)) => self.0.node(x, &children),
                    (None, None) => self.0.branch(scope.graph, &children),
                })
            },
        )
    }
}
