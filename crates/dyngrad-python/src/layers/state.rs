//! `nn.State`.

use dyngrad::host::graphs::StateHandle;
use dyngrad::{Result, nn};
use pyo3::prelude::*;

use crate::expr::Expr;
use crate::graph::Graph;
use crate::operands::{Context, Destination, Operands};

/// The state of a recurrent layer after a step, or of a `TreeLstm` at a node: each layer's `h` and, in an LSTM, its `c`.
///
/// Stepping leaves a state as it was, so a beam search or a stack LSTM can go on from any that it has kept.
#[pyclass(frozen, module = "dyngrad.nn")]
pub(crate) struct State {
    pub(super) graph: Py<Graph>,
    held: StateHandle,
}

impl State {
    pub(super) fn record(
        destination: Destination<'_>,
        name: &'static str,
        build: impl for<'g> FnOnce(Context<'g>) -> Result<nn::State<'g>>,
    ) -> PyResult<Self> {
        let held = destination.with(name, |cx| StateHandle::of(&build(cx)?))?;
        Ok(Self { graph: destination.0.unbind(), held })
    }

    /// No state is the start of a sequence.
    pub(super) fn within<'g>(state: Option<&Self>, cx: Context<'g>) -> Result<nn::State<'g>> {
        let Some(state) = state else { return Ok(nn::State::new(cx.graph)) };
        cx.check_owns(&state.graph).map(|()| state.held.within(cx.graph))
    }

    fn destination<'py>(&self, py: Python<'py>) -> Destination<'py> {
        Destination(self.graph.bind(py).clone())
    }
}

#[pymethods]
impl State {
    #[new]
    #[pyo3(signature = (hidden=Operands::default(), cells=Operands::default()), text_signature = "(hidden=(), cells=())")]
    fn new<'py>(py: Python<'py>, hidden: Operands<'py>, cells: Operands<'py>) -> PyResult<Self> {
        Self::record(Destination::of(py, hidden.0.iter().chain(&cells.0))?, "State", |cx| {
            Ok(nn::State::new(cx.graph).with_hidden(cx.exprs(&hidden.0)?).with_cells(cx.exprs(&cells.0)?))
        })
    }

    /// The top layer's `h`.
    #[getter]
    fn output(&self, py: Python<'_>) -> PyResult<Expr> {
        self.destination(py).record("output", &|cx| Ok(self.held.within(cx.graph).output()))
    }

    /// Each layer's `h`, lowest first.
    #[getter]
    fn hidden(&self, py: Python<'_>) -> PyResult<Vec<Expr>> {
        self.destination(py).record_all("hidden", &|cx| Ok(self.held.within(cx.graph).hidden().into()))
    }

    /// Each layer's `c`, lowest first. It is empty for units that have no cell.
    #[getter]
    fn cells(&self, py: Python<'_>) -> PyResult<Vec<Expr>> {
        self.destination(py).record_all("cells", &|cx| Ok(self.held.within(cx.graph).cells().into()))
    }

    /// This state with another `h` for each layer. It keeps its sequence's dropout masks.
    fn with_hidden(&self, py: Python<'_>, hidden: Operands<'_>) -> PyResult<Self> {
        Self::record(self.destination(py), "with_hidden", |cx| {
            Ok(self.held.within(cx.graph).with_hidden(cx.exprs(&hidden.0)?))
        })
    }

    /// This state with another `c` for each layer.
    fn with_cells(&self, py: Python<'_>, cells: Operands<'_>) -> PyResult<Self> {
        Self::record(self.destination(py), "with_cells", |cx| {
            Ok(self.held.within(cx.graph).with_cells(cx.exprs(&cells.0)?))
        })
    }
}
