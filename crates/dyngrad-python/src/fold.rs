//! `Topology.fold`, and the `Level` that its function gets.

use std::sync::Arc;

use dyngrad::host::graphs::{Handle, HostedFold};
use dyngrad::{ErrorKind, Fold, Result};
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyList, PyTuple};

use crate::arrays::Lengths;
use crate::counts::Count;
use crate::errors::OrRaise;
use crate::expr::Expr;
use crate::graph::Graph;
use crate::hints::IdArray;
use crate::ids::{Ids, id_array};
use crate::messages::Reduce;
use crate::operands::{Context, Destination, Operand, Operands, refuse};
use crate::resources::released;
use crate::topology::Topology;

/// Far more than any cell could take.
const MOST_CHILDREN: usize = 1 << 16;

/// No Python code runs while it is locked.
struct FoldState {
    fold: HostedFold,
    /// Whether a state is one expression rather than a tuple.
    is_single: bool,
}

/// Nodes of one type whose children all have their states, as `Topology.fold` passes them to its function.
///
/// Its edges are those from the children: node after node, and for each in order of id.
#[pyclass(frozen, module = "dyngrad")]
pub(crate) struct Level {
    run: Arc<Mutex<FoldState>>,
    graph: Py<Graph>,
    number: usize,
}

/// A state, in the form that the fold's function returns.
fn state<'py>(
    destination: &Destination<'py>,
    run: &Mutex<FoldState>,
    name: &'static str,
    build: impl for<'g> FnOnce(
        &HostedFold,
        &'g dyngrad::Graph,
    ) -> Result<smallvec::SmallVec<[dyngrad::Expr<'g>; 4]>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (handles, is_single) = destination.with(name, |cx| {
        let run = run.lock();
        Ok((
            build(&run.fold, cx.graph)?.into_iter().map(Handle::of).collect::<Result<Vec<_>>>()?,
            run.is_single,
        ))
    })?;
    let parts = PyTuple::new(
        destination.0.py(),
        handles.into_iter().map(|handle| Expr::node(&destination.0, handle)),
    )?;
    if is_single { parts.get_item(0) } else { Ok(parts.into_any()) }
}

impl Level {
    fn destination<'py>(&self, py: Python<'py>) -> Destination<'py> {
        Destination(self.graph.bind(py).clone())
    }

    fn ask<T>(&self, py: Python<'_>, ask: impl FnOnce(&dyngrad::Level<'_, '_, 0>) -> T) -> PyResult<T> {
        let graph = self.graph.get().lock(py)?;
        Ok(self.run.lock().fold.with_level(&graph, self.number, ask))
    }

    fn map(
        &self,
        py: Python<'_>,
        name: &'static str,
        x: &Operand<'_>,
        map: impl for<'g> Fn(&dyngrad::Level<'_, 'g, 0>, dyngrad::Expr<'g>) -> dyngrad::Expr<'g>,
    ) -> PyResult<Expr> {
        self.destination(py).record(name, &|cx: Context<'_>| {
            let x = cx.expr(x)?;
            Ok(self.run.lock().fold.with_level(cx.graph, self.number, |level| map(level, x)))
        })
    }
}

