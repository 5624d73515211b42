//! `nn.State`.

use dyngrad::host::graphs::HeldState;
use dyngrad::{Result, nn};
use pyo3::prelude::*;

use crate::expr::Expr;
use crate::graph::Graph;
use crate::operands::{Operands, Scope, Target};

/// The state of a recurrent layer after a step, or of a `TreeLstm` at a node: each layer's `h` and, in an LSTM, its `c`.
///
/// Stepping leaves a state as it was, so a beam search or a stack LSTM can go on from any that it has kept.
#[pyclass(frozen, module = "dyngrad.nn")]
pub(crate) struct State {
    pub(super) graph: Py<Graph>,
    held: HeldState,
}

impl State {
    pub(super) fn record(
        target: Target<'_>,
        name: &'static str,
        build: impl for<'g> FnOnce(Scope<'g>) -> Result<nn::State<'g>>,
    ) -> PyResult<Self> {
        let held = target.with(name, |scope| HeldState::of(&build(scope)?))?;
        Ok(Self { graph: target.0.unbind(), held })
    }

    /// No state is the start of a sequence.
    pub(super) fn within<'g>(state: Option<&Self>, scope: Scope<'g>) -> Result<nn::State<'g>> {
        let Some(state) = state else { return Ok(nn::State::new(scope.graph)) };
        scope.check_owns(&state.graph).map(|()| state.held.within(scope.graph))
    }

    fn target<'py>(&self, py: Python<'py>) -> Target<'py> {
        Target(self.graph.bind(py).clone())
    }
}

#[pymethods]
impl State {
    #[new]
    #[pyo3(signature = (hidden=Operands::default(), cells=Operands::default()), text_signature = "(hidden=(), cells=())")]
    fn new<'py>(py: Python<'py>, hidden: Operands<'py>, cells: Operands<'py>) -> PyResult<Self> {
        Self::record(Target::of(py, hidden.0.iter().chain(&cells.0))?, "State", |scope| {
            Ok(nn::State::new(scope.graph)
                .with_hidden(scope.exprs(&hidden.0)?)
                .with_cells(scope.exprs(&cells.0)?))
        })
    }

    /// The top layer's `h`.
    #[getter]
    fn output(&self, py: Python<'_>) -> PyResult<Expr> {
        self.target(py).record("output", &|scope| Ok(self.held.within(scope.graph).output()))
    }

    /// Each layer's `h`, lowest first.
    #[getter]
    fn hidden(&self, py: Python<'_>) -> PyResult<Vec<Expr>> {
        self.target(py).record_all("hidden", &|scope| Ok(self.held.within(scope.graph).hidden().into()))
    }

    /// Each layer's `c`, lowest first. It is empty for units that have no cell.
    #[getter]
    fn cells(&self, py: Python<'_>) -> PyResult<Vec<Expr>> {
        self.target(py).record_all("cells", &|scope| Ok(self.held.within(scope.graph).cells().into()))
    }

    /// This state with another `h` for each layer. It keeps its sequence's dropout masks.
    fn with_hidden(&self, py: Python<'_>, hidden: Operands<'_>) -> PyResult<Self> {
        Self::record(self.target(py), "with_hidden", |scope| {
            Ok(self.held.within(scope.graph).with_hidden(scope.exprs(&hidden.0)?))
        })
    }

    /// This state with another `c` for each layer.
    fn with_cells(&self, py: Python<'_>, cells: Operands<'_>) -> PyResult<Self> {
        Self::record(self.target(py), "with_cells", |scope| {
            Ok(self.held.within(scope.graph).with_cells(scope.exprs(&cells.0)?))
        })
    }
}