#[pymethods]
impl Level {
    /// The nodes, in order of id.
    #[getter]
    fn nodes<'py>(&self, py: Python<'py>) -> PyResult<IdArray<'py>> {
        Ok(id_array(py, &self.ask(py, |level| level.nodes().to_vec())?))
    }

    /// Their type, which is 0 unless the fold was given `types`.
    #[getter]
    fn node_type(&self, py: Python<'_>) -> PyResult<usize> {
        self.ask(py, |level| level.node_type())
    }

    /// Whether the nodes have children. Either all do or none does.
    #[getter]
    fn has_children(&self, py: Python<'_>) -> PyResult<bool> {
        self.ask(py, |level| level.has_children())
    }

    /// The level as a bipartite graph, with a source for each edge and a target for each node.
    #[getter]
    fn topology(&self, py: Python<'_>) -> PyResult<Topology> {
        self.ask(py, |level| Topology(level.topology().clone()))
    }

    /// The nodes' rows, from `features` of the whole graph.
    fn node_rows(&self, py: Python<'_>, features: Operand<'_>) -> PyResult<Expr> {
        self.rows(py, "node_rows", features, false)
    }

    /// The edges' rows, from `features` of the whole graph.
    fn edge_rows(&self, py: Python<'_>, features: Operand<'_>) -> PyResult<Expr> {
        self.rows(py, "edge_rows", features, true)
    }

    /// The states of each node's `count` children, in order of edge id. Leaves get zeros, if the fold has `widths`.
    #[pyo3(signature = (count) -> "list[Any]")]
    fn children<'py>(&self, py: Python<'py>, count: Count) -> PyResult<Bound<'py, PyList>> {
        let child = |child| {
            state(&self.destination(py), &self.run, "children", |fold, graph| match count.0 {
                count @ ..=MOST_CHILDREN => fold.child(graph, self.number, child, count),
                count => refuse(
                    ErrorKind::Shape,
                    format!("{count} children are more than the limit of {MOST_CHILDREN}"),
                ),
            })
        };
        PyList::new(py, (0..count.0).map(child).collect::<PyResult<Vec<_>>>()?)
    }

    /// For any number of children: the state at the start of each edge, with a row for each edge.
    fn child_states<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        state(&self.destination(py), &self.run, "child_states", |fold, graph| {
            fold.child_states(graph, self.number)
        })
    }

    /// Reduces a row for each edge to a row for each node.
    #[pyo3(signature = (edge_rows, reduce: "Reduce" = "sum"))]
    fn reduce(&self, py: Python<'_>, edge_rows: Operand<'_>, reduce: &str) -> PyResult<Expr> {
        let Reduce(reduce) = Reduce::named(reduce)?;
        self.map(py, "reduce", &edge_rows, |level, x| level.reduce(x, reduce))
    }

    /// Repeats a row for each node, to give a row for each edge.
    fn spread(&self, py: Python<'_>, node_rows: Operand<'_>) -> PyResult<Expr> {
        self.map(py, "spread", &node_rows, |level, x| level.spread(x))
    }
}

impl Level {
    fn rows(
        &self,
        py: Python<'_>,
        name: &'static str,
        features: Operand<'_>,
        of_edges: bool,
    ) -> PyResult<Expr> {
        let Operand::Array(array) = &features else {
            return self.map(py, name, &features, |level, x| {
                if of_edges { level.edge_rows(x) } else { level.node_rows(x) }
            });
        };
        // Copying the whole array for each level would take quadratic time on a deep graph.
        self.destination(py).record(name, &|cx| {
            let ids = self.run.lock().fold.row_ids(cx.graph, self.number, array.shape(), of_edges)?;
            let entry = &array.shape()[1..];
            let width: usize = entry.iter().product();
            let rows = ids.iter().flat_map(|&id| &array.values()[id as usize * width..][..width]);
            Ok(cx.graph.input(&rows.copied().collect::<Vec<_>>(), &[&[ids.len()], entry].concat()))
        })
    }
}

#[pymethods]
impl Topology {
    /// Gives each node of a forest or DAG a state from those of its predecessors, its children, and returns all states.
    ///
    /// `function` takes a `Level` and returns its nodes' states: a matrix of `[nodes, width]`, or a tuple of them. The
    /// nodes of a level all have the same one of `types`. `down` goes against the edges, from the roots. With the
    /// states' `widths`, leaves can ask for their children's states too, and get zeros.
    #[pyo3(signature = (function, *, types=None, down=false, widths=None))]
    fn fold<'py>(
        &self,
        function: &Bound<'py, PyAny>,
        types: Option<Ids>,
        down: bool,
        widths: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, destination) = (function.py(), Destination::or_current(function.py(), None)?);
        let order = released(py, || {
            let order = if down { Fold::down(&self.0) } else { Fold::up(&self.0) }?;
            if let Some(types) = types { order.with_types(&types) } else { Ok(order) }
        });
        let is_single = widths.is_some_and(|widths| widths.is_instance_of::<PyInt>());
        let widths =
            widths.map(|widths| widths.extract::<Lengths>()).transpose()?.map(|widths| widths.0.to_vec());
        let fold = HostedFold::new(order.or_raise()?, widths);
        let (count, run) = (fold.level_count(), Arc::new(Mutex::new(FoldState { fold, is_single })));
        for number in 0..count {
            let made = function.call1((Level {
                run: Arc::clone(&run),
                graph: destination.0.clone().unbind(),
                number,
            },))?;
            let is_single = !made.is_instance_of::<PyTuple>() && !made.is_instance_of::<PyList>();
            let parts = if is_single { vec![made.extract()?] } else { made.extract::<Operands>()?.0 };
            destination.with("fold", |cx| {
                let run = &mut *run.lock();
                run.fold.push(cx.graph, &cx.exprs(&parts)?).map(|()| run.is_single = is_single)
            })?;
        }
        state(&destination, &run, "fold", |fold, graph| fold.states(graph))
    }
}
